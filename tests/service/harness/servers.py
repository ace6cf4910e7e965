"""Private servers on free loopback ports."""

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
    return str(debian[-1]) if debian else shutil.which(name) or shutil.which(name, path="/usr/sbin")


def missing_servers(*others):
    return [name for name in ("initdb", "redis-server", *others) if not find_program(name)]


class _Server:
    user, stop_signal, hosts = None, signal.SIGINT, ("127.0.0.1",)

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

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def certify(self, name):
        """Make a self-signed certificate for a name such as `IP:127.0.0.1`."""
        self.certificate = self.folder / "certificate"
        options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key"
        command = ["openssl", *options.split(), "-out", self.certificate, "-addext", f"subjectAltName={name}"]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder)

    def stop(self):
        if self.process is not None and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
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
        return [
            find_program("postgres"),
            "-D",
            "data",
            "-h",
            ",".join(self.hosts),
            "-p",
            str(self.port),
            "-k",
            "",
        ]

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
        options = (
            f"--bind {' '.join(self.hosts)} --port {self.port} --requirepass {self.password} --save".split()
        )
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


class TlsRedis(_Server):
    def __init__(self, name):
        super().__init__()
        self.certify(name)

    def command(self):
        options = f"--bind 127.0.0.1 --port 0 --tls-port {self.port} --requirepass {self.password}"
        options += " --tls-cert-file certificate --tls-key-file key --tls-auth-clients no --save"
        return [find_program("redis-server"), *options.split(), ""]

    def url(self):
        return f"rediss://:{self.password}@127.0.0.1:{self.port}/0"


class PgBouncer(_Server):
    """In transaction mode."""

    user, stop_signal, url = Postgres.user, signal.SIGTERM, Postgres.url

    def __init__(self, postgres):
        super().__init__()
        self.password = postgres.password
        (self.folder / "users").write_text(f'"itemsmith" "{self.password}"\n')
        (self.folder / "settings").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 3\n"
        )
        if self.user:
            for path in self.folder, *self.folder.iterdir():
                shutil.chown(path, self.user)

    def command(self):
        return [find_program("pgbouncer"), "settings"]


class Nginx(_Server):
    """Ends TLS in front of one `location` block."""

    def __init__(self, location):
        super().__init__()
        self.certify("IP:127.0.0.1")
        scratch = " ".join(
            f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (self.folder / "settings").write_text(
            "daemon off; master_process off; pid pid; events {} "
            f"http {{ access_log off; {scratch} server {{ "
            f"listen 127.0.0.1:{self.port} ssl; ssl_certificate certificate; ssl_certificate_key key; "
            f"{location} }} }}"
        )

    def command(self):
        return [find_program("nginx"), "-p", self.folder, "-c", "settings", "-e", "stderr"]

    def url(self):
        return f"https://127.0.0.1:{self.port}"
