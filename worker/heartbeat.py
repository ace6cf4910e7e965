"""The thread beside a running part: it posts progress and the deadline, and passes on a cancel."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from app.store.claims import LostClaimError
from mining.core.control import Control
from worker.board import Entry

_BEAT_SECONDS = 0.05


class Heartbeat:
    def __init__(self, entry: Entry, control: Control) -> None:
        self._entry = entry
        self._control = control
        self._done = threading.Event()
        self._posting = threading.Lock()
        self._timed, self._grace_seconds = control, 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._done.set()
            thread.join()

    def time(self, stage: Control, grace_seconds: float = 0) -> None:
        """From now on, the process is killed if it runs this long past the stage's deadline."""
        self._timed, self._grace_seconds = stage, grace_seconds
        self._post()

    def _beat(self) -> None:
        while not self._done.wait(_BEAT_SECONDS):
            self._post()
            if self._entry.lost_token == self._entry.token:
                self._control.cancel(LostClaimError("This worker no longer holds the job."))

    def _post(self) -> None:
        with self._posting:
            self._entry.progress = self._control.progress
            self._entry.kill_at = time.monotonic() + self._timed.seconds_left + self._grace_seconds
