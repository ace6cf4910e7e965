"""Krimp's code table, and its cover of the data (Vreeken, van Leeuwen and Siebes).

Entry i, below the number of items, is item i; later entries are itemsets. A row is covered greedily, without
overlap: longest entry first, then by support, then by items. The cover is one owner for each item of each
row. Adding or removing an entry changes only the rows that use it, and only what comes after it in the order.

With usages u that sum to U over K used entries, table and data take
(U + K) log U - sum of (u + 1) log u + the bits that spell each used entry in the items-only code.
"""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from mining.core.arrays import Floats, Int32s, Int64s, Sets
from mining.core.transactions import Transactions
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.machine import Pointer, pointer, prefetch, wide
from mining.summaries.columns import ROWS_AHEAD, Columns, find_rows
from mining.summaries.summary import Itemset

_EFFORT_PER_TRIAL = 10_000  # cells that take as long as a trial's own set-up
_LAST = 2**62  # the rank of single items


class Cover(NamedTuple):
    rows: Sets
    owners: Int32s  # the entry that covers each of `rows.items`
    entries: Sets
    usage: Int64s  # of each entry
    spelling: Floats  # the bits of each entry's items
    rank: Int64s  # of each entry; its position in `order`
    order: Int64s  # the itemsets in the table
    signatures: Int64s  # of `order`: one of 64 bits for each item, to rule entries out quickly
    item_bits: Int64s  # each item's bit in a signature


class _Trial(NamedTuple):
    """A change, worked out but not made."""

    rows: Int32s  # that hold the entry in question
    cells: Int64s  # that get a new owner
    owners: Int32s
    change: Int64s  # in each entry's usage
    free_cell: Int64s  # one past the cell of each item that the current row has yet to cover, or 0


@inline
def entry_bits(usage: int, spelling: float) -> float:
    return spelling - (usage + 1) * math.log2(usage) if usage else 0.0


@borrowing
@inline
def _claim(entry: int, cover: Cover, trial: _Trial, written: int) -> int:
    """Give an entry its items in the current row."""
    trial.change[entry] += 1
    for position in range(cover.entries.offsets[entry], cover.entries.offsets[entry + 1]):
        item = cover.entries.items[position]
        trial.cells[written], trial.owners[written] = trial.free_cell[item] - 1, entry
        trial.free_cell[item] = 0
        written += 1
    return written


@inline
def _fits(entry: int, starts: Pointer, members: Pointer, free_cell: Pointer) -> bool:
    position = starts[entry]
    while position < starts[entry + 1] and free_cell[members[position]]:
        position += 1
    return bool(position == starts[entry + 1])


@borrowing
@routine
def _would_use(cover: Cover, entry: int, row: int) -> bool:
    """Whether, in a row that holds the entry, no earlier entry takes one of its items."""
    items, members = pointer(cover.rows.items, 0), pointer(cover.entries.items, 0)
    cell = cover.rows.offsets[row]
    for position in range(cover.entries.offsets[entry], cover.entries.offsets[entry + 1]):
        while items[cell] != members[position]:
            cell += 1
        if cover.rank[cover.owners[cell]] < cover.rank[entry]:
            return False
    return True


@kernel
def _recover(cover: Cover, trial: _Trial, row_count: int, entry: int, adding: bool) -> int:
    """Work out the cover with or without an entry of `order`. Return the number of cells written."""
    items, owners, rank = pointer(cover.rows.items, 0), pointer(cover.owners, 0), pointer(cover.rank, 0)
    starts, members = pointer(cover.entries.offsets, 0), pointer(cover.entries.items, 0)
    signatures, item_bits = pointer(cover.signatures, 0), pointer(cover.item_bits, 0)
    free_cell, change, written = pointer(trial.free_cell, 0), pointer(trial.change, 0), 0
    for index in range(row_count):
        row, ahead = trial.rows[index], cover.rows.offsets[trial.rows[min(index + ROWS_AHEAD, row_count - 1)]]
        prefetch(pointer(items, ahead))
        prefetch(pointer(owners, ahead))
        if not _would_use(cover, entry, row):
            continue
        first, end = cover.rows.offsets[row], cover.rows.offsets[row + 1]
        for cell in range(first, end):
            if rank[owners[cell]] >= rank[entry]:
                free_cell[items[cell]] = cell + 1
                change[owners[cell]] -= members[starts[owners[cell]]] == items[cell]
        position = rank[entry] + (not adding)
        while position < len(cover.order):
            free = 0
            for cell in range(first, end):
                free |= item_bits[items[cell]] * (free_cell[items[cell]] != 0)
            if not free:
                break
            while position < len(cover.order) and (
                signatures[position] & ~free or not _fits(cover.order[position], starts, members, free_cell)
            ):
                position += 1
            if position < len(cover.order):
                written = _claim(cover.order[position], cover, trial, written)
        for cell in range(first, end):
            if free_cell[items[cell]]:
                written = _claim(wide(items[cell]), cover, trial, written)
    return written


