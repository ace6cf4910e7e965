"""Files in a local folder, mapped into memory: disposable, bounded in bytes, and shared between processes.

An entry is `GROUP/DIGEST`, which appears whole by a rename and never changes. Its modification time says when
it was last used. Any file may vanish at any moment, and is then built again; a process that has mapped it is
not disturbed.
"""

import errno
import hashlib
import mmap
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO
from weakref import WeakSet

import psutil
from filelock import FileLock, Timeout

UNUSABLE = (OSError, ValueError)  # missing, or cut short

_SMALLEST_CHARGE = 2**20  # an entry counts as at least this many bytes, which keeps the folder quick to list
_CHECK_SECONDS = 0.1


class FileCache:
    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._max_bytes = folder, max_bytes
        self._mappings: WeakSet[mmap.mmap] = WeakSet()
        self._listing = threading.Lock()

    def path(self, group: str, key: str) -> Path:
        """Entries are not flushed to the disk, so none is trusted once the machine has restarted."""
        return self._folder / group / hashlib.sha256(f"{_boot()} {key}".encode()).hexdigest()[:32]

    def map(self, path: Path, *, writable: bool = False) -> mmap.mmap:
        """Raises one of `UNUSABLE`. What is written to a `writable` mapping never reaches the file."""
        with path.open("rb") as file:
            os.utime(file.fileno())
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY if writable else mmap.ACCESS_READ)
        with self._listing:
            self._mappings.add(mapping)
        return mapping

    @contextmanager
    def locked(self, path: Path, check: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Against other threads and processes. It only saves work: two builds of one entry do no harm.

        `check` is called while waiting, and may raise.
        """
        lock = FileLock(path.with_suffix(".lock"), mode=0o600, thread_local=False)
        with suppress(OSError):
            for folder in self._folder, path.parent:
                folder.mkdir(mode=0o700, exist_ok=True)
            while not lock.is_locked:
                check()
                with suppress(Timeout):
                    lock.acquire(_CHECK_SECONDS)
        try:
            yield
        finally:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()

    @contextmanager
    def adding(self, path: Path, size: int) -> Iterator[BinaryIO]:
        """A file for about this many bytes, which becomes the entry. Call it while `locked`.

        Raises `OSError` if there is no room. No entry takes more than half of what is free on the disk.
        """
        if size > self._max_bytes:
            raise OSError(errno.EFBIG, f"{size:,} bytes are more than the cache may hold")
        for abandoned in path.parent.glob(f"{path.name}.*.draft"):  # by a process that was killed
            abandoned.unlink(missing_ok=True)
        self._make_room(max(size, _SMALLEST_CHARGE))
        if 2 * size > shutil.disk_usage(path.parent).free:
            raise OSError(errno.ENOSPC, "The disk is nearly full")
        descriptor, draft = tempfile.mkstemp(".draft", f"{path.name}.", path.parent)
        try:
            with os.fdopen(descriptor, "w+b") as file:
                yield file
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
        if path.stat().st_size > size + _SMALLEST_CHARGE:
            self._make_room(0)

    def groups(self) -> list[str]:
        return [path.name for path in self._folder.glob("*")]

    def discard(self, group: str) -> None:
        shutil.rmtree(self._folder / group, ignore_errors=True)
        self.unmap()

    def unmap(self) -> None:
        """For a subclass that keeps mappings. A deleted file takes disk space until all have let go of it."""

    def page_out(self) -> None:
        """Take mapped files out of this process's resident memory. They stay in the system's own cache."""
        with self._listing:
            mappings = list(self._mappings)
        for mapping in mappings:
            mapping.madvise(mmap.MADV_DONTNEED)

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


@cache
def _boot() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    return str(psutil.boot_time())
