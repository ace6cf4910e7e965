"""A Kombu transport on a named pipe, for an installation with no Redis. It has one queue.

Workers watch the pipe in their event loop, so a message arrives at once and an idle worker does nothing.
The event loop also gives Celery the same pool as on Redis, with a pipe for each process; the pool it uses
otherwise hangs if an idle process is killed. Messages need not last: workers send them again from the table.
"""

import json
import os
from contextlib import suppress
from functools import cache
from queue import Empty
from typing import Any

from kombu.transport import virtual

_MESSAGE_BYTES = 512  # POSIX never splits or mixes writes of up to this size
_HEADERS = ("task", "id", "ignore_result")  # the rest of Celery's would not fit, and a wake-up needs none


@cache
def _open(path: str) -> int:
    with suppress(FileExistsError):
        os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)


class Channel(virtual.Channel):  # type: ignore[misc]
    do_restore = False

    def _new_queue(self, queue: str, **options: Any) -> None:
        _open(self.connection.path)

    def _put(self, queue: str, message: Any, **options: Any) -> None:
        headers = {name: message["headers"][name] for name in _HEADERS}
        properties = {
            name: message["properties"][name] for name in ("body_encoding", "delivery_tag", "delivery_info")
        }
        text = json.dumps(message | {"headers": headers, "properties": properties}, separators=(",", ":"))
        assert len(text) <= _MESSAGE_BYTES
        with suppress(BlockingIOError):  # a full pipe will wake enough workers
            os.write(_open(self.connection.path), text.ljust(_MESSAGE_BYTES).encode())

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        try:
            return json.loads(os.read(_open(self.connection.path), _MESSAGE_BYTES))
        except BlockingIOError:
            raise Empty from None


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = Channel
    implements = virtual.Transport.implements.extend(asynchronous=True)

    @property
    def path(self) -> str:
        return str(self.client.transport_options["path"])

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        pipe = _open(self.path)

        def taker() -> Channel | None:
            return next((each for each in self.channels if each._consumers and each.qos.can_consume()), None)

        def fetch() -> None:
            with suppress(Empty):  # another worker was quicker
                if channel := taker():
                    channel.drain_events()

        def watch_while_a_slot_is_free() -> None:
            if taker() is None:
                loop.remove(pipe)
            elif pipe not in loop.readers:
                loop.add_reader(pipe, fetch)

        loop.on_tick.add(watch_while_a_slot_is_free)
