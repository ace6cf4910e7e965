"""A stack of items that can be written out sorted, as integers of 1, 2 or 4 bytes.

Beside the stack, each short prefix of it is kept sorted in one vector, so most rows take one store.
"""

from typing import NamedTuple

import numpy as np
from numba import types

from mining.core.arrays import Int32s
from mining.kernels.jit import inline, routine
from mining.kernels.machine import (
    Pointer,
    int32s_at,
    local_array,
    pointer,
    trailing_zeros,
    uint8s_at,
    uint16s_at,
    wide,
)
from mining.kernels.vectors import CELLS, clear, count_less, insert_cell, store_narrow

_PREFIX_CELLS = (CELLS + 1) * CELLS
_LONG = 200  # items; from here on, a row is sorted quicker through a bit for each item than by comparing
_WINDOW_WORDS = 256
_NO_ITEM = 2**31

_window = local_array(types.int64, _WINDOW_WORDS)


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


@routine
def _store_long(stack: ItemStack, length: int, address: int) -> None:
    """A window of item numbers at a time, each from the lowest item that is left."""
    words, stored, low = _window(), 0, 0
    while low < _NO_ITEM:
        clear(words, _WINDOW_WORDS)
        high, following = low + 64 * _WINDOW_WORDS, _NO_ITEM
        for depth in range(length):
            item = wide(stack.items[depth])
            if item >= high:
                following = min(following, item)
            elif item >= low:
                words[item - low >> 6] |= 1 << (item - low & 63)
        for word in range(_WINDOW_WORDS):
            bits = words[word]
            while bits:
                _store_item(address, stack.width, stored, low + 64 * word + trailing_zeros(bits))
                bits, stored = bits & bits - 1, stored + 1
        low = following


@inline
def store_sorted(stack: ItemStack, length: int, address: int, room: int) -> None:
    """Write the first `length` items. What follows them, within `room` items, may be overwritten."""
    if length <= CELLS <= room:
        store_narrow(address, stack.width, pointer(stack.prefixes, length * CELLS))
    elif length >= _LONG:
        _store_long(stack, length, address)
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
