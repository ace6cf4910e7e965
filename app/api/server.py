"""Serving the API until SIGINT or SIGTERM."""

import gc
import resource
import signal
import socket
import sys
from contextlib import suppress

import uvicorn

from app.api.application import create_app
from app.core.settings import Settings
from app.store.database import Database

_SHUTDOWN_SECONDS = 5  # for uploads and exports under way
_SWITCH_SECONDS = 0.001  # a page gives up the GIL dozens of times, and may wait this long for it each time
_COLLECTION_THRESHOLDS = (5_000, 10, 50)  # with many streams open, a full one takes a third of a second
_KEEP_ALIVE_SECONDS = 75  # longer than clients and proxies reuse a connection, so that they close it first


def run_server(settings: Settings, database: Database, listener: socket.socket) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # each stream takes one, and the usual soft limit is 1,024
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    app = create_app(settings, database, is_stopping=lambda: server.should_exit)
    server: uvicorn.Server = uvicorn.Server(
        uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
    )
    # Uvicorn raises the signal again when it has stopped, which by default would skip our own clean-up.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, server.handle_exit)
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    gc.freeze()  # a full collection would walk every imported module, and hold up all requests meanwhile
    server.run([listener])
