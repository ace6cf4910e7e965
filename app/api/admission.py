"""How a route runs work that may turn out to be heavy."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from app.api.budget import LIGHT_BYTES, PLACES, Budget, Ticket
from app.api.dependencies import Db, caller_of
from app.api.throttle import Throttle
from app.core.memory import NeedsMemoryError, with_grant
from app.results.cache import Cached
from app.store.models import Dataset
from app.store.workspaces import owned

Answer = TypeVar("Answer")

_LISTED_ITEM_BYTES = 150  # to search and sort a dataset's items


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


async def _turn(request: Request) -> Turn:
    return Turn(request.app.state.admission, Ticket(request, caller_of(request).workspace))


OwnTurn = Annotated[Turn, Depends(_turn)]


async def take_memory_for_dataset(turn: OwnTurn, database: Db, cache: Cached) -> AsyncIterator[None]:
    """For the routes that work through a whole dataset: a look-up, and the list of its items."""
    request = turn.ticket.request
    route = request.scope["route"].name
    if route not in ("look_up_in_dataset", "list_items"):
        yield
        return

    def find() -> Dataset:
        with database.read() as session:
            return owned(session, Dataset, turn.ticket.workspace, request.path_params["dataset_id"])

    dataset = await to_thread.run_sync(find)

    def size() -> int:
        return (
            dataset.item_count * _LISTED_ITEM_BYTES
            if route == "list_items"
            else cache.bytes_to_search(dataset)
        )

    if size() <= LIGHT_BYTES:
        yield
        return
    async with turn.admission.budget.take(turn.ticket, size, uses=dataset.id):
        yield
