"""Mentions of items, gathered into transactions."""

from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Sets
from mining.formats.values.cells import Mask


class Grouped(NamedTuple):
    sets: Sets
    repeats: Mask  # the mentions of an item that their transaction already held


def group(transactions: Int32s, items: Int32s, transaction_count: int, item_count: int) -> Grouped:
    """Sorts one integer a mention, the transaction in its high bits and the item in its low ones."""
    shift = item_count.bit_length()
    dtype: type[np.signedinteger] = np.int32 if (transaction_count + 1) << shift < 2**31 else np.int64
    low_bits = (1 << shift) - 1

    cells = transactions.astype(dtype)
    cells <<= shift
    cells |= items
    cells.sort()
    repeats = np.zeros(len(cells), bool)
    is_new = np.ones(len(cells), bool)
    np.not_equal(cells[1:], cells[:-1], out=is_new[1:])
    if not is_new.all():
        # Finding which mention came first takes a stable sort, so only these transactions get one.
        affected = np.zeros(transaction_count, bool)
        affected[cells[~is_new] >> shift] = True
        suspects = np.flatnonzero(affected[transactions])
        pairs = transactions[suspects].astype(dtype) << shift | items[suspects]
        order = np.argsort(pairs, kind="stable")
        pairs = pairs[order]
        repeats[suspects[order[1:][pairs[1:] == pairs[:-1]]]] = True
        cells = cells[is_new]
    offsets = np.searchsorted(cells, np.arange(transaction_count + 1, dtype=dtype) << shift)
    cells &= low_bits
    return Grouped(Sets(offsets.astype(np.int64, copy=False), cells.astype(np.int32, copy=False)), repeats)
