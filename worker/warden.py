"""Kills the processes of parts that pass a limit or ignore a cancel. It never waits for the database."""

import logging
import os
import signal
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Literal, NamedTuple

import psutil

from app.core.memory import private_bytes
from app.core.settings import Settings
from mining.core.control import available_cores
from worker.board import Board, Entry
from worker.memory import budget_bytes

logger = logging.getLogger(__name__)

_CANCEL_GRACE_SECONDS = 1.2  # kernels stop at once; code that cannot is ended with its process
_NEGLIGIBLE_SHARE = 0.02  # of the budget, as leftovers of earlier parts
_FASTEST_GROWTH = 8e9  # bytes a second, for each thread
_LONGEST_UNWEIGHED_SECONDS = 0.5


class Killing(NamedTuple):
    cause: Literal["cancel", "time_limit", "memory_limit", "leftovers", "neighbour"]
    neighbour: str | None = None  # the job beside which it did not fit


def is_awake(pid: int) -> bool:
    """Neither dead nor stopped by a signal."""
    try:
        return psutil.Process(pid).status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


class Warden:
    def __init__(self, settings: Settings, board: Board) -> None:
        self._budget = budget_bytes(settings)
        self._growth = _FASTEST_GROWTH * (settings.threads or available_cores())
        self._weigh_at = 0.0
        self._board = board
        self._lost_since: dict[bytes, float] = {}  # by token
        self.killed: dict[str, Killing] = {}  # by token

    def enforce(self) -> None:
        busy = [entry for entry in self._board.busy().values() if entry.token.decode() not in self.killed]
        now = time.monotonic()
        self._lost_since = {
            entry.token: self._lost_since.get(entry.token, now)
            for entry in busy
            if entry.lost_token == entry.token and is_awake(entry.pid)
        }
        for entry in busy:
            if now - self._lost_since.get(entry.token, now) > _CANCEL_GRACE_SECONDS:
                return self._kill(entry, Killing("cancel"))
            if now > entry.kill_at:
                return self._kill(entry, Killing("time_limit"))
        return self._keep_to_budget(busy) if busy and now >= self._weigh_at else None

    def forget_all_but(self, held: Collection[str]) -> None:
        posted = {entry.token.decode() for entry in self._board.busy().values()}
        for token in set(self.killed).difference(held, posted):
            del self.killed[token]

    def _keep_to_budget(self, busy: list[Entry]) -> None:
        """Of jobs that do not fit together, the newest makes room. So the oldest always gets to end."""
        sizes = [(size, entry) for entry in busy if (size := private_bytes(entry.pid))]
        if (room := self._budget - sum(size for size, _ in sizes)) >= 0:
            self._weigh_at = time.monotonic() + min(room / self._growth, _LONGEST_UNWEIGHED_SECONDS)
            return
        sizes.sort(key=lambda pair: pair[0])
        size, largest = sizes[-1]
        if size > self._budget:
            is_its_own = largest.leftover_bytes < _NEGLIGIBLE_SHARE * self._budget
            self._kill(largest, Killing("memory_limit" if is_its_own else "leftovers"))
        else:
            newest = max((entry for _, entry in sizes), key=lambda entry: entry.job_id)
            neighbours = [entry for _, entry in sizes if entry is not newest]
            self._kill(newest, Killing("neighbour", neighbours[-1].job_id.decode()))

    def _kill(self, entry: Entry, killing: Killing) -> None:
        self.killed[entry.token.decode()] = killing
        with suppress(ProcessLookupError):
            os.kill(entry.pid, signal.SIGKILL)
        logger.warning("process ended", extra={"job_id": entry.job_id.decode(), "cause": killing.cause})
