"""The socket and the child process of `itemsmith serve`."""

import logging
import os
import socket
import subprocess
import threading

from app.core.errors import UnavailableError
from itemsmith import command_for

logger = logging.getLogger(__name__)

WORKER_COMMAND = command_for("worker")
_RESTART_SECONDS = 1
_STOP_SECONDS = 5  # a worker needs a moment to hand its jobs back


def listen(host: str, port: int) -> socket.socket:
    """Taken before anything else starts, so that a port in use fails at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UnavailableError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return (
        f"http://[{host}]:{port}" if ":" in host else f"http://{host.replace('0.0.0.0', '127.0.0.1')}:{port}"
    )


class WorkerProcess:
    """Keeps one worker running for the length of a `with` block."""

    def __enter__(self) -> None:
        self._stopping = threading.Event()
        self._start()
        self._keeper = threading.Thread(target=self._keep_alive, daemon=True)
        self._keeper.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._process.terminate()
        self._keeper.join(_STOP_SECONDS)
        self._process.kill()

    def _start(self) -> None:
        # Its own session keeps Ctrl-C from it, so things stop in order. Our pid lets it follow a kill -9.
        command = [*WORKER_COMMAND, str(os.getpid())]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

    def _keep_alive(self) -> None:
        while True:
            status = self._process.wait()
            if self._stopping.wait(_RESTART_SECONDS):
                return
            logger.warning("The worker ended, and is being started again.", extra={"status": status})
            self._start()
