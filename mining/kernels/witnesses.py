"""Tests generators against rows that a projection has left behind.

X is a generator if, for each x in it, some row holds the rest of X but not x: a witness. Once the search has
projected on x, such rows are out of its sight, so it looks among the rows of the rarest other item. Each of
those has a 64-bit signature of its items, which rules out most rows eight at a time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mining.arrays import Int32s, Int64s, Sets
from mining.kernels.encoding import Encoding
from mining.kernels.jit import inline, kernel, routine
from mining.kernels.machine import Pointer, Record, int32s_at, int64s_at, pointer, popcount, trailing_zeros
from mining.kernels.vectors import WORDS, matching_lanes

_OWN_BITS = 16  # the commonest items would fill any bit that they shared

# Addresses, as a record so that it is cheap to pass around. All but the rows' own arrays are by item number.
_INDEX = np.dtype(
    [(name, np.int64) for name in ("offsets", "items", "bits", "starts", "sizes", "signatures", "rows")]
)


@kernel
def _list_rows(
    rows: Sets,
    start: int,
    end: int,
    ranks: Int32s,
    bits: Int64s,
    free: Int64s,
    signatures: Int64s,
    numbers: Int32s,
) -> None:
    offsets, items, rank = pointer(rows.offsets, 0), pointer(rows.items, 0), pointer(ranks, 0)
    for row in range(start, end):
        signature = 0
        for cell in range(offsets[row], offsets[row + 1]):
            signature |= pointer(bits, 0)[items[cell]]
        for cell in range(offsets[row], offsets[row + 1]):
            if rank[items[cell]] >= 0:
                place = pointer(free, rank[items[cell]])
                pointer(signatures, 0)[place[0]], pointer(numbers, 0)[place[0]] = signature, row
                place[0] += 1


class Witnesses:
    """Holds the arrays behind `index`. With no encoding, the index must not be used."""

    def __init__(self, encoding: Encoding | None = None) -> None:
        self.index = np.zeros(1, _INDEX)[0]
        if encoding is None:
            return
        census, rank = encoding.census, np.arange(len(encoding.items))
        first, free = encoding.share_starts()
        bits, starts = np.zeros((2, len(encoding.ranks)), np.int64)
        bits[encoding.items] = 1 << np.where(rank < _OWN_BITS, rank, _OWN_BITS + rank % (64 - _OWN_BITS))
        starts[encoding.items] = first[:-1]
        signatures, rows = np.empty(first[-1] + WORDS, np.int64), np.empty(first[-1], np.int32)
        census.control.each(
            lambda share: _list_rows(
                census.rows, *census.shares[share], encoding.ranks, bits, free[share], signatures, rows
            ),
            range(len(census.shares)),
        )
        self._arrays: list[NDArray[Any]] = [*census.rows, bits, starts, census.counts, signatures, rows]
        for field, array in enumerate(self._arrays):
            self.index[field] = array.ctypes.data


@inline
def _holds(cells: Pointer, size: int, item: int) -> bool:
    low = 0
    while size > 1:
        half = size >> 1
        low += half if cells[low + half] <= item else 0
        size -= half
    return bool(cells[low] == item)


@inline
def _is_witness(index: Record, row: int, itemset: Pointer, length: int, absent: int) -> bool:
    start = int64s_at(index.offsets)[row]
    cells, size = pointer(int32s_at(index.items), start), int64s_at(index.offsets)[row + 1] - start
    agreed = 0
    while agreed < length and _holds(cells, size, itemset[agreed]) != (agreed == absent):
        agreed += 1
    return agreed == length


@inline
def _has_witness(index: Record, itemset: Pointer, length: int, absent: int, count: int) -> bool:
    bits, sizes = int64s_at(index.bits), int64s_at(index.sizes)
    rest, rarest = 0, itemset[1 if absent == 0 else 0]
    for position in range(length):
        if position != absent:
            rest |= bits[itemset[position]]
            rarest = itemset[position] if sizes[itemset[position]] < sizes[rarest] else rarest
    size, start = sizes[rarest], int64s_at(index.starts)[rarest]
    if length == 2:
        return bool(size > count)
    signatures, rows = pointer(int64s_at(index.signatures), start), pointer(int32s_at(index.rows), start)
    whole = rest | bits[itemset[absent]]

    # Rows that seem to hold all of X are worth a look only if there are more than do.
    for pattern in rest, whole:
        seeming = 0
        for block in range(0, size, WORDS):
            lanes = (1 << min(size - block, WORDS)) - 1
            seeming += popcount(matching_lanes(pointer(signatures, block), whole, whole) & lanes)
            lanes &= matching_lanes(pointer(signatures, block), whole, pattern)
            while lanes:
                if _is_witness(index, rows[block + trailing_zeros(lanes)], itemset, length, absent):
                    return True
                lanes &= lanes - 1
        if seeming == count or rest == whole:
            break
    return False


@routine
def has_witnesses(index: Record, itemset: Pointer, length: int, projected: int, count: int) -> bool:
    """Whether each of the first `projected` items has a witness. The itemset has at least two items."""
    absent = projected - 1
    while absent >= 0 and _has_witness(index, itemset, length, absent, count):
        absent -= 1
    return absent < 0
