"""Frames in a local folder, mapped into memory: disposable, bounded in bytes, and shared between processes.

An entry is an Arrow file, `GROUP/DIGEST.arrow`, which appears whole by a rename and never changes. Its
modification time says when it was last used. Any file may vanish at any moment, and is then built again; a
process that has mapped it is not disturbed.
"""

import hashlib
import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import polars as pl
import pyarrow as pa
from filelock import FileLock

log = logging.getLogger(__name__)

_VERSION = 2  # raise this when what any entry holds changes
_SMALLEST_CHARGE = 2**20  # an entry counts as at least this many bytes, which keeps the folder quick to list
_BUILDS_AT_ONCE = 4  # each may need memory in proportion to its result
_LARGE_BYTES = 8 * 2**20  # a larger entry takes longer to write than to build, so nobody waits for that
_MAPPED_FILES = 256
_UNUSABLE = (OSError, pa.ArrowInvalid)  # missing, or cut short by a power cut


class DiskCache:
    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._max_bytes = folder, max_bytes
        self._builders = threading.Semaphore(_BUILDS_AT_ONCE)
        self._mapped = lru_cache(_MAPPED_FILES)(_map)
        self._unwritten: dict[Path, pl.DataFrame] = {}

    def get(self, group: str, key: str, build: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        """The entry, built by one caller while the others wait. `build` must not call this again.

        With no room for the entry, here or on the disk, the caller still gets its frame.
        """
        digest = hashlib.sha256(f"{_VERSION} {key}".encode()).hexdigest()[:32]
        path = self._folder / group / f"{digest}.arrow"
        with suppress(*_UNUSABLE):
            return self._use(path)
        with ExitStack() as held:
            with suppress(*_UNUSABLE):
                held.enter_context(_locked(path.with_suffix(".lock")))
                return self._use(path)
            held.enter_context(self._builders)
            frame = build().rechunk()
            if (size := frame.estimated_size()) > self._max_bytes:
                return frame
            self._unwritten[path] = frame
            if size < _LARGE_BYTES:
                self._write(path, frame, held.pop_all())
            else:
                threading.Thread(target=self._write, args=(path, frame, held.pop_all())).start()
            return frame

    def groups(self) -> list[str]:
        return [path.name for path in self._folder.glob("*")]

    def discard(self, group: str) -> None:
        shutil.rmtree(self._folder / group, ignore_errors=True)
        self.unmap()

    def unmap(self) -> None:
        """Let go of mapped files. One that was deleted takes disk space until every process has."""
        self._mapped.cache_clear()

    def _use(self, path: Path) -> pl.DataFrame:
        if (frame := self._unwritten.get(path)) is not None:
            return frame
        os.utime(path)
        return self._mapped(path)

    def _write(self, path: Path, frame: pl.DataFrame, locks: ExitStack) -> None:
        with locks as cleanup:
            cleanup.callback(self._unwritten.pop, path, None)
            try:
                self._make_room(max(int(frame.estimated_size()), _SMALLEST_CHARGE))
                descriptor, draft = tempfile.mkstemp(dir=path.parent)
                cleanup.callback(Path(draft).unlink, missing_ok=True)
                table = frame.to_arrow()
                with os.fdopen(descriptor, "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
                    writer.write_table(table)
                Path(draft).replace(path)
            except OSError as error:
                log.warning("Could not add to the result cache: %s", error)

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


def _map(path: Path) -> pl.DataFrame:
    with pa.memory_map(str(path)) as file:
        return pl.DataFrame(pa.ipc.open_file(file).read_all())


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
