"""Replays journals in the default order: count falling, then length rising, then as found.

It is a counting sort with one bucket for each count and length, so a row's items go straight to their final
place.
"""

from typing import Any, NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, offsets_of
from mining.core.control import Control
from mining.kernels.arranged import Arranged
from mining.kernels.folding import Folded, rows_in_fold
from mining.kernels.item_stack import put, space_for, stack_in, store_sorted, store_unsorted
from mining.kernels.jit import kernel
from mining.kernels.machine import int32s_at, pointer
from mining.kernels.sink import ENTRY, NOTE


class Journal(NamedTuple):
    entries: Int32s
    tasks: Int64s  # of each segment
    starts: Int64s  # each segment's first entry

    def of_tasks(self, first: int, end: int) -> "Journal":
        low, high = self.tasks.searchsorted([first, end])
        start, stop = (self.starts[n] if n < len(self.starts) else len(self.entries) for n in (low, high))
        return Journal(self.entries[start:stop], self.tasks[low:high], self.starts[low:high] - start)


class _Buckets(NamedTuple):
    """For one thread's share of each bucket: at first how much it holds, and later where the next goes."""

    rows: Int64s
    items: Int64s
    folds: Int64s
    saved: Int64s  # items, by folding


@kernel
def _find_longest(segments: Int64s, longest: Int32s) -> None:
    by_count = pointer(longest, 0)
    for segment in range(len(segments)):
        entries = int32s_at(segments[segment, 0])
        for at in range(0, ENTRY * segments[segment, 1], ENTRY):
            depth, count = entries[at], entries[at + 2]
            if depth >= by_count[count]:
                by_count[count] = depth + 1


@kernel
def _count_rows(segments: Int64s, first_buckets: Int64s, buckets: _Buckets) -> None:
    first, rows = pointer(first_buckets, 0), pointer(buckets.rows, 0)
    for segment in range(len(segments)):
        entries = int32s_at(segments[segment, 0])
        for at in range(0, ENTRY * segments[segment, 1], ENTRY):
            depth, count = entries[at], entries[at + 2]
            if depth < NOTE:
                taken, optional, length = NOTE - depth, entries[at + 1], entries[at + ENTRY] + 1
                bucket, more = first[entries[at + ENTRY + 2]] + length - 1, rows_in_fold(taken, optional) - 1
                rows[bucket] += more
                buckets.folds[bucket] += 1
                buckets.saved[bucket] += more * length + taken - optional
            elif depth != NOTE and count:
                rows[first[count] + depth] += 1


@kernel
def _place_rows(
    segments: Int64s,
    first_buckets: Int64s,
    buckets: _Buckets,
    bucket_ends: Int64s,
    items: int,
    width: int,
    space: Int32s,
    folds: tuple[Int64s, Int32s, Int64s],
    notes: Int64s,
) -> None:
    first, places, ends = pointer(first_buckets, 0), pointer(buckets.items, 0), pointer(bucket_ends, 0)
    stack, (starts, shapes, fold_cells) = stack_in(space, width), folds
    for segment in range(len(segments)):
        entries = int32s_at(segments[segment, 0])
        noted = taken = 0
        for at in range(0, ENTRY * segments[segment, 1], ENTRY):
            depth, item, count = entries[at], entries[at + 1], entries[at + 2]
            if depth < 0:
                noted, taken = at, NOTE - depth
                continue
            put(stack, depth, item)
            if count == 0:
                continue
            bucket, length = first[count] + depth, depth + 1
            start = places[bucket]
            if taken:
                fold, required, optional = buckets.folds[bucket], length - taken, entries[noted + 1]
                starts[fold], fold_cells[fold] = start, start + buckets.saved[bucket]
                shapes[fold, 0], shapes[fold, 1], shapes[fold, 2] = required, taken, optional
                store_unsorted(stack, required + optional, items + width * start, ends[bucket] - start)
                buckets.folds[bucket] += 1
                buckets.saved[bucket] += rows_in_fold(taken, optional) * length - required - optional
                places[bucket], taken = start + required + optional, 0
                continue
            places[bucket] = start + length
            store_sorted(stack, length, items + width * start, ends[bucket] - start)
            if notes.size:
                row = buckets.rows[bucket]
                notes[0, row], notes[1, row] = entries[noted + 1], entries[noted + 2]
                buckets.rows[bucket] += 1


def _segments_in_order(journals: list[Journal]) -> Int64s:
    """The address and size of each segment. Those of one task come from one thread, already in order."""
    table = [np.empty((0, 3), np.int64)]
    for entries, tasks, starts in journals:
        addresses = entries.ctypes.data + starts * entries.strides[0]
        table.append(np.column_stack([addresses, np.diff(starts, append=len(entries)), tasks]))
    segments = np.concatenate(table)
    return segments[np.argsort(segments[:, 2], kind="stable")]


def arrange(
    journals: list[Journal],
    transaction_count: int,
    dtype: np.dtype[Any],
    control: Control,
    noted: bool = False,
) -> Arranged:
    segments = _segments_in_order(journals)
    shares = [segments[start:end] for start, end in control.shares(offsets_of(segments[:, 1]))]
    threads = range(len(shares))

    # One bucket for each count that occurs, and each length up to the longest with that count.
    longest = np.zeros((len(shares), transaction_count + 1), np.int32)
    control.each(lambda thread: _find_longest(shares[thread], longest[thread]), threads)
    by_count = longest.max(axis=0)
    counts = np.flatnonzero(by_count[1:])[::-1] + 1
    starts = offsets_of(by_count[counts])
    first = np.empty(transaction_count + 1, np.int64)
    first[counts] = starts[:-1]
    counts = np.repeat(counts, by_count[counts])
    lengths = np.arange(starts[-1]) - first[counts] + 1

    # Within a bucket, the threads' shares lie in turn.
    held = _Buckets(*np.zeros((len(_Buckets._fields), len(shares), len(counts)), np.int64))
    control.each(
        lambda thread: _count_rows(shares[thread], first, _Buckets(*(each[thread] for each in held))), threads
    )
    held.items[:] = held.rows * lengths - held.saved
    before = _Buckets(*(offsets_of(each.T.ravel()) for each in held))
    items, fold_count = np.empty(before.items[-1], dtype), before.folds[-1]
    folds = (
        np.empty(fold_count, np.int64),
        np.empty((fold_count, 3), np.int32),
        np.empty(fold_count, np.int64),
    )
    notes = np.empty((2, before.rows[-1] if noted else 0), np.int64)

    def place(thread: int) -> None:
        buckets = _Buckets(*(each[thread : -1 : len(shares)].copy() for each in before))
        ends, space = buckets.items + held.items[thread], space_for(by_count.max())
        _place_rows(
            shares[thread], first, buckets, ends, items.ctypes.data, dtype.itemsize, space, folds, notes
        )

    control.each(place, threads)
    sizes = held.rows.sum(axis=0)
    used = np.flatnonzero(sizes)
    return Arranged(counts[used], lengths[used], sizes[used], Folded(items, *folds[:2]), folds[2], notes)
