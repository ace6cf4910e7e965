"""The chance that a row holds an item, given its length and what sells in its stratum.

In each stratum, row r holds item i with odds a_r b_i, fitted to the rows' lengths and the items' counts. Rows
of one length are a class, and items with one count share a line of chances.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Floats, Int32s, Int64s, Sets, numbers_of, offsets_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.evidence.lanes import LANES
from mining.evidence.margins import counts_by_stratum
from mining.kernels.jit import inline, kernel
from mining.kernels.machine import Pointer, pointer, stopped

_MOST_ROUNDS = 200
_TOLERANCE = 1e-5  # of each fitted total, relative to its target
_TINY = 1e-12
_STRATA_A_TASK = 64


class _Margins(NamedTuple):
    """Stratum by stratum: the distinct totals of its rows or its items, rising, and how many have each."""

    starts: Int64s
    totals: Floats
    sizes: Floats


class Expectation(NamedTuple):
    """Each array of floats, in `classes` too, ends with `LANES` spare ones for vectors to read."""

    classes: _Margins
    crowding: Floats  # by class: 1 over the sum of p (1 - p) over all items
    chances: Floats  # lines, each with a chance for every class of its stratum
    tables: Int64s  # where each stratum's lines start
    items: Sets  # of each stratum, in no order
    lines: Int32s  # for each of these, the number of its line there
    spread: Int64s  # by item: in how many strata it occurs


def _margins(strata: Int32s, totals: NDArray[Any], count: int) -> tuple[_Margins, Int64s]:
    """Also returns the place of each total among its stratum's."""
    keys = strata.astype(np.int64) << 32 | totals
    numbers = numbers_of(pl.Series(keys))  # they are few, so hashing beats sorting
    distinct = np.empty(numbers.max(initial=-1) + 1, np.int64)
    distinct[numbers] = keys
    order = np.argsort(distinct)
    starts = np.searchsorted(distinct[order] >> 32, np.arange(count + 1))
    sizes = np.bincount(numbers, minlength=len(order))
    places = np.argsort(order) - starts[distinct >> 32]
    padded = (np.append(each[order], np.zeros(LANES)) for each in (distinct & 0xFFFFFFFF, sizes))
    return _Margins(starts, *padded), places[numbers]


def fit(data: Transactions, strata: Int32s, independent: bool, control: Control) -> Expectation:
    """With `independent`, as suits a table, the rows of a stratum are alike and their lengths are free."""
    count = int(strata.max(initial=0)) + 1
    of_item, of_cell, counts = counts_by_stratum(data, strata, control.stage(0.25))
    control.stage(0.15)
    spread = np.bincount(of_item, minlength=data.item_count)
    control.stage(0.15)
    lengths = np.full(len(data), data.item_count) if independent else data.rows.lengths
    classes, _ = _margins(strata[lengths > 0], lengths[lengths > 0], count)
    control.stage(0.15)
    items, places = _margins(of_cell, counts, count)
    control.stage(0.1)
    widths = np.diff(classes.starts)
    tables = offsets_of(widths * np.diff(items.starts))
    held = Sets(of_cell.searchsorted(np.arange(count + 1, dtype=np.int32)), of_item.copy())
    chances, crowding = np.zeros(tables[-1] + LANES), np.zeros(len(classes.totals))
    model = Expectation(classes, crowding, chances, tables, held, places.astype(np.int32), spread)
    if independent:
        chances[tables[of_cell] + places] = counts / np.bincount(strata)[of_cell]
    else:
        control.stage(1).spread(
            lambda first, flag: _fit(model, items, first, min(first + _STRATA_A_TASK, count), flag),
            range(0, count, _STRATA_A_TASK),
        )
    return model


@inline
def _improve(odds: Floats, totals: Pointer, others: Floats, sizes: Pointer) -> float:
    """A damped Newton step for each of one side's odds. Returns the largest error met."""
    error = 0.0
    for own in range(len(odds)):
        mean = variance = 0.0
        for other in range(len(others)):
            absent = 1 / (1 + odds[own] * others[other])
            mean += sizes[other] * (1 - absent)
            variance += sizes[other] * (1 - absent) * absent
        missing = totals[own] - mean
        error = max(error, abs(missing) / totals[own])
        factor = min(1 + abs(missing) / (variance + _TINY), 4.0)
        odds[own] *= factor if missing > 0 else 1 / factor
    return error


@kernel
def _fit(model: Expectation, items: _Margins, first: int, end: int, flag: Int64s) -> None:
    classes = model.classes
    for stratum in range(first, end):
        row, item = classes.starts[stratum], items.starts[stratum]
        a = classes.totals[row : classes.starts[stratum + 1]].copy()
        b = items.totals[item : items.starts[stratum + 1]].copy()
        row_sizes, item_sizes = pointer(classes.sizes, row), pointer(items.sizes, item)
        cells = 0.0
        for place in range(len(a)):
            cells += a[place] * row_sizes[place]
        for place in range(len(a)):
            a[place] /= cells
        for _ in range(_MOST_ROUNDS):
            error = _improve(b, pointer(items.totals, item), a, row_sizes)
            error = max(error, _improve(a, pointer(classes.totals, row), b, item_sizes))
            if error < _TOLERANCE or stopped(flag):
                break
        for place in range(len(a)):
            variance = _TINY
            for line in range(len(b)):
                absent = 1 / (1 + a[place] * b[line])
                model.chances[model.tables[stratum] + line * len(a) + place] = 1 - absent
                variance += item_sizes[line] * (1 - absent) * absent
            model.crowding[row + place] = 1 / variance
