"""Tests generators against rows that a projection has left behind.

X is a generator if, for each x in it, some row holds the rest of X but not x: a witness. Once the search has
projected on x, such rows are out of its sight. Most witnesses are found in bit columns of the longest rows.
Failing that, it looks among the remaining rows of the rarest other item. Each of those has a 64-bit signature
of its items, which rules out most rows eight at a time.
"""

import numpy as np
from numba import types

from mining.core.arrays import Int32s, Int64s, Mask, Sets
from mining.core.control import Control
from mining.kernels.encoding import Census, Encoding, ranks_in
from mining.kernels.jit import inline, kernel, routine
from mining.kernels.lists import Lists, cell_at
from mining.kernels.machine import (
    Pointer,
    Record,
    int32s_at,
    int64s_at,
    local_array,
    pointer,
    popcount,
    trailing_zeros,
    uint32s_at,
    wide,
)
from mining.kernels.vectors import (
    CELLS,
    LINE,
    copy_below,
    intersect,
    local_cells,
    matching_lanes,
    meets,
    subtract,
)

_OWN_BITS = 16  # the commonest items would fill any bit that they shared
_BLOCK = 4 * LINE  # signatures tested between branches
_STRIP = 2 * LINE  # words of the sample tested between branches
_SAMPLE_BITS_A_CELL = 16
_LARGEST_SAMPLE = 1 << 15  # rows

# Addresses and sizes, as a record so that it is cheap to pass around.
_FIELDS = "ranks", "bits", "first", "cells", "occurrences", "signatures", "sample", "width", "span"
WITNESSES = np.dtype([(name, np.int64) for name in _FIELDS])

_local_strip = local_array(types.int64, _STRIP)


@kernel
def _sign_rows(
    rows: Sets,
    start: int,
    end: int,
    ranks: Int32s,
    bits: Int64s,
    is_left: Mask,
    free: Int64s,
    out: Int64s,
    spare: Int32s,
) -> None:
    """A row of the sample gets 0, which matches nothing."""
    found, signatures = pointer(spare, 0), pointer(out, 0)
    for row in range(start, end):
        length, signature = ranks_in(rows, row, ranks, found), 0
        for position in range(length):
            signature |= pointer(bits, 0)[found[position]]
        signature *= is_left[row]
        for position in range(length):
            place = pointer(free, found[position])
            signatures[place[0]] = signature
            place[0] += 1


