"""Recounting the family in a sample, and finding the sample's frequent itemsets, in one pass.

On sparse data both jobs are mostly the same work: gathering each pivot's rows, and turning them into bit
sets. Shuffling leaves few long itemsets, so plain Eclat on those bit sets then finishes the search. It has
none of the devices of `mining.itemsets`, and gives up as soon as a sample turns out to need them.

No row is ever sorted. Pivots come by falling count, and each is added to its rows when its turn is over, so
a row always holds just the items that are commoner than the pivot.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.control import Control
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.kernels.counting import Branch
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.lists import reset_tally
from mining.kernels.machine import Pointer, pointer, prefetch, step, stopped, uint16s_at, wide
from mining.kernels.stacks import with_aligned_room
from mining.kernels.vectors import (
    CELLS,
    aligned_words,
    clear,
    copy_below,
    count_common,
    fill_cells,
    intersect,
    sort_into,
    span_for,
)
from mining.significance.family_counts import Recounter, Walk, count_paths

_END = 2**16 - 1  # of a row, and above every rank
_MOST_CELLS = 2**31 - 1
_LONGEST = 16  # items; one such set has 65,535 subsets
_WORDS_A_CELL = 8  # Eclat may read this many words of bit sets for each cell that is gathered
_CELLS_A_SET = 2  # room for what is found, which must not take more memory than the sample
_ROWS_A_CELL = 2000  # bit sets of this many rows are intersected in the time that one cell takes
_RANKS_A_CELL = 32  # tallies that vectors clear in the time that one cell takes
_ROWS_AHEAD = 24  # about one memory latency of copying


class _Rows(NamedTuple):
    ranks: NDArray[np.uint16]  # the rows end to end, each followed by at least one `_END`
    occurrences: Int32s  # by rank: where each row that holds it starts; then a spare one
    first: Int64s  # where each rank's occurrences start


class _Room(NamedTuple):
    cells: Int32s  # the pivot's rows, end to end
    rows: Int32s  # the row of each cell
    kept_cells: Int32s
    tally: Int32s  # by rank; all 0 between pivots
    small_tally: NDArray[np.uint8]  # the same for a rare pivot, in a size that fits the nearest cache
    kept: Int32s  # the ranks that get a column: the frequent ones, then others that the family needs
    is_kept: NDArray[np.uint8]
    places: Int64s  # by rank: where its column starts


class _Search(NamedTuple):
    min_count: int
    min_length: int
    max_length: int
    items: Int32s  # by rank
    chosen: Int32s  # the items of the set at hand
    candidates: Int32s  # for each length, the ranks that are left to extend the set by
    counts: Int32s  # theirs
    left: Int64s  # for each length, their number
    found: Sets
    found_counts: Int64s


def joint_items(data: Transactions, query: Query) -> Mask | None:
    """The items that a joint search would rank, or None if it does not suit the query or the data."""
    if query.kind != "frequent" or query.include or query.is_constrained:
        return None
    ranked: Mask = data.item_counts >= query.min_count
    ranked[list(query.exclude)] = False
    count = int(ranked.sum())
    fits = count < _END and len(data.rows.items) + len(data) < _MOST_CELLS
    is_sparse = _ROWS_A_CELL * _pairs_in_rows(data, ranked) < len(data) * count**2 / 2
    return ranked if fits and is_sparse else None


def _pairs_in_rows(data: Transactions, ranked: Mask) -> int:
    """About how many cells a search gathers."""
    lengths = data.rows.lengths * (data.item_counts[ranked].sum() / max(len(data.rows.items), 1))
    return int(np.square(lengths).sum() / 2)


class JointSearch:
    """The `recounter` must rank the `joint_items`."""

    def __init__(self, data: Transactions, query: Query, recounter: Recounter) -> None:
        self._query, self._walk, self._items = query, recounter.walk, recounter.items
        self._ranks = np.full(data.item_count, len(self._items), np.int32)
        self._ranks[self._items] = np.arange(len(self._items))
        self._first = offsets_of(data.item_counts[self._items])
        self.has_given_up = False  # samples are much alike, so it would again
        self._allowed = _WORDS_A_CELL * _pairs_in_rows(data, self._ranks < len(self._items))

    def run(self, sample: Sets, counts: Int64s, control: Control) -> tuple[Sets, Int64s] | None:
        """The sets of two or more items and their counts, or None if it gave up.

        It also writes the family's `counts` over zeros. The items of a row may be in any order.
        """
        query, width, cells = self._query, len(self._items), int(self._first[-1])
        ranks = np.full(len(sample.items) + len(sample.offsets) + CELLS, _END, np.uint16)
        rows = _Rows(ranks, np.empty(cells + 1, np.int32), self._first)
        room = _Room(
            np.empty(cells + CELLS, np.int32),
            np.empty(cells + CELLS, np.int32),
            np.empty(cells + CELLS, np.int32),
            np.zeros(width, np.int32),
            np.zeros(width, np.uint8),
            np.empty(width + 1, np.int32),
            np.zeros(width, np.uint8),
            np.empty(width, np.int64),
        )
        most = cells // _CELLS_A_SET
        search = _Search(
            query.min_count,
            query.min_length,
            query.max_length,
            self._items,
            np.empty(_LONGEST + CELLS, np.int32),
            np.empty((_LONGEST, width), np.int32),
            np.empty((_LONGEST, width), np.int32),
            np.empty(_LONGEST, np.int64),
            Sets(np.empty(most + 1, np.int64), np.empty(3 * most, np.int32)),
            np.empty(most, np.int64),
        )
        search.found.offsets[0], done = 0, np.zeros(1, np.int64)

        def work(free: Int64s, flag: Int64s) -> int:
            _list_occurrences(sample, self._ranks, free, rows.occurrences, flag)
            return _search(rows, room, self._walk, search, self._allowed, flag, done, counts)

        [size] = control.map(work, [self._first.copy()], lambda: done[0] / (cells + 1))
        if size < 0:
            self.has_given_up = True
            return None
        offsets = search.found.offsets[: size + 1]
        return Sets(offsets, search.found.items[: offsets[-1]]), search.found_counts[:size]


@kernel
def _list_occurrences(sample: Sets, ranks: Int32s, free: Int64s, occurrences: Int32s, flag: Int64s) -> None:
    offsets, items, out = pointer(sample.offsets, 0), pointer(sample.items, 0), pointer(occurrences, 0)
    rank_of, ends, unranked = pointer(ranks, 0), pointer(free, 0), len(free) - 1
    for row in range(len(sample.offsets) - 1):
        if stopped(flag):
            return
        cell, end, start = offsets[row], offsets[row + 1], offsets[row] + row
        while cell < end:
            rank = rank_of[items[cell]]
            out[ends[rank]] = start
            ends[rank] += rank != unranked
            cell = step(cell)


@borrowing
@inline
def _gather(rows: _Rows, pivot: int, room: _Room) -> int:
    """Copy the pivot's rows into the room, and then add it to them. Returns the number of cells."""
    source, starts = wide(rows.ranks.ctypes.data), pointer(rows.occurrences, rows.first[pivot])
    cells, owners, size = pointer(room.cells, 0), pointer(room.rows, 0), 0
    last = rows.first[-1] - rows.first[pivot] - 1
    for row in range(rows.first[pivot + 1] - rows.first[pivot]):
        ahead = pointer(rows.ranks, starts[min(row + _ROWS_AHEAD, last)])
        prefetch(ahead)
        prefetch(pointer(ahead, 24))
        address, length = source + 2 * wide(starts[row]), CELLS
        while length == CELLS:
            length = copy_below(pointer(cells, size), address, wide(2), np.int32(_END))
            fill_cells(pointer(owners, size), np.int32(row))
            size, address = size + length, address + 2 * length
        uint16s_at(address)[0] = pivot
    return size


