"""Two halves of a dataset's customers: one to search, and one to confirm on (after Webb's holdout approach).

A split by date would not do, as the same households keep shopping.
"""

import zlib
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Floats, Int64s, Mask, Sets, item_hashes
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.evidence.baseline import Baseline
from mining.evidence.effective import p_values_above, poisson_interval
from mining.evidence.strata import Strata
from mining.kernels.holders import Holders, Holdings

_NAMES_A_BATCH = 1 << 17


def least_counts(held: Holdings) -> Floats:
    """The lower ends of 95% intervals."""
    return poisson_interval(held.counts, held.inflation)[0]


class Evidence(NamedTuple):
    held: Holdings
    expected: Floats
    explained: Floats
    splits: Int64s  # as in `Explanation`

    def p_values(self, ratio: float) -> Floats:
        """Against a count of this many times what is explained."""
        return p_values_above(self.held.counts, self.held.inflation, ratio * self.explained)


class Portion:
    """Some transactions, ready to be asked about itemsets."""

    def __init__(self, data: Transactions, strata: Strata) -> None:
        self.data, self.strata, self.holders = data, strata, Holders(data)
        self._baseline: Baseline | None = None

    def baseline(self, control: Control) -> Baseline:
        """It is fitted on first use."""
        self._baseline = self._baseline or Baseline(self.data, self.strata, control)
        return self._baseline

    def evidence(self, sets: Sets, control: Control) -> Evidence:
        baseline = self.baseline(control.stage(0.35))
        expected = baseline.expected(sets, control.stage(0.1))
        explained, splits = baseline.explain(sets, expected, control.stage(0.2))
        return Evidence(self.holders.of(sets, control.stage(0.35)), expected.counts, explained, splits)

    def part(self, chosen: Mask, control: Control) -> "Portion":
        rows = np.flatnonzero(chosen)
        control.stage(0.8)
        data = self.data.select(rows)
        control.stage(0.2)
        return Portion(data, self.strata.select(rows))

    def halves(self, seed: int, control: Control) -> tuple["Portion", "Portion"]:
        """By a hash of the customer's id or, for nobody in particular, of the transaction's."""
        codes = _codes(self.data, control.stage(0.3))
        is_first = item_hashes(codes ^ item_hashes(np.array([seed]))) >> np.uint64(63) == 0
        return self.part(is_first, control.stage(0.35)), self.part(~is_first, control.stage(0.35))


def _codes(data: Transactions, control: Control) -> NDArray[np.uint64]:
    """A checksum of each transaction's customer or id; with neither, its place."""
    codes = np.arange(len(data), dtype=np.uint64)
    if columns := [each for each in (data.context.customers, data.ids) if each is not None]:
        for batch in control.batches(len(data), _NAMES_A_BATCH):
            names = pl.select(pl.coalesce(each[batch] for each in columns)).to_series()
            sums = np.fromiter(map(zlib.crc32, names.drop_nulls().cast(pl.Binary).to_list()), np.uint64)
            codes[batch][names.is_not_null().to_numpy()] = sums
    return codes
