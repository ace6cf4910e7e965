"""Frames in a local folder, mapped into memory: disposable, bounded in bytes, and shared between processes.

An entry is an Arrow file, `GROUP/DIGEST.arrow`, which appears whole by a rename and never changes. Its
modification time says when it was last used. Any file may vanish at any moment, and is then built again; a
process that has mapped it is not disturbed.
"""

import hashlib
import logging
import mmap
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from weakref import WeakSet

import polars as pl
import pyarrow as pa
from filelock import FileLock

log = logging.getLogger(__name__)

_VERSION = 3  # raise this when what any entry holds changes
_SMALLEST_CHARGE = 2**20  # an entry counts as at least this many bytes, which keeps the folder quick to list
_MAPPED_FILES = 256
_UNUSABLE = (OSError, ValueError)  # missing, or cut short by a power cut


class DiskCache:
    def __init__(
        self, folder: Path, max_bytes: int, before_build: Callable[[int, Hashable], None] = lambda *_: None
    ) -> None:
        """`before_build` is told the memory that a build needs, and which entry it is for. It may raise."""
        self._folder, self._max_bytes, self._before_build = folder, max_bytes, before_build
        self._mapped = lru_cache(_MAPPED_FILES)(self._map)
        self._mappings: WeakSet[mmap.mmap] = WeakSet()
        self._listing = threading.Lock()

    def get(self, group: str, key: str, build: Callable[[], pl.DataFrame], memory: int = 0) -> pl.DataFrame:
        """The entry, built by one caller while the others wait. `memory` is about what `build` takes.

        With no room for the entry, here or on the disk, the caller still gets its frame.
        """
        digest = hashlib.sha256(f"{_VERSION} {key}".encode()).hexdigest()[:32]
        path = self._folder / group / f"{digest}.arrow"
        with suppress(*_UNUSABLE):
            return self._use(path)
        self._before_build(memory, path)
        with ExitStack() as held:
            with suppress(*_UNUSABLE):
                held.enter_context(_locked(path.with_suffix(".lock")))
                return self._use(path)
            frame = build().rechunk()
            if frame.estimated_size() <= self._max_bytes:
                try:
                    self._write(path, frame)
                    return self._use(path)  # so that the caller holds no memory of its own
                except OSError as error:
                    log.warning("Could not add to the result cache: %s", error)
            return frame

    def groups(self) -> list[str]:
        return [path.name for path in self._folder.glob("*")]

    def discard(self, group: str) -> None:
        shutil.rmtree(self._folder / group, ignore_errors=True)
        self.unmap()

    def unmap(self) -> None:
        """Let go of mapped files. One that was deleted takes disk space until every process has."""
        self._mapped.cache_clear()

    def page_out(self) -> None:
        """Take mapped files out of this process's resident memory. They stay in the system's own cache."""
        with self._listing:
            mappings = list(self._mappings)
        for mapping in mappings:
            mapping.madvise(mmap.MADV_DONTNEED)

    def _use(self, path: Path) -> pl.DataFrame:
        os.utime(path)
        return self._mapped(path)

    def _map(self, path: Path) -> pl.DataFrame:
        with path.open("rb") as file:
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        with self._listing:
            self._mappings.add(mapping)
        return pl.DataFrame(pa.ipc.open_file(pa.py_buffer(mapping)).read_all())

    def _write(self, path: Path, frame: pl.DataFrame) -> None:
        self._make_room(max(int(frame.estimated_size()), _SMALLEST_CHARGE))
        descriptor, draft = tempfile.mkstemp(dir=path.parent)
        try:
            table = frame.to_arrow()
            with os.fdopen(descriptor, "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
                writer.write_table(table)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)

    def _make_room(self, size: int) -> None:
        """Keep the files used last, as far as they fit beside this many bytes."""
        files = []
        for path in self._folder.glob("*/*"):
            with suppress(FileNotFoundError):
                if path.suffix != ".lock":
                    status = path.stat()
                    files.append((status.st_mtime_ns, max(status.st_size, _SMALLEST_CHARGE), path))
        for _, charge, path in sorted(files, reverse=True):
            size += charge
            if size > self._max_bytes:
                path.unlink(missing_ok=True)
                self.unmap()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Against other threads and processes. It only saves work: two builds of one entry do no harm."""
    for folder in path.parent.parent, path.parent:
        folder.mkdir(mode=0o700, exist_ok=True)
    try:
        with FileLock(path, mode=0o600, thread_local=False):
            yield
    finally:
        with suppress(OSError):
            path.unlink()
