"""Sparse data: rows as lists of ranks, and for each rank the rows that hold it (LCM's occurrence deliver).

To project on a pivot, its rows are first copied end to end. Every later pass is then one flat loop with no
branch that depends on the data, which matters more than the copy when rows are short.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Int64s, Sets, offsets_of
from mining.core.control import Control
from mining.core.errors import MemoryLimitError
from mining.kernels.encoding import Encoding, ranks_in
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.machine import (
    Pointer,
    int32s_at,
    pointer,
    prefetch,
    step,
    uint8s_at,
    uint16s_at,
    wide,
)
from mining.kernels.vectors import (
    CELLS,
    clear,
    copy_below,
    count_less,
    fill_cells,
    insert_cell,
    local_cells,
    sort_into,
    store_narrow,
)

_MOST_CELLS = 2**32 - 1
_MOST_NARROW_RANKS = 2**16 - 1
_PREFETCH_AHEAD = 24  # rows; about one memory latency of copying
_PREFETCH_BYTES = 48  # of a row; the processor follows a longer one by itself
_HIGHEST = 2**31 - 1


class Lists(NamedTuple):
    """A cell takes 2 bytes where ranks fit in those, else 4, and its occurrence takes 4."""

    cells: NDArray[np.uint8]  # the rows end to end, each in rising ranks and closed by `len(items)`
    width: int  # bytes in a cell
    occurrences: NDArray[np.uint32]  # by rank: the first cell of each row that holds it
    first: Int64s  # where each rank's occurrences start
    items: Int32s  # by rank
    whole: bool  # whether a pivot's rows are read whole, or only up to the pivot


class Projection(NamedTuple):
    """One thread's working space. Between projections, `tally` is all 0 and `slots` all -1."""

    cells: Int32s  # the pivot's rows, end to end
    rows: Int32s  # the row of each cell
    tally: Int32s  # by rank
    slots: Int32s  # by rank: its number in the projection, or -1 to drop it
    ranks: Int32s  # the frequent ones, rising
    counts: Int32s  # theirs
    spare: Int32s


@kernel
def _empty_lists(cells: int, places: int, first: Int64s, items: Int32s, whole: bool) -> Lists:
    width = 2 if len(items) <= _MOST_NARROW_RANKS else 4
    occurrences = np.empty(places, np.uint32)
    return Lists(np.empty((cells + CELLS) * width, np.uint8), width, occurrences, first, items, whole)


@inline
def cell_at(address: int, width: int, cell: int) -> int:
    return wide(uint16s_at(address)[cell]) if width == 2 else wide(int32s_at(address)[cell])


@borrowing
@inline
def _set_cell(lists: Lists, cell: int, rank: int) -> None:
    address = wide(lists.cells.ctypes.data)
    if lists.width == 2:
        uint16s_at(address)[cell] = rank
    else:
        int32s_at(address)[cell] = rank


@borrowing
@routine
def _deliver(lists: Lists, start: int, end: int, free: Int64s) -> None:
    """Note where each rank occurs in these cells. Ranks with no list are noted in the spare occurrence.

    `free` has a place for each of those too, since updates of a shared one would wait for each other.
    """
    address, width, occurrences = wide(lists.cells.ctypes.data), lists.width, pointer(lists.occurrences, 0)
    row, listed = start, len(lists.first) - 1
    for cell in range(start, end):
        rank = cell_at(address, width, cell)
        place = pointer(free, rank)[0]
        occurrences[place], pointer(free, rank)[0] = row, place + (rank < listed)
        row = cell + 1 if rank == len(lists.items) else row


@borrowing
@inline
def _add_short_row(items: Pointer, size: int, ranks: Pointer, lists: Lists, first: int) -> int:
    """Sort fewer than `CELLS` items in a vector, and write all of it. Returns how many have a rank."""
    row, length, position = local_cells(), 0, 0
    fill_cells(row, np.int32(len(lists.items)))
    while position < size:
        rank = ranks[items[position]]
        insert_cell(row, row, np.int32(rank & _HIGHEST))  # no rank comes last, and drops out
        length, position = length + (rank >= 0), step(position)
    store_narrow(wide(lists.cells.ctypes.data) + lists.width * first, lists.width, row)
    return length


@kernel
def _add_rows(
    rows: Sets,
    start: int,
    end: int,
    ranks: Int32s,
    lists: Lists,
    first: int,
    limit: int,
    free: Int64s,
    spare: Int32s,
) -> int:
    """Write rows from the `first` cell on, and nothing from the `limit` on. Returns the cell after them."""
    offsets, found, used = pointer(rows.offsets, 0), pointer(spare, 0), first
    for row in range(start, end):
        size = offsets[row + 1] - offsets[row]
        if size < CELLS <= limit - used:
            length = _add_short_row(pointer(rows.items, offsets[row]), size, pointer(ranks, 0), lists, used)
        else:
            length = ranks_in(rows, row, ranks, found)
            for position in range(length):
                _set_cell(lists, used + count_less(found, length, found[position]), found[position])
            _set_cell(lists, used + length, len(lists.items))
        used += length + 1
    _deliver(lists, first, used, free)
    return used


