"""What chance and an itemset's own parts explain of its count.

Milk rides along with any real pattern. So each split of a set into two parts explains its expected count
times the ratios of the parts, and a set is productive only if it beats the best split (after Webb's
self-sufficient itemsets).
"""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.core.arrays import Floats, Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.evidence.chances import fit
from mining.evidence.checks import checks_for
from mining.evidence.effective import MODEL_ERROR, holm, is_testable, p_values_above
from mining.evidence.expected import expected_counts
from mining.evidence.strata import Strata
from mining.kernels.holders import Holdings
from mining.kernels.listings import distinct_sets
from mining.kernels.stretches import count_in_stretches

_ALL_SPLITS_UP_TO = 6  # items; a longer set is split only by taking one item off
_CELLS_AT_ONCE = 4_000_000

Groupings = NDArray[np.int16]


class Expected(NamedTuple):
    counts: Floats
    groupings: Groupings  # that gave each count: 0 for the strata, or the number of a check from 1

    def select(self, numbers: Int32s | Int64s) -> "Expected":
        return Expected(self.counts[numbers], self.groupings[numbers])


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


class Baseline:
    def __init__(
        self, data: Transactions, strata: Strata, control: Control, independent: bool | None = None
    ) -> None:
        """By default the columns of a table are `independent`, and baskets keep their lengths."""
        independent = data.catalogue.attributes is not None if independent is None else independent
        self._data = data
        self._model = fit(data, strata.numbers, independent, control.stage(2 / (2 + len(strata.checks))))
        self._checks = checks_for(data, strata, independent, control.stage(1))

    def expected(self, sets: Sets, control: Control) -> Expected:
        counts = self._within_strata(sets, control.stage(0.7 if self._checks else 1))
        return self._checked(sets, counts, control.stage(1))

    def beyond_strata(self, sets: Sets, control: Control) -> Floats:
        """How many times the count that strata alone would give is expected. Nearly always 1."""
        factors = np.ones(len(sets.lengths))
        numbers = reduce(
            np.union1d, (check.applies_to(sets) for check in self._checks), np.empty(0, np.int64)
        )
        counts = self._within_strata(sets := sets.select(numbers), control.stage(0.5))
        factors[numbers] = self._checked(sets, counts, control.stage(1)).counts / counts.clip(1e-300)
        return factors

    def _within_strata(self, sets: Sets, control: Control) -> Floats:
        counts = expected_counts(self._model, sets, control)
        alone = sets.lengths == 1
        counts[alone] = self._data.item_counts[sets.items[sets.offsets[:-1][alone]]]
        return counts

    def _checked(self, sets: Sets, counts: Floats, control: Control) -> Expected:
        counts, groupings = counts.copy(), np.zeros(len(counts), np.int16)
        for grouping, check in enumerate(self._checks, 1):
            numbers = check.applies_to(sets)
            if len(numbers := numbers[sets.lengths[numbers] > 1]):
                theirs = check.expected(sets.select(numbers), control.stage(1 / len(self._checks)))
                is_more = theirs > MODEL_ERROR * counts[numbers]
                counts[numbers[is_more]], groupings[numbers[is_more]] = theirs[is_more], grouping
        return Expected(counts, groupings)

    def parts(self, distinct: Sets, places: Int32s, groupings: Groupings, control: Control) -> Counted:
        """For the sets at these places, each of which is part of a whole that was judged in its grouping.

        It is judged in the same one. What that grouping explains would otherwise count twice: in the whole's
        expected count, and again in the ratio of the part.
        """
        counts = count_in_stretches(self._data, distinct, control.stage(0.6))
        ratios, is_several = np.ones(len(places)), (distinct.lengths > 1)[places]
        for grouping, expect in enumerate([self._within_strata, *(check.expected for check in self._checks)]):
            if len(some := np.flatnonzero(is_several & (groupings == grouping))):
                numbers = np.flatnonzero(np.bincount(places[some]))
                expected = np.zeros(len(counts))
                expected[numbers] = expect(distinct.select(numbers), control.stage(0.5, of_rest=True))
                ratios[some] = np.divide(counts, expected, out=np.ones(len(counts)), where=expected > 0)[
                    places[some]
                ]
        return Counted(counts[places], ratios)

    def explain(self, sets: Sets, expected: Expected, control: Control) -> Explanation:
        best, splits, lengths = np.ones_like(expected.counts), np.full(len(expected.counts), -1), sets.lengths
        longer = np.count_nonzero(lengths > 2)
        for length in np.unique(lengths[lengths > 2]).tolist():
            parts = [part for split in splits_of(length) for part in split]
            positions, sizes = np.concatenate(parts), [len(part) for part in parts]
            numbers = np.flatnonzero(lengths == length)
            for some in np.array_split(numbers, len(numbers) * len(positions) // _CELLS_AT_ONCE + 1):
                items = sets.items[sets.offsets[some, None] + positions].ravel()
                pieces = Sets(offsets_of(np.tile(sizes, len(some))), items)
                stage = control.stage(len(some) / longer)
                groupings = np.repeat(expected.groupings[some], len(parts))
                stage.stage(0.15)
                ratios = self.parts(*distinct_sets(pieces), groupings, stage.stage(1)).ratios
                factors = ratios.reshape(len(some), len(parts) // 2, 2).prod(axis=2)
                best[some] = factors.max(axis=1, initial=1)
                splits[some] = np.where(best[some] > 1, factors.argmax(axis=1), -1)
        return Explanation(expected.counts * best, splits)

    def productive(self, sets: Sets, held: Holdings, alpha: float, control: Control) -> Mask:
        """Whether each count is significantly above what is explained, allowing for the number of sets."""
        p_values, numbers = (
            np.ones(len(held.counts)),
            np.flatnonzero(is_testable(held.counts, held.inflation)),
        )
        sets, held = sets.select(numbers), held.select(numbers)
        expected = self.expected(sets, control.stage(0.3))
        p_values[numbers] = p_values_above(held.counts, held.inflation, MODEL_ERROR * expected.counts)
        hopeful = np.flatnonzero(p_values[numbers] <= alpha)  # parts can only explain more
        explained = self.explain(sets.select(hopeful), expected.select(hopeful), control.stage(0.7)).counts
        held = held.select(hopeful)
        p_values[numbers[hopeful]] = p_values_above(held.counts, held.inflation, MODEL_ERROR * explained)
        return holm(p_values) <= alpha
