"""One turn on a thread for all the requests that ask for the same sort of thing at about the same time.

Waking a thread and sharing the GIL with it cost more than a small query or a page does.
"""

import asyncio
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Generic, TypeVar

Name = TypeVar("Name", bound=Hashable)
Answer = TypeVar("Answer")


class Batched(Generic[Name, Answer]):
    """Nothing is kept. A load starts only after all whom it answers have asked, so no answer is stale."""

    def __init__(self, load: Callable[[Collection[Name]], Mapping[Name, Answer]]) -> None:
        self._load = load
        self._waiting: list[tuple[Name, asyncio.Future[Answer | None]]] = []
        self._serving: asyncio.Task[None] | None = None

    async def find(self, name: Name) -> Answer | None:
        answer: asyncio.Future[Answer | None] = asyncio.Future()
        self._waiting.append((name, answer))
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        return await answer

    async def _serve(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                found = await asyncio.to_thread(self._load, dict.fromkeys(name for name, _ in batch))
            except Exception as error:
                # Those who came meanwhile need not sit through the same outage again.
                batch, self._waiting = batch + self._waiting, []
                for _, answer in batch:
                    if not answer.done():
                        answer.set_exception(error)
            else:
                for name, answer in batch:
                    if not answer.done():
                        answer.set_result(found.get(name))
