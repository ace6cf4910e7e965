"""Pages, exports and look-ups of a stored result.

Rows in their default order come straight from the store. Anything else works on a cached copy of the
columns, with positions and indexes that are built on first use.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.errors import MiningError
from mining.core.patterns import Patterns
from mining.results.cache import DiskCache
from mining.results.finder import find_rows, index_rows
from mining.results.rows import PART_ROWS, Rows
from mining.results.selection import Bitmap, Positions, Selection, mask_rows, sort_rows

# The budgets of `max_overlap`, at roughly a billion steps a second. The first that gives enough rows is used.
_OVERLAP_STEPS = (2 * 10**8, 2 * 10**9, 2 * 10**10)
_LONG_THINNINGS = threading.Semaphore(2)  # so that they cannot take all of the cache's builders
_MOST_ROWS_FOUND = 10_000  # by one look-up; an itemset of k items can split into 2^k rules


class OverlapLimitError(MiningError):
    code = "overlap_limit"


class Stored(Protocol):
    name: str  # unique, and fit to name a folder
    count: int
    empty: Patterns  # the result without its rows

    def read(self, start: int, stop: int, column: int | None = None) -> Iterator[pl.DataFrame]: ...


class View:
    def __init__(self, stored: Stored, cache: DiskCache) -> None:
        self._stored, self._cache = stored, cache
        self.empty = stored.empty

    @cached_property
    def patterns(self) -> Patterns:
        """The whole result, mapped from the cache."""

        def load(column: int) -> pl.DataFrame:
            nothing = self.empty.frame[:, [column]]
            return pl.concat([nothing, *self._stored.read(0, self._stored.count, column)])

        columns = (
            self._cache.get(self._stored.name, f"column {column}", partial(load, column)).to_series()
            for column in range(self.empty.frame.width)
        )
        return replace(self.empty, frame=pl.DataFrame(list(columns)))

    def rows(self, selection: Selection, start: int, stop: int | None) -> tuple[Rows, int | None]:
        """This stretch of the selected rows, and how many are selected in all.

        That total is None if `max_overlap` was worked out only far enough to show that more rows follow.
        """
        if selection == Selection():
            span = range(self._stored.count)[start:stop]
            return Rows(self.empty, len(span), partial(self._read, span)), self._stored.count
        positions, complete = self._positions(selection, stop)
        span = range(len(positions))[start:stop]
        rows = Rows(self.empty, len(span), partial(self._gather, positions, span))
        return rows, len(positions) if complete else None

    def find(self, items: Sequence[int]) -> pl.DataFrame:
        """The stored rows of exactly these sorted items: one itemset, or the rules that split it."""
        (index,) = self.arrays("finder", lambda patterns: [index_rows(patterns)])
        return find_rows(self.patterns, index, items, _MOST_ROWS_FOUND)

    def arrays(self, key: str, build: Callable[[Patterns], Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        """Flat arrays that are worked out from the result once, and then mapped from the cache."""
        patterns = self.patterns

        def as_one_row() -> pl.DataFrame:
            return pl.DataFrame(
                [pl.Series(str(n), array).implode() for n, array in enumerate(build(patterns))]
            )

        return [column[0].to_numpy() for column in self._cache.get(self._stored.name, key, as_one_row)]

    def _positions(self, selection: Selection, needed: int | None) -> tuple[Positions | Bitmap, bool]:
        """All the selected positions, or failing that more than are `needed`; and which of the two it is."""
        if not selection.order and selection.max_overlap is None:
            return Bitmap(*self.arrays(f"mask {selection!r}", partial(mask_rows, selection=selection))), True
        plain = replace(selection, max_overlap=None)
        (positions,) = self.arrays(repr(plain), lambda patterns: [sort_rows(patterns, plain)])
        if (max_overlap := selection.max_overlap) is None:
            return positions, True

        def thinned(steps: int, patterns: Patterns) -> list[NDArray[Any]]:
            from mining.results.overlap import thin

            kept, complete = thin(patterns, positions, max_overlap, steps)
            return [kept, np.array([complete], np.uint8)]

        for steps in _OVERLAP_STEPS:
            with nullcontext() if steps == _OVERLAP_STEPS[0] else _LONG_THINNINGS:
                kept, (complete,) = self.arrays(f"{selection!r} {steps}", partial(thinned, steps))
            if complete or (needed is not None and len(kept) > needed):
                return kept, bool(complete)
        raise OverlapLimitError(
            f"max_overlap={max_overlap} takes too long here beyond the first {len(kept) - 1:,} rows. "
            "Ask for no more than those with limit, lower max_overlap, or add a filter."
        )

    def _read(self, span: range) -> Iterator[pl.DataFrame]:
        return (pl.concat(self._stored.read(start, stop)) for start, stop in _parts(span))

    def _gather(self, positions: Positions | Bitmap, span: range) -> Iterator[pl.DataFrame]:
        return (self.patterns.frame[positions[start:stop]] for start, stop in _parts(span))


def _parts(span: range) -> Iterator[tuple[int, int]]:
    return ((start, min(start + PART_ROWS, span.stop)) for start in span[::PART_ROWS])
