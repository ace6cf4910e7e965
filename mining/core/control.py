"""Threads, limits, progress and cancelling for one piece of work.

A function that is given a `Control` owns its progress, from 0 to 1. It hands each of its phases a `stage`, in
proportion to the time that the phase takes on large data. A phase that can take seconds runs through
`batches`, `spread`, `fork` or `map`, which check for a stop and report as they go.
"""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np

from mining.core.allowance import allowed_cores
from mining.core.arrays import Int64s
from mining.core.errors import (
    CancelledError,
    InvalidParameterError,
    MiningError,
    ResultLimitError,
    TimeLimitError,
)

DEFAULT_MAX_RESULTS = 10_000_000
_POLL_SECONDS = 0.02  # how late a cancel or a deadline may reach the kernels
_SMALLEST_SHARE = 200_000  # a pass over fewer elements ends before another thread has started
_ALLOWED_CORES = allowed_cores()

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


@cache
def _threads() -> ThreadPoolExecutor:
    """Kept, since starting threads takes as long as a small search. Unbounded, since work may be nested."""
    return ThreadPoolExecutor(sys.maxsize, "itemsmith")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.cache_clear)


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(min(cores, _ALLOWED_CORES))


class Control:
    """Any thread may read `progress` (0 to 1) or call `cancel` while the work runs."""

    def __init__(
        self,
        threads: int | None = None,
        time_limit: float | None = None,
        max_results: int = DEFAULT_MAX_RESULTS,
    ) -> None:
        for name, value in ("threads", threads), ("time_limit", time_limit), ("max_results", max_results):
            if value is not None and not value > 0:
                raise InvalidParameterError(
                    f"{name} must be above 0, not {value}.",
                    reason="invalid_value",
                    parameters=[name],
                    above=0,
                )
        self.threads = threads or available_cores()
        self.time_limit = time_limit
        self.max_results = max_results
        self.progress = 0.0
        self._deadline = time.monotonic() + (time_limit or float("inf"))
        self._error: MiningError | None = None
        self._parent: Control | None = None
        self._span = (0.0, 0.0)
        self._staged = 0.0  # how much of the progress has been handed to stages
        self._flag: Int64s | None = None  # of the `fork` that this is a task of

    def child(
        self,
        *,
        span: tuple[float, float] = (0.0, 0.0),
        threads: int | None = None,
        time_limit: float | None = None,
        max_results: int | None = None,
    ) -> "Control":
        """For one stage of the work. It stops when this one does, and its progress fills `span` of ours."""
        child = Control(threads or self.threads, time_limit, max_results or self.max_results)
        child._parent, child._span = self, span
        return child

    def stage(self, share: float, *, of_rest: bool = False) -> "Control":
        """Begin the next `share` of the work; or, where the number of stages is not known, of what is left.

        This checks for a stop and counts all earlier stages as done, so a short step need not use the child.
        """
        self.check()
        self.report(self._staged)
        start = self.progress
        self._staged = min(start + share * (1 - start if of_rest else 1), 1.0)
        return self.child(span=(start, self._staged))

    def batches(self, size: int, step: int) -> Iterator[slice]:
        """Cover `range(size)` in slices of at most `step`, with a check and a report between them."""
        for start in range(0, size, step):
            self.check()
            yield slice(start, min(start + step, size))
            self.report((start + step) / size)

    @property
    def seconds_left(self) -> float:
        own = self._deadline - time.monotonic()
        return own if self._parent is None else min(own, self._parent.seconds_left)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time spent in here does not count against our own `time_limit`."""
        left, self._deadline = self._deadline - time.monotonic(), float("inf")
        try:
            yield
        finally:
            self._deadline = time.monotonic() + left

    def cancel(self, error: MiningError | None = None) -> None:
        """Make the work raise `error`, by default a `CancelledError`."""
        self._error = error or CancelledError("The job was cancelled.")

    def check(self) -> None:
        """Raise if the work should stop."""
        if self._parent is not None:
            self._parent.check()
        if self._error is not None:
            raise self._error
        if self._flag is not None and self._flag[0]:
            raise CancelledError("Another part of the work has ended it.")
        if time.monotonic() > self._deadline:
            raise TimeLimitError(
                f"The job did not finish within its time_limit of {self.time_limit:g} seconds. "
                "Raise the threshold or time_limit, or set max_length.",
                parameters=["time_limit", "max_length"],
                limit=self.time_limit,
            )

    def check_size(self, rows: int) -> None:
        """Raise if a result of this many rows is too large."""
        if rows > self.max_results:
            raise ResultLimitError(
                f"The result has more than max_results ({self.max_results:,}) rows.",
                parameters=["max_results"],
                limit=self.max_results,
            )

    def report(self, fraction: float) -> None:
        """Progress never goes back."""
        self.progress = max(self.progress, min(fraction, 1.0))
        if self._parent is not None:
            start, end = self._span
            self._parent.report(start + (end - start) * self.progress)

    def map(
        self,
        work: Callable[[Task, Int64s], Outcome],
        tasks: Sequence[Task],
        progress: Callable[[], float] | None = None,
    ) -> list[Outcome]:
        """Run `work(task, flag)` for each task on our threads, and return the outcomes in order.

        The flag goes up on a cancel, a deadline, Ctrl-C or an error in another task. A kernel polls it with
        `stopped(flag)` and may then return anything, because this raises.
        """
        self.check()
        flag, waiting = np.zeros(1, np.int64), deque(enumerate(tasks))
        outcomes: dict[int, Outcome] = {}

        def take_tasks() -> None:
            while True:
                try:
                    number, task = waiting.popleft()
                except IndexError:
                    return
                outcomes[number] = work(task, flag)

        running: set[Future[None]] = set()
        try:
            running.update(_threads().submit(take_tasks) for _ in range(min(self.threads, len(tasks))))
            while running:
                done, running = wait(running, _POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                self.check()
                if progress is not None:
                    self.report(progress())
            return [outcomes[number] for number in range(len(tasks))]
        finally:
            flag[0] = 1
            waiting.clear()
            wait(running)

    def spread(self, work: Callable[[Task, Int64s], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
        """`map` for many tasks of like size. Progress is the share of them that is done."""
        done: list[None] = []

        def counted(task: Task, flag: Int64s) -> Outcome:
            outcome = work(task, flag)
            done.append(None)
            return outcome

        return self.map(counted, tasks, lambda: len(done) / len(tasks))

    def fork(self, work: Callable[["Control"], Outcome], threads: int) -> list[Outcome]:
        """Run `work` on this many threads, each with a control of its own. Their progress adds up to ours."""
        children = [self.child(threads=1) for _ in range(threads)]

        def run(child: Control, flag: Int64s) -> Outcome:
            child._flag = flag
            return work(child)

        return self.map(run, children, lambda: sum(child.progress for child in children))

    def shares(self, offsets: Int64s, align: int = 1) -> list[tuple[int, int]]:
        """Split runs with these offsets into ranges of like size: one a thread, or fewer for little work."""
        runs, size = len(offsets) - 1, int(offsets[-1])
        parts = max(1, min(self.threads, size // _SMALLEST_SHARE))
        cuts = [int(np.searchsorted(offsets, size * part // parts)) // align * align for part in range(parts)]
        return list(pairwise([*cuts, runs]))

    def each(self, work: Callable[[Task], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
        """Like `map`, for linear passes that are too short to need the flag."""
        if len(tasks) == 1:
            return [work(tasks[0])]
        return self.map(lambda task, _: work(task), tasks)
