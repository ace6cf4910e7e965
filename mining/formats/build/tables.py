"""A table's values: numbers get one spelling or are cut into ranges, and gaps give no item."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int64s
from mining.formats.build.sheet import Sheet
from mining.formats.values.names import names_a_code
from mining.formats.values.numbers import is_unknown, look_like_numbers, parse_numbers

_DEFAULT_BINS = 4
_FEW_NUMBERS = 10  # ratings and small counts read better as they are
_MOSTLY = 0.8


class Values(NamedTuple):
    texts: pl.Series  # null where there is no item
    edges: list[float] | None = None  # for a column of numbers; empty if it is not cut
    stray: int | None = None  # the position of a value that should be a number and is not


def column_values(
    name: str, texts: pl.Series, counts: Int64s, edges: list[float] | None, sheet: Sheet
) -> Values:
    """`texts` are the column's distinct values, `counts` their frequencies, and `edges` any cuts to reuse."""
    words = Values(texts.set(texts == "?", None))
    if not texts.str.contains(r"\d").any():
        return words._replace(edges=edges)
    known = ~is_unknown(texts).to_numpy()
    numeric = look_like_numbers(texts).to_numpy()
    if not edges and (names_a_code(name) or counts[numeric].sum() < _MOSTLY * counts[known].sum()):
        return words
    parsed = parse_numbers(texts, name, sheet.options.decimal, sheet.doubts).to_numpy()
    numbers = np.where(numeric, parsed, np.nan)
    strays = np.flatnonzero(known & np.isnan(numbers))
    read = ~np.isnan(numbers)
    if edges is None:
        few = len(np.unique(numbers[read])) <= (sheet.options.bins or _FEW_NUMBERS)
        edges = [] if few else _cut(numbers[read], counts[read], sheet.options.bins or _DEFAULT_BINS)
    if not edges:
        if len(strays):  # such as 1, 2, 3+
            return words._replace(edges=[])
        spelled = [_spell(n) if abs(n) < 1e15 else text for n, text in zip(numbers, texts, strict=True)]
        return Values(pl.Series(spelled, dtype=pl.String).set(pl.Series(~read), None), [])
    ranges = [f"{_spell(low)} to under {_spell(high)}" for low, high in pairwise(edges)]
    labels = pl.Series([f"under {_spell(edges[0])}", *ranges, f"{_spell(edges[-1])} or more"])
    binned = labels[np.searchsorted(edges, numbers, side="right")].set(pl.Series(~read), None)
    return Values(binned, edges, int(strays[0]) if len(strays) else None)


def _spell(number: float) -> str:
    return f"{number + 0.0:.15g}"


def _cut(numbers: Floats, counts: Int64s, bins: int) -> list[float]:
    """Edges that give about equally full ranges, each the shortest number that cuts at its place."""
    distinct, positions = np.unique(numbers, return_inverse=True)
    below = np.cumsum(np.bincount(positions, counts))
    places = {int(np.abs(below[:-1] - below[-1] * step / bins).argmin()) for step in range(1, bins)}
    slack = below[-1] / bins / 20  # a rounder edge is worth a range that is a twentieth fuller
    edges = set()
    for place in places:
        first = min(int(np.searchsorted(below, below[place] - slack)), place)
        last = min(int(np.searchsorted(below, below[place] + slack, side="right")), len(distinct) - 1)
        rounded = (float(f"{distinct[place + 1]:.{digits}e}") for digits in range(17))
        edges.add(next(edge for edge in rounded if distinct[first] < edge <= distinct[last]))
    return sorted(edges)