@borrowing
@inline
def _choose_columns(room: _Room, tally: Pointer, size: int, pivot: int, walk: Walk, search: _Search) -> int:
    """Keep the frequent ranks, which become the first candidates, and those wanted. Returns how many."""
    cells, kept, count = pointer(room.cells, 0), pointer(room.kept, 0), 0
    for cell in range(size):
        rank = cells[cell]
        before = tally[rank]
        tally[rank] = before + 1
        if before == search.min_count - 1:
            kept[count] = rank
            count += 1
    search.left[1] = count
    for slot in range(count):
        search.candidates[1, slot], search.counts[1, slot] = kept[slot], tally[kept[slot]]
    for place in range(walk.wanted.offsets[pivot], walk.wanted.offsets[pivot + 1]):
        kept[count] = rank = walk.wanted.items[place]
        count += tally[rank] < search.min_count
    reset_tally(tally, pivot, cells, size, _RANKS_A_CELL)
    return count


@borrowing
@inline
def _write_columns(room: _Room, size: int, kept: int, columns: Int64s, span: int) -> None:
    cells, rows, some = pointer(room.cells, 0), pointer(room.rows, 0), pointer(room.kept_cells, 0)
    is_kept, places, words = pointer(room.is_kept, 0), pointer(room.places, 0), pointer(columns, 0)
    for slot in range(kept):
        is_kept[room.kept[slot]], places[room.kept[slot]] = 1, slot * span
    count = 0
    for cell in range(size):
        some[count] = cell
        count += is_kept[cells[cell]]
    clear(words, kept * span)
    for place in range(count):
        row = rows[some[place]]
        words[places[cells[some[place]]] + (row >> 6)] |= 1 << (row & 63)
    for slot in range(kept):
        is_kept[room.kept[slot]] = 0


