"""Finding the rows that hold exactly some items, with no compiled code to wait for.

A row's hash is the sum of its items' hashes, so it does not depend on how a rule splits them. The index is
one sorted array, each entry a hash above a position.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Sets, item_hashes
from mining.core.patterns import Patterns
from mining.results.rows import rows_at_once

Index = NDArray[np.uint64]

_POSITION_MASK = np.uint64(2**32 - 1)


def _hashes(items: NDArray[Any]) -> Index:
    hashes: Index = item_hashes(items) & ~_POSITION_MASK
    return hashes


def index_rows(patterns: Patterns) -> Index:
    hashes = _hashes(np.arange(len(patterns.catalogue)))
    index = np.arange(len(patterns), dtype=np.uint64)
    step = rows_at_once(patterns.frame, patterns.item_columns)
    for name in patterns.item_columns:
        for start in range(0, len(patterns), step):
            sets = Sets.from_column(patterns.frame[name].slice(start, step))
            index[start : start + step] += sets.sums(hashes.take(sets.items))
    index.sort()
    return index


def find_rows(patterns: Patterns, index: Index, items: Sequence[int], limit: int) -> pl.DataFrame:
    """The first stored rows of exactly these sorted items, in their default order."""
    lowest = _hashes(np.array(items)).sum()
    entries = index[index.searchsorted(lowest) : index.searchsorted(lowest | _POSITION_MASK, "right")]
    found = patterns.frame.clear()
    for start in range(0, len(entries), limit):
        rows = patterns.frame[(entries[start : start + limit] & _POSITION_MASK).astype(np.uint32)]
        sides = zip(*(rows[name].to_list() for name in patterns.item_columns), strict=True)
        exact = [sorted(item for side in row for item in side) == list(items) for row in sides]
        found = found.vstack(rows if all(exact) else rows.filter(exact))
        if len(found) >= limit:
            break
    return found.head(limit)
