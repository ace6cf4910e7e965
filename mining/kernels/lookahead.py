"""Prefetching for look-ups in a `SetIndex`.

A look-up is a chain of cache misses: the slot, the row's offsets, its items. Fetching a link at a time for
several sets lets their chains overlap.
"""

from typing import Any

from numba import types

from mining.kernels.borrowing import borrowing
from mining.kernels.jit import inline
from mining.kernels.machine import I32, Pointer, operation, pointer, prefetch
from mining.kernels.set_index import _ROW_MASK, SetIndex


@operation(types.CPointer(types.int32), types.CPointer(types.int64))
def _as_int32s(builder: Any, cell: Any) -> Any:
    return builder.bitcast(cell, I32.as_pointer())


@borrowing
@inline
def _likely_row(index: SetIndex, hashed: int) -> int:
    return max(int(pointer(index.table, 0)[hashed & len(index.table) - 1] & _ROW_MASK) - 1, 0)


@borrowing
@inline
def prefetch_subsets(index: SetIndex, values: Pointer, whole: int, hashes: Pointer, length: int) -> None:
    """Get ready to find a set without each of its items in turn, and to read those rows' `values`."""
    offsets = pointer(index.sets.offsets, 0)
    for i in range(length):
        prefetch(_as_int32s(pointer(index.table, (whole ^ hashes[i]) & len(index.table) - 1)))
    for i in range(length):
        row = _likely_row(index, whole ^ hashes[i])
        prefetch(_as_int32s(pointer(offsets, row)))
        prefetch(_as_int32s(pointer(values, row)))
    for i in range(length):
        prefetch(pointer(index.sets.items, offsets[_likely_row(index, whole ^ hashes[i])]))
