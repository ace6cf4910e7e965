"""What an API process keeps at hand between requests, until it is deleted or memory is short."""

import asyncio
import logging
from collections.abc import Hashable
from functools import partial
from itertools import count
from typing import Annotated, cast

from fastapi import Depends, Request

from app.core.caches import forget_all
from app.core.memory import require_memory, resident_bytes, return_freed_memory
from app.core.settings import Settings
from app.store.copies import DatasetCopies
from app.store.database import OUTAGES, Database
from app.store.datasets import load_catalogue
from app.store.models import Dataset, Job
from app.store.results import StoredResult, deleted_among
from app.store.sources import provenance_of
from app.store.workspaces import owned
from mining.core.patterns import Provenance
from mining.core.transactions import Transactions
from mining.results.cache import DiskCache
from mining.results.streamed import view_of
from mining.results.view import View

log = logging.getLogger(__name__)

_GLANCE_SECONDS = 0.2
_GLANCES_A_SWEEP = 150  # how long a copy outlives a deletion by retention or by another API process
_COPY_SHARE = 0.6  # of the memory budget; a larger result is never copied whole
_CROWDED_SHARE = 0.8  # of the memory budget; past it, the pages of mapped files are given back
# About what it takes to load a dataset, for each line, transaction and stored byte; and to search it.
_LINE_BYTES, _TRANSACTION_BYTES, _STORED_FACTOR = 8, 24, 3
_DECODING_BYTES = 64 * 2**20  # at most, since a large dataset is decoded a few blocks at a time
_SEARCHING_BYTES = 16  # for each transaction


class ResultCache:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._cache = DiskCache(settings.folder("cache"), settings.result_cache_bytes, require_memory)
        self._copy_bytes = settings.api_memory_bytes * _COPY_SHARE
        self._crowded_bytes = settings.api_memory_bytes * _CROWDED_SHARE
        self._datasets = DatasetCopies(settings, database)
        self.catalogue = partial(load_catalogue, database)

    def view(self, job: Job, *, by_key: bool = False) -> View:
        return view_of(StoredResult(self._database, job, by_key=by_key), self._cache, self._copy_bytes)

    def transactions(self, dataset_id: str) -> Transactions:
        was_kept, data = self._datasets.is_loaded(dataset_id), self._datasets.load(dataset_id)
        if not was_kept:
            return_freed_memory()  # decoding leaves as much again
        return data

    def bytes_to_search(self, dataset: Dataset) -> int:
        """About what one pass over a dataset takes, with loading it if that is needed."""
        size = dataset.transaction_count * _SEARCHING_BYTES
        if not self._datasets.is_loaded(dataset.id):
            each = _TRANSACTION_BYTES + _LINE_BYTES * dataset.report["lengths"]["mean"]
            size += int(dataset.transaction_count * each) + min(
                dataset.size_bytes * _STORED_FACTOR, _DECODING_BYTES
            )
        return size

    def provenance(self, job: Job, more_bytes: int) -> Provenance:
        """Of a job's result. Its dataset is loaded as by `dataset_to_search`, if it is needed at all."""

        def load(dataset_id: str) -> Transactions:
            is_own = dataset_id == job.dataset_id
            return self.dataset_to_search(job, more_bytes) if is_own else self.transactions(dataset_id)

        return provenance_of(self._database, job, load)

    def dataset_to_search(self, job: Job, more_bytes: int = 0) -> Transactions:
        """The dataset of a job, for work that has been granted what that takes, and `more_bytes`."""
        with self._database.read() as session:
            dataset = owned(session, Dataset, job.workspace, job.dataset_id)
        is_shared_work = not more_bytes and not self._datasets.is_loaded(dataset.id)
        require_memory(self.bytes_to_search(dataset) + more_bytes, dataset.id if is_shared_work else None)
        return self.transactions(dataset.id)

    def drop_all_but(self, dataset_id: Hashable) -> None:
        forget_all(lambda key: dataset_id not in key)

    def page_out_if_crowded(self) -> None:
        if resident_bytes() > self._crowded_bytes:
            self._cache.page_out()
            self._datasets.files.page_out()

    def sweep(self) -> None:
        """Drop the copies of deleted jobs and datasets."""
        try:
            self._datasets.sweep()
            jobs = deleted_among(self._database, Job, self._cache.groups())
        except OUTAGES as error:
            log.warning("Could not sweep the result cache: %s", error)
            return
        for job_id in jobs:
            self._cache.discard(job_id)
        self._cache.unmap()

    async def tend(self) -> None:
        for glance in count(1):
            await asyncio.sleep(_GLANCE_SECONDS)
            await asyncio.to_thread(self.page_out_if_crowded if glance % _GLANCES_A_SWEEP else self.sweep)


async def _result_cache(request: Request) -> ResultCache:
    return cast(ResultCache, request.app.state.cache)


Cached = Annotated[ResultCache, Depends(_result_cache)]
