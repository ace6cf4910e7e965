"""Finding the rows that hold exactly some items, with no compiled code to wait for.

A row's hash is the sum of its items' hashes, so it does not depend on how a rule splits them. The index is
one sorted array, each entry a hash above a position.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Sets
from mining.core.patterns import Patterns
from mining.results.columns import item_columns

Index = NDArray[np.uint64]

_ROWS_AT_ONCE = 65_536
_POSITION_MASK = np.uint64(2**32 - 1)


def _hashes(items: NDArray[Any]) -> Index:
    """SplitMix64's mixer, of which the upper half is kept."""
    bits: Index = (items.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits & ~_POSITION_MASK


def index_rows(patterns: Patterns) -> Index:
    hashes = _hashes(np.arange(len(patterns.catalogue)))
    index = np.arange(len(patterns), dtype=np.uint64)
    for name in item_columns(patterns.frame):
        for start in range(0, len(patterns), _ROWS_AT_ONCE):
            sets = Sets.from_column(patterns.frame[name].slice(start, _ROWS_AT_ONCE))
            sums = np.zeros(len(sets.items) + 1, np.uint64)
            np.cumsum(hashes.take(sets.items), out=sums[1:])
            index[start : start + _ROWS_AT_ONCE] += np.diff(sums[sets.offsets])
    index.sort()
    return index


def find_rows(patterns: Patterns, index: Index, items: Sequence[int], limit: int) -> pl.DataFrame:
    """The first stored rows of exactly these sorted items, in their default order."""
    lowest = _hashes(np.array(items)).sum()
    entries = index[index.searchsorted(lowest) : index.searchsorted(lowest | _POSITION_MASK, "right")]
    found = patterns.frame.clear()
    for start in range(0, len(entries), limit):
        rows = patterns.frame[(entries[start : start + limit] & _POSITION_MASK).astype(np.uint32)]
        sides = zip(*(rows[name].to_list() for name in item_columns(rows)), strict=True)
        exact = [sorted(item for side in row for item in side) == list(items) for row in sides]
        found = found.vstack(rows if all(exact) else rows.filter(exact))
        if len(found) >= limit:
            break
    return found.head(limit)
