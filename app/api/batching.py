"""One query for all the requests that ask for a row at about the same time."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from typing import Generic, TypeVar

from sqlalchemy.orm import Session

from app.store.database import Database

Row = TypeVar("Row")


class Batched(Generic[Row]):
    """Nothing is kept. A query starts only after all whom it answers have asked, so no answer is stale."""

    def __init__(
        self, database: Database, load: Callable[[Session, Collection[str]], Mapping[str, Row]]
    ) -> None:
        self._database, self._load = database, load
        self._waiting: list[tuple[str, asyncio.Future[Row | None]]] = []
        self._serving: asyncio.Task[None] | None = None

    async def find(self, name: str) -> Row | None:
        answer: asyncio.Future[Row | None] = asyncio.Future()
        self._waiting.append((name, answer))
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        return await answer

    async def _serve(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                rows = await asyncio.to_thread(self._read, {name for name, _ in batch})
            except Exception as error:
                # Those who came meanwhile need not sit through the same outage again.
                batch, self._waiting = batch + self._waiting, []
                for _, answer in batch:
                    if not answer.done():
                        answer.set_exception(error)
            else:
                for name, answer in batch:
                    if not answer.done():
                        answer.set_result(rows.get(name))

    def _read(self, names: Collection[str]) -> Mapping[str, Row]:
        with self._database.read() as session:
            return self._load(session, names)
