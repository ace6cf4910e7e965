"""Two halves of a dataset's customers: one to search, and one to confirm on (after Webb's holdout approach).

A split by date would not do, as the same households keep shopping.
"""

import zlib
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Mask, Sets, item_hashes, numbers_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.evidence.baseline import Baseline
from mining.evidence.effective import p_values_above, poisson_interval
from mining.evidence.strata import Strata
from mining.kernels.holders import Holders, Holdings


class Evidence(NamedTuple):
    held: Holdings
    expected: Floats
    explained: Floats

    @property
    def least_counts(self) -> Floats:
        """The lower ends of 95% intervals."""
        return poisson_interval(self.held.counts, self.held.inflation)[0]

    def p_values(self, ratio: float) -> Floats:
        """Against a count of this many times what is explained."""
        return p_values_above(self.held.counts, self.held.inflation, ratio * self.explained)


class Portion:
    """Some transactions, ready to be asked about itemsets."""

    def __init__(self, data: Transactions, strata: Strata, control: Control) -> None:
        self.data, self.strata, self.holders, self._control = data, strata, Holders(data), control

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline(self.data, self.strata, self._control)

    def evidence(self, sets: Sets) -> Evidence:
        expected = self.baseline.expected(sets, self._control.child())
        explained = self.baseline.explain(sets, expected, self._control.child()).counts
        return Evidence(self.holders.of(sets, self._control.child()), expected, explained)

    def part(self, chosen: Mask) -> "Portion":
        rows = np.flatnonzero(chosen)
        return Portion(self.data.select(rows), self.strata.select(rows), self._control)

    def halves(self, seed: int) -> tuple["Portion", "Portion"]:
        """By a hash of the customer's id or, for nobody in particular, of the transaction's."""
        data = self.data
        codes = np.arange(len(data), dtype=np.uint64)
        customers = data.context.customers
        if names := [each for each in (customers, data.ids) if each is not None]:
            name = pl.select(pl.coalesce(names)).to_series()
            distinct, known = name.drop_nulls().unique(maintain_order=True), name.is_not_null().to_numpy()
            sums = np.fromiter(map(zlib.crc32, distinct.cast(pl.Binary)), np.uint64, len(distinct))
            codes[known] = sums[numbers_of(name)[known]]
        is_first = item_hashes(codes ^ item_hashes(np.array([seed]))) >> np.uint64(63) == 0
        return self.part(is_first), self.part(~is_first)
