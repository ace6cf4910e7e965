"""The distribution of highest entropy among those that have some known supports.

Itemsets that overlap form a group, and groups are independent. Within a group, an itemset or a row is a bit
mask over the group's items, and a table has one cell for each. The distribution gives every known itemset
a weight, and a row a probability in proportion to exp(the weights of the itemsets that it holds).

Iterative scaling finds these weights too, but crawls when the supports make some rows impossible, as real
data do. Newton's method on the dual does not, and one table of supports holds its gradient and its Hessian.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from mining.core.arrays import Floats, Int64s
from mining.core.control import Control

_TOLERANCE = 1e-11  # in support: far below one transaction of any dataset
_MOST_STEPS = 200  # thirty are typical; the cap is for supports that agree only to rounding
_DAMPING = 0.01  # times the error: keeps a step finite where one support follows from the others
_ROUNDING = 1e-12  # a rise in the dual this small is noise, not an overshoot

Item = TypeVar("Item", bound=Hashable)


class Fit(NamedTuple):
    weights: Floats  # one a known itemset
    supports: Floats  # of every itemset, by mask
    entropy_bits: float


def overlapping_groups(itemsets: Iterable[Iterable[Item]]) -> list[frozenset[Item]]:
    """The items of each chain of overlapping itemsets."""
    groups: list[frozenset[Item]] = []
    for itemset in map(frozenset, itemsets):
        joined = itemset.union(*(group for group in groups if group & itemset))
        groups = [*(group for group in groups if not group & itemset), joined]
    return groups


def mask_of(itemset: Iterable[Item], group: Sequence[Item]) -> int:
    return sum(1 << group.index(item) for item in itemset)


def superset_sums(table: Floats) -> Floats:
    """For each mask, the sum of the cells of its supersets. Masks run along the last axis."""
    shape, width = table.shape, table.shape[-1].bit_length() - 1
    # Each half of the bits is summed while it is on top, where NumPy works on long runs.
    for half in width // 2, width - width // 2:
        table = table.reshape(-1, 1 << (width - half), 1 << half).transpose(0, 2, 1).copy()
        for bit in range(half):
            pairs = table.reshape(len(table) << bit, 2, -1)
            pairs[:, 0] += pairs[:, 1]
    return table.reshape(shape)


def row_totals(width: int, masks: Int64s, weights: Floats) -> Floats:
    """For each row, the sum of the weights of the itemsets that it holds."""
    return superset_sums(np.bincount(masks, weights, 1 << width)[::-1].astype(float))[::-1]


def fit(width: int, masks: Int64s, known: Floats, control: Control, start: Floats | None = None) -> Fit:
    """Fit one group of `width` items to the `known` supports of `masks`, from the weights `start`."""

    def evaluate(weights: Floats) -> tuple[float, Floats]:
        totals = row_totals(width, masks, weights)
        rows = np.exp(totals - totals.max())
        return math.log(rows.sum()) + totals.max() - float(weights @ known), rows / rows.sum()

    weights = np.zeros(len(masks)) if start is None else start
    dual, rows = evaluate(weights)
    supports = superset_sums(rows)
    for _ in range(_MOST_STEPS):
        control.check()
        gap = known - supports[masks]
        error = np.abs(gap).max(initial=0)
        if error < _TOLERANCE:
            break
        covariance = supports[masks[:, None] | masks] - np.outer(supports[masks], supports[masks])
        step = np.linalg.solve(covariance + _DAMPING * error * np.eye(len(masks)), gap)
        while (reached := evaluate(weights + step))[0] > dual - float(step @ gap) / 4 + _ROUNDING:
            step /= 2
        weights, (dual, rows) = weights + step, reached
        supports = superset_sums(rows)
    possible = rows[rows > 0]
    return Fit(weights, supports, float(-(possible * np.log2(possible)).sum()))
