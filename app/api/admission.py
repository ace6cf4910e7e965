"""How a route runs work that may turn out to be heavy."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from app.api.budget import LIGHT_BYTES, PLACES, Budget, Ticket
from app.api.dependencies import caller_of
from app.api.throttle import Throttle
from app.core.memory import NeedsMemoryError, with_grant

Answer = TypeVar("Answer")


class Admission:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._throttles: defaultdict[str, Throttle] = defaultdict(Throttle)  # by route
        self._threads = CapacityLimiter(PLACES)
        self._building: dict[Hashable, asyncio.Event] = {}

    async def run(self, ticket: Ticket, work: Callable[[], Answer], uses: Hashable = None) -> Answer:
        """Try the work as a light request. Each time that it calls for more memory, queue and start again.

        Of several that would build the same thing, one does, and the others wait for it.
        """
        size = LIGHT_BYTES
        with ExitStack() as building:
            while True:
                try:
                    return await self._attempt(ticket, work, size, uses)
                except NeedsMemoryError as need:
                    size, key = need.size, need.key
                if key is None:  # more for the same thing
                    continue
                building.close()
                if built := self._building.get(key):
                    await self.budget.wait(ticket, built)
                    size = LIGHT_BYTES
                else:
                    self._building[key] = asyncio.Event()
                    building.callback(self._building[key].set)
                    building.callback(self._building.pop, key)

    async def _attempt(self, ticket: Ticket, work: Callable[[], Answer], size: int, uses: Hashable) -> Answer:
        granted = partial(with_grant, size, work)
        if size == LIGHT_BYTES:
            return await self._throttles[ticket.request.scope["route"].name].run(granted)
        async with self.budget.take(ticket, lambda: size, uses=uses):
            return await to_thread.run_sync(granted, limiter=self._threads)


@dataclass(frozen=True)
class Turn:
    admission: Admission
    ticket: Ticket

    async def run(self, work: Callable[[], Answer], uses: Hashable = None) -> Answer:
        """`uses` is the id of a dataset that the work may need."""
        return await self.admission.run(self.ticket, work, uses)


def turn_of(request: Request) -> Turn:
    return Turn(request.app.state.admission, Ticket(request, caller_of(request).workspace))


async def _turn(request: Request) -> Turn:
    return turn_of(request)


OwnTurn = Annotated[Turn, Depends(_turn)]
