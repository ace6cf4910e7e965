"""Rearranging sets: turning rows of items into the rows of each item, grouping and sorting."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
import pyarrow as pa

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.kernels.jit import kernel
from mining.kernels.machine import pointer, prefetch, step
from mining.kernels.vectors import CELLS, sort_into

_CELLS_A_BATCH = 1 << 20
_ROWS_AHEAD = 8  # about one memory latency of copying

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


def grouped(numbers: Int32s, width: int) -> Sets:
    """For each number below `width`, the places at which it stands in `numbers`."""
    offsets, places = np.zeros(width + 2, np.int64), np.empty(len(numbers), np.int32)
    _add_sizes(Sets(np.array([0, len(numbers)]), numbers), offsets)
    _fill_places(numbers, offsets, places)
    return Sets(offsets[:-1], places)


def _batches(sets: Sets, control: Control) -> Iterator[slice]:
    count = len(sets.offsets) - 1
    return control.batches(count, _CELLS_A_BATCH * count // max(len(sets.items), 1) + 1)


def transpose(sets: Sets, width: int, control: Control | None = None) -> Sets:
    """For each number below `width`, the sets that hold it; sorted even if `sets` are not."""
    # Counted two places up and filled one place up, the offsets end where they belong.
    offsets, holders = np.zeros(width + 2, np.int64), np.empty_like(sets.items)
    _add_sizes(sets, offsets)
    for batch in _batches(sets, control or Control(1)):
        _fill(sets, batch.start, batch.stop, offsets, holders)
    return Sets(offsets[:-1], holders[: offsets[-1]])


def rows_at(sets: Sets, numbers: Int64s, control: Control) -> Sets:
    """`Sets.select` for a whole dataset's worth of rows, which takes too long to do in one step."""
    offsets = offsets_of(sets.offsets[1:][numbers] - sets.offsets[numbers])
    out = Sets(offsets, np.empty(offsets[-1], np.int32))
    for batch in _batches(out, control):
        _copy_rows(sets, numbers, batch.start, batch.stop, out)
    return out


def sort_each(sets: Sets, kept: Mask, control: Control | None = None) -> Sets:
    """Each set in rising order, with only the items that are `kept`."""
    out = Sets(np.zeros_like(sets.offsets), np.empty_like(sets.items))
    spare = np.empty(len(kept) + CELLS, np.int32)
    for batch in _batches(sets, control or Control(1)):
        _sort_each(sets, batch.start, batch.stop, kept, spare, out)
    return Sets(out.offsets, out.items[: out.offsets[-1]])


@kernel
def _add_sizes(sets: Sets, offsets: Int64s) -> None:
    items, sizes, ends = pointer(sets.items, 0), pointer(offsets, 2), pointer(offsets, 1)
    for cell in range(sets.offsets[0], sets.offsets[-1]):
        sizes[items[cell]] += 1
    for item in range(len(offsets) - 2):
        sizes[item] += ends[item]


@kernel
def _fill(sets: Sets, first: int, last: int, offsets: Int64s, holders: Int32s) -> None:
    starts, items, out = pointer(sets.offsets, 0), pointer(sets.items, 0), pointer(holders, 0)
    ends = pointer(offsets, 1)
    for number in range(first, last):
        cell, end = starts[number], starts[number + 1]
        while cell < end:
            out[ends[items[cell]]] = number
            ends[items[cell]] += 1
            cell = step(cell)


@kernel
def _fill_places(numbers: Int32s, offsets: Int64s, places: Int32s) -> None:
    ends = pointer(offsets, 1)
    for place, number in enumerate(numbers):
        places[ends[number]] = place
        ends[number] += 1


@kernel
def _copy_rows(sets: Sets, numbers: Int64s, first: int, last: int, out: Sets) -> None:
    starts, items, copies = pointer(sets.offsets, 0), pointer(sets.items, 0), pointer(out.items, 0)
    for place in range(first, last):
        prefetch(pointer(starts, numbers[min(place + 2 * _ROWS_AHEAD, last - 1)]))
        prefetch(pointer(items, starts[numbers[min(place + _ROWS_AHEAD, last - 1)]]))
        cell, end = out.offsets[place], out.offsets[place + 1]
        shift = starts[numbers[place]] - cell
        while cell < end:
            copies[cell] = items[cell + shift]
            cell = step(cell)


@kernel
def _sort_each(sets: Sets, first: int, last: int, kept: Mask, spare: Int32s, out: Sets) -> None:
    starts, items, row = pointer(sets.offsets, 0), pointer(sets.items, 0), pointer(spare, 0)
    is_kept, used = pointer(kept, 0), out.offsets[first]
    for number in range(first, last):
        cell, end, length = starts[number], starts[number + 1], 0
        while cell < end:
            row[length] = items[cell]
            length += is_kept[items[cell]]
            cell = step(cell)
        sort_into(pointer(out.items, used), row, length)
        used += length
        out.offsets[number + 1] = used
