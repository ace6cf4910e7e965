"""The form in which every search sees the data: only the items that matter, ranked by falling count."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mining.core.arrays import Int32s, Int64s, Sets, narrowed, offsets_of
from mining.core.control import Control
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.machine import Pointer, pointer
from mining.kernels.vectors import BITS, CELLS, WORDS, aligned_words, clear, sort_into

_CELLS_A_STEP = 1 << 21  # between checks for a stop


@kernel
def _count_items(rows: Sets, start: int, end: int, counts: Int64s) -> None:
    items, count = pointer(rows.items, 0), pointer(counts, 0)
    for cell in range(rows.offsets[start], rows.offsets[end]):
        count[items[cell]] += 1


@borrowing
@inline
def ranks_in(rows: Sets, row: int, ranks: Int32s, out: Pointer) -> int:
    """Write the ranks of a row's ranked items, in no order. Returns how many."""
    offsets, items, length = pointer(rows.offsets, 0), pointer(rows.items, 0), 0
    for cell in range(offsets[row], offsets[row + 1]):
        rank = pointer(ranks, 0)[items[cell]]
        out[length] = rank
        length += rank >= 0
    return length


@kernel
def _rank_rows(rows: Sets, start: int, end: int, ranks: Int32s, out: Sets, used: int, spare: Int32s) -> int:
    for row in range(start, end):
        length = ranks_in(rows, row, ranks, pointer(spare, 0))
        sort_into(pointer(out.items, used), pointer(spare, 0), length)
        used += length
        out.offsets[row + 1] = used
    return used


@kernel
def _set_bits(
    rows: Sets, start: int, end: int, ranks: Int32s, columns: Int64s, span: int, spare: Int64s
) -> None:
    """Gather 64 rows at a time in `spare`, a word a rank; its first word takes the unranked items."""
    offsets, items, rank = pointer(rows.offsets, 0), pointer(rows.items, 0), pointer(ranks, 0)
    block, words = pointer(spare, 1), pointer(columns, 0)
    for word in range(start // 64, span if end == len(rows.offsets) - 1 else end // 64):
        clear(block, len(spare) - 1)
        for row in range(64 * word, min(64 * word + 64, end)):
            bit = 1 << (row & 63)
            for cell in range(offsets[row], offsets[row + 1]):
                block[rank[items[cell]]] |= bit
        for column in range(len(spare) - 1):
            words[column * span + word] = block[column]


@dataclass(frozen=True, eq=False)
class Census:
    """Rows, cut into one share a thread, with each share's item counts."""

    rows: Sets
    shares: list[tuple[int, int]]
    share_counts: Int64s
    counts: Int64s  # by item number
    control: Control

    @classmethod
    def take(cls, rows: Sets, item_count: int, control: Control) -> Self:
        shares = control.shares(rows.offsets, align=BITS)
        counts = np.zeros((len(shares), item_count), np.int64)
        census = cls(rows, shares, counts, np.empty(item_count, np.int64), control)
        census.sweep(lambda share, start, end: _count_items(rows, start, end, counts[share]))
        counts.sum(axis=0, out=census.counts)
        return census

    def sweep(self, work: Callable[[int, int, int], None], stage: Control | None = None) -> None:
        """Call `work(share, start, end)` for short ranges of rows, on one thread for each share."""
        step = (_CELLS_A_STEP * self.row_count // (len(self.rows.items) + 1) // BITS + 1) * BITS

        def run(share: int) -> None:
            first, last = self.shares[share]
            for start in range(first, max(last, first + 1), step):
                self.control.check()
                if stage is not None:
                    stage.report((start - first) / (last - first + 1))
                work(share, start, min(start + step, last))

        self.control.each(run, range(len(self.shares)))

    @property
    def row_count(self) -> int:
        return len(self.rows.offsets) - 1

    def by_falling_count(self, items: Int64s) -> Int32s:
        counts = self.counts[items]
        return items[np.argsort(narrowed(counts.max(initial=0) - counts), kind="stable")].astype(np.int32)


class Encoding:
    """Rows in terms of `items`. The rank of an item is its place in that array."""

    def __init__(self, census: Census, items: Int32s) -> None:
        self.census, self.items = census, items
        self.row_count = census.row_count
        self.counts: Int64s = census.counts[items]  # by rank
        self.ranks = np.full(len(census.counts), -1, np.int32)  # by item number; -1 for one left out
        self.ranks[items] = np.arange(len(items))
        self.span = max(-(-self.row_count // BITS), 1) * WORDS  # words in a bit set of all rows

    @cached_property
    def ranked_rows(self) -> Sets:
        """Each row as rising ranks. Its `items` has spare cells at the end."""
        census = self.census
        used = offsets_of(self.share_cells)
        out = Sets(np.zeros(self.row_count + 1, np.int64), np.empty(used[-1] + CELLS, np.int32))

        def fill(share: int, start: int, end: int) -> None:
            used[share] = _rank_rows(census.rows, start, end, self.ranks, out, used[share], self.spare_row())

        census.sweep(fill)
        return out

    @property
    def share_cells(self) -> Int64s:
        cells: Int64s = self.census.share_counts[:, self.items].sum(axis=1)
        return cells

    def spare_row(self) -> Int32s:
        return np.empty(len(self.items) + CELLS, np.int32)

    def bit_columns(self, stage: Control | None = None, words: int | None = None) -> Int64s:
        """For each rank in turn, `words` (by default `span`) with a bit for each row that holds it."""
        span = words or self.span
        columns = aligned_words(len(self.items) * span)

        def fill(_: int, start: int, end: int) -> None:
            spare = np.empty(len(self.items) + 1, np.int64)
            _set_bits(self.census.rows, start, end, self.ranks, columns, span, spare)

        self.census.sweep(fill, stage)
        return columns

    def share_starts(self) -> tuple[Int64s, Int64s]:
        """For listing each rank's rows: where each list starts, and where each share's part of it does."""
        first = offsets_of(self.counts)
        sizes = self.census.share_counts[:, self.items]
        return first, np.ascontiguousarray(first[:-1] + sizes.cumsum(axis=0) - sizes)


@kernel
def _select_rows(rows: Sets, wanted: Int32s, wanted_count: int, out: Sets) -> int:
    kept = used = 0
    for row in range(len(rows.offsets) - 1):
        start, end, found = rows.offsets[row], rows.offsets[row + 1], 0
        for cell in range(start, end):
            out.items[used + cell - start] = rows.items[cell]
            found += wanted[rows.items[cell]]
        if found == wanted_count:
            kept, used = kept + 1, used + end - start
            out.offsets[kept] = used
    return kept


def rows_holding(rows: Sets, items: tuple[int, ...], item_count: int) -> Sets:
    """The rows that hold all of these items."""
    if not items:
        return rows
    wanted = np.zeros(item_count, np.int32)
    wanted[list(items)] = 1
    out = Sets(np.zeros_like(rows.offsets), np.empty_like(rows.items))
    kept = _select_rows(rows, wanted, len(items), out)
    return Sets(out.offsets[: kept + 1], out.items[: out.offsets[kept]])
