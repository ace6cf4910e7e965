"""The count that an itemset would have by chance, given each basket's size and what sells in its stratum.

In each stratum, row r holds item i with odds a_r b_i, fitted to the rows' lengths and the items' counts. Rows
of one length are a class, and items with one count share a line of chances. A row's length is fixed, so each
item placed leaves less room for the next: with q = 1 - p, and V the sum of p q over all items,

    chance(x1..xk) = the product over j of p_j max(0, 1 - q_j (q_1 + ... + q_(j-1)) / V)

in a row of at least k items. That is within about a tenth of the mean count under swap randomization.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from mining.core.arrays import Floats, Int32s, Int64s, Sets, numbers_of, offsets_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.evidence.lanes import LANES, VECTOR, added_up, load, repeated
from mining.evidence.margins import counts_by_stratum
from mining.kernels.jit import inline, kernel
from mining.kernels.machine import I64, Pointer, operation, pointer, stopped
from mining.kernels.transposition import grouped

_MOST_ROUNDS = 200
_TOLERANCE = 1e-5  # of each fitted total, relative to its target
_TINY = 1e-12
_SETS_A_TASK = 1 << 11
_STRATA_A_TASK = 64
_Doubles, _Places = types.CPointer(types.float64), types.CPointer(types.int64)
_LANE_NUMBERS = ir.VectorType(I64, LANES)(list(range(LANES)))


class _Margins(NamedTuple):
    """Stratum by stratum: the distinct totals of its rows or its items, rising, and how many have each."""

    starts: Int64s
    totals: Floats
    sizes: Floats


class Expectation(NamedTuple):
    """Each array of floats, in `classes` too, ends with `LANES` spare ones for vectors to read."""

    classes: _Margins
    crowding: Floats  # by class: 1 / V
    chances: Floats  # lines, each with a chance for every class of its stratum
    strata: Sets  # for each item, those in which it occurs
    lines: Int64s  # for each of these, where its line starts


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
    starts, order = grouped(of_item, data.item_count)
    of_cell, counts = of_cell[order], counts[order]
    control.stage(0.15)
    lengths = np.full(len(data), data.item_count) if independent else data.rows.lengths
    classes, _ = _margins(strata[lengths > 0], lengths[lengths > 0], count)
    control.stage(0.15)
    items, places = _margins(of_cell, counts, count)
    control.stage(0.1)
    widths = np.diff(classes.starts)
    tables = offsets_of(widths * np.diff(items.starts))
    lines = tables[of_cell] + places * widths[of_cell]
    occurs = Sets(starts, of_cell)
    model = Expectation(classes, np.zeros(len(classes.totals)), np.zeros(tables[-1] + LANES), occurs, lines)
    if independent:
        model.chances[lines] = counts / np.bincount(strata)[of_cell]
    else:
        control.stage(1).spread(
            lambda first, flag: _fit(model, items, tables, first, min(first + _STRATA_A_TASK, count), flag),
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
def _fit(model: Expectation, items: _Margins, tables: Int64s, first: int, end: int, flag: Int64s) -> None:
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
                model.chances[tables[stratum] + line * len(a) + place] = 1 - absent
                variance += item_sizes[line] * (1 - absent) * absent
            model.crowding[row + place] = 1 / variance


@operation(types.float64, _Doubles, _Doubles, _Doubles, types.int64, _Doubles, _Places, types.int64)
def _expect_in_stratum(
    builder: Any, sizes: Any, lengths: Any, crowding: Any, width: Any, chances: Any, lines: Any, count: Any
) -> Any:
    """The formula above, for `count` items with these lines, summed over `width` classes."""
    zero, one = VECTOR(0.0), VECTOR(1.0)
    total, chance, placed = (cgutils.alloca_once_value(builder, zero) for _ in range(3))
    fewest = repeated(builder, builder.sitofp(count, VECTOR.element))
    with cgutils.for_range_slice(builder, I64(0), width, I64(LANES)) as (start, _):
        builder.store(load(builder, sizes, start), chance)
        builder.store(zero, placed)
        with cgutils.for_range(builder, count) as loop:
            present = load(
                builder, chances, builder.add(builder.load(builder.gep(lines, [loop.index])), start)
            )
            absent = builder.fsub(one, present)
            taken = builder.fmul(builder.fmul(absent, builder.load(placed)), load(builder, crowding, start))
            room = builder.select(builder.fcmp_ordered("<", taken, one), builder.fsub(one, taken), zero)
            builder.store(builder.fmul(builder.load(chance), builder.fmul(present, room)), chance)
            builder.store(builder.fadd(builder.load(placed), absent), placed)
        is_class = builder.icmp_signed("<", _LANE_NUMBERS, repeated(builder, builder.sub(width, start)))
        counts = builder.and_(is_class, builder.fcmp_ordered(">=", load(builder, lengths, start), fewest))
        builder.store(
            builder.fadd(builder.load(total), builder.select(counts, builder.load(chance), zero)), total
        )
    return added_up(builder, builder.load(total))


@kernel
def _expect(model: Expectation, sets: Sets, first: int, end: int, flag: Int64s, out: Floats) -> None:
    starts, strata = pointer(model.strata.offsets, 0), pointer(model.strata.items, 0)
    class_starts, chances = pointer(model.classes.starts, 0), pointer(model.chances, 0)
    cursors = np.empty(0, np.int64)
    for number in range(first, end):
        if stopped(flag):
            return
        items, length = (
            pointer(sets.items, sets.offsets[number]),
            sets.offsets[number + 1] - sets.offsets[number],
        )
        if len(cursors) < 2 * length:
            cursors = np.empty(2 * length, np.int64)
        at, lines, rarest = pointer(cursors, 0), pointer(cursors, length), items[0]
        for position in range(length):
            item = items[position]
            at[position] = starts[item]
            if starts[item + 1] - starts[item] < starts[rarest + 1] - starts[rarest]:
                rarest = item
        total = 0.0
        for entry in range(starts[rarest], starts[rarest + 1]):
            stratum, has_all = strata[entry], True
            for position in range(length):
                cursor, last = at[position], starts[items[position] + 1] - 1
                while cursor < last and strata[cursor] < stratum:
                    cursor += 1
                at[position] = cursor
                if strata[cursor] != stratum:
                    has_all = False
                    break
                lines[position] = pointer(model.lines, 0)[cursor]
            if has_all:
                row, width = class_starts[stratum], class_starts[stratum + 1] - class_starts[stratum]
                sizes, lengths = pointer(model.classes.sizes, row), pointer(model.classes.totals, row)
                total += _expect_in_stratum(
                    sizes, lengths, pointer(model.crowding, row), width, chances, lines, length
                )
        out[number] = total


def expected_counts(model: Expectation, sets: Sets, control: Control) -> Floats:
    """No set may be empty."""
    out = np.empty(len(sets.offsets) - 1)

    def work(first: int, flag: Int64s) -> None:
        _expect(model, sets, first, min(first + _SETS_A_TASK, len(out)), flag, out)

    control.spread(work, range(0, len(out), _SETS_A_TASK))
    return out
