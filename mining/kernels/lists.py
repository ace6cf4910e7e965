"""Sparse data: rows as lists of ranks, and for each rank the rows that hold it (LCM's occurrence deliver).

To project on a pivot, its rows are first copied end to end. Every later pass is then one flat loop with no
branch that depends on the data, which matters more than the copy when rows are short.
"""

from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, Sets
from mining.kernels.encoding import Encoding
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.machine import Pointer, pointer, prefetch, shift_right
from mining.kernels.vectors import CELLS, clear, copy_cells, fill_cells, sort_into

_LOW_HALF = 2**32 - 1
_PREFETCH_AHEAD = 12  # rows; about one memory latency of copying


class Lists(NamedTuple):
    cells: Int32s  # the rows end to end, each in rising ranks
    occurrences: Int64s  # by rank: the start (high half) and length of what to read of each row that holds it
    first: Int64s  # where each rank's occurrences start
    items: Int32s  # by rank


class Projection(NamedTuple):
    """One thread's working space. Between projections, `tally` is all 0 and `slots` all -1."""

    cells: Int32s  # the pivot's rows, end to end
    rows: Int32s  # the row of each cell
    tally: Int32s  # by rank
    slots: Int32s  # by rank: its number in the projection, or -1 to drop it
    ranks: Int32s  # the frequent ones, rising
    counts: Int32s  # theirs
    spare: Int32s


@inline
def extent_of(occurrence: int) -> tuple[int, int]:
    """The first cell and the number of cells."""
    return shift_right(occurrence, 32), occurrence & _LOW_HALF


@kernel
def deliver(
    rows: Sets, start: int, end: int, candidates: int, whole: int, next_free: Int64s, out: Int64s
) -> None:
    """List where each rank below `candidates` occurs: the `whole` row, or the part before that rank."""
    offsets, cells, free = pointer(rows.offsets, 0), pointer(rows.items, 0), pointer(next_free, 0)
    occurrences = pointer(out, 0)
    for row in range(start, end):
        first, last = offsets[row], offsets[row + 1]
        for cell in range(first, last):
            rank = cells[cell]
            if rank >= candidates:
                break
            occurrences[free[rank]] = first << 32 | ((last if whole else cell) - first)
            free[rank] += 1


def lists_of(encoding: Encoding, whole: bool = False) -> Lists:
    rows, shares = encoding.ranked_rows, encoding.census.shares
    first, starts = encoding.share_starts()
    occurrences = np.empty(first[-1], np.int64)
    encoding.census.control.each(
        lambda share: deliver(
            rows, *shares[share], len(encoding.items), int(whole), starts[share], occurrences
        ),
        range(len(shares)),
    )
    return Lists(rows.items, occurrences, first, encoding.items)


def no_lists(encoding: Encoding) -> Lists:
    """Stands in where bit columns are used instead."""
    return Lists(np.empty(0, np.int32), np.empty(0, np.int64), np.zeros(1, np.int64), encoding.items)


def projection_for(lists: Lists) -> Projection:
    cells, ranks = len(lists.cells) + CELLS, len(lists.items) + CELLS
    return Projection(
        np.empty(cells, np.int32),
        np.empty(cells, np.int32),
        np.zeros(ranks, np.int32),
        np.full(ranks, -1, np.int32),
        np.empty(ranks, np.int32),
        np.empty(ranks, np.int32),
        np.empty(ranks, np.int32),
    )


@borrowing
@routine
def gather(lists: Lists, pivot: int, work: Projection) -> int:
    """Copy the pivot's rows into `work`. Returns the number of cells."""
    source, cells, rows = pointer(lists.cells, 0), pointer(work.cells, 0), pointer(work.rows, 0)
    occurrences = pointer(lists.occurrences, lists.first[pivot])
    row_count = lists.first[pivot + 1] - lists.first[pivot]
    size = 0
    for row in range(row_count):
        prefetch(pointer(source, shift_right(occurrences[min(row + _PREFETCH_AHEAD, row_count - 1)], 32)))
        (start, length), done = extent_of(occurrences[row]), 0
        while True:
            copy_cells(pointer(cells, size + done), pointer(source, start + done))
            fill_cells(pointer(rows, size + done), np.int32(row))
            done += CELLS
            if done >= length:
                break
        size += length
    return size


@borrowing
@routine
def find_frequent(work: Projection, size: int, rank_count: int, min_count: int) -> int:
    """Put the frequent ranks of the gathered cells, and their counts, in `work`. Returns how many."""
    cells, tally, found = pointer(work.cells, 0), pointer(work.tally, 0), pointer(work.spare, 0)
    ranks, counts = pointer(work.ranks, 0), pointer(work.counts, 0)
    frequent = 0
    sweep = rank_count <= 2 * size  # then it is cheaper to look at every rank than at every cell again
    if sweep:
        for cell in range(size):
            tally[cells[cell]] += 1
        for rank in range(rank_count):
            ranks[frequent] = rank
            frequent += tally[rank] >= min_count
    else:
        for cell in range(size):
            rank = cells[cell]
            tally[rank] += 1
            found[frequent] = rank
            frequent += tally[rank] == min_count
        sort_into(ranks, found, frequent)
    for position in range(frequent):
        counts[position] = tally[ranks[position]]
    if rank_count <= CELLS * size:
        clear(tally, rank_count)
    else:
        for cell in range(size):
            tally[cells[cell]] = 0
    return frequent


@borrowing
@routine
def keep_ranks(work: Projection, size: int, rank_count: int) -> tuple[int, int]:
    """Renumber the first `rank_count` of `work.ranks` from 0, and drop all other cells.

    Returns how many cells are left, and in how many rows.
    """
    cells, rows, slots = pointer(work.cells, 0), pointer(work.rows, 0), pointer(work.slots, 0)
    ranks = pointer(work.ranks, 0)
    for slot in range(rank_count):
        slots[ranks[slot]] = slot
    kept = 0
    for cell in range(size):
        slot = slots[cells[cell]]
        cells[kept], rows[kept] = slot, rows[cell]
        kept += slot >= 0
    for slot in range(rank_count):
        slots[ranks[slot]] = -1
    row_count = min(kept, 1)
    for cell in range(1, kept):
        row_count += rows[cell] != rows[cell - 1]
    return kept, row_count


@borrowing
@routine
def write_columns(work: Projection, size: int, columns: Pointer, column_count: int, span: int) -> None:
    """Turn the kept cells into one bit set for each slot."""
    cells, rows = pointer(work.cells, 0), pointer(work.rows, 0)
    clear(columns, column_count * span)
    row, previous = -1, -1
    for cell in range(size):
        row += rows[cell] != previous
        previous = rows[cell]
        columns[cells[cell] * span + (row >> 6)] |= 1 << (row & 63)


@inline
def write_rows(work: Projection, size: int, row_count: int) -> Sets:
    """Turn the kept cells into rows."""
    out = Sets(np.zeros(row_count + 1, np.int64), np.empty(size + CELLS, np.int32))
    cells, rows = pointer(work.cells, 0), pointer(work.rows, 0)
    row, previous = 0, -1
    for cell in range(size):
        row += rows[cell] != previous
        previous = rows[cell]
        out.items[cell], out.offsets[row] = cells[cell], cell + 1
    return out
