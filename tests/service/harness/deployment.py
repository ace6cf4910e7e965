"""One installation of the service, run by the commands that an operator would use."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import tty
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil
from sqlalchemy import select

from app.core.settings import Settings
from app.store.database import Database
from app.store.keys import add_key, new_secret
from app.store.models import ResultBlock
from tests.service.harness.client import PATIENCE, Client, until
from tests.service.harness.servers import Postgres, Redis, free_port

SETUPS = ("sqlite", "postgres")
ROOT = Path(__file__).parents[3]
COMMAND = (sys.executable, "-P", "-m", "itemsmith")


def family(process):
    """A process and its descendants."""
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _terminal(path):
    """A terminal that copies what it is shown to a file."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    screen, copy = os.fdopen(ours, "rb", 0), path.open("ab", 0)

    def record():
        with screen, copy, suppress(OSError):  # once its last process has ended
            shutil.copyfileobj(screen, copy)

    threading.Thread(target=record, daemon=True).start()
    return os.fdopen(theirs, "w")


class Deployment:
    """Use it in a `with` block. `settings` are `ITEMSMITH_*` variables, in lower case without the prefix."""

    def __init__(self, setup, **settings):
        self.setup = setup
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.key = new_secret()
        self.settings = {"api_key": self.key, **settings}
        self.processes = []
        self._cleanup = ExitStack()

    def __enter__(self):
        with self._cleanup as cleanup:
            self.folder = Path(tempfile.mkdtemp(prefix="itemsmith-test-"))
            cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
            self.settings.setdefault("data_dir", self.folder / "data")
            if self.setup == "postgres":
                self.postgres, self.redis = Postgres(), Redis()
                for server in self.postgres, self.redis:
                    cleanup.callback(server.close)
                    server.start()
                self.settings |= {"database_url": self.postgres.url(), "broker_url": self.redis.url()}
            cleanup.callback(lambda: self.stop(*self.processes))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start(self, separately=False):
        """`serve` on SQLite; on PostgreSQL, the processes of docker-compose.yml. Waits until ready."""
        if self.setup == "sqlite" and not separately:
            self.api = self.spawn("serve", "--port", self.port, terminal=True)
        else:
            self.command("migrate")
            self.worker = self.spawn("worker")
            self.start_api()
        self.wait_until("/readyz")
        return self

    def start_api(self, **settings):
        self.api = self.spawn("api", "--port", self.port, **settings)
        self.wait_until("/healthz")

    def start_worker(self, program=(*COMMAND, "worker"), **settings):
        """Returns its main process once it is ready."""
        self.worker = worker = self.spawn(program=program, **settings)
        until(
            lambda: any(row["pid"] == worker.pid and row["ready"] for row in self.admin.all_of("/v1/workers"))
        )
        return worker

    def wait_until(self, probe):
        def answers():
            assert self.api.poll() is None, self.log()
            with suppress(httpx.TransportError):
                return self.admin.get(probe).status_code == 200

        until(answers)

    def environment(self, **settings):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ITEMSMITH_")}
        settings = {"kernel_cache": os.environ.get("ITEMSMITH_KERNEL_CACHE"), **self.settings, **settings}
        ours = {
            f"ITEMSMITH_{name.upper()}": str(value) for name, value in settings.items() if value is not None
        }
        return {**inherited, **ours, "PYTHONPATH": str(ROOT)}

    def command(self, *arguments, check=True, **settings):
        """Run an `itemsmith` command to its end."""
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=self.environment(**settings),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def spawn(self, *arguments, program=COMMAND, terminal=False, **settings):
        """Start an `itemsmith` command, as a `psutil.Popen`. Its output ends up in the file `output`."""
        path = self.folder / "output"
        with (
            (self.folder / "log").open("a") as log,
            _terminal(path) if terminal else path.open("a") as output,
        ):
            command = [*program, *map(str, arguments)]
            process = psutil.Popen(command, env=self.environment(**settings), stdout=output, stderr=log)
        self.processes.append(process)
        return process

    def stop(self, *processes):
        """SIGTERM, and then SIGKILL for whatever is left."""
        running = [process for process in processes if process.poll() is None]
        everyone = [member for process in running for member in family(process)]
        for process in running:
            process.terminate()
        psutil.wait_procs(running, 20)
        kill(*everyone)

    def log(self):
        """What all processes have written to standard error."""
        return (self.folder / "log").read_text()

    def block_tokens(self, job_id):
        """The claims under which the job has result blocks, published or not."""
        with self.database.read() as session:
            return set(session.scalars(select(ResultBlock.token).filter_by(job_id=job_id)))

    @cached_property
    def database(self):
        database = Database(
            Settings(data_dir=self.settings["data_dir"], database_url=self.settings.get("database_url"))
        )
        self._cleanup.callback(database.close)
        return database

    @cached_property
    def admin(self):
        """A client with the first key."""
        return self._cleanup.enter_context(Client(self.url, self.key, "default"))

    def client(self, workspace=None, role="write"):
        """A client with a new key; by default in a new, empty workspace."""
        workspace, key = workspace or f"test-{secrets.token_hex(4)}", new_secret()
        with self.database.write() as session:
            add_key(session, key, workspace, role)
        client = Client(self.url, key, workspace)
        self._cleanup.callback(client.close)
        return client
