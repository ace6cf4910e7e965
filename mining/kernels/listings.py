"""Operations on itemsets that are already listed."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Int64s, Sets, lengths_of, narrowed, numbers_of
from mining.core.patterns import Patterns
from mining.kernels.jit import kernel
from mining.kernels.machine import pointer
from mining.kernels.set_index import SetIndex, find_set, hash_of
from mining.kernels.transposition import as_strings


@kernel
def rows_of(index: SetIndex, sets: Sets) -> Int32s:
    """Each set's row in the index, or -1."""
    rows = np.empty(len(sets.offsets) - 1, np.int32)
    for row in range(len(rows)):
        items, length = pointer(sets.items, sets.offsets[row]), sets.offsets[row + 1] - sets.offsets[row]
        rows[row] = find_set(index, items, length, hash_of(items, length))
    return rows


@kernel
def unions(left: Sets, right: Sets) -> Sets:
    """Row by row, of sets that share no item."""
    items = np.empty(len(left.items) + len(right.items), np.int32)
    for row in range(len(left.offsets) - 1):
        i, j, left_end, right_end = (
            left.offsets[row],
            right.offsets[row],
            left.offsets[row + 1],
            right.offsets[row + 1],
        )
        for place in range(i + j, left_end + right_end):
            if j == right_end or (i < left_end and left.items[i] < right.items[j]):
                items[place] = left.items[i]
                i += 1
            else:
                items[place] = right.items[j]
                j += 1
    return Sets(left.offsets + right.offsets, items)


def itemsets_of(result: Patterns) -> Sets:
    """The items of each row. A rule stands for its two sides together."""
    sides = [Sets.from_column(result.frame[name]) for name in result.item_columns]
    return unions(*sides) if len(sides) == 2 else sides[0]


def distinct_sets(sets: Sets) -> tuple[Sets, Int32s]:
    """Each set once, in order of first appearance, and the place of every set among those."""
    places = numbers_of(as_strings(sets))
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(places), prepend=-1))
    return sets.select(firsts), places


def default_order(counts: NDArray[Any], lengths: NDArray[Any]) -> Int64s:
    """Count falling, then length rising, then as given. NumPy sorts keys of up to 16 bits in linear time."""
    return np.lexsort((narrowed(lengths), narrowed(counts.max(initial=0) - counts)))


def in_default_order(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.rechunk()[default_order(rows["count"].to_numpy(), lengths_of(rows))]
