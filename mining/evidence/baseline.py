"""What chance and an itemset's own parts explain of its count.

Milk rides along with any real pattern. So each split of a set into two parts explains its expected count
times the ratios of the parts, and a set is productive only if it beats the best split (after Webb's
self-sufficient itemsets).
"""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mining.core.arrays import Floats, Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.evidence.effective import MODEL_ERROR, holm, is_testable, p_values_above
from mining.evidence.expected import Expectation, expected_counts, fit
from mining.evidence.margins import counts_by_stratum
from mining.evidence.strata import LOCAL_DAYS, Strata
from mining.kernels.holders import Holdings
from mining.kernels.listings import distinct_sets
from mining.kernels.stretches import count_in_stretches

_ALL_SPLITS_UP_TO = 6  # items; a longer set is split only by taking one item off
_UNEVEN_DEVIATIONS = 3
_CELLS_AT_ONCE = 4_000_000


class Counted(NamedTuple):
    counts: Int64s
    ratios: Floats  # to the expected count, or 1 where none is expected


class Explanation(NamedTuple):
    counts: Floats  # the most that chance or a split explains
    splits: Int64s  # which split, as a place in `splits_of`; -1 if chance alone explains more


def splits_of(length: int) -> Iterator[tuple[list[int], list[int]]]:
    """The positions of the two parts."""
    for size in range(1, length // 2 + 1 if length <= _ALL_SPLITS_UP_TO else 2):
        for part in combinations(range(length), size):
            if 2 * size < length or part[0] == 0:
                yield list(part), [position for position in range(length) if position not in part]


def _clumping(data: Transactions, groups: Int32s, control: Control) -> Floats:
    """For each item, the pairs of its sales that fall in one group, each over that group's share of all.

    If an item sells evenly, that is about the number of all such pairs (Potthoff and Whittinghill).
    """
    items, of_cell, counts = counts_by_stratum(data, groups, control.stage(0.6))
    control.stage(0.4)
    shares = np.bincount(groups, data.rows.lengths) / max(len(data.rows.items), 1)
    return np.bincount(items, counts * (counts - 1.0) / shares[of_cell], data.item_count).astype(float)


class _Check:
    """A grouping, such as by day, that is too fine to use for every itemset.

    A real pattern raises its own expected count in small groups, so the check applies only to sets with at
    least `fewest` items that, each on its own, plainly sell more in some groups than in others.
    """

    def __init__(
        self,
        data: Transactions,
        groups: Int32s,
        independent: bool,
        usual: Floats,
        fewest: int,
        control: Control,
    ) -> None:
        """`usual` is each item's clumping if these groups made no difference to it."""
        self._fit, self._fewest = partial(fit, data, groups, independent), fewest
        self._model: Expectation | None = None
        self.clumping = _clumping(data, groups, control)
        spread = np.sqrt(2 * np.count_nonzero(np.bincount(groups, data.rows.lengths)) * usual)
        self._is_uneven = self.clumping > np.maximum(MODEL_ERROR * usual, usual + _UNEVEN_DEVIATIONS * spread)

    def expected(self, sets: Sets, control: Control) -> Floats:
        if self._model is None:
            self._model = self._fit(control.stage(0.5))
        return expected_counts(self._model, sets, control.stage(1))

    def applies_to(self, sets: Sets) -> Int64s:
        return np.flatnonzero(sets.sums(self._is_uneven[sets.items]) >= self._fewest)


class Baseline:
    def __init__(
        self, data: Transactions, strata: Strata, control: Control, independent: bool | None = None
    ) -> None:
        """By default the columns of a table are `independent`, and baskets keep their lengths."""
        independent = data.catalogue.attributes is not None if independent is None else independent
        share = 1 / (2 + len(strata.checks))
        self._data, self._model = data, fit(data, strata.numbers, independent, control.stage(2 * share))
        checks: dict[str, _Check] = {}
        for name, groups in strata.checks.items():
            stage, usual = control.stage(share), data.item_counts * (data.item_counts - 1.0)
            if name == LOCAL_DAYS:  # what the strata and the days of all places show is no news
                by_strata = _clumping(data, strata.numbers, stage.stage(0.5))
                usual = np.max([usual, by_strata, checks["day"].clumping], axis=0)
            checks[name] = _Check(
                data, groups, independent, usual, 1 if name == LOCAL_DAYS else 2, stage.stage(1)
            )
        self._checks = list(checks.values())

    def expected(self, sets: Sets, control: Control) -> Floats:
        expected = self._within_strata(sets, control.stage(0.7 if self._checks else 1))
        return self._checked(sets, expected, control.stage(1))

    def beyond_strata(self, sets: Sets, control: Control) -> Floats:
        """How many times the count that strata alone would give is expected. Nearly always 1."""
        factors = np.ones(len(sets.lengths))
        numbers = reduce(
            np.union1d, (check.applies_to(sets) for check in self._checks), np.empty(0, np.int64)
        )
        expected = self._within_strata(sets := sets.select(numbers), control.stage(0.5))
        factors[numbers] = self._checked(sets, expected, control.stage(1)) / expected.clip(1e-300)
        return factors

    def _within_strata(self, sets: Sets, control: Control) -> Floats:
        expected = expected_counts(self._model, sets, control)
        alone = sets.lengths == 1
        expected[alone] = self._data.item_counts[sets.items[sets.offsets[:-1][alone]]]
        return expected

    def _checked(self, sets: Sets, expected: Floats, control: Control) -> Floats:
        expected = expected.copy()
        for check in self._checks:
            if len(numbers := check.applies_to(sets)):
                theirs = check.expected(sets.select(numbers), control.stage(1 / len(self._checks)))
                expected[numbers] = np.where(
                    theirs > MODEL_ERROR * expected[numbers], theirs, expected[numbers]
                )
        return expected

    def counted(self, sets: Sets, control: Control) -> Counted:
        """Sets may repeat at little cost."""
        control.stage(0.15)
        distinct, places = distinct_sets(sets)
        ratios, several = np.ones(len(distinct.offsets) - 1), np.flatnonzero(distinct.lengths > 1)
        expected = self.expected(distinct.select(several), control.stage(0.3))
        counts = count_in_stretches(self._data, distinct, control.stage(0.55))
        ratios[several] = np.divide(counts[several], expected, out=np.ones(len(several)), where=expected > 0)
        return Counted(counts[places], ratios[places])

    def explain(self, sets: Sets, expected: Floats, control: Control) -> Explanation:
        best, splits, lengths = np.ones(len(expected)), np.full(len(expected), -1), sets.lengths
        longer = np.count_nonzero(lengths > 2)
        for length in np.unique(lengths[lengths > 2]).tolist():
            parts = [part for split in splits_of(length) for part in split]
            positions, sizes = np.concatenate(parts), [len(part) for part in parts]
            numbers = np.flatnonzero(lengths == length)
            for some in np.array_split(numbers, len(numbers) * len(positions) // _CELLS_AT_ONCE + 1):
                items = sets.items[sets.offsets[some, None] + positions].ravel()
                pieces = Sets(offsets_of(np.tile(sizes, len(some))), items)
                stage = control.stage(len(some) / longer)
                factors = (
                    self.counted(pieces, stage).ratios.reshape(len(some), len(parts) // 2, 2).prod(axis=2)
                )
                best[some] = factors.max(axis=1, initial=1)
                splits[some] = np.where(best[some] > 1, factors.argmax(axis=1), -1)
        return Explanation(expected * best, splits)

    def productive(self, sets: Sets, held: Holdings, alpha: float, control: Control) -> Mask:
        """Whether each count is significantly above what is explained, allowing for the number of sets."""
        p_values, numbers = (
            np.ones(len(held.counts)),
            np.flatnonzero(is_testable(held.counts, held.inflation)),
        )
        sets, held = sets.select(numbers), held.select(numbers)
        expected = self.expected(sets, control.stage(0.3))
        p_values[numbers] = p_values_above(held.counts, held.inflation, MODEL_ERROR * expected)
        hopeful = np.flatnonzero(p_values[numbers] <= alpha)  # parts can only explain more
        explained = self.explain(sets.select(hopeful), expected[hopeful], control.stage(0.7)).counts
        held = held.select(hopeful)
        p_values[numbers[hopeful]] = p_values_above(held.counts, held.inflation, MODEL_ERROR * explained)
        return holm(p_values) <= alpha
