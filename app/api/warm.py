"""What an API process keeps at hand between requests, and lets go of once it is deleted."""

import asyncio
import logging
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, cast

from fastapi import Depends, FastAPI, Request

from app.settings import Settings
from app.store.database import OUTAGES, Database
from app.store.datasets import load_transactions
from app.store.models import Dataset, Job
from app.store.results import StoredResult, deleted_among
from mining.results.cache import Cache
from mining.results.view import View
from mining.transactions import Transactions

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 30  # how long a copy outlives a deletion by retention or by another API process
_DATASET_BYTES = 256 * 2**20  # of the datasets kept for look-ups; the one used last stays whatever its size
_DATASETS = 16


class Warm:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._cache = Cache(settings.folder("cache"), settings.result_cache_bytes)
        self._datasets: OrderedDict[str, Transactions] = OrderedDict()
        self._datasets_lock, self._one_loader = threading.Lock(), threading.Lock()

    def view(self, job: Job) -> View:
        return View(StoredResult(self._database, job), self._cache)

    def transactions(self, dataset_id: str) -> Transactions:
        if (data := self._kept(dataset_id)) is not None:
            return data
        with self._one_loader:
            if (data := self._kept(dataset_id)) is None:
                data = load_transactions(self._database, dataset_id)
                self._keep(dataset_id, data)
            return data

    def sweep(self) -> None:
        """Drop the copies of deleted jobs and datasets."""
        with self._datasets_lock:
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
        with self._datasets_lock:
            for dataset_id in datasets:
                self._datasets.pop(dataset_id, None)

    def _kept(self, dataset_id: str) -> Transactions | None:
        with self._datasets_lock:
            if dataset_id in self._datasets:
                self._datasets.move_to_end(dataset_id)
            return self._datasets.get(dataset_id)

    def _keep(self, dataset_id: str, data: Transactions) -> None:
        with self._datasets_lock:
            kept = self._datasets
            kept[dataset_id] = data
            while len(kept) > _DATASETS or (
                len(kept) > 1 and sum(each.rows.items.nbytes for each in kept.values()) > _DATASET_BYTES
            ):
                kept.popitem(last=False)


@asynccontextmanager
async def keep_warm(app: FastAPI) -> AsyncIterator[None]:
    warm = app.state.warm = Warm(app.state.settings, app.state.database)

    async def sweep_for_ever() -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await asyncio.to_thread(warm.sweep)

    sweeper = asyncio.create_task(sweep_for_ever())
    try:
        yield
    finally:
        sweeper.cancel()


async def _warm(request: Request) -> Warm:
    return cast(Warm, request.app.state.warm)


Kept = Annotated[Warm, Depends(_warm)]
