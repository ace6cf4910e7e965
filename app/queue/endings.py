"""Telling API processes that a job has ended. They also watch the table, so a lost word costs a moment."""

import errno
import os
import secrets
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from kombu.exceptions import OperationalError
from redis import RedisError

from app.core.settings import Settings
from app.queue.broker import make_celery

_CHANNEL = "itemsmith-endings"
_OUTAGES = (RedisError, OperationalError, OSError)
_GLANCE_SECONDS = 1


class Endings:
    """Over Redis; or with the embedded broker, over a named pipe for each listener."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._has_redis = bool(settings.broker_url)

    def announce(self, job_id: str) -> None:
        """Never raises."""
        with suppress(*_OUTAGES):
            if self._has_redis:
                self._redis.publish(_CHANNEL, job_id)
            else:
                for pipe in self._folder.glob("*.pipe"):
                    _write(pipe, f"{job_id}\n".encode())

    def listen(self, hear: Callable[[str], object], stopped: threading.Event) -> None:
        """Blocks, through any outage, until `stopped`."""
        source = self._from_redis if self._has_redis else self._from_pipe
        while not stopped.is_set():
            with suppress(*_OUTAGES):
                for job_id in source(stopped):
                    hear(job_id.decode(errors="replace"))
            stopped.wait(_GLANCE_SECONDS)

    @cached_property
    def _redis(self) -> Any:
        self._connection = make_celery(self._settings).connection_for_write()
        return self._connection.default_channel.client

    @cached_property
    def _folder(self) -> Path:
        return self._settings.folder("listeners")

    def _from_redis(self, stopped: threading.Event) -> Iterator[bytes]:
        with closing(self._redis.pubsub(ignore_subscribe_messages=True)) as subscription:
            subscription.subscribe(_CHANNEL)
            while not stopped.is_set():
                if message := subscription.get_message(timeout=_GLANCE_SECONDS):
                    yield message["data"]

    def _from_pipe(self, stopped: threading.Event) -> Iterator[bytes]:
        draft = self._folder / secrets.token_hex(8)
        os.mkfifo(draft, 0o600)
        with draft.open("r+b", buffering=0) as pipe:
            draft.rename(draft.with_suffix(".pipe"))  # only now, or it would pass for abandoned
            arrivals = select.poll()
            arrivals.register(pipe, select.POLLIN)
            while not stopped.is_set():
                if arrivals.poll(1000 * _GLANCE_SECONDS):
                    yield from pipe.read(2**16).split()


def _write(pipe: Path, line: bytes) -> None:
    try:
        with os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as file:
            file.write(line)
    except OSError as error:
        if error.errno == errno.ENXIO:  # its listener has ended
            pipe.unlink(missing_ok=True)
