"""The lift of itemsets and rules, and a 95% interval for it.

Lift is a count over the count that independent parts would give. The parts are the items of an itemset, or
the two sides of a rule. Their frequencies are estimates too, so the variance of log lift is, by the
delta method:

    n var = (1/f - 1) - sum of (1/f_i - 1) + 2 sum over i < j of (lift_ij - 1)

The interval is that of a Poisson count with the same relative variance, which stays sound for rare patterns.
Repeat customers widen it as they do that of the count.
"""

import math
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from mining.core.arrays import Floats, Int32s, Int64s, Sets
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.evidence.effective import poisson_interval
from mining.kernels.holders import Holdings
from mining.kernels.jit import kernel
from mining.kernels.stretches import count_in_stretches

_SETS_A_TASK = 100_000


class Lifts(NamedTuple):
    """NaN where a part never occurs."""

    value: Floats
    lower: Floats
    upper: Floats


@np.errstate(all="ignore")
def lift_of(data: Transactions, sets: Sets, counts: Int64s | int) -> Floats:
    """NaN where an item never occurs. A power of 2 keeps the products in range, and small ones exact."""
    unit = 2.0 ** -round(math.log2(max(len(data), 1)))
    together = np.multiply.reduceat((data.item_counts * unit)[sets.items], sets.offsets[:-1])
    lift: Floats = counts * (len(data) * unit) ** np.diff(sets.offsets) / (len(data) * together)
    return lift


@kernel
def _sum_over_pairs(offsets: Int64s, items: Int32s, partners: Sets, values: Floats) -> Floats:
    """`values` has one element for each of each item's later `partners`."""
    sums = np.zeros(len(offsets) - 1)
    for row in range(len(sums)):
        for i in range(offsets[row], offsets[row + 1]):
            low = partners.offsets[items[i]]
            for j in range(i + 1, offsets[row + 1]):
                high = partners.offsets[items[i] + 1]
                while partners.items[low] != items[j]:
                    middle = (low + high) >> 1
                    low, high = (middle, high) if partners.items[middle] <= items[j] else (low, middle)
                sums[row] += values[low]
    return sums


def _excess_pair_lifts(data: Transactions, sets: Sets, control: Control) -> Floats:
    """For each set, the sum of lift - 1 over its pairs."""
    matrix = csr_array(
        (np.ones(len(sets.items), np.bool_), sets.items, sets.offsets),
        (len(sets.offsets) - 1, data.item_count),
    )
    starts = range(0, matrix.shape[0] + 1, _SETS_A_TASK)

    def pairs_in(start: int, _: Int64s) -> "csr_array[np.bool_]":
        block = matrix[start : start + _SETS_A_TASK]
        return triu(block.T @ block, 1, format="csr")

    pairs = reduce(add, control.stage(0.3).spread(pairs_in, starts)).sorted_indices()
    partners = Sets(pairs.indptr.astype(np.int64), pairs.indices.astype(np.int32))
    firsts = np.repeat(np.arange(data.item_count, dtype=np.int32), np.diff(partners.offsets))
    listed = Sets(2 * np.arange(len(firsts) + 1), np.column_stack([firsts, partners.items]).ravel())
    excess = lift_of(data, listed, count_in_stretches(data, listed, control.stage(0.5))) - 1

    def sums_in(start: int, _: Int64s) -> Floats:
        return _sum_over_pairs(sets.offsets[start : start + _SETS_A_TASK + 1], sets.items, partners, excess)

    return np.concatenate(control.stage(0.2).spread(sums_in, starts))


def _with_interval(
    lift: Floats, counts: Int64s, lift_of_one: Floats, variance: Floats, repeats: Floats
) -> Lifts:
    """`lift_of_one` is what a count of 1 gives; `variance` is of log lift, and `repeats` inflate it."""
    # A rule with no exception yet has an estimated variance near 0, however few its cases.
    inflation = np.where(counts > 0, counts * np.maximum(variance, np.minimum(2 / counts**2, 1 / counts)), 1)
    lower, upper = poisson_interval(counts, inflation * repeats)
    one = np.where(np.isnan(lift), lift, lift_of_one)
    return Lifts(lift, lower * one, upper * one)


@np.errstate(all="ignore")
def itemset_lifts(data: Transactions, sets: Sets, held: Holdings, control: Control) -> Lifts:
    n, counts = len(data), held.counts
    parts = np.add.reduceat((n / data.item_counts - 1)[sets.items], sets.offsets[:-1])
    variance = (n / counts - 1 - parts + 2 * _excess_pair_lifts(data, sets, control)) / n
    lifts = _with_interval(
        lift_of(data, sets, counts), counts, lift_of(data, sets, 1), variance, held.inflation
    )
    alone = np.diff(sets.offsets) == 1  # 1 by definition
    lifts.lower[alone] = lifts.upper[alone] = lifts.value[alone]
    return lifts


@np.errstate(all="ignore")
def rule_lifts(held: Holdings, left: Int64s, right: Int64s, n: int) -> Lifts:
    counts = held.counts
    variance = 1 / counts - 1 / left - 1 / right + 2 * counts / (left * right) - np.reciprocal(float(n))
    return _with_interval(counts * n / (left * right), counts, n / (left * right), variance, held.inflation)
