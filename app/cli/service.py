"""The commands that run the service: all of it, or one part a process."""

import os
import shlex
import socket
import sys
import threading
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.context import DataDir, load_settings, open_database
from app.cli.launcher import WORKER_COMMAND, WorkerProcess, listen, url_of
from app.core.errors import UnavailableError
from app.core.logs import configure_logs
from app.core.memory import use_system_allocator
from app.core.settings import Settings

if TYPE_CHECKING:
    from app.store.database import Database

Host = Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 for every one.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 for any free one.")]


def serve(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Migrate, then run the API and a worker. Needs no other server."""
    use_system_allocator()
    settings = load_settings(data_dir)
    configure_logs(settings)
    with listen(host, port) as listener, open_database(settings) as database:
        _set_up(settings, database)
        with WorkerProcess():
            from app.api.server import run_server

            _greet(settings, database, url_of(listener))
            threading.Thread(target=_tell_when_ready, args=[database], daemon=True).start()
            run_server(settings, database, listener)


def api(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Run the API alone."""
    use_system_allocator()
    from app.api.server import run_server
    from app.store.schema import require_current
    from app.store.setup import adopt_configured_key

    settings = load_settings(data_dir)
    configure_logs(settings)
    with listen(host, port) as listener, open_database(settings) as database:
        require_current(database)
        with database.write() as session:
            adopt_configured_key(session, settings)
        print(f"Itemsmith is at {url_of(listener)}", flush=True)
        run_server(settings, database, listener)


def worker(data_dir: DataDir = None) -> None:
    """Run a worker alone. Start as many as you like, on any machine that reaches the database and broker."""
    from app.store.schema import require_current

    _check_processor()
    with open_database(load_settings(data_dir)) as database:
        require_current(database)
        database.close()
    os.execv(sys.executable, WORKER_COMMAND)


def workers(
    here: Annotated[bool, typer.Option("--here", help="Fail unless one on this machine is ready.")] = False,
    data_dir: DataDir = None,
) -> None:
    """List the live workers."""
    from app.cli.table import print_table
    from app.store.schema import require_current
    from app.store.workers import busy_slots, live_workers

    with open_database(load_settings(data_dir)) as database, database.read() as session:
        require_current(database)
        live, busy = live_workers(session), busy_slots(session)
    print_table(
        ["id", "host", "pid", "threads", "slots", "busy", "ready"],
        [
            [each.id, each.host, each.pid, each.threads, each.slots, busy.get(each.id, 0), each.ready]
            for each in live
        ],
    )
    if here and not any(each.ready and each.host == socket.gethostname() for each in live):
        raise UnavailableError("No worker on this machine is ready.")


def migrate(data_dir: DataDir = None) -> None:
    """Create or upgrade the database, and make the first key."""
    settings = load_settings(data_dir)
    with open_database(settings) as database:
        _set_up(settings, database)
    print("The database is up to date.")


def _check_processor() -> None:
    """Polars checks as it loads. A child process would die with no such word."""
    import_module("polars")


def _set_up(settings: Settings, database: "Database") -> None:
    from app.store.setup import key_file, set_up

    _check_processor()
    if secret := set_up(settings, database):
        shown = f"{secret}\nIt is " if sys.stdout.isatty() else ""  # anything else may be a log
        print(f"Your API key is {shown}kept in {key_file(settings)}", flush=True)


def _greet(settings: Settings, database: "Database", url: str) -> None:
    from app.sample import ORDERS
    from app.store.setup import key_file, link_token

    if sys.stdout.isatty() and (token := link_token(settings, database)):
        print(f"Open the dashboard (this link signs you in once):\n\n  {url}/#/sign-in/{token}\n")
    kept = key_file(settings)
    key = f"$(cat {_quoted(kept)})" if settings.api_key is None and kept.exists() else "$ITEMSMITH_API_KEY"
    print(
        f"Itemsmith is at {url} (API reference: {url}/docs). Ctrl-C stops it. To upload the sample data:\n\n"
        f'  curl -H "Authorization: Bearer {key}" --data-binary @{_quoted(ORDERS)} {url}/v1/datasets\n',
        flush=True,
    )


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def _tell_when_ready(database: "Database") -> None:
    from app.store.workers import wait_for_worker

    print(
        "Starting the worker. A first start spends up to a minute compiling; jobs wait.",
        flush=True,
    )
    wait_for_worker(database)
    print("Ready.", flush=True)
