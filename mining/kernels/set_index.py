"""A hash index from an itemset to its row.

A set's hash is the XOR of its items' hashes, so that of a subset or a superset is one step away.
"""

from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int64s, Sets, item_hashes
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.machine import Pointer, pointer, prefetch, wide

_BATCH = 32  # sets whose cache misses overlap
_ROW_BITS = 32
_ROW_MASK = 2**_ROW_BITS - 1


class SetIndex(NamedTuple):
    sets: Sets
    table: Int64s  # open addressing; the high half of a hash and the row plus 1, or 0 where free


_mixed = inline(item_hashes)


@inline
def item_hash(item: int) -> int:
    return wide(_mixed(item))


@inline
def hash_of(items: Pointer, length: int) -> int:
    hashed = 0
    for position in range(length):
        hashed ^= item_hash(items[position])
    return hashed


@kernel
def _fill(sets: Sets, table: Int64s) -> None:
    offsets, row_count, mask = pointer(sets.offsets, 0), len(sets.offsets) - 1, len(table) - 1
    hashes = np.empty(_BATCH, np.int64)
    for first in range(0, row_count, _BATCH):
        rows = range(first, min(first + _BATCH, row_count))
        for row in rows:
            hashes[row - first] = hash_of(pointer(sets.items, offsets[row]), offsets[row + 1] - offsets[row])
            prefetch(pointer(table, hashes[row - first] & mask))
        for row in rows:
            place = hashes[row - first] & mask
            while table[place]:
                place = (place + 1) & mask
            table[place] = hashes[row - first] & ~_ROW_MASK | row + 1


def build_index(sets: Sets) -> SetIndex:
    table = np.zeros(1 << (3 * len(sets.offsets) // 2).bit_length(), np.int64)
    _fill(sets, table)
    return SetIndex(sets, table)


@inline
def find_set(index: SetIndex, items: Pointer, length: int, hashed: int) -> int:
    """The row of the set of these sorted items, or -1."""
    table, offsets, mask = pointer(index.table, 0), pointer(index.sets.offsets, 0), len(index.table) - 1
    place = hashed & mask
    while table[place]:
        row = (table[place] & _ROW_MASK) - 1
        if (table[place] ^ hashed) & ~_ROW_MASK == 0 and offsets[row + 1] - offsets[row] == length:
            theirs, differs = pointer(index.sets.items, offsets[row]), 0
            for position in range(length):
                differs |= theirs[position] ^ items[position]
            if differs == 0:
                return int(row)
        place = (place + 1) & mask
    return -1


@borrowing
@inline
def _likely_row(index: SetIndex, hashed: int) -> int:
    return max(int(pointer(index.table, 0)[hashed & len(index.table) - 1] & _ROW_MASK) - 1, 0)


@borrowing
@inline
def prefetch_subsets(index: SetIndex, values: Pointer, whole: int, hashes: Pointer, length: int) -> None:
    """Get ready to find a set without each of its items in turn, and to read those rows' `values`.

    A look-up is a chain of cache misses. Fetching a link at a time for several sets lets the chains overlap.
    """
    offsets = pointer(index.sets.offsets, 0)
    for i in range(length):
        prefetch(pointer(index.table, (whole ^ hashes[i]) & len(index.table) - 1))
    for i in range(length):
        row = _likely_row(index, whole ^ hashes[i])
        prefetch(pointer(offsets, row))
        prefetch(pointer(values, row))
    for i in range(length):
        prefetch(pointer(index.sets.items, offsets[_likely_row(index, whole ^ hashes[i])]))
