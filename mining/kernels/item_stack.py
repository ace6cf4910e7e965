"""A stack of items that can be written out sorted, as integers of 1, 2 or 4 bytes.

Beside the stack, each short prefix of it is kept sorted in one vector, so most rows take one store.
"""

from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s
from mining.kernels.jit import inline
from mining.kernels.machine import Pointer, int32s_at, pointer, uint8s_at, uint16s_at
from mining.kernels.vectors import CELLS, count_less, insert_cell, store_narrow

_PREFIX_CELLS = (CELLS + 1) * CELLS


class ItemStack(NamedTuple):
    prefixes: Pointer
    items: Pointer
    width: int  # of an item that is written, in bytes


def space_for(depth: int) -> Int32s:
    return np.full(_PREFIX_CELLS + depth + CELLS, np.iinfo(np.int32).max, np.int32)


@inline
def stack_in(space: Int32s, width: int) -> ItemStack:
    return ItemStack(pointer(space, 0), pointer(space, _PREFIX_CELLS), width)


@inline
def put(stack: ItemStack, depth: int, item: int) -> None:
    stack.items[depth] = item
    if depth < CELLS:
        insert_cell(
            pointer(stack.prefixes, (depth + 1) * CELLS), pointer(stack.prefixes, depth * CELLS), item
        )


@inline
def item_at(address: int, width: int, place: int) -> int:
    if width == 1:
        return np.int32(uint8s_at(address)[place])  # type: ignore[return-value]
    return np.int32(uint16s_at(address)[place] if width == 2 else int32s_at(address)[place])  # type: ignore[return-value]


@inline
def _store_item(address: int, width: int, place: int, item: int) -> None:
    if width == 1:
        uint8s_at(address)[place] = item
    elif width == 2:
        uint16s_at(address)[place] = item
    else:
        int32s_at(address)[place] = item


@inline
def store_sorted(stack: ItemStack, length: int, address: int, room: int) -> None:
    """Write the first `length` items. What follows them, within `room` items, may be overwritten."""
    if length <= CELLS <= room:
        store_narrow(address, stack.width, pointer(stack.prefixes, length * CELLS))
    else:
        for depth in range(length):
            item = stack.items[depth]
            _store_item(address, stack.width, count_less(stack.items, length, item), item)


@inline
def store_unsorted(stack: ItemStack, length: int, address: int, room: int) -> None:
    if length <= CELLS <= room:
        store_narrow(address, stack.width, stack.items)
    else:
        for depth in range(length):
            _store_item(address, stack.width, depth, stack.items[depth])
