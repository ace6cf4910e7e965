"""What an API process keeps at hand between requests, and lets go of once it is deleted."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Annotated, cast

from fastapi import Depends, FastAPI, Request

from app.core.caches import forget
from app.core.settings import Settings
from app.store.database import OUTAGES, Database
from app.store.datasets import dataset_cache
from app.store.models import Dataset, Job
from app.store.results import StoredResult, deleted_among
from mining.results.cache import DiskCache
from mining.results.view import View

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 30  # how long a copy outlives a deletion by retention or by another API process


class ResultCache:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._cache = DiskCache(settings.folder("cache"), settings.result_cache_bytes)
        self.transactions = dataset_cache(database)

    def view(self, job: Job, *, by_key: bool = False) -> View:
        return View(StoredResult(self._database, job, by_key=by_key), self._cache)

    def sweep(self) -> None:
        """Drop the copies of deleted jobs and datasets."""
        try:
            forget(self.transactions, partial(deleted_among, self._database, Dataset))
            jobs = deleted_among(self._database, Job, self._cache.groups())
        except OUTAGES as error:
            log.warning("Could not sweep the result cache: %s", error)
            return
        for job_id in jobs:
            self._cache.discard(job_id)
        self._cache.unmap()


@asynccontextmanager
async def start_cache(app: FastAPI) -> AsyncIterator[None]:
    cache = app.state.cache = ResultCache(app.state.settings, app.state.database)

    async def sweep_for_ever() -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await asyncio.to_thread(cache.sweep)

    sweeper = asyncio.create_task(sweep_for_ever())
    try:
        yield
    finally:
        sweeper.cancel()


async def _result_cache(request: Request) -> ResultCache:
    return cast(ResultCache, request.app.state.cache)


Cached = Annotated[ResultCache, Depends(_result_cache)]