@kernel
def _saving(cover: Cover, change: Int64s, total: int, used: int) -> tuple[float, int, int]:
    """The bits that a change in usages would save, and U and K after it."""
    saved = (total + used) * math.log2(total)
    for entry in range(len(change)):
        if change[entry]:
            old, new = cover.usage[entry], cover.usage[entry] + change[entry]
            saved += entry_bits(old, cover.spelling[entry]) - entry_bits(new, cover.spelling[entry])
            total, used = total + new - old, used + (new > 0) - (old > 0)
    return saved - (total + used) * math.log2(total), total, used


def _spelling(data: Transactions) -> Floats:
    return np.asarray(np.log2(len(data.rows.items) / np.maximum(data.item_counts, 1)))


def bits_with_items_alone(data: Transactions) -> float:
    return float((data.item_counts + 2) @ (_spelling(data) * (data.item_counts > 0)))


class CodeTable:
    """Starts with the items alone. The data must hold at least one."""

    def __init__(self, data: Transactions, columns: Columns) -> None:
        size, cells, counts = data.item_count, len(data.rows.items), data.item_counts
        self._columns = columns
        self._keys: list[tuple[int, int, Itemset]] = []  # what `order` is sorted by
        self.itemsets: list[Itemset] = [(item,) for item in range(size)]  # of every entry there has been
        self.counts: list[int] = counts.tolist()  # of those
        self.total, self._used = cells, int(np.count_nonzero(counts))
        # About how many cells have been looked at: a clock that reads the same on every machine.
        self.effort = 0
        spelling, self.bits = _spelling(data), bits_with_items_alone(data)
        by_count = np.argsort(np.argsort(-counts, kind="stable"))
        self.cover = Cover(
            data.rows,
            data.rows.items.copy(),
            Sets(np.arange(size + 1), np.arange(size, dtype=np.int32)),
            counts.copy(),
            spelling,
            np.full(size, _LAST),
            np.empty(0, np.int64),
            np.empty(0, np.int64),
            1 << by_count % 64,
        )
        rows, free_cell = np.empty(len(data) + 1, np.int32), np.zeros(size, np.int64)
        self._trial = _Trial(rows, np.empty(cells, np.int64), np.empty(cells, np.int32), counts, free_cell)

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, itemset: Itemset, least_saving: float) -> float:
        """Return the bits that an itemset saves, and add it if they exceed `least_saving`."""
        items, old, entry = np.array(itemset, np.int32), self.cover, len(self.itemsets)
        key = (-len(itemset), -find_rows(self._columns, items, self._trial.rows), itemset)
        position = bisect_left(self._keys, key)
        if self._keys[position : position + 1] == [key]:
            return -math.inf
        starts, members = old.entries
        signature = np.bitwise_or.reduce(old.item_bits[items])
        new = old._replace(
            entries=Sets(np.append(starts, len(members) + len(items)), np.append(members, items)),
            usage=np.append(old.usage, 0),
            spelling=np.append(old.spelling, old.spelling[items].sum()),
            rank=np.append(old.rank, position),
            order=np.concatenate([old.order[:position], [entry], old.order[position:]]),
            signatures=np.concatenate([old.signatures[:position], [signature], old.signatures[position:]]),
        )
        new.rank[old.order[position:]] += 1
        saved = self._try(new, -key[1], entry, True, least_saving)
        if saved > least_saving:
            self._keys.insert(position, key)
            self.itemsets.append(itemset)
            self.counts.append(-key[1])
        return saved

    def remove(self, entry: int, least_saving: float) -> float:
        """Return the bits saved without an itemset, and remove it if they exceed `least_saving`."""
        count = find_rows(self._columns, np.array(self.itemsets[entry], np.int32), self._trial.rows)
        saved = self._try(self.cover, count, entry, False, least_saving)
        if saved > least_saving:
            old, position = self.cover, self.cover.rank[entry]
            old.rank[old.order[position:]] -= 1
            self.cover = old._replace(
                order=np.delete(old.order, position), signatures=np.delete(old.signatures, position)
            )
            del self._keys[position]
        return saved

    def _try(self, cover: Cover, count: int, entry: int, adding: bool, least_saving: float) -> float:
        trial = self._trial._replace(change=np.zeros(len(cover.usage), np.int64))
        written = _recover(cover, trial, count, entry, adding)
        saved, total, used = _saving(cover, trial.change, self.total, self._used)
        self.effort += _EFFORT_PER_TRIAL + count * len(cover.owners) // len(trial.rows)
        if saved > least_saving:
            cover.owners[trial.cells[:written]] = trial.owners[:written]
            self.cover = cover._replace(usage=cover.usage + trial.change)
            self.bits, self.total, self._used = self.bits - saved, total, used
        return saved
