"""The count that an itemset would have by chance, from the fitted `chances` of its items.

A row's length is fixed, so each item placed leaves less room for the next: with q = 1 - p, and V the sum of
p q over all items,

    chance(x1..xk) = the product over j of p_j max(0, 1 - q_j (q_1 + ... + q_(j-1)) / V)

in a row of at least k items. That is within about a tenth of the mean count under swap randomization.

A stratum has few lines of chances, so most sets have the same ones there as an earlier set, and take its sum.
"""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mining.core.arrays import Floats, Int32s, Int64s, Sets, offsets_of
from mining.core.control import Control
from mining.evidence.chances import Expectation
from mining.evidence.lanes import LANES, VECTOR, added_up, load, repeated
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.machine import (
    I64,
    Pointer,
    leading_zeros,
    operation,
    pointer,
    step,
    stopped,
)
from mining.kernels.set_index import item_hash
from mining.kernels.stacks import Records
from mining.kernels.transposition import grouped

_SETS_A_TASK = 1 << 16
_KNOWN_SUMS = 1 << 14  # so few stay in the processor's cache
_KNOWN = np.dtype([("key", np.int64), ("stratum", np.int64), ("sum", np.float64)])
_Doubles, _Places = types.CPointer(types.float64), types.CPointer(types.int64)
_LANE_NUMBERS = ir.VectorType(I64, LANES)(list(range(LANES)))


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


class _Work(NamedTuple):
    """One task's sets, in the order of their rarest items, and its working space."""

    sets: Sets
    starts: Int64s  # by item: the first set of which it is the rarest
    totals: Floats
    lines: Int32s  # by item: the number of its line in the stratum at hand, from 1; or 0
    places: Int64s  # where the lines of one set start
    known: Records  # sums by a hash of their lines


@borrowing
@inline
def _sum_in(model: Expectation, work: _Work, stratum: int, items: Pointer, length: int) -> float:
    row = pointer(model.classes.starts, stratum)[0]
    width, places = pointer(model.classes.starts, stratum)[1] - row, pointer(work.places, 0)
    for position in range(length):
        places[position] = (pointer(work.lines, 0)[items[position]] - 1) * width
    sizes, lengths = pointer(model.classes.sizes, row), pointer(model.classes.totals, row)
    chances = pointer(model.chances, pointer(model.tables, stratum)[0])
    return float(
        _expect_in_stratum(sizes, lengths, pointer(model.crowding, row), width, chances, places, length)
    )


@borrowing
@inline
def _add_stratum(model: Expectation, work: _Work, stratum: int, first: int, end: int, bits: int) -> None:
    """To the totals of these sets. The number of a line takes so many `bits`."""
    offsets, lines = pointer(work.sets.offsets, 0), pointer(work.lines, 0)
    for number in range(first, end):
        items, length = pointer(work.sets.items, offsets[number]), offsets[number + 1] - offsets[number]
        key, has_all, position = 0, True, 0
        while position < length:
            line = lines[items[position]]
            key, has_all, position = key << bits | line, has_all & (line > 0), step(position)
        if has_all:
            known = work.known[item_hash(key) & _KNOWN_SUMS - 1]
            is_whole = bits * length <= 64  # else the key has lost the first lines
            if known.key != key or known.stratum != stratum or not is_whole:
                known.key, known.stratum = key * is_whole, stratum
                known.sum = _sum_in(model, work, stratum, items, length)
            pointer(work.totals, 0)[number] += known.sum


@kernel
def _expect(model: Expectation, work: _Work, strata_done: Int64s, flag: Int64s) -> None:
    items, lines, starts = pointer(model.items.items, 0), pointer(work.lines, 0), pointer(work.starts, 0)
    for stratum in range(len(model.tables) - 1):
        entries, highest = range(model.items.offsets[stratum], model.items.offsets[stratum + 1]), 1
        for entry in entries:
            lines[items[entry]] = line = pointer(model.lines, 0)[entry] + 1
            highest |= line
        for entry in entries:
            if stopped(flag):
                return
            _add_stratum(
                model,
                work,
                stratum,
                starts[items[entry]],
                starts[items[entry] + 1],
                64 - leading_zeros(highest),
            )
        for entry in entries:
            lines[items[entry]] = 0
        strata_done[0] += 1


@kernel
def _rarest_items(sets: Sets, spread: Int64s) -> Int32s:
    rarest = sets.items[sets.offsets[:-1]]
    for number in range(len(rarest)):
        for cell in range(sets.offsets[number], sets.offsets[number + 1]):
            item = sets.items[cell]
            rarest[number] = item if spread[item] < spread[rarest[number]] else rarest[number]
    return rarest


def expected_counts(model: Expectation, sets: Sets, control: Control) -> Floats:
    """No set may be empty."""
    rarest = _rarest_items(sets, model.spread)
    starts, order = grouped(rarest, len(model.spread))
    shares, out = control.shares(offsets_of(model.spread[rarest[order]])), np.empty(len(order))
    cuts = sorted({*chain(*shares), *range(0, len(order), _SETS_A_TASK)})
    strata_done = np.zeros((len(cuts) - 1, 1), np.int64)

    def expect(task: int, flag: Int64s) -> None:
        first, end = cuts[task : task + 2]
        own, lines = sets.select(order[first:end]), np.zeros(len(model.spread), np.int32)
        places, known = np.empty(own.lengths.max(), np.int64), np.zeros(_KNOWN_SUMS, _KNOWN)
        work = _Work(own, starts.clip(first, end) - first, np.zeros(end - first), lines, places, known)
        _expect(model, work, strata_done[task], flag)
        out[order[first:end]] = work.totals

    control.map(expect, range(len(cuts) - 1), lambda: strata_done.mean() / (len(model.tables) - 1))
    return out
