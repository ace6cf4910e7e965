"""What an API process keeps at hand between requests, and lets go of once it is deleted."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, cast

from cachetools import LRUCache, cachedmethod
from fastapi import Depends, FastAPI, Request

from app.core.settings import Settings
from app.store.database import OUTAGES, Database
from app.store.datasets import load_transactions
from app.store.models import Dataset, Job
from app.store.results import StoredResult, deleted_among
from mining.core.transactions import Transactions
from mining.results.cache import DiskCache
from mining.results.view import View

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 30  # how long a copy outlives a deletion by retention or by another API process
_DATASET_BYTES = 512 * 2**20  # of the datasets kept for look-ups


class ResultCache:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._cache = DiskCache(settings.folder("cache"), settings.result_cache_bytes)
        self._datasets: LRUCache[str, Transactions] = LRUCache(_DATASET_BYTES, _charge)
        self._loading = threading.Condition()

    def view(self, job: Job) -> View:
        return View(StoredResult(self._database, job), self._cache)

    @cachedmethod(
        lambda self: self._datasets,
        key=lambda _, dataset_id: dataset_id,
        condition=lambda self: self._loading,
    )
    def transactions(self, dataset_id: str) -> Transactions:
        return load_transactions(self._database, dataset_id)

    def sweep(self) -> None:
        """Drop the copies of deleted jobs and datasets."""
        with self._loading:
            dataset_ids = list(self._datasets)
        try:
            jobs = deleted_among(self._database, Job, self._cache.groups())
            datasets = deleted_among(self._database, Dataset, dataset_ids)
        except OUTAGES as error:
            log.warning("Could not sweep the result cache: %s", error)
            return
        for job_id in jobs:
            self._cache.discard(job_id)
        self._cache.unmap()
        with self._loading:
            for dataset_id in datasets:
                self._datasets.pop(dataset_id, None)


def _charge(data: Transactions) -> int:
    """A dataset of any size can stay, if need be alone."""
    size = 3 * sum(array.nbytes for array in data.rows)  # with its ids and the look-up's index
    return min(max(size, 2**20), _DATASET_BYTES)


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
