"""How surprising an itemset's count is under the model.

The score is the binomial deviance of the count, divided by the share of the variance that is left once the
items' own counts are fixed. It only ranks. The data and the samples go through the same kernel, in the same
order of operations, so an itemset with the same count always ties with itself.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mining.core.arrays import Floats, Int64s, Sets
from mining.core.control import Control
from mining.evidence.lanes import LANES, VECTOR, added_up, load
from mining.kernels.deviance import deviance
from mining.kernels.holders import Holdings
from mining.kernels.jit import inline, kernel
from mining.kernels.machine import I64, Pointer, operation, pointer, prefetch, step, wide
from mining.kernels.set_index import item_hash
from mining.significance.model import Model

# Scores keep 33 bits, so that equal ones tie whatever the order of their items or the machine's logarithm.
_ROUNDER = 2.0**20 + 1
_FIT_ERROR = 1e-6  # a count this close to the expected one, relatively, is the expected one
_SMALLEST = 1e-290  # the expected count of a very long itemset underflows, and its score must stay finite
_FEWEST_CUSTOMERS = 10
_SETS_A_BATCH = 1 << 17
_MOST_REMEMBERED = 1 << 19  # sets: 12 MB
_LARGEST_KEY = 2**63 - 1
_AHEAD = 2  # how many sets early their lines are asked into the cache
_A_CACHE_LINE = 16  # narrow numbers


class Memo(NamedTuple):
    """What the model said of recent short sets. Sample after sample holds mostly the same ones."""

    keys: Int64s  # a set's items as the digits of a number, or 0 for none; their number is a power of 2
    figures: Floats  # for each: its expected count, and the share of the variance that is left

    @classmethod
    def for_family(cls, size: int) -> Self:
        places = min(1 << (4 * size).bit_length(), _MOST_REMEMBERED)
        return cls(np.zeros(places, np.int64), np.zeros((places, 2)))


def score_sets(
    model: Model,
    sets: Sets,
    counts: Int64s,
    factors: Floats | None = None,
    control: Control | None = None,
    memo: Memo | None = None,
) -> Floats:
    """`factors` multiply the expected counts. A `memo` serves one model, and one thread at a time."""
    scores, room = np.empty(len(counts)), np.empty(2 * len(model.lines) + 4, np.int64)
    memo = memo or Memo.for_family(0)
    for batch in (control or Control(1)).batches(len(counts), _SETS_A_BATCH):
        some, size = Sets(sets.offsets[batch.start : batch.stop + 1], sets.items), batch.stop - batch.start
        keys, figures = np.empty(size, np.int64), np.empty((size, 2))
        unknown = _recall(memo, some, counts[batch], len(model.lines) + 1, keys, figures)
        _work_out(model, some, unknown, room, figures)
        _remember(memo, unknown, keys, figures)
        if factors is not None:
            figures[:, 0] *= factors[batch]
        _score(counts[batch], figures, model.row_count, scores[batch])
    return scores


def weighed_scores(
    model: Model, sets: Sets, held: Holdings, min_count: int | None, factors: Floats | None, control: Control
) -> Floats:
    """For the data, in which customers repeat: the score of their number, or of the effective count.

    Neither is above the plain score, which the samples get, so the test stays valid.
    """
    fewest = np.minimum(held.counts if min_count is None else min_count, _FEWEST_CUSTOMERS)
    has_customers, has_count = held.customers >= fewest, held.counts / held.inflation >= fewest
    by_customers = score_sets(model, sets, held.customers * has_customers, factors, control.stage(0.5))
    by_count = score_sets(model, sets, held.counts * has_count, factors, control.stage(0.5))
    return np.asarray(np.maximum(by_customers, by_count / held.inflation))


def _products_over(element: Any, stored: Any) -> Any:
    @operation(types.float64, types.CPointer(element), types.int64, types.CPointer(types.int64), types.int64)
    def sum_of_products(builder: Any, table: Any, width: Any, lines: Any, count: Any) -> Any:
        """Multiply lines of the table and add up the result, in lanes but in one order on any machine."""
        total = cgutils.alloca_once_value(builder, VECTOR(0.0))
        product = cgutils.alloca_once(builder, VECTOR)
        with cgutils.for_range_slice(builder, I64(0), width, I64(LANES)) as (start, _):
            builder.store(VECTOR(1.0), product)
            with cgutils.for_range(builder, count) as loop:
                line = builder.load(builder.gep(lines, [loop.index]))
                factors = load(builder, table, builder.add(builder.mul(line, width), start), stored)
                builder.store(builder.fmul(builder.load(product), factors), product)
            builder.store(builder.fadd(builder.load(total), builder.load(product)), total)
        return added_up(builder, builder.load(total))

    @inline
    def unrolled(table: Pointer, width: int, lines: Pointer, count: int) -> float:
        """Most sets are pairs or triples, and a constant count spares them the inner loop."""
        if count == 3:
            return float(sum_of_products(table, width, lines, wide(3)))
        if count == 4:
            return float(sum_of_products(table, width, lines, wide(4)))
        return float(sum_of_products(table, width, lines, count))

    return unrolled


_sum_of_products = _products_over(types.float64, ir.DoubleType())
_sum_of_narrow_products = _products_over(types.float32, ir.FloatType())


@inline
def _place_of_group(firsts: Pointer, first: int) -> int:
    """The earliest place of a group's first line; the search ends because it was just added."""
    place = 1
    while firsts[place] != first:
        place += 1
    return place


