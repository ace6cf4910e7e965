"""Memory that a worker's supervisor shares with the processes that run parts: one entry for each.

The supervisor keeps leases and enforces limits from what it reads here. It needs nothing more of those
processes, so a call that holds their GIL for minutes costs no lease and delays no cancel.
"""

import ctypes
import mmap
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

MOST_GUESTS = 8  # slots beyond `SLOTS`, each for a workspace that long jobs keep waiting


class Entry(ctypes.Structure):
    _fields_ = (
        ("token", ctypes.c_char * 32),  # of the claim being worked on; empty between parts
        ("job_id", ctypes.c_char * 32),
        ("pid", ctypes.c_int64),
        ("leftover_bytes", ctypes.c_int64),  # what earlier parts left in the process
        ("progress", ctypes.c_double),
        ("kill_at", ctypes.c_double),  # by the monotonic clock: the time limit, and its grace
        ("lost_token", ctypes.c_char * 32),  # the supervisor's word that this claim is gone
        ("stands_by_until", ctypes.c_double),  # by the same clock: it looks for more of its job by itself
    )

    @contextmanager
    def posted(self, job_id: str, token: str, leftover_bytes: int) -> Iterator[None]:
        self.job_id, self.pid, self.leftover_bytes = job_id.encode(), os.getpid(), leftover_bytes
        self.progress, self.kill_at, self.stands_by_until = 0.0, float("inf"), 0.0
        self.token = token.encode()
        try:
            yield
        finally:
            self.token = b""


class Board:
    """The pool's processes have the first entries, and guests the rest."""

    def __init__(self, slots: int, descriptor: int | None = None) -> None:
        """A process that was not forked from the supervisor opens it by its `descriptor`."""
        layout = Entry * (slots + MOST_GUESTS)
        if descriptor is None:
            with TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
            os.write(descriptor, bytes(ctypes.sizeof(layout)))
        self.descriptor, self._slots = descriptor, slots
        self.entries = layout.from_buffer(mmap.mmap(descriptor, 0))

    def pool_tokens(self) -> list[bytes]:
        return [entry.token for entry in self.entries[: self._slots]]

    def standing_by(self) -> list[str]:
        """The job of each process that is waiting for more of it."""
        now = time.monotonic()
        return [each.job_id.decode() for each in self.entries[: self._slots] if each.stands_by_until > now]

    def busy(self) -> dict[int, Entry]:
        """By index, a copy of each entry that has a part."""
        copies = ((index, Entry.from_buffer_copy(entry)) for index, entry in enumerate(self.entries))
        return {
            index: copy for index, copy in copies if copy.token and copy.token == self.entries[index].token
        }
