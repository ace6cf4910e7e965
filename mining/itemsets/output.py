"""Runs a search on all threads, each with a sink, and gathers what they find."""

import ctypes
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, Mask, Sets
from mining.core.control import Control
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.spans import WHOLE, Position
from mining.kernels.machine import Record
from mining.kernels.ordering import Journal, arrange
from mining.kernels.sifting import sift
from mining.kernels.sink import ENTRY, SINK

Consumer = Callable[[Sets, Int64s], None]
Sieve = Callable[[Sets, Control], Mask]  # which rows stay

_Drain = ctypes.CFUNCTYPE(ctypes.c_int64)
_MOST_ROWS_UNDRAINED = 2**61  # leaves room in 63 bits for one more family
_FIRST_JOURNAL = 1 << 14  # entries; small results should not pay for touching large pages
_LARGEST_JOURNAL = 1 << 20
_BATCH_JOURNAL = 1 << 16  # a batch for a consumer stays in the processor's cache


class Task(NamedTuple):
    number: int
    branch: Position


class Stop(NamedTuple):
    """Where a thread paused."""

    task: Task
    position: Position  # the first that it left out


class Output:
    """Counts rows; also keeps them in `journals`, or hands them to `consume`. Stops once past `limit`."""

    def __init__(
        self,
        data: Transactions,
        query: Query,
        control: Control,
        *,
        limit: int | None = None,
        keep: bool = False,
        consume: Consumer | None = None,
    ) -> None:
        self.data, self.query, self.control = data, query, control
        self.limit, self.keep, self.consume = limit, keep, consume
        self.sieve: Sieve | None = None
        self.may_fold = False  # the journals that it keeps
        self.rows = 0
        self.journals: list[Journal] = []
        self.span = WHOLE  # the classic and level-wise searches ignore this and `pause`
        self.pause = np.zeros(1, np.int64)
        self.stops: list[Stop] = []
        self.largest_journal = _LARGEST_JOURNAL
        self._tasks_done = 0
        self._lock = threading.Lock()

    @property
    def is_past_limit(self) -> bool:
        return self.limit is not None and self.rows > self.limit

    def run(
        self, search: Callable[[Record], Any], required: Sequence[int] = (), optional: Sequence[int] = ()
    ) -> list[Any]:
        """Call `search(sink)` on each thread, with these items on its stacks. Runs add up in turn."""
        next_task = np.array([self._tasks_done], np.int64)
        lanes = [_Lane(self, next_task, required, optional) for _ in range(self.control.threads)]

        def poll() -> float:
            self.watch(any(lane.is_done for lane in lanes))
            return float(max(lane.sink["progress"] for lane in lanes))

        outcomes = self.control.map(lambda lane, flag: lane.run(search, flag), lanes, poll)
        self._tasks_done = int(next_task[0])
        self.stops = sorted(stop for lane in lanes if (stop := lane.stop))
        return outcomes

    def watch(self, has_idle_thread: bool) -> None:
        """Called many times a second while the threads run."""

    def take(self, journal: Journal) -> None:
        """A thread hands over its journal."""
        if self.consume:
            control = self.control.child(threads=1)
            self.consume(*arrange([journal], len(self.data), np.dtype(np.int32), control).columns(control))
        elif self.keep:
            self.journals.append(journal)

    def add(self, rows: int) -> int:
        """Count these rows, and say how many more one thread may find before it reports again."""
        with self._lock:
            self.rows += rows
            room = _MOST_ROWS_UNDRAINED if self.limit is None or self.sieve else self.limit - self.rows
        return min(max(room, 0) // self.control.threads, _MOST_ROWS_UNDRAINED)


class _Lane:
    """One thread's sink, and the arrays behind its addresses."""

    def __init__(
        self, output: Output, next_task: Int64s, required: Sequence[int], optional: Sequence[int]
    ) -> None:
        self.output = output
        self.error: BaseException | None = None
        self.is_done = False
        self.stacks = np.empty((4, output.data.item_count + 1), np.int32)
        self.bounds = [np.array(bound, np.int32) for bound in output.span]
        self.stacks[0, : len(required)], self.stacks[1, : len(optional)] = required, optional
        self.sink = sink = np.zeros(1, SINK)[0]
        for name, stack in zip(("required", "optional", "choices", "path"), self.stacks, strict=True):
            sink[name] = stack.ctypes.data
        for name, bound in zip(("start", "end"), self.bounds, strict=True):
            sink[name], sink[f"{name}_depth"] = bound.ctypes.data, len(bound)
        sink["pause"] = output.pause.ctypes.data
        sink["start_length"], sink["start_optional"] = len(required), len(optional)
        sink["min_length"], sink["max_length"] = output.query.min_length, output.query.max_length
        sink["next_task"], sink["seen"], sink["task"] = next_task.ctypes.data, next_task[0], -1
        sink["rows_allowed"], sink["folds"] = output.add(0), output.may_fold and not output.sieve
        if output.keep or output.consume or output.sieve:
            self._open_journal(_FIRST_JOURNAL)

    @property
    def stop(self) -> Stop | None:
        depth = self.sink["paused_depth"]
        task = Task(int(self.sink["task"]), self._path(self.sink["task_depth"]))
        return Stop(task, self._path(depth)) if depth else None

    def _path(self, depth: int) -> Position:
        return tuple(self.stacks[3, :depth].tolist())

    def run(self, search: Callable[[Record], Any], flag: Int64s) -> Any:
        def drain() -> int:
            # An exception cannot pass through a kernel, so it stops the search and is raised afterwards.
            try:
                self._drain(flag)
            except BaseException as error:
                self.error, flag[0] = error, 1
                self._rewind()
            return 0

        callback = _Drain(drain)
        self.sink["drain"], self.sink["flag"] = ctypes.cast(callback, ctypes.c_void_p).value, flag.ctypes.data
        outcome = search(self.sink)
        if self.error is not None:
            raise self.error
        self._drain(flag, last=True)
        self.is_done = True
        return outcome

    def _drain(self, flag: Int64s, last: bool = False) -> None:
        sink, output = self.sink, self.output
        found = int(sink["rows"]) + self._huge_family_size()
        if output.sieve:
            is_due = sink["used"] and (last or sink["is_full"]) and not flag[0]
            sieve, control = output.sieve, output.control.child(threads=1)
            found = sift(self.entries[: sink["used"]], lambda sets: sieve(sets, control)) if is_due else 0
        sink["rows_allowed"] = output.add(found)
        sink["rows"] = sink["huge_optional"] = 0
        if output.is_past_limit:
            flag[0] = 1
        if last or sink["is_full"]:
            self._hand_over(bool(flag[0] or (output.sieve and not found)), last)

    def _hand_over(self, discard: bool, last: bool) -> None:
        sink, output = self.sink, self.output
        if sink["used"] and not discard:
            segments = self.segments[: sink["segment_count"]].copy()
            journal = Journal(self.entries[: sink["used"]], segments[:, 0], segments[:, 1])
            output.take(journal)
            if not last:
                self._open_journal(4 * len(self.entries))
        self._rewind()

    def _huge_family_size(self) -> int:
        length, optional = int(self.sink["huge_length"]), int(self.sink["huge_optional"])
        if not optional:
            return 0
        query = self.output.query
        fewest, most = max(query.min_length - length, 0), min(query.max_length - length, optional)
        ways, size = math.comb(optional, fewest), 0
        for taken in range(fewest, most + 1):
            size += ways
            ways = ways * (optional - taken) // (taken + 1)
        return size

    def _open_journal(self, capacity: int) -> None:
        output = self.output
        largest = min(output.largest_journal, _BATCH_JOURNAL if output.consume or output.sieve else capacity)
        capacity = max(min(capacity, largest), 3 * output.data.item_count)  # the longest family's folds fit
        self.entries: Int32s = np.empty((capacity, ENTRY), np.int32)
        self.segments: Int64s = np.empty((capacity, 2), np.int64)
        self.sink["journal"], self.sink["segments"] = self.entries.ctypes.data, self.segments.ctypes.data
        self.sink["capacity"] = capacity
        self._rewind()

    def _rewind(self) -> None:
        self.sink["used"] = self.sink["segment_count"] = self.sink["is_full"] = 0
        self.sink["segment_task"] = -2
