"""Where the rows of sorted runs lie in the merged result. Among equal rows, the earlier run's come first.

A row's key is its count and its length, so the runs' histograms say which rows of each run make up any
range of the result. Ranges can therefore be merged apart, each in bounded memory.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from mining.core.arrays import Int64s, lengths_of, offsets_of

if TYPE_CHECKING:
    from mining.kernels.arranged import SortedRows

_LENGTH_BITS = 32
_HISTOGRAM_ROWS_AT_ONCE = 1 << 20


def _keys(counts: Int64s, lengths: Int64s) -> Int64s:
    """They rise in the default order."""
    return lengths - (counts << _LENGTH_BITS)


def histogram_of(run: "SortedRows") -> pl.DataFrame:
    """How many `rows` have each `key`."""
    if not isinstance(run, pl.DataFrame):
        return pl.DataFrame({"key": _keys(run.counts, run.lengths), "rows": run.sizes})
    keys = _keys(run["count"].to_numpy(), lengths_of(run))
    firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    return pl.DataFrame({"key": keys[firsts], "rows": np.diff(firsts, append=len(keys))})


class Layout:
    """Where the rows of each key lie in the result."""

    def __init__(self, histograms: Callable[[], Iterable[pl.DataFrame]]) -> None:
        """`histograms` gives each run's in turn. It is called again if they are too large to keep."""

        def summed(parts: list[pl.DataFrame]) -> pl.DataFrame:
            return pl.concat(parts).group_by("key").sum()

        size, is_summed = 0, False
        held = [pl.DataFrame(schema={"key": pl.Int64, "rows": pl.Int64})]
        for histogram in histograms():
            held.append(histogram)
            if (size := size + len(histogram)) > max(len(held[0]), _HISTOGRAM_ROWS_AT_ONCE):
                held, size, is_summed = [summed(held)], 0, True
        self._histograms = histograms if is_summed else lambda: held[1:]
        total = summed(held).sort("key")
        self._keys, self._starts = total["key"].to_numpy(), offsets_of(total["rows"].to_numpy())

    def count_at(self, place: int) -> int:
        return -int(self._keys[self._buckets(np.array(place))] >> _LENGTH_BITS)

    def edges(self, row_bytes: int, item_bytes: int, most_bytes: int, fewest: int, step: int) -> Int64s:
        """The bounds of at least `fewest` ranges of like size, as far as multiples of `step` allow."""
        lengths = self._keys & (1 << _LENGTH_BITS) - 1
        before = offsets_of(np.diff(self._starts) * (row_bytes + item_bytes * lengths))
        marks = np.linspace(0, before[-1], max(fewest, before[-1] // most_bytes + 1) + 1)[:-1]
        places = np.interp(marks, before, self._starts).astype(np.int64)
        return np.unique([*places // step * step, self._starts[-1]])

    def cuts(self, edges: Int64s) -> Int64s:
        """For each run in turn, how many of its rows lie before each edge."""
        buckets = self._buckets(edges)
        keys, wanted, cuts = self._keys[buckets], edges - self._starts[buckets], []
        for histogram in self._histograms():
            own, before = histogram["key"].to_numpy(), offsets_of(histogram["rows"].to_numpy())
            low, high = before[own.searchsorted(keys)], before[own.searchsorted(keys, "right")]
            cuts.append(np.minimum(low + wanted, high))
            wanted -= cuts[-1] - low
        return np.array(cuts)

    def _buckets(self, places: Int64s) -> Int64s:
        buckets: Int64s = np.minimum(self._starts.searchsorted(places, "right"), len(self._keys)) - 1
        return buckets
