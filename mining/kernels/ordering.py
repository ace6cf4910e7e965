"""Replays journals into columns, in the default order: count falling, then length rising, then as found.

It is a counting sort with one bucket for each count and length. Every row of a bucket has the same size, so
a row's items go straight to their final place, and the other columns are filled a bucket at a time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Int64s, offsets_of
from mining.core.control import Control
from mining.kernels.jit import inline, kernel
from mining.kernels.machine import Pointer, int32s_at, pointer, uint8s_at, uint16s_at
from mining.kernels.sink import ENTRY, NOTE
from mining.kernels.vectors import CELLS, count_less, insert_cell, store_narrow

_PREFIX_CELLS = (CELLS + 1) * CELLS


class Journal(NamedTuple):
    entries: Int32s
    tasks: Int64s  # of each segment
    starts: Int64s  # each segment's first entry

    def of_tasks(self, first: int, end: int) -> "Journal":
        low, high = self.tasks.searchsorted([first, end])
        start, stop = (self.starts[n] if n < len(self.starts) else len(self.entries) for n in (low, high))
        return Journal(self.entries[start:stop], self.tasks[low:high], self.starts[low:high] - start)


class Arranged(NamedTuple):
    offsets: Int64s
    items: NDArray[Any]
    counts: Int64s
    notes: Int64s  # two columns, if asked for


class _Buckets(NamedTuple):
    """Where one thread's share of each bucket goes."""

    first: Int64s  # by count: the bucket of length 1
    counts: Int64s
    lengths: Int64s
    sizes: Int64s
    rows: Int64s
    cells: Int64s
    ends: Int64s  # of the cells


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
def _count_rows(segments: Int64s, first_buckets: Int64s, bucket_sizes: Int64s) -> None:
    first, sizes = pointer(first_buckets, 0), pointer(bucket_sizes, 0)
    for segment in range(len(segments)):
        entries = int32s_at(segments[segment, 0])
        for at in range(0, ENTRY * segments[segment, 1], ENTRY):
            depth, count = entries[at], entries[at + 2]
            if depth != NOTE and count:
                sizes[first[count] + depth] += 1


@inline
def _store_sorted(address: int, width: int, stack: Pointer, length: int) -> None:
    for depth in range(length):
        item = stack[depth]
        place = count_less(stack, length, item)
        if width == 1:
            uint8s_at(address)[place] = item
        elif width == 2:
            uint16s_at(address)[place] = item
        else:
            int32s_at(address)[place] = item


@kernel
def _place_rows(
    segments: Int64s, buckets: _Buckets, items: int, width: int, space: Int32s, notes: Int64s
) -> None:
    """Beside the stack, each short prefix of it is kept sorted in one vector, so most rows take one store."""
    first, rows, cells = pointer(buckets.first, 0), pointer(buckets.rows, 0), pointer(buckets.cells, 0)
    ends, prefixes, stack = pointer(buckets.ends, 0), pointer(space, 0), pointer(space, _PREFIX_CELLS)
    for segment in range(len(segments)):
        entries = int32s_at(segments[segment, 0])
        noted = 0
        for at in range(0, ENTRY * segments[segment, 1], ENTRY):
            depth, item, count = entries[at], entries[at + 1], entries[at + 2]
            if depth == NOTE:
                noted = at
                continue
            stack[depth] = item
            if depth < CELLS:
                insert_cell(pointer(prefixes, (depth + 1) * CELLS), pointer(prefixes, depth * CELLS), item)
            if count == 0:
                continue
            bucket = first[count] + depth
            start = cells[bucket]
            cells[bucket] = start + depth + 1
            if depth < CELLS and start + CELLS <= ends[bucket]:  # the next rows overwrite the excess
                store_narrow(items + width * start, width, pointer(prefixes, (depth + 1) * CELLS))
            else:
                _store_sorted(items + width * start, width, stack, depth + 1)
            if notes.size:
                notes[0, rows[bucket]], notes[1, rows[bucket]] = entries[noted + 1], entries[noted + 2]
                rows[bucket] += 1


@kernel
def _fill_columns(buckets: _Buckets, offsets: Int64s, counts: Int64s) -> None:
    for bucket in range(len(buckets.sizes)):
        start, length, count = buckets.cells[bucket], buckets.lengths[bucket], buckets.counts[bucket]
        ends, same = pointer(offsets, buckets.rows[bucket] + 1), pointer(counts, buckets.rows[bucket])
        for row in range(buckets.sizes[bucket]):
            ends[row], same[row] = start + (row + 1) * length, count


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
    sizes = np.zeros((len(shares), len(counts)), np.int64)
    control.each(lambda thread: _count_rows(shares[thread], first, sizes[thread]), threads)
    row_starts, cell_starts = offsets_of(sizes.T.ravel()), offsets_of((sizes * lengths).T.ravel())
    total = row_starts[-1]
    rows = Arranged(
        np.empty(total + 1, np.int64),
        np.empty(cell_starts[-1], dtype),
        np.empty(total, np.int64),
        np.empty((2, total if noted else 0), np.int64),
    )
    rows.offsets[0] = 0

    def fill(thread: int) -> None:
        ours = slice(thread, -1, len(shares))
        cells = cell_starts[ours].copy()
        ends = cells + sizes[thread] * lengths
        buckets = _Buckets(first, counts, lengths, sizes[thread], row_starts[ours].copy(), cells, ends)
        _fill_columns(buckets, rows.offsets, rows.counts)
        space = np.full(_PREFIX_CELLS + by_count.max() + CELLS, np.iinfo(np.int32).max, np.int32)
        _place_rows(shares[thread], buckets, rows.items.ctypes.data, dtype.itemsize, space, rows.notes)

    control.each(fill, threads)
    return rows
