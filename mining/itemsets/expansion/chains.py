"""A non-derivable result's rows, dealt down a prefix tree as it grows.

Each node has a chain of the longer rows that start with its set. A row is a record of cells: -1, its rising
ranks, its count (negated if that sits on a bound), and a link to the next record. A link is the place of that
record's last cell, or 0. Records with the same highest rank lie together, so a branch reads one stretch.
"""

from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, Sets, offsets_of
from mining.core.control import Control
from mining.core.errors import ResultLimitError
from mining.kernels.encoding import ranks_in
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.machine import Pointer, pointer, prefetch, step, wide
from mining.kernels.vectors import CELLS, sort_into

_EXTRA = 3  # cells of a record beside its ranks
_MOST_CELLS = 2**31
_ROWS_A_STEP = 1 << 19


class Chains(NamedTuple):
    """The last two are by rank, for the children of one node. Whoever takes a value leaves 0."""

    cells: Int32s
    counts: Int32s
    heads: Int32s


@kernel
def _measure(sets: Sets, ranks: Int32s, pivots: Int32s, sizes: Int64s) -> None:
    for row in range(len(pivots)):
        cell, end, pivot = sets.offsets[row], sets.offsets[row + 1], 0
        size = end - cell + _EXTRA if end - cell > 1 else 0
        while cell < end:
            pivot, cell = max(pivot, pointer(ranks, 0)[pointer(sets.items, cell)[0]]), step(cell)
        pivots[row] = pivot
        sizes[pivot] += size


@kernel
def _write(sets: Sets, ranks: Int32s, counts: Int64s, pivots: Int32s, free: Int64s, chains: Chains) -> None:
    spare = np.empty(len(ranks) + CELLS, np.int32)
    for row, pivot in enumerate(pivots):
        length = ranks_in(sets, row, ranks, pointer(spare, 0))
        if length > 1:
            record = pointer(chains.cells, free[pivot])
            prefetch(pointer(record, 2 * CELLS))
            sort_into(pointer(record, 1), pointer(spare, 0), length)
            record[0], record[length + 1], record[length + 2] = -1, counts[row], chains.heads[pivot]
            free[pivot] += length + _EXTRA
            chains.heads[pivot] = free[pivot] - 1


def chains_of(sets: Sets, counts: Int64s, ranks: Int32s, control: Control) -> Chains:
    """With the chain of each single item in `heads`."""
    pivots, sizes = np.empty(len(counts), np.int32), np.zeros(len(ranks), np.int64)
    _measure(sets, ranks, pivots, sizes)
    free = offsets_of(sizes)
    if free[-1] > _MOST_CELLS:
        raise ResultLimitError("Too many itemsets.")
    chains = Chains(np.empty(free[-1], np.int32), *np.zeros((2, len(ranks)), np.int32))
    for rows in control.batches(len(counts), _ROWS_A_STEP):
        _write(Sets(sets.offsets[rows.start :], sets.items), ranks, counts[rows], pivots[rows], free, chains)
    return chains


@borrowing
@inline
def deal(chains: Chains, link: int, length: int, listed: Pointer) -> int:
    """Deal out the chain of a set of this length. Returns how many children's ranks are now `listed`."""
    counts, heads, size = pointer(chains.counts, 0), pointer(chains.heads, 0), 0
    while link:
        record = pointer(chains.cells, link)
        prefetch(pointer(record, -4 * CELLS))
        rank, ends = record[-2 - length], record[-3 - length] >> 31
        following, record[0], listed[size] = record[0], heads[rank], rank
        counts[rank] |= record[-1] & ends
        heads[rank] = heads[rank] & ends | link & ~ends
        size, link = size - ends, wide(following)
    return size
