"""Frames as Arrow files in a `FileCache`."""

import logging
import mmap
import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, TypeVar

import polars as pl
import pyarrow as pa

from mining.core.file_cache import UNUSABLE, FileCache

log = logging.getLogger(__name__)

_VERSION = 3  # raise this when what any entry holds changes
_MAPPED_FILES = 256

Entry = TypeVar("Entry")


class DiskCache(FileCache):
    def __init__(
        self, folder: Path, max_bytes: int, before_build: Callable[[int, Hashable], None] = lambda *_: None
    ) -> None:
        """`before_build` is told the memory that a build needs, and which entry it is for. It may raise."""
        super().__init__(folder, max_bytes)
        self._before_build = before_build
        self._mapped = lru_cache(_MAPPED_FILES)(self._frame)

    def get(self, group: str, key: str, build: Callable[[], pl.DataFrame], memory: int = 0) -> pl.DataFrame:
        """The entry, built by one caller while the others wait. `memory` is about what `build` takes.

        With no room for the entry, here or on the disk, the caller still gets its frame.
        """
        path = self._path(group, key).with_suffix(".arrow")

        def add() -> pl.DataFrame:
            frame = build().rechunk()
            try:
                with self.adding(path, int(frame.estimated_size())) as file:
                    table = frame.to_arrow()
                    with pa.ipc.new_file(file, table.schema) as writer:
                        writer.write_table(table)
                return self._use(path)  # so that the caller holds no memory of its own
            except OSError as error:
                log.warning("Could not add to the result cache: %s", error)
            return frame

        return self._read_or_add(path, self._use, add, memory)

    def get_bytes(
        self, group: str, key: str, write: Callable[[BinaryIO, BinaryIO], None], size: int, memory: int
    ) -> mmap.mmap:
        """Like `get`, for an entry that is never in memory. Raises `OSError` if there is no room for it.

        `write` gets its file, for about `size` bytes and at least one, and a temporary file beside it.
        """
        path = self._path(group, key)

        def add() -> mmap.mmap:
            with self.adding(path, size) as file, TemporaryFile(dir=path.parent) as scratch:
                write(file, scratch)
            return self.map(path)

        return self._read_or_add(path, self.map, add, memory)

    def _read_or_add(
        self, path: Path, read: Callable[[Path], Entry], add: Callable[[], Entry], memory: int
    ) -> Entry:
        with suppress(*UNUSABLE):
            return read(path)
        self._before_build(memory, path)
        with self.locked(path):
            with suppress(*UNUSABLE):
                return read(path)
            return add()

    def _path(self, group: str, key: str) -> Path:
        return self.path(group, f"{_VERSION} {key}")

    def unmap(self) -> None:
        self._mapped.cache_clear()

    def _use(self, path: Path) -> pl.DataFrame:
        os.utime(path)
        return self._mapped(path)

    def _frame(self, path: Path) -> pl.DataFrame:
        return pl.DataFrame(pa.ipc.open_file(pa.py_buffer(self.map(path))).read_all())