def _longest_rows(encoding: Encoding) -> Int64s:
    """Whole strips of them, the longest first."""
    census, strip = encoding.census, 64 * _STRIP
    affordable = _SAMPLE_BITS_A_CELL * int(encoding.counts.sum()) // max(len(encoding.items), 1)
    size = -(-min(max(affordable, 1), census.row_count, _LARGEST_SAMPLE) // strip) * strip
    lengths = np.diff(census.rows.offsets[: 32 * _LARGEST_SAMPLE]).clip(max=255).astype(np.uint8)
    return np.resize(np.argsort(~lengths, kind="stable")[:size], size)


class Witnesses:
    """Holds the arrays behind `index`. Until `fill`, the index must not be used."""

    def __init__(self) -> None:
        self.index = np.zeros(1, WITNESSES)[0]

    def fill(self, encoding: Encoding, lists: Lists, stage: Control) -> None:
        rows, rank = encoding.census.rows, np.arange(len(encoding.items))
        bits = 1 << np.where(rank < _OWN_BITS, rank, _OWN_BITS + rank % (64 - _OWN_BITS))
        first, free = encoding.share_starts()
        signatures, longest = np.empty(first[-1] + _BLOCK, np.int64), _longest_rows(encoding)
        census = Census.take(rows.select(longest), len(encoding.ranks), encoding.census.control)
        sample, is_left = Encoding(census, encoding.items), np.ones(encoding.row_count, bool)
        is_left[longest] = False

        def sign(share: int, start: int, end: int) -> None:
            _sign_rows(
                rows, start, end, encoding.ranks, bits, is_left, free[share], signatures, encoding.spare_row()
            )

        encoding.census.sweep(sign, stage)
        self._arrays = (
            encoding.ranks,
            bits,
            first,
            lists.cells,
            lists.occurrences,
            signatures,
            sample.bit_columns(),
        )
        for field, value in enumerate(
            [*(array.ctypes.data for array in self._arrays), lists.width, sample.span]
        ):
            self.index[field] = value


@inline
def _strip_of(index: Record, item: int, word: int) -> Pointer:
    return pointer(int64s_at(index.sample), int32s_at(index.ranks)[item] * index.span + word)


@inline
def _is_in_sample(index: Record, itemset: Pointer, length: int, absent: int) -> bool:
    rows = _local_strip()
    for word in range(0, index.span, _STRIP):
        subtract(
            rows, _strip_of(index, itemset[length - 1], word), _strip_of(index, itemset[absent], word), _STRIP
        )
        for position in range(length - 1):
            other = length - 1 if position == absent else position
            intersect(rows, rows, _strip_of(index, itemset[other], word), _STRIP)
        if meets(rows, rows, _STRIP):
            return True
    return False


@inline
def _count_in_sample(index: Record, itemset: Pointer, length: int) -> int:
    rows, count = _local_strip(), 0
    for word in range(0, index.span, _STRIP):
        intersect(rows, _strip_of(index, itemset[0], word), _strip_of(index, itemset[1], word), _STRIP)
        for position in range(2, length):
            intersect(rows, rows, _strip_of(index, itemset[position], word), _STRIP)
        for part in range(_STRIP):
            count += popcount(rows[part])
    return count


@inline
def _holds(index: Record, row: int, rank: int) -> bool:
    cells, below = local_cells(), CELLS
    while below == CELLS:
        below = copy_below(cells, index.cells + row * index.width, index.width, rank)
        row += below
    return cell_at(index.cells, index.width, row) == rank


@inline
def _is_witness(index: Record, row: int, itemset: Pointer, length: int, absent: int, rarest: int) -> bool:
    """For a row of the `rarest` rank. Its signature has vouched for those with a bit of their own."""
    for position in range(length - 1, -1, -1):
        rank = int32s_at(index.ranks)[itemset[position]]
        if position == absent:
            if _holds(index, row, rank):
                return False
        elif rank >= _OWN_BITS and rank != rarest and not _holds(index, row, rank):
            return False
    return True


@inline
def _matching(signatures: Pointer, size: int, mask: int, pattern: int) -> int:
    lanes = 0
    for lane in range(0, _BLOCK, LINE):
        lanes |= matching_lanes(pointer(signatures, lane), mask, pattern) << lane
    return lanes & (1 << min(size, _BLOCK)) - 1


@inline
def _has_witness(index: Record, itemset: Pointer, length: int, absent: int, count: int) -> bool:
    if length > 2 and _is_in_sample(index, itemset, length, absent):
        return True
    bits, ranks, rest, rarest = int64s_at(index.bits), int32s_at(index.ranks), 0, 0
    for position in range(length):
        if position != absent:
            rest |= bits[ranks[itemset[position]]]
            rarest = max(rarest, ranks[itemset[position]])
    start, end = int64s_at(index.first)[rarest], int64s_at(index.first)[rarest + 1]
    if length == 2:
        return bool(end - start > count)
    signatures, occurrences = int64s_at(index.signatures), uint32s_at(index.occurrences)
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
                row = wide(occurrences[block + trailing_zeros(lanes)])
                if _is_witness(index, row, itemset, length, absent, rarest):
                    return True
                lanes &= lanes - 1
                seeming -= 1
        if pattern == whole or seeming == 0 or seeming + _count_in_sample(index, itemset, length) <= count:
            break
    return False


@routine
def has_witnesses(index: Record, itemset: Pointer, length: int, projected: int, count: int) -> bool:
    """Whether each of the first `projected` items has a witness. They are not all of the items."""
    absent = projected - 1
    while absent >= 0 and _has_witness(index, itemset, length, absent, count):
        absent -= 1
    return absent < 0
