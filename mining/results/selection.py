"""Which rows of a result to list, and in what order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Int64s, Mask, offsets_of
from mining.core.measures import derived_columns
from mining.core.patterns import Patterns
from mining.results.sorting import Positions, sort_positions

_STRETCH_BYTES = 128  # of a mask; a page unpacks only the stretches that hold its rows


@dataclass(frozen=True)
class Selection:
    """A rule's items, and so its `length`, are those of both sides together."""

    contains: tuple[tuple[str | None, tuple[int, ...]], ...] = ()  # an item column (None for any), and items
    excludes: tuple[int, ...] = ()
    at_least: tuple[tuple[str, float], ...] = ()  # a number column and its bound
    at_most: tuple[tuple[str, float], ...] = ()
    among: tuple[tuple[str, tuple[str | bool, ...]], ...] = ()  # a text or flag column and values to keep
    order: tuple[tuple[str, bool], ...] = ()  # a column and whether it falls; ties keep the default order
    max_overlap: int | None = None  # skip a row that shares more items than this with one already listed


def selectable(patterns: Patterns) -> dict[str, pl.Expr]:
    """The columns that rows can be filtered and sorted by."""
    lengths = [pl.col(name).list.len() for name in patterns.item_columns]
    stored = {
        name: pl.col(name).fill_nan(None) if dtype.is_float() else pl.col(name)  # Polars ranks NaN highest
        for name, dtype in patterns.frame.schema.items()
        if name not in patterns.item_columns
    }
    measures = derived_columns(patterns.frame.columns, patterns.transaction_count)
    return stored | measures | ({"length": pl.sum_horizontal(lengths)} if lengths else {})


class Bitmap:
    """Rising positions, kept as a bit a row: a 32nd of the size of a list, and quicker to make."""

    def __init__(self, bits: NDArray[np.uint8], before: Int64s) -> None:
        self._bits = bits
        self._before = before  # how many bits are set before each stretch, and in all

    def __len__(self) -> int:
        return int(self._before[-1])

    def __getitem__(self, wanted: slice) -> Positions:
        start, stop, _ = wanted.indices(len(self))
        first = int(self._before.searchsorted(start, "right")) - 1
        bits = self._bits[first * _STRETCH_BYTES : self._before.searchsorted(stop) * _STRETCH_BYTES]
        used = np.flatnonzero(bits)
        ones = np.flatnonzero(np.unpackbits(bits[used], bitorder="little").view(np.bool_))
        ones = ones[start - self._before[first] : stop - self._before[first]]
        return np.asarray((used[ones >> 3] + first * _STRETCH_BYTES) * 8 + (ones & 7), np.uint32)


def passing(patterns: Patterns, selection: Selection) -> Mask:
    """Which rows pass the filters. A null passes none."""
    conditions = _conditions(patterns, selection, selectable(patterns))
    if not conditions:
        return np.ones(len(patterns), np.bool_)
    passes = pl.all_horizontal(conditions).fill_null(False)
    return patterns.frame.lazy().select(passes).collect().to_series().to_numpy()


def mask_rows(segments: Iterable[Patterns], selection: Selection) -> tuple[NDArray[np.uint8], Int64s]:
    """The arrays of a `Bitmap` of the rows that pass. Each segment but the last has a multiple of 8 rows."""
    bits = np.concatenate([np.packbits(passing(each, selection), bitorder="little") for each in segments])
    bits = np.pad(bits, (0, -len(bits) % _STRETCH_BYTES))
    counts = np.bitwise_count(bits.view(np.uint64)).reshape(-1, _STRETCH_BYTES // 8).sum(axis=1)
    return bits, offsets_of(counts)


def sort_rows(patterns: Patterns, selection: Selection) -> Positions:
    """The positions of the rows that pass the filters, in the selection's order. A null sorts last."""
    columns = selectable(patterns)
    positions = np.arange(len(patterns), dtype=np.uint32)[passing(patterns, selection)]
    for name, falls in reversed(selection.order):
        positions = sort_positions(patterns.frame, columns[name], falls, positions)
    return positions


def _conditions(patterns: Patterns, selection: Selection, columns: dict[str, pl.Expr]) -> list[pl.Expr]:
    def held(side: str | None, items: Sequence[int]) -> pl.Expr:
        """How many of these items a row holds. Several times quicker than `list.contains`, even for one."""
        is_one = pl.element() == items[0] if len(items) == 1 else pl.element().is_in(items)
        sides = patterns.item_columns if side is None else [side]
        return pl.sum_horizontal(pl.col(name).list.eval(is_one).list.sum() for name in sides)

    return [
        *(columns[name] >= bound for name, bound in selection.at_least),
        *(columns[name] <= bound for name, bound in selection.at_most),
        *(columns[name].is_in(values) for name, values in selection.among),
        *(held(side, items) == len(items) for side, items in selection.contains),
        *([held(None, selection.excludes) == 0] if selection.excludes else []),
    ]
