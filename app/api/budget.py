"""The one memory budget of an API process, from which heavy requests take.

A request starts when what the process holds now, what the running ones were granted, and its own need fit
together. So caches and open exports count without being booked, and a low estimate is soon made up for. One
that does not fit even alone runs alone. Waiting takes no thread, and ends if the client leaves.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from starlette.requests import ClientDisconnect, Request

from app.core.errors import BusyError
from app.core.memory import private_bytes, return_freed_memory

LIGHT_BYTES = 8 * 2**20  # a request that needs no more does not ask
PLACES = 4  # heavy requests at work at once; one workspace may have all but one
MOST_WAITING = 256
_WORKSPACE_SHARE = 0.75  # of the queue, and of the room for exports
_HEADROOM = 0.15  # of the budget, for light requests and the parts that exports are writing
_EXPORT_SHARE = 0.25  # of the budget, for open exports, which last as long as their clients like
_PASSED_SECONDS = 2  # how long smaller requests may pass one that does not fit yet
_STALLED_SECONDS = 10  # an export that is not read for this long gives way to requests that wait
_FEW_EXPORTS = 3  # hold too little to be worth waiting for
_LOOK_SECONDS = 0.1


@dataclass(eq=False)
class Ticket:
    """One request's place in the queue, kept over all its steps."""

    request: Request
    workspace: str
    arrived: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class Grant:
    ticket: Ticket
    size: Callable[[], int]  # asked when its turn comes, since another request may have done part of the work
    is_export: bool
    bytes: int = 0
    is_tight: bool = False  # it runs alone, and does not fit beside what is kept
    stalled_since: float | None = None
    cut_off: Callable[[], None] = lambda: None
    given: asyncio.Event = field(default_factory=asyncio.Event)


class Budget:
    def __init__(self, limit: int, wait_seconds: float, drop_caches: Callable[[Hashable], None]) -> None:
        """`drop_caches` lets go of all that is kept in memory, except what has the given key."""
        self._room, self._export_room = limit * (1 - _HEADROOM), limit * _EXPORT_SHARE
        self._limit, self._wait_seconds = limit, wait_seconds
        self._drop_caches = drop_caches
        self._queued: Counter[str] = Counter()  # by workspace
        self._waiting: list[Grant] = []
        self._running: list[Grant] = []
        self._exports: list[Grant] = []
        self._looked_at = 0.0

    @asynccontextmanager
    async def take(
        self, ticket: Ticket, size: Callable[[], int], *, uses: Hashable = None, is_export: bool = False
    ) -> AsyncIterator[Grant]:
        """`uses` is the key of something cached that should not be dropped to make room."""
        grant = Grant(ticket, size, is_export)
        self._waiting.append(grant)
        try:
            self._admit()
            await self.wait(ticket, grant.given)
            if grant.is_tight and not is_export:
                await self._make_room(grant, uses)
            yield grant
            if not is_export:
                await asyncio.to_thread(return_freed_memory)
        finally:
            for grants in self._waiting, self._running, self._exports:
                if grant in grants:
                    grants.remove(grant)
            self._admit()

    async def wait(self, ticket: Ticket, event: asyncio.Event) -> None:
        """In the queue, until the event. Raises if the queue is full, time is up or the client has left."""
        if event.is_set():
            return
        with self._in_queue(ticket.workspace):
            while True:
                try:
                    async with asyncio.timeout(_LOOK_SECONDS):
                        await event.wait()
                        return
                except TimeoutError:
                    pass
                if await ticket.request.is_disconnected():
                    raise ClientDisconnect
                if time.monotonic() - self._looked_at > _LOOK_SECONDS:
                    self._admit()
                if not event.is_set() and time.monotonic() - ticket.arrived > self._wait_seconds:
                    raise BusyError(f"This request waited {self._wait_seconds:g} seconds for its turn.")

    @contextmanager
    def _in_queue(self, workspace: str) -> Iterator[None]:
        if self._queued.total() >= MOST_WAITING or self._queued[workspace] >= MOST_WAITING * _WORKSPACE_SHARE:
            raise BusyError("Too many heavy requests are waiting.")
        self._queued[workspace] += 1
        try:
            yield
        finally:
            self._queued -= Counter([workspace])

    def _admit(self) -> None:
        self._looked_at = now = time.monotonic()
        if not self._waiting:
            return
        held = private_bytes()
        running = Counter(grant.ticket.workspace for grant in self._running)
        for grant in sorted(
            self._waiting, key=lambda each: (running[each.ticket.workspace], each.ticket.arrived)
        ):
            grant.bytes = grant.size()
            if not self._has_place(grant):
                continue
            grant.is_tight = held + sum(each.bytes for each in self._running) + grant.bytes > self._room
            if not (grant.is_tight and self._running):
                self._waiting.remove(grant)
                (self._exports if grant.is_export else self._running).append(grant)
                grant.given.set()
            elif now - grant.ticket.arrived > _PASSED_SECONDS:
                return

    def _has_place(self, grant: Grant) -> bool:
        others = self._exports if grant.is_export else self._running
        own = [each for each in others if each.ticket.workspace == grant.ticket.workspace]
        if not grant.is_export:
            return len(others) < PLACES and len(own) < PLACES - 1
        for sharers, room in (own, self._export_room * _WORKSPACE_SHARE), (others, self._export_room):
            if sharers and sum(each.bytes for each in sharers) + grant.bytes > room:
                self._cut_off_stalled(sharers)
                return False
        return True

    def _cut_off_stalled(self, exports: list[Grant]) -> None:
        """Only the one that has gone unread for longest."""
        stalled = [each for each in exports if each.stalled_since is not None]
        oldest = min(stalled, key=lambda each: each.stalled_since or 0, default=None)
        if oldest and time.monotonic() - (oldest.stalled_since or 0) > _STALLED_SECONDS:
            oldest.cut_off()

    async def _make_room(self, grant: Grant, uses: Hashable) -> None:
        """The cheapest way first. No export begins meanwhile, so those that are open get a while to end."""

        async def fits() -> bool:
            await asyncio.to_thread(return_freed_memory)
            return private_bytes() + grant.bytes <= self._limit * (1 - _HEADROOM / 3)

        if await fits():
            return
        await asyncio.to_thread(self._drop_caches, uses)
        end = time.monotonic() + _STALLED_SECONDS
        while not await fits() and len(self._exports) > _FEW_EXPORTS and time.monotonic() < end:
            await asyncio.sleep(_LOOK_SECONDS)
