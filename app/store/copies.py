"""Large datasets as files in the data folder, which all the processes of a machine map into memory."""

import logging
import mmap
import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from app.core.caches import cached_within, forget, kept
from app.core.settings import Settings
from app.store.database import Database
from app.store.datasets import is_small, load_transactions
from app.store.models import Dataset
from app.store.results import deleted_among
from mining.core.control import Control
from mining.core.file_cache import UNUSABLE, FileCache
from mining.core.transactions import Transactions
from mining.pieces.facts import Bytes
from mining.pieces.joining import Fill, in_memory

logger = logging.getLogger(__name__)

_VERSION = 1  # raise this when the layout of a copy changes
_KEPT_BYTES = 512 * 2**20
_ENTRY_BYTES, _TRANSACTION_BYTES = 20, 80  # about what a small dataset takes, with context and an index


class DatasetCopies:
    """A copy has three files, each built on first use: the items, the amounts, and the other context."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self.files = FileCache(settings.folder("datasets"), settings.dataset_cache_bytes)
        self.control = Control()  # of the work at hand; a build stops when that does
        self._database = database
        self._large: set[str] = set()  # those that have been loaded
        self.load = cached_within(_KEPT_BYTES, _size_of)(self._load)

    def is_loaded(self, dataset_id: str) -> bool:
        return kept(self.load, dataset_id)

    def release(self, but: str | None = None) -> None:
        """Let go of large datasets. A deleted file takes disk space until every process has."""
        unwanted = self._large - {but}
        self._large -= unwanted
        forget(self.load, unwanted.intersection)

    def sweep(self) -> None:
        """Erase the copies of deleted datasets."""
        forget(self.load, partial(deleted_among, self._database, Dataset))
        for dataset_id in deleted_among(self._database, Dataset, self.files.groups()):
            self.files.discard(dataset_id)

    def _load(self, dataset_id: str) -> Transactions:
        if is_small(self._database, dataset_id):
            return load_transactions(self._database, dataset_id)
        self._large.add(dataset_id)
        return load_transactions(self._database, dataset_id, partial(self._mapped, dataset_id), self._check)

    def _check(self) -> None:
        self.control.check()

    def _mapped(self, dataset_id: str, name: str, size: int, fill: Fill) -> Bytes:
        path = self.files.path(dataset_id, f"{_VERSION} {name}")
        with suppress(*UNUSABLE):
            return self._use(path, size)
        with self.files.locked(path, self._check):
            with suppress(*UNUSABLE):
                return self._use(path, size)
            try:
                self._write(path, size, fill)
                return self._use(path, size)
            except UNUSABLE as error:
                logger.warning("A dataset is held in memory, for want of a local copy: %s", error)
        return in_memory(name, size, fill)

    def _use(self, path: Path, size: int) -> Bytes:
        """Writable, since kernels are compiled for such arrays."""
        mapping = self.files.map(path, writable=True)
        if (length := int.from_bytes(mapping[-8:], "little")) != len(mapping) - 8 or length < size:
            raise ValueError("The file has been cut short.")
        return np.frombuffer(mapping, np.uint8, length)

    def _write(self, path: Path, size: int, fill: Fill) -> None:
        """The file ends in its length."""
        with self.files.adding(path, size) as file:
            file.truncate(size)
            if hasattr(os, "posix_fallocate"):  # or else a full disk would end the process with a signal
                os.posix_fallocate(file.fileno(), 0, size)
            file.seek(size)
            fill(np.frombuffer(mmap.mmap(file.fileno(), size), np.uint8), file)
            file.write(file.tell().to_bytes(8, "little"))


def _size_of(data: Transactions) -> int:
    return _ENTRY_BYTES * len(data.rows.items) + _TRANSACTION_BYTES * len(data)
