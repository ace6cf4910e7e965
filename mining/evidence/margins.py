"""How often each item occurs in each stratum."""

from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Sets
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.kernels.jit import kernel
from mining.kernels.machine import pointer, prefetch, step
from mining.kernels.transposition import grouped

_BATCHES = 16
_ROWS_AHEAD = 8  # about one memory latency of counting


class StratumCounts(NamedTuple):
    """An entry for each item with each stratum in which it occurs, by stratum."""

    items: Int32s
    strata: Int32s
    counts: Int32s


def counts_by_stratum(data: Transactions, strata: Int32s, control: Control) -> StratumCounts:
    count = int(strata.max(initial=0)) + 1
    if count == 1:
        items = np.flatnonzero(data.item_counts).astype(np.int32)
        return StratumCounts(items, np.zeros_like(items), data.item_counts[items].astype(np.int32))
    rows, tally, used = grouped(strata, count), np.zeros(data.item_count, np.int32), 0
    out = StratumCounts(*np.empty((3, min(len(data.rows.items), count * data.item_count) + 1), np.int32))
    for batch in control.batches(count, count // _BATCHES + 1):
        used = _count(data.rows, rows, batch.start, batch.stop, tally, out, used)
    return StratumCounts(*(column[:used] for column in out))


@kernel
def _count(
    rows: Sets, members: Sets, first: int, last: int, tally: Int32s, out: StratumCounts, used: int
) -> int:
    offsets, items, seen = pointer(rows.offsets, 0), pointer(rows.items, 0), pointer(out.items, 0)
    member, counts, final = pointer(members.items, 0), pointer(tally, 0), len(members.items) - 1
    for stratum in range(first, last):
        start = used
        for place in range(members.offsets[stratum], members.offsets[stratum + 1]):
            prefetch(pointer(offsets, member[min(place + 2 * _ROWS_AHEAD, final)]))
            prefetch(pointer(items, offsets[member[min(place + _ROWS_AHEAD, final)]]))
            cell, end = offsets[member[place]], offsets[member[place] + 1]
            while cell < end:
                seen[used] = item = items[cell]
                used += counts[item] == 0
                counts[item] += 1
                cell = step(cell)
        for entry in range(start, used):
            out.strata[entry], out.counts[entry], counts[seen[entry]] = stratum, counts[seen[entry]], 0
    return used
