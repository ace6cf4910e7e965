"""Private PostgreSQL and Redis servers on free loopback ports."""

import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.service.harness.client import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def find_program(name):
    """Debian keeps PostgreSQL's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(debian[-1]) if debian else shutil.which(name)


def missing_servers():
    return [name for name in ("initdb", "redis-server") if not find_program(name)]


class _Server:
    user = None

    def __init__(self):
        self.port, self.password = free_port(), secrets.token_hex(8)
        self.folder = Path(tempfile.mkdtemp(prefix="itemsmith-test-"))
        self.process = None

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command(), stdout=log, stderr=log, cwd=self.folder, user=self.user
            )
        until(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def stop(self):
        if self.process is not None and self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(_Server):
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def __init__(self):
        super().__init__()
        (self.folder / "password").write_text(self.password)
        if self.user:
            for path in self.folder, self.folder / "password":
                shutil.chown(path, self.user)
        options = shlex.split("-D data -U itemsmith -A password --pwfile password -E UTF8 --no-locale -N")
        subprocess.run(
            [find_program("initdb"), *options],
            check=True,
            capture_output=True,
            cwd=self.folder,
            user=self.user,
        )

    def command(self):
        return [find_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def url(self, database="postgres"):
        return f"postgresql://itemsmith:{self.password}@127.0.0.1:{self.port}/{database}"

    def keep_tables_in(self, folder):
        """For tables made from now on."""
        folder.mkdir()
        if self.user:
            shutil.chown(folder, self.user)
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE TABLESPACE elsewhere LOCATION '{folder}'")
            connection.execute("ALTER DATABASE postgres SET default_tablespace = elsewhere")

    def answers(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(_Server):
    def command(self):
        options = f"--bind 127.0.0.1 --port {self.port} --requirepass {self.password} --save".split()
        return [find_program("redis-server"), *options, ""]

    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def call(self, *command):
        with redis.Redis.from_url(self.url(), retry=None) as connection:
            return connection.execute_command(*command)

    def answers(self):
        try:
            return self.call("PING")
        except redis.ConnectionError:
            return False
