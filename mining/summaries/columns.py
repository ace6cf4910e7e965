"""The data by item, to find the transactions of any itemset and to count its extensions.

Every item has its list of transactions. A common item also has a column of bits, so that 64 transactions
are handled at once; rare items are counted by walking the rows that hold them.
"""

from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, Sets
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.machine import pointer, popcount, prefetch, trailing_zeros
from mining.kernels.transposition import sort_each, transpose

ROWS_AHEAD = 8  # rows are fetched this early, about one memory latency of work
_COMMON_SHARE = 64  # in one transaction of this many, an item's bits take twice the room of its list
_STRIDE = 16  # transactions in a cache line


class Columns(NamedTuple):
    by_item: Sets  # the transactions of each item
    rare_rows: Sets  # each transaction's items that are not common
    common: Int64s  # the common items
    place: Int64s  # each item's position in `common`, or -1
    bits: Int64s  # [word, place]


def columns_of(data: Transactions, control: Control) -> Columns:
    is_common = data.item_counts * _COMMON_SHARE >= len(data)
    common = np.flatnonzero(is_common)
    by_item = transpose(data.rows, data.item_count, control.stage(0.6))
    bits = np.zeros((len(data) // 64 + 1, len(common)), np.int64)
    _set_bits(by_item, common, bits)
    place = np.where(is_common, np.cumsum(is_common) - 1, -1)
    return Columns(by_item, sort_each(data.rows, ~is_common, control.stage(0.4)), common, place, bits)


@kernel
def _set_bits(by_item: Sets, common: Int64s, bits: Int64s) -> None:
    for place, item in enumerate(common):
        for row in by_item.items[by_item.offsets[item] : by_item.offsets[item + 1]]:
            bits[row >> 6, place] |= 1 << (row & 63)


@borrowing
@inline
def _keep_holders(columns: Columns, item: int, found: Int32s, count: int) -> int:
    """Of the first `count` transactions `found`, keep those that hold the item. Returns their number."""
    place, kept = columns.place[item], 0
    rows, cursor = pointer(columns.by_item.items, 0), columns.by_item.offsets[item]
    last = columns.by_item.offsets[item + 1] - 1
    for position in range(count):
        found[kept] = row = found[position]
        if place >= 0:
            kept += columns.bits[row >> 6, place] >> (row & 63) & 1
        else:
            # Both lists rise, so this reads the item's in order, and waits for no memory.
            while cursor + _STRIDE <= last and rows[cursor + _STRIDE] <= row:
                cursor += _STRIDE
            while cursor < last and rows[cursor] < row:
                cursor += 1
            kept += rows[cursor] == row
    return kept


@kernel
def find_rows(columns: Columns, items: Int32s, found: Int32s) -> int:
    """Put the transactions that hold these items in `found`, and return their number."""
    starts, rarest, count = columns.by_item.offsets, items[0], 0
    for item in items:
        if starts[item + 1] - starts[item] < starts[rarest + 1] - starts[rarest]:
            rarest = item
    if columns.place[rarest] >= 0:
        for word in range(len(columns.bits)):
            shared = -1
            for item in items:
                shared &= columns.bits[word, columns.place[item]]
            while shared:
                found[count] = word * 64 + trailing_zeros(shared)
                count += 1
                shared &= shared - 1
        return count
    count = starts[rarest + 1] - starts[rarest]
    for position in range(count):
        found[position] = columns.by_item.items[starts[rarest] + position]
    for item in items:
        if item != rarest:
            count = _keep_holders(columns, item, found, count)
    return count


def count_rows(columns: Columns, itemset: tuple[int, ...]) -> int:
    found = np.empty(len(columns.rare_rows.offsets), np.int32)
    return find_rows(columns, np.array(itemset, np.int32), found)


@borrowing
@routine
def count_items(columns: Columns, rows: Int32s, counts: Int64s, seen: Int64s) -> int:
    """Count the items of these rows into `counts`, from zero; list them in `seen`; say how many."""
    common, bits, rare = columns.common, columns.bits, columns.rare_rows
    chosen, total = 0, len(common)
    for place in range(len(common)):
        seen[place] = 0  # for now, the item's count
    for position, row in enumerate(rows):
        prefetch(pointer(rare.offsets, rows[min(position + 2 * ROWS_AHEAD, len(rows) - 1)]))
        ahead = rows[min(position + ROWS_AHEAD, len(rows) - 1)]
        prefetch(pointer(rare.items, rare.offsets[ahead]))
        prefetch(pointer(bits, (ahead >> 6) * len(common)))
        chosen |= 1 << (row & 63)
        if position + 1 == len(rows) or rows[position + 1] >> 6 != row >> 6:
            for place in range(len(common)):
                seen[place] += popcount(chosen & bits[row >> 6, place])
            chosen = 0
        for cell in range(rare.offsets[row], rare.offsets[row + 1]):
            seen[total] = item = rare.items[cell]
            total += counts[item] == 0
            counts[item] += 1
    for place, item in enumerate(common):
        counts[item], seen[place] = seen[place], item
    return total
