"""Pages, exports and look-ups of a stored result.

Rows in their default order come straight from the store. Anything else works on a cached copy of the
columns, with positions and indexes that are built on first use.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.errors import MiningError
from mining.core.patterns import Patterns
from mining.results.cache import DiskCache
from mining.results.finder import find_rows, index_rows
from mining.results.rows import PART_BYTES, PART_ROWS, Rows, cuts
from mining.results.selection import Bitmap, Selection, mask_rows, sort_rows
from mining.results.sorting import Positions

# The budgets of `max_overlap`, at roughly a billion steps a second. The first that gives enough rows is used.
_OVERLAP_STEPS = (2 * 10**8, 2 * 10**9, 2 * 10**10)
# About what each build takes for a row, in bytes, beside the mapped result.
_MASK_BYTES, _SORT_BYTES, _FINDER_BYTES = 4, 28, 16
_THINNING_BYTES = 64 * 2**20  # at least: even with few rows it can take long, so it should wait its turn
_FEW_ROWS = 100  # more are gathered in batches of bounded size
_VALUE_BYTES, _ITEM_BYTES = 8, 4
MOST_ROWS_FOUND = 10_000  # by one look-up; an itemset of k items can split into 2^k rules


class OverlapLimitError(MiningError):
    code = "overlap_limit"


class Stored(Protocol):
    name: str  # unique, and fit to name a folder
    count: int
    empty: Patterns  # the result without its rows
    block_bytes: int  # what reading holds at a time
    row_bytes: list[float]  # about what a row takes of each column, in memory

    def read(self, start: int, stop: int, column: int | None = None) -> Iterator[pl.DataFrame]: ...


class View:
    def __init__(self, stored: Stored, cache: DiskCache) -> None:
        self._stored, self._cache = stored, cache
        self.empty, self.count = stored.empty, stored.count
        self._patterns: Patterns | None = None
        self.block_bytes = stored.block_bytes
        sizes = zip(self.empty.frame.columns, stored.row_bytes, strict=True)
        self.item_bytes = int(
            self.count * sum(size for name, size in sizes if name in self.empty.item_columns)
        )

    @property
    def patterns(self) -> Patterns:
        """The whole result, mapped from the cache."""
        # On Python 3.11, a `cached_property` would make every view wait while one of them loads.
        if self._patterns is None:
            self._patterns = self._load()
        return self._patterns

    @property
    def sample(self) -> Patterns:
        """The result with its first rows: all of them, unless it is too large to copy."""
        return self.patterns

    def _load(self) -> Patterns:
        def load(column: int) -> pl.DataFrame:
            nothing = self.empty.frame[:, [column]]
            return pl.concat([nothing, *self._stored.read(0, self._stored.count, column)])

        columns = (
            self._cache.get(
                self._stored.name, f"column {column}", partial(load, column), int(2 * size * self.count)
            ).to_series()
            for column, size in enumerate(self._stored.row_bytes)
        )
        return replace(self.empty, frame=pl.DataFrame(list(columns)))

    def rows(self, selection: Selection, start: int, stop: int | None) -> tuple[Rows, int | None]:
        """This stretch of the selected rows, and how many are selected in all.

        That total is None if `max_overlap` was worked out only far enough to show that more rows follow.
        """
        if selection == Selection():
            span = range(self._stored.count)[start:stop]
            return Rows(
                self.empty, len(span), partial(self._stored.read, span.start, span.stop)
            ), self._stored.count
        positions, complete = self._positions(selection, stop)
        span = range(len(positions))[start:stop]
        rows = Rows(
            self.empty, len(span), partial(self._gather, positions, span), self._gathering_bytes(span)
        )
        return rows, len(positions) if complete else None

    def find(self, items: Sequence[int]) -> pl.DataFrame:
        """The stored rows of exactly these sorted items: one itemset, or the rules that split it."""
        (index,) = self.arrays("finder", lambda patterns: [index_rows(patterns)], self.count * _FINDER_BYTES)
        return find_rows(self.patterns, index, items, MOST_ROWS_FOUND)

    def arrays(
        self, key: str, build: Callable[[Patterns], Sequence[NDArray[Any]]], memory: int
    ) -> list[NDArray[Any]]:
        """Flat arrays, worked out from the result once, in about this much memory, and then mapped."""
        return self.kept(key, partial(build, self.patterns), memory)

    def kept(self, key: str, build: Callable[[], Sequence[NDArray[Any]]], memory: int) -> list[NDArray[Any]]:
        """The same, for arrays that need no copy of the rows."""

        def as_one_row() -> pl.DataFrame:
            return pl.DataFrame([pl.Series(str(n), array).implode() for n, array in enumerate(build())])

        return [
            column[0].to_numpy() for column in self._cache.get(self._stored.name, key, as_one_row, memory)
        ]

    def _positions(self, selection: Selection, needed: int | None) -> tuple[Positions | Bitmap, bool]:
        """All the selected positions, or failing that more than are `needed`; and which of the two it is."""
        if not selection.order and selection.max_overlap is None:
            return Bitmap(*self._mask(selection)), True
        positions = self._sorted(replace(selection, max_overlap=None))
        if (max_overlap := selection.max_overlap) is None:
            return positions, True
        for steps in _OVERLAP_STEPS:
            memory = _THINNING_BYTES * (steps > _OVERLAP_STEPS[0])
            kept, (complete,) = self._thinned(f"{selection!r} {steps}", positions, max_overlap, steps, memory)
            if complete or (needed is not None and len(kept) > needed):
                return kept, bool(complete)
        raise OverlapLimitError(
            f"max_overlap={max_overlap} takes too long here beyond the first {len(kept) - 1:,} rows. "
            "Ask for no more than those with limit, lower max_overlap, or add a filter.",
            parameters=["max_overlap", "limit"],
            limit=len(kept) - 1,
        )

    def _mask(self, selection: Selection) -> list[NDArray[Any]]:
        memory = self.count * _MASK_BYTES + self.item_bytes // 4
        return self.arrays(f"mask {selection!r}", lambda patterns: mask_rows([patterns], selection), memory)

    def _sorted(self, selection: Selection) -> Positions:
        memory = self.count * (_MASK_BYTES + _SORT_BYTES) + self.item_bytes // 4
        return self.arrays(repr(selection), lambda patterns: [sort_rows(patterns, selection)], memory)[0]

    def _thinned(
        self, key: str, positions: Positions, most: int, steps: int, memory: int
    ) -> list[NDArray[Any]]:
        """The positions that are kept, and whether that is all of them."""

        def build(patterns: Patterns) -> list[NDArray[Any]]:
            from mining.results.overlap import thin

            kept, complete = thin(patterns, positions, most, steps)
            return [kept, np.array([complete], np.uint8)]

        return self.arrays(key, build, memory + 2 * self.item_bytes)

    def _gathering_bytes(self, span: range) -> int:
        return 0

    def _gather(self, positions: Positions | Bitmap, span: range) -> Iterator[pl.DataFrame]:
        frame = self.patterns.frame
        for start in span[::PART_ROWS]:
            chosen = positions[start : min(start + PART_ROWS, span.stop)]
            if len(chosen) <= _FEW_ROWS:
                yield frame[chosen]
                continue
            sizes = np.full(len(chosen), _VALUE_BYTES * frame.width)
            for name in self.empty.item_columns:
                offsets = frame[name].to_arrow().offsets.to_numpy()
                sizes += _ITEM_BYTES * (offsets[chosen + 1] - offsets[chosen])
            yield from (frame[chosen[first:end]] for first, end in cuts(sizes, PART_BYTES // 4))