@kernel
def _recall(memo: Memo, sets: Sets, counts: Int64s, radix: int, keys: Int64s, figures: Floats) -> Int64s:
    """Copy the figures that the memo has. Returns the other sets, but for those that never occur."""
    offsets, items, most = pointer(sets.offsets, 0), pointer(sets.items, 0), _LARGEST_KEY // radix
    for number in range(len(keys)):
        key, cell = 0, offsets[number]
        while cell < offsets[number + 1] and key < most:
            key, cell = key * radix + items[cell] + 1, step(cell)
        keys[number] = key if cell == offsets[number + 1] else -1
    unknown, size = np.empty(len(keys) + 1, np.int64), 0
    for number, key in enumerate(keys):
        place = item_hash(key) & len(memo.keys) - 1
        figures[number, 0], figures[number, 1] = memo.figures[place, 0], memo.figures[place, 1]
        unknown[size] = number
        size += (memo.keys[place] != key) & (counts[number] > 0)
    return unknown[:size]


@kernel
def _remember(memo: Memo, numbers: Int64s, keys: Int64s, figures: Floats) -> None:
    for number in numbers:
        if keys[number] > 0:
            place = item_hash(keys[number]) & len(memo.keys) - 1
            memo.keys[place] = keys[number]
            memo.figures[place, 0], memo.figures[place, 1] = figures[number, 0], figures[number, 1]


@kernel
def _work_out(model: Model, sets: Sets, numbers: Int64s, room: Int64s, figures: Floats) -> None:
    table, width, frequencies = pointer(model.table, 0), model.table.shape[1], pointer(model.frequencies, 0)
    line_of, bit_of = pointer(model.lines, 0), pointer(model.bits, 0)
    lines, firsts = pointer(room, 0), pointer(room, len(room) // 2)
    lines[0] = 0
    by_place, by_period = pointer(model.by_place, 0), pointer(model.by_period, 0)
    places, periods = model.by_place.shape[1], model.by_period.shape[1]
    stratum_lines = pointer(model.stratum_lines, 0)
    offsets, items = pointer(sets.offsets, 0), pointer(sets.items, 0)
    for turn, number in enumerate(numbers):
        # `single` is P * sum((1 - f) / f): the chance that a row lacks exactly one of the items.
        used, product, single = 1, 1.0, 0.0
        for cell in range(offsets[number], offsets[number + 1]):
            item, place = items[cell], used
            single = single * frequencies[item] + product * (1 - frequencies[item])
            product *= frequencies[item]
            lines[used] = firsts[used] = line_of[item]
            if bit_of[item]:
                place = _place_of_group(firsts, line_of[item])
                lines[place] += bit_of[item]
            used += place == used
        length = offsets[number + 1] - offsets[number]
        if places and turn + _AHEAD < len(numbers):
            for cell in range(offsets[numbers[turn + _AHEAD]], offsets[numbers[turn + _AHEAD] + 1]):
                for column in range(0, places, _A_CACHE_LINE):
                    prefetch(pointer(by_place, stratum_lines[items[cell]] * places + column))
        expected = _sum_of_products(table, width, lines, used)
        if places:
            for position in range(length):
                lines[position + 1] = stratum_lines[items[offsets[number] + position]]
            expected *= _sum_of_narrow_products(by_place, places, lines, length + 1)
            if periods:
                expected *= _sum_of_narrow_products(by_period, periods, lines, length + 1)
        figures[number, 0], figures[number, 1] = expected, 1 - single / (1 - product)


@kernel
def _score(counts: Int64s, figures: Floats, row_count: int, scores: Floats) -> None:
    for number, count in enumerate(counts):
        expected, share, scores[number] = max(figures[number, 0], _SMALLEST), figures[number, 1], 0
        # No share is left if all the items but one are in every row: such a count cannot vary.
        if share > 0 and count > expected * (1 + _FIT_ERROR):
            score = deviance(count, expected, row_count) / share
            scores[number] = score * _ROUNDER - (score * _ROUNDER - score)
