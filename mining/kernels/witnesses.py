"""Tests generators against rows that a projection has left behind.

X is a generator if, for each x in it, some row holds the rest of X but not x: a witness. Once the search has
projected on x, such rows are out of its sight, so it looks among the rows of the rarest other item. Each of
those has a 64-bit signature of its items, which rules out most rows eight at a time.
"""

import numpy as np

from mining.core.arrays import Int64s, Sets
from mining.kernels.encoding import Encoding
from mining.kernels.jit import inline, kernel, routine
from mining.kernels.lists import extent_of
from mining.kernels.machine import Pointer, Record, int32s_at, int64s_at, pointer, popcount, trailing_zeros
from mining.kernels.vectors import WORDS, count_equal, matching_lanes

_OWN_BITS = 16  # the commonest items would fill any bit that they shared
_BLOCK = 4 * WORDS  # signatures tested between branches

# Addresses, as a record so that it is cheap to pass around.
_INDEX = np.dtype(
    [(name, np.int64) for name in ("ranks", "bits", "first", "cells", "signatures", "occurrences")]
)


@kernel
def _list_rows(rows: Sets, start: int, end: int, bits: Int64s, free: Int64s, out: Int64s) -> None:
    offsets, ranks = pointer(rows.offsets, 0), pointer(rows.items, 0)
    signatures, occurrences = pointer(out, 0), pointer(out, out.shape[1])
    for row in range(start, end):
        first, last, signature = offsets[row], offsets[row + 1], 0
        for cell in range(first, last):
            signature |= pointer(bits, 0)[ranks[cell]]
        for cell in range(first, last):
            place = pointer(free, ranks[cell])
            signatures[place[0]], occurrences[place[0]] = signature, first << 32 | last - first
            place[0] += 1


class Witnesses:
    """Holds the arrays behind `index`. With no encoding, the index must not be used."""

    def __init__(self, encoding: Encoding | None = None) -> None:
        self.index = np.zeros(1, _INDEX)[0]
        if encoding is None:
            return
        census, rank, ranked = encoding.census, np.arange(len(encoding.items)), encoding.ranked_rows
        bits = 1 << np.where(rank < _OWN_BITS, rank, _OWN_BITS + rank % (64 - _OWN_BITS))
        first, free = encoding.share_starts()
        listed = np.empty((2, first[-1] + _BLOCK), np.int64)
        census.control.each(
            lambda share: _list_rows(ranked, *census.shares[share], bits, free[share], listed),
            range(len(census.shares)),
        )
        self._arrays = [encoding.ranks, bits, first, ranked.items, *listed]
        for field, array in enumerate(self._arrays):
            self.index[field] = array.ctypes.data


@inline
def _is_witness(index: Record, occurrence: int, itemset: Pointer, length: int, absent: int) -> bool:
    start, size = extent_of(occurrence)
    cells, ranks = pointer(int32s_at(index.cells), start), int32s_at(index.ranks)
    if count_equal(cells, size, ranks[itemset[absent]]):
        return False
    position = length - 1
    while position >= 0 and (position == absent or count_equal(cells, size, ranks[itemset[position]])):
        position -= 1
    return position < 0


@inline
def _matching(signatures: Pointer, size: int, mask: int, pattern: int) -> int:
    lanes = 0
    for lane in range(0, _BLOCK, WORDS):
        lanes |= matching_lanes(pointer(signatures, lane), mask, pattern) << lane
    return lanes & (1 << min(size, _BLOCK)) - 1


@inline
def _has_witness(index: Record, itemset: Pointer, length: int, absent: int, count: int) -> bool:
    bits, ranks, rest, rarest = int64s_at(index.bits), int32s_at(index.ranks), 0, 0
    for position in range(length):
        if position != absent:
            rest |= bits[ranks[itemset[position]]]
            rarest = max(rarest, ranks[itemset[position]])
    start, end = int64s_at(index.first)[rarest], int64s_at(index.first)[rarest + 1]
    if length == 2:
        return bool(end - start > count)
    signatures, occurrences = int64s_at(index.signatures), int64s_at(index.occurrences)
    whole = rest | bits[ranks[itemset[absent]]]

    # First the rows that surely lack the item. The others are worth a look only if not all can hold X.
    seeming = 0
    for pattern in rest, whole:
        for block in range(start, end, _BLOCK):
            lanes = _matching(pointer(signatures, block), end - block, rest, rest)
            if lanes:
                seeming += popcount(lanes)
                lanes &= _matching(pointer(signatures, block), end - block, whole, pattern)
            while lanes:
                if _is_witness(index, occurrences[block + trailing_zeros(lanes)], itemset, length, absent):
                    return True
                lanes &= lanes - 1
                seeming -= 1
        if seeming <= count:
            break
    return False


@routine
def has_witnesses(index: Record, itemset: Pointer, length: int, projected: int, count: int) -> bool:
    """Whether each of the first `projected` items has a witness. The itemset has at least two items."""
    absent = projected - 1
    while absent >= 0 and _has_witness(index, itemset, length, absent, count):
        absent -= 1
    return absent < 0