@borrowing
@routine
def _eclat(
    search: _Search, places: Int64s, branch: Branch, levels: Int64s, flag: Int64s, size: int, allowed: int
) -> tuple[int, int]:
    """Add the pivot's sets to the `size` found. Returns their number and the words still `allowed`, or -1."""
    span, width, weights = branch.span, search.candidates.shape[1], pointer(branch.spare, 2 * branch.span)
    left, chosen, place_of = pointer(search.left, 0), pointer(search.chosen, 0), pointer(places, 0)
    offsets, length = pointer(search.found.offsets, 0), 1
    while length:
        if left[length] == 0:
            length -= 1
            continue
        left[length] -= 1
        others = left[length]
        ranks, counts = pointer(search.candidates, length * width), pointer(search.counts, length * width)
        chosen[length] = search.items[ranks[others]]
        if length + 1 >= search.min_length:
            if size == len(search.found_counts) or offsets[size] + length >= len(search.found.items):
                return size, -1
            sort_into(pointer(search.found.items, offsets[size]), chosen, length + 1)
            offsets[size + 1], search.found_counts[size] = offsets[size] + length + 1, counts[others]
            size += 1
        if others == 0 or length + 1 == search.max_length:
            continue
        allowed -= others * span
        if allowed < 0 or length + 1 == _LONGEST or stopped(flag):
            return size, -1
        rows, before = pointer(levels, length * span), pointer(levels, (length - 1) * span)
        column = pointer(branch.columns, place_of[ranks[others]])
        intersect(rows, column if length == 1 else before, column, span)
        end = width  # the next length's candidates follow these
        for other in range(others):
            count = count_common(rows, pointer(branch.columns, place_of[ranks[other]]), weights, span)
            if count >= search.min_count:
                ranks[end], counts[end] = ranks[other], count
                end += 1
        length += 1
        left[length] = end - width
    return size, allowed


@kernel
def _search(
    rows: _Rows,
    room: _Room,
    walk: Walk,
    search: _Search,
    allowed: int,
    flag: Int64s,
    done: Int64s,
    counts: Int64s,
) -> int:
    """Returns how many sets it found, or -1."""
    size = wide(0)
    columns, spare, levels = aligned_words(size), aligned_words(size), aligned_words(size)
    for pivot in range(len(search.items)):
        if stopped(flag):
            return -1
        done[0], count = rows.first[pivot], rows.first[pivot + 1] - rows.first[pivot]
        gathered, span = _gather(rows, pivot, room), span_for(count)
        if count < 256:
            kept = _choose_columns(room, pointer(room.small_tally, 0), gathered, pivot, walk, search)
        else:
            kept = _choose_columns(room, pointer(room.tally, 0), gathered, pivot, walk, search)
        if kept:
            columns = with_aligned_room(columns, kept * span, wide(0))
            spare = with_aligned_room(spare, 3 * span, wide(0))
            levels = with_aligned_room(levels, max(walk.longest, _LONGEST) * span, wide(0))
            _write_columns(room, gathered, kept, columns, span)
            for word in range(span):
                spare[word], spare[2 * span + word] = -1, 0
            branch, search.chosen[0] = Branch(columns, span, spare), search.items[pivot]
            count_paths(walk, pivot, branch, room.places, levels, flag, counts)
            size, allowed = _eclat(search, room.places, branch, levels, flag, size, allowed)
            if allowed < 0:
                return -1
    return size
