"""Groupings, such as by day, that catch what the strata are too coarse for."""

from functools import partial

import numpy as np

from mining.core.arrays import Floats, Int32s, Int64s, Sets
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.evidence.chances import Expectation, fit
from mining.evidence.effective import MODEL_ERROR
from mining.evidence.expected import expected_counts
from mining.evidence.margins import counts_by_stratum
from mining.evidence.strata import LOCAL_DAYS, Strata

_UNEVEN_DEVIATIONS = 3


def _clumping(data: Transactions, groups: Int32s, control: Control) -> Floats:
    """For each item, the pairs of its sales that fall in one group, each over that group's share of all.

    If an item sells evenly, that is about the number of all such pairs (Potthoff and Whittinghill).
    """
    items, of_cell, counts = counts_by_stratum(data, groups, control.stage(0.6))
    control.stage(0.4)
    shares = np.bincount(groups, data.rows.lengths) / max(len(data.rows.items), 1)
    return np.bincount(items, counts * (counts - 1.0) / shares[of_cell], data.item_count).astype(float)


class Check:
    """A grouping that is too fine to use for every itemset.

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


def checks_for(data: Transactions, strata: Strata, independent: bool, control: Control) -> list[Check]:
    checks: dict[str, Check] = {}
    for name, groups in strata.checks.items():
        stage, usual = control.stage(1 / len(strata.checks)), data.item_counts * (data.item_counts - 1.0)
        if name == LOCAL_DAYS:  # what the strata and the days of all places show is no news
            by_strata = _clumping(data, strata.numbers, stage.stage(0.5))
            usual = np.max([usual, by_strata, checks["day"].clumping], axis=0)
        checks[name] = Check(data, groups, independent, usual, 1 if name == LOCAL_DAYS else 2, stage.stage(1))
    return list(checks.values())
