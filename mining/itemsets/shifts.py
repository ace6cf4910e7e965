"""Searching for a while, in bounded memory, so that others can go on from there.

A run holds the rows of one unbroken stretch of the search, in the default order. Put all runs in the order of
their starts, sort the rows stably into the default order, and you have the result of one search in one go.
"""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mining.core.arrays import item_dtype
from mining.core.control import Control
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.output import Output
from mining.itemsets.search import Search, arranged_of, frame_of
from mining.itemsets.spans import WHOLE, Position, Span, after
from mining.kernels.arranged import SortedRows
from mining.kernels.ordering import Journal

# To go on after a pause, each thread walks down to where it was. A round lasts several times as long as that.
_ROUND_SECONDS, _ROUND_SECONDS_A_LINE = 0.05, 1e-8
_ROW_BYTES = 16  # its offset and count
_SAMPLE_STEP = 61
_JOURNAL_BYTES_AN_ENTRY = 128  # of the buffer, for a thread's open journal and the rows that it will make
_NO_TASK = 2**32  # more than a round can have


@dataclass(frozen=True)
class Shift:
    is_over: Callable[[float], bool]  # asked now and then, with the seconds worked so far
    buffer_bytes: int  # for rows, before they are spilled
    spill: Callable[[Position, SortedRows], None]  # takes a run and its start


class Handover(NamedTuple):
    rest: list[Span]  # left to do
    rows: int  # found. If that is past the limit, nothing else here holds
    whole: SortedRows | None = None  # the result, if the shift did it all and spilled nothing


class _Stretch(NamedTuple):
    span: Span
    journals: list[Journal]


def work_shift(
    search: Search,
    data: Transactions,
    query: Query,
    spans: Sequence[Span],
    shift: Shift,
    control: Control,
    limit: int,
) -> Handover:
    """A search that cannot pause is done in one go, whatever that takes."""
    output = _Rounds(data, query, control, limit, shift if search.width else None)
    rest = list(spans)
    while rest:
        rest[:1] = output.round(search, rest[0])
        if output.is_past_limit:
            return Handover([], output.rows)
        if rest and shift.is_over(output.seconds):
            break
        if rest and output.is_full:
            output.spill_all()
    held = output.joined()
    if len(held) == 1 and held[0].span == WHOLE:
        return Handover([], output.rows, output.arranged(held[0].journals))
    del held
    output.spill_all()
    return Handover(rest, output.rows)


class _Rounds(Output):
    """A round searches one span until it is done, the buffer is full, a thread is idle or time is up."""

    def __init__(
        self, data: Transactions, query: Query, control: Control, limit: int, shift: Shift | None
    ) -> None:
        super().__init__(data, query, control, limit=limit, keep=True)
        self._shift = shift
        self._started = self._round_started = time.monotonic()
        self._shortest_round = _ROUND_SECONDS + _ROUND_SECONDS_A_LINE * len(data.rows.items)
        self._was_idle = False
        self._bytes = 0.0
        self._stretches: list[_Stretch] = []
        self.may_fold = True  # else one node's perfect extensions could give more rows than the buffer holds
        self._taking = threading.Lock()
        if shift is not None:
            fitting = shift.buffer_bytes // (_JOURNAL_BYTES_AN_ENTRY * control.threads)
            self.largest_journal = min(self.largest_journal, fitting + 1)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def is_full(self) -> bool:
        return self._shift is not None and self._bytes > self._shift.buffer_bytes

    def round(self, search: Search, span: Span) -> list[Span]:
        """Returns what is left of the span."""
        self.span, self.pause[0], self.stops = span, 0, []
        self._round_started, self._was_idle = time.monotonic(), False
        search.run(self)
        rest = [Span(position, after(task.branch)) for task, position in self.stops]
        if len(rest) == self.control.threads:  # no thread went on to the tasks after theirs
            rest[-1] = Span(rest[-1].start, span.end)
        gaps = [(stop.task.number + 1, tuple(gap)) for stop, gap in zip(self.stops, rest, strict=True)]
        first, start = -1, span.start
        for task, (end, resumed) in [*gaps, (_NO_TASK, (span.end, span.end))]:
            journals = [journal.of_tasks(first, task) for journal in self.journals]
            self._stretches.append(_Stretch(Span(start, end), journals))
            first, start = task, resumed
        self.journals = []
        return rest

    def watch(self, has_idle_thread: bool) -> None:
        if self._shift is not None and time.monotonic() - self._round_started > self._shortest_round:
            if (has_idle_thread and self._was_idle) or self._shift.is_over(self.seconds):
                self.pause[0] = 1  # never lowered within a round: a thread that has paused stops by it
            self._was_idle = has_idle_thread

    def take(self, journal: Journal) -> None:
        with self._taking:
            self.journals.append(journal)
            self._bytes += self._size(journal)
            if self.is_full:
                self.pause[0] = 1

    def joined(self) -> list[_Stretch]:
        """The stretches that are held, with neighbours made one."""
        joined: list[_Stretch] = []
        for number, (span, journals) in enumerate(sorted(self._stretches, key=lambda each: each.span)):
            renumbered = [each._replace(tasks=each.tasks + number * _NO_TASK) for each in journals]
            if joined and joined[-1].span.end == span.start:
                joined[-1] = _Stretch(Span(joined[-1].span.start, span.end), joined[-1].journals + renumbered)
            else:
                joined.append(_Stretch(span, renumbered))
        return joined

    def spill_all(self) -> None:
        assert self._shift is not None
        for span, journals in self.joined():
            if (rows := self.arranged(journals)).height:
                self._shift.spill(span.start, rows)
        self._stretches, self._bytes = [], 0

    def arranged(self, journals: list[Journal]) -> SortedRows:
        if self.query.kind == "non_derivable":  # its rows have further columns
            return frame_of(journals, self.data, self.query, self.control)
        return arranged_of(journals, self.data, self.query, self.control)

    def _size(self, journal: Journal) -> float:
        """The bytes of its entries, and of the rows that they will make."""
        sample = journal.entries[::_SAMPLE_STEP]
        lengths = sample[sample[:, 2] != 0, 0] + 1
        made = len(lengths) * _ROW_BYTES + lengths.sum() * item_dtype(self.data.item_count).itemsize
        return float(journal.entries.nbytes + made * _SAMPLE_STEP)
