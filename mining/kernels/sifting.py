"""Striking rows from a sink's journal, by a test that a search cannot make itself."""

from collections.abc import Callable

import numpy as np

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.kernels.jit import kernel
from mining.kernels.sink import NOTE


def listed_in(entries: Int32s) -> tuple[Int64s, Sets]:
    """The entry at which each row ends, and its items in no order."""
    rows = np.flatnonzero((entries[:, 0] != NOTE) & (entries[:, 2] != 0))
    offsets = offsets_of(entries[rows, 0] + 1)
    sets = Sets(offsets, np.empty(offsets[-1], np.int32))
    _replay(entries, rows, np.empty(entries[:, 0].max() + 1, np.int32), sets)
    return rows, sets


def sift(entries: Int32s, passes: Callable[[Sets], Mask]) -> int:
    """Returns how many rows remain. The test gets their items in no order."""
    rows, sets = listed_in(entries)
    stays = passes(sets)
    entries[rows[~stays], 2] = 0
    return int(stays.sum())


@kernel
def _replay(entries: Int32s, rows: Int64s, stack: Int32s, sets: Sets) -> None:
    start = 0
    for number, end in enumerate(rows):
        for entry in range(start, end + 1):
            if entries[entry, 0] != NOTE:
                stack[entries[entry, 0]] = entries[entry, 1]
        for depth in range(entries[end, 0] + 1):
            sets.items[sets.offsets[number] + depth] = stack[depth]
        start = end + 1
