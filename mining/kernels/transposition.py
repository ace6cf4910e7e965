"""Turning rows of items into the rows of each item."""

from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
import pyarrow as pa

from mining.core.arrays import Int32s, Int64s, Mask, Sets
from mining.core.transactions import Transactions
from mining.kernels.jit import kernel
from mining.kernels.machine import pointer, step

_rows_by_item: WeakKeyDictionary[Transactions, Sets] = WeakKeyDictionary()


def rows_by_item(data: Transactions) -> Sets:
    """The transactions of each item: built on first use, and kept for as long as the dataset is."""
    if data not in _rows_by_item:
        _rows_by_item[data] = transpose(data.rows, data.item_count)
    return _rows_by_item[data]


def as_strings(sets: Sets) -> pl.Series:
    """Byte strings that compare as the lists do, and which Polars sorts and hashes ten times as fast."""
    buffers = [None, pa.py_buffer(4 * sets.offsets), pa.py_buffer(sets.items.astype(">i4"))]
    return pl.Series(pa.Array.from_buffers(pa.large_binary(), len(sets.offsets) - 1, buffers))


def sort_each(sets: Sets, width: int, kept: Mask | None = None) -> Sets:
    """Each set in rising order, with only the `kept` items. Turning the matrix over twice does that."""
    return transpose(transpose(sets, width), len(sets.offsets) - 1, kept)


def transpose(sets: Sets, width: int, chosen: Mask | None = None) -> Sets:
    """For each number below `width`, the (chosen) sets that hold it; sorted even if `sets` are not."""
    if chosen is None:
        chosen = np.ones(len(sets.offsets) - 1, np.bool_)
    offsets, holders = np.zeros(width + 2, np.int64), np.empty_like(sets.items)
    _transpose(sets, chosen, offsets, holders)
    return Sets(offsets[:-1], holders[: offsets[-1]])


@kernel
def _transpose(sets: Sets, chosen: Mask, offsets: Int64s, holders: Int32s) -> None:
    starts, items, out = pointer(sets.offsets, 0), pointer(sets.items, 0), pointer(holders, 0)
    # Counted two places up and filled one place up, the offsets end where they belong.
    sizes, ends = pointer(offsets, 2), pointer(offsets, 1)
    for number in range(len(chosen)):
        if chosen[number]:
            cell, end = starts[number], starts[number + 1]
            while cell < end:
                sizes[items[cell]] += 1
                cell = step(cell)
    for item in range(len(offsets) - 2):
        sizes[item] += ends[item]
    for number in range(len(chosen)):
        if chosen[number]:
            cell, end = starts[number], starts[number + 1]
            while cell < end:
                out[ends[items[cell]]] = number
                ends[items[cell]] += 1
                cell = step(cell)
