"""Which rows of a result to list, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.patterns import Patterns
from mining.results.columns import item_columns, value_columns

Positions = NDArray[np.uint32]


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
    lengths = [pl.col(name).list.len() for name in item_columns(patterns.frame)]
    return value_columns(patterns) | ({"length": pl.sum_horizontal(lengths)} if lengths else {})


def select(patterns: Patterns, selection: Selection) -> Positions:
    """The positions of the rows that pass the filters, in order. `max_overlap` is left to `overlap`.

    A null passes no filter and sorts last.
    """
    columns = selectable(patterns)
    rows = patterns.frame.lazy().with_row_index("_position")
    if conditions := _conditions(patterns, selection, columns):
        rows = rows.filter(conditions)
    position = pl.col("_position")
    if selection.order:
        keys = [columns[name] for name, _ in selection.order]
        falling = [falls for _, falls in selection.order]
        position = position.sort_by(keys, descending=falling, nulls_last=True, maintain_order=True)
    return rows.select(position).collect().to_series().to_numpy()


def _conditions(patterns: Patterns, selection: Selection, columns: dict[str, pl.Expr]) -> list[pl.Expr]:
    def held(side: str | None, items: Sequence[int]) -> pl.Expr:
        """How many of these items a row holds. Several times quicker than `list.contains`, even for one."""
        is_one = pl.element() == items[0] if len(items) == 1 else pl.element().is_in(items)
        sides = item_columns(patterns.frame) if side is None else [side]
        return pl.sum_horizontal(pl.col(name).list.eval(is_one).list.sum() for name in sides)

    return [
        *(columns[name] >= bound for name, bound in selection.at_least),
        *(columns[name] <= bound for name, bound in selection.at_most),
        *(columns[name].is_in(values) for name, values in selection.among),
        *(held(side, items) == len(items) for side, items in selection.contains),
        *([held(None, selection.excludes) == 0] if selection.excludes else []),
    ]
