"""Kombu's SQL transport on a SQLite file, with a doorbell in place of polling.

A sender writes one byte to a named pipe beside the file, and workers watch that pipe in their event loop.
So a message arrives at once and an idle worker does nothing. The event loop also gives Celery the same
pool as on Redis, with a pipe for each process; the pool it uses otherwise hangs if an idle process is killed.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import Empty
from typing import Any

from filelock import FileLock
from kombu.transport import sqlalchemy
from sqlalchemy import Engine, create_engine, make_url

from app.store.database import run_on_connect


def _beside(url: str, suffix: str) -> Path:
    return Path(f"{make_url(url).database}-{suffix}")


@cache
def _doorbell(url: str) -> int:
    path = _beside(url, "bell")
    with suppress(FileExistsError):
        os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)


def _ring(bell: int) -> None:
    with suppress(BlockingIOError):  # a full pipe is ringing already
        os.write(bell, b"!")


class Channel(sqlalchemy.Channel):  # type: ignore[misc]
    @property
    def _url(self) -> str:
        return str(self.connection.client.hostname)

    def _engine_from_config(self) -> Engine:
        engine = create_engine(self._url, max_overflow=-1)
        run_on_connect(engine, ["PRAGMA journal_mode=WAL", "PRAGMA synchronous=NORMAL"])
        return engine

    def _new_queue(self, queue: str, **options: Any) -> None:
        with FileLock(_beside(self._url, "lock")):  # on a first start, every process would create the tables
            super()._new_queue(queue, **options)

    def _put(self, queue: str, payload: Any, **options: Any) -> None:
        self._query_all(queue).filter_by(visible=False).delete()  # Kombu keeps delivered messages
        super()._put(queue, payload, **options)
        _ring(_doorbell(self._url))


class Transport(sqlalchemy.Transport):  # type: ignore[misc]
    Channel = Channel
    implements = sqlalchemy.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        bell = _doorbell(self.client.hostname)
        may_have_mail = True

        def takers() -> list[Channel]:
            return [channel for channel in self.channels if channel._consumers and channel.qos.can_consume()]

        def fetch() -> None:
            nonlocal may_have_mail
            with suppress(BlockingIOError):  # another worker was quicker
                os.read(bell, 65536)
            may_have_mail = True
            try:
                while channels := takers():
                    channels[0].drain_events()
            except Empty:
                may_have_mail = False

        def ring_if_a_slot_came_free() -> None:
            # Fetching here could come after the pool's own tick, and leave the task unsent until the next.
            if may_have_mail and takers():
                _ring(bell)

        loop.add_reader(bell, fetch)
        loop.on_tick.add(ring_if_a_slot_came_free)
