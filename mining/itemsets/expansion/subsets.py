"""From closed or maximal itemsets: the frequent itemsets are their subsets.

Taken as transactions, the listed sets yield each subset once to the ordinary search at a threshold of 1. A
subset's count is the largest among its closed supersets, so counts are handed down one length at a time.
"""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numba import types

from mining.core.arrays import Int64s, Sets
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.search import find
from mining.kernels.jit import kernel
from mining.kernels.listings import in_default_order, rows_of
from mining.kernels.machine import operation, pointer
from mining.kernels.set_index import SetIndex, build_index, find_set, item_hash, prefetch_subsets

_SETS_A_TASK = 1 << 15


@operation(types.int64, types.CPointer(types.int64), types.int64)
def _raise_to(builder: Any, shared: Any, value: Any) -> Any:
    return builder.atomic_rmw("max", shared, value, "monotonic")


@kernel
def _hand_down(longer: Sets, counts: Int64s, shorter: SetIndex, theirs: Int64s, start: int) -> None:
    """Raise the count of each set that is one item short of a longer one to at least that one's."""
    length = longer.offsets[1]
    subset, hashes = np.empty(length, np.int32), np.empty(length, np.int64)
    for row in range(start, min(start + _SETS_A_TASK, len(counts))):
        items = pointer(longer.items, row * length)
        whole = 0
        for position in range(length):
            hashes[position] = item_hash(items[position])
            whole ^= hashes[position]
        prefetch_subsets(shorter, pointer(theirs, 0), whole, pointer(hashes, 0), length)
        for position in range(1, length):
            subset[position - 1] = items[position]
        for position in range(length):
            below = find_set(shorter, pointer(subset, 0), length - 1, whole ^ hashes[position])
            if theirs[below] < counts[row]:
                _raise_to(pointer(theirs, below), counts[row])
            subset[position] = items[position]


def _by_length(frame: pl.DataFrame) -> dict[int, pl.DataFrame]:
    lengths = frame.with_columns(length=pl.col("items").list.len())
    return {length: rows for (length,), rows in lengths.partition_by("length", as_dict=True).items()}


def _all_subsets(source: Patterns, control: Control) -> pl.DataFrame:
    as_rows = Transactions(Sets.from_column(source.frame["items"]), source.catalogue)
    return find(as_rows, Query("frequent", 1), control).frame.select("items")


def from_maximal(source: Patterns, control: Control) -> pl.DataFrame:
    subsets = _all_subsets(source, control.child(span=(0, 0.8))).sort(
        pl.col("items").list.len(), maintain_order=True
    )
    return subsets.with_columns(count=pl.lit(None, pl.Int64))


def from_closed(source: Patterns, control: Control) -> pl.DataFrame:
    levels = _by_length(_all_subsets(source, control.child(span=(0, 0.3))))
    closed = _by_length(source.frame)
    done: list[pl.DataFrame] = []
    above = Sets.from_lists([]), np.empty(0, np.int64)
    for length in range(len(levels), 0, -1):
        column = levels.pop(length)["items"]
        index, counts = build_index(Sets.from_column(column)), np.zeros(len(column), np.int64)
        if length in closed:
            counts[rows_of(index, Sets.from_column(closed[length]["items"]))] = closed[length]["count"]
        control.each(partial(_hand_down, *above, index, counts), range(0, len(above[1]), _SETS_A_TASK))
        above = index.sets, counts
        done.append(pl.DataFrame({"items": column, "count": counts}))
        control.report(0.3 + 0.6 * len(done) / (len(done) + len(levels)))
    return in_default_order(pl.concat(done))