def lists_of(encoding: Encoding, whole: bool = False, stage: Control | None = None) -> Lists:
    census, (first, free) = encoding.census, encoding.share_starts()
    # Each thread has a spare occurrence in a cache line of its own.
    free = np.column_stack([free, first[-1] + CELLS * np.arange(len(free))])
    used = offsets_of(encoding.share_cells + [end - start for start, end in census.shares])
    if used[-1] > _MOST_CELLS:
        raise MemoryLimitError(
            f"The transactions and their frequent items number {used[-1]:,} together, and a search takes at "
            f"most {_MOST_CELLS:,}. Raise the threshold, or mine a part of the data with where."
        )
    lists = _empty_lists(used[-1], first[-1] + CELLS * len(free), first, encoding.items, whole)
    limits = used[1:].copy()

    def fill(share: int, start: int, end: int) -> None:
        spare = encoding.spare_row()
        used[share] = _add_rows(
            census.rows, start, end, encoding.ranks, lists, used[share], limits[share], free[share], spare
        )

    census.sweep(fill, stage)
    return lists


def no_lists(encoding: Encoding) -> Lists:
    """Stands in where bit columns are used instead."""
    return _empty_lists(0, 0, np.zeros(1, np.int64), encoding.items, False)


def projection_for(lists: Lists) -> Projection:
    cells, ranks = len(lists.cells) // lists.width, len(lists.items) + CELLS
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
def gather_rows(lists: Lists, origins: Pointer, first: int, end: int, limit: int, work: Projection) -> int:
    """Copy the ranks below the limit from some rows into `work`. Returns the number of cells.

    It takes the `origins` backwards, so that it fetches ahead into those of the next pivot.
    """
    source, width = wide(lists.cells.ctypes.data), lists.width
    cells, rows, size = pointer(work.cells, 0), pointer(work.rows, 0), 0
    for row in range(end - first):
        ahead = source + width * wide(origins[max(end - row - _PREFETCH_AHEAD, 0)])
        prefetch(uint8s_at(ahead))
        prefetch(uint8s_at(ahead + _PREFETCH_BYTES))
        address, length = source + width * wide(origins[end - 1 - row]), CELLS
        while length == CELLS:
            length = copy_below(pointer(cells, size), address, width, np.int32(limit))
            fill_cells(pointer(rows, size), np.int32(row))
            size, address = size + length, address + CELLS * width
    return size


@borrowing
@inline
def gather_below(lists: Lists, pivot: int, limit: int, work: Projection) -> int:
    return gather_rows(
        lists, pointer(lists.occurrences, 0), lists.first[pivot], lists.first[pivot + 1], limit, work
    )


@borrowing
@inline
def gather(lists: Lists, pivot: int, work: Projection) -> int:
    """Copy the pivot's rows into `work`. Returns the number of cells."""
    return gather_below(lists, pivot, len(lists.items) if lists.whole else pivot, work)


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
    reset_tally(tally, rank_count, cells, size, CELLS)
    return frequent


@inline
def reset_tally(tally: Pointer, rank_count: int, cells: Pointer, size: int, ranks_a_cell: int) -> None:
    """After counting these cells: all of it, or only their ranks if it has many more than there are cells."""
    if rank_count <= ranks_a_cell * size:
        clear(tally, rank_count)
    else:
        for cell in range(size):
            tally[cells[cell]] = 0


@borrowing
@inline
def cell_counts(work: Projection, candidates: int, kept: int) -> tuple[int, int]:
    """The cells of the first `candidates` of `work.ranks`, and those of the first `kept`."""
    counts, some, others = pointer(work.counts, 0), 0, 0
    for slot in range(candidates):
        some += counts[slot]
    for slot in range(candidates, kept):
        others += counts[slot]
    return some, some + others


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
def write_bits(
    work: Projection, size: int, columns: Pointer, span: int, row_bits: Pointer, stride: int
) -> None:
    """Add the kept cells to a bit set for each slot and, unless `stride` is 0, to one for each row.

    Row r is the r-th that has kept a cell, which this leaves in `work.rows[r]`.
    """
    cells, rows = pointer(work.cells, 0), pointer(work.rows, 0)
    row, previous = -1, -1
    for cell in range(size):
        slot = wide(cells[cell])
        row += rows[cell] != previous
        rows[row] = previous = rows[cell]
        columns[slot * span + (row >> 6)] |= 1 << (row & 63)
        if stride:
            row_bits[row * stride + (slot >> 6)] |= 1 << (slot & 63)


@borrowing
@inline
def write_columns(work: Projection, size: int, columns: Pointer, column_count: int, span: int) -> None:
    clear(columns, column_count * span)
    write_bits(work, size, columns, span, columns, wide(0))


@routine
def narrowed(lists: Lists, work: Projection, size: int, row_count: int, candidates: int, kept: int) -> Lists:
    """Turn the kept cells into lists, with occurrences for the first `candidates` slots.

    A row with none of those is left out.
    """
    first, items = np.zeros(candidates + 1, np.int64), np.empty(kept, np.int32)
    for slot in range(candidates):
        first[slot + 1] = first[slot] + work.counts[slot]
    for slot in range(kept):
        items[slot] = lists.items[work.ranks[slot]]
    out = _empty_lists(size + row_count + 1, first[-1] + 1, first, items, lists.whole)
    free = np.full(kept + 1, first[-1])
    for slot in range(candidates):
        free[slot] = first[slot]
    cells, rows = pointer(work.cells, 0), pointer(work.rows, 0)
    used, row = 0, -1
    for cell in range(size):
        _set_cell(out, used, kept)
        begins = (cells[cell] < candidates) & (rows[cell] != row)
        used, row = used + begins, rows[cell] if begins else row
        _set_cell(out, used, cells[cell])
        used += rows[cell] == row
    _set_cell(out, used, kept)
    _deliver(out, wide(0), used + 1, free)
    return out
