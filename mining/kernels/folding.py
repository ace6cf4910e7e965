"""The items of rows, end to end, with runs of like rows folded.

A fold stands for all the rows that have its required items and `taken` of its optional ones. They come in
the order of `itertools.combinations`: required `a`, and two of `b c d`, is `a b c`, `a b d`, `a c d`. In
place of those rows, the items hold the required ones and then the optional ones. Dense data can have a
thousand rows to a fold, so sorting and storing folds costs little. Stored results depend on this order.
"""

from math import comb
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Int64s
from mining.kernels.item_stack import ItemStack, item_at, put, space_for, stack_in, store_sorted
from mining.kernels.jit import inline, kernel
from mining.kernels.machine import Pointer, pointer, uint8s_at


class Folded(NamedTuple):
    items: NDArray[Any]
    starts: Int64s  # of each fold, among the items
    shapes: Int32s  # a row a fold: how many items are required, taken and optional
    skipped: int = 0  # rows of the first fold that are left out

    def unfold(self, out: NDArray[Any]) -> None:
        """Fill `out` with the rows' items. It may end within the last fold."""
        if not len(self.starts):
            out[:] = self.items
            return
        longest = int(self.shapes[:, :2].sum(axis=1).max())
        choices = np.empty(longest, np.int32)
        _, taken, optional = self.shapes[0].tolist()
        choices[:taken] = _combination(optional, taken, self.skipped)
        addresses = self.items.ctypes.data, out.ctypes.data
        _unfold(*addresses, len(out), out.itemsize, self.starts, self.shapes, choices, space_for(longest))


def _combination(optional: int, taken: int, rank: int) -> list[int]:
    chosen: list[int] = []
    for choice in range(optional):
        if len(chosen) == taken:
            break
        ways = comb(optional - choice - 1, taken - len(chosen) - 1)
        if rank < ways:
            chosen.append(choice)
        else:
            rank -= ways
    return chosen


@inline
def rows_in_fold(taken: int, optional: int) -> int:
    ways = 1
    for step in range(min(taken, optional - taken)):
        ways = ways * (optional - step) // (step + 1)
    return ways


@inline
def _copy(out: int, source: int, size: int) -> None:
    for byte in range(size):
        uint8s_at(out)[byte] = uint8s_at(source)[byte]


@inline
def _write_rows(stack: ItemStack, source: int, shape: Pointer, choices: Pointer, out: int, room: int) -> int:
    """From these choices on. Returns how many items it wrote."""
    required, taken, optional, width = shape[0], shape[1], shape[2], stack.width
    for depth in range(required):
        put(stack, depth, item_at(source, width, depth))
    written = changed = 0
    while changed >= 0 and written < room:
        for place in range(changed, taken):
            put(stack, required + place, item_at(source, width, required + choices[place]))
        store_sorted(stack, required + taken, out + width * written, room - written)
        written += required + taken
        changed = taken - 1
        while changed >= 0 and choices[changed] == optional - taken + changed:
            changed -= 1
        if changed >= 0:
            shift = choices[changed] + 1 - changed
            for place in range(changed, taken):
                choices[place] = place + shift
    return written


@kernel
def _unfold(
    items: int,
    out: int,
    size: int,
    width: int,
    starts: Int64s,
    shapes: Int32s,
    first_choices: Int32s,
    space: Int32s,
) -> None:
    stack, choices = stack_in(space, width), pointer(first_choices, 0)
    read = written = 0
    for fold in range(len(starts)):
        start, shape = starts[fold], pointer(shapes, 3 * fold)
        _copy(out + width * written, items + width * read, width * (start - read))
        written += start - read
        for place in range(shape[1] if fold else 0):
            choices[place] = place
        written += _write_rows(
            stack, items + width * start, shape, choices, out + width * written, size - written
        )
        read = start + shape[0] + shape[2]
    _copy(out + width * written, items + width * read, width * (size - written))
