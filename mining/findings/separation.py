"""Whether every item of an itemset helps to tell two groups of transactions apart."""

from typing import NamedTuple

import numpy as np

from mining.core.arrays import Floats, Int64s, Mask, Sets, offsets_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.findings.fisher import log_p_values
from mining.kernels.holders import Holdings
from mining.kernels.listings import distinct_sets, rows_of
from mining.kernels.set_index import build_index
from mining.kernels.stretches import count_in_stretches

_CELLS_AT_ONCE = 4_000_000


class Side(NamedTuple):
    data: Transactions
    held: Holdings

    def inflation(self, rate: Floats) -> Floats:
        """The squared residuals of customers over those of transactions, around a rate that both sides share.

        It is Kish's figure for a rare itemset, but also allows for a regular customer who never buys it.
        """
        held, visits = self.held, np.bincount(self.data.customer_numbers)
        by_customer = held.squares - 2 * rate * held.products + rate**2 * float(visits @ visits)
        by_transaction = held.counts - 2 * rate * held.counts + rate**2 * float(len(self.data))
        return np.divide(by_customer, by_transaction, out=np.ones(len(rate)), where=by_transaction > 1e-9)


class Comparison:
    """A family of itemsets in two groups."""

    def __init__(self, sets: Sets, ours: Side, theirs: Side, has_spare_items: bool) -> None:
        """Closed and maximal sets have spare items: those that come with their other items anyway."""
        self._sets, self._sides, self._has_spare_items = sets, (ours, theirs), has_spare_items
        self._index = build_index(sets)

    def weakest_items(self, numbers: Int64s, inflation: Floats, control: Control) -> Floats:
        """For these sets, the p-value of the item that adds least; 1 for the others.

        An item is tested among the holders of the set's other items, and must point the same way as the set.
        """
        p_values, (ours, theirs) = np.ones(len(inflation)), self._sides
        batches = np.array_split(numbers, int(np.sum(self._sets.lengths[numbers] ** 2)) // _CELLS_AT_ONCE + 1)
        for some in batches if len(numbers) else ():
            stage = control.stage(1 / len(batches))
            a, b, chosen = ours.held.counts[some], theirs.held.counts[some], self._sets.select(some)
            wider = self._counts(_each_without_one(chosen), stage.stage(0.3))
            if self._has_spare_items:
                is_spare = wider.sum(axis=0) == (a + b)[chosen.owners()]
                if is_spare.any():
                    chosen = self._generators(chosen, a + b, is_spare, stage.stage(0.4))
                    wider = self._counts(_each_without_one(chosen), stage.stage(0.2))
            stage.stage(1)
            owners, (wider_a, wider_b) = chosen.owners(), wider
            log_p = log_p_values(a[owners], wider_a, b[owners], wider_b, inflation[some][owners])
            direction = np.sign(a * len(theirs.data) - b * len(ours.data))
            log_p[np.sign(a[owners] * wider_b - b[owners] * wider_a) != direction[owners]] = 0
            p_values[some] = np.exp(np.maximum.reduceat(log_p, chosen.offsets[:-1]))
        return p_values

    def _counts(self, sets: Sets, control: Control) -> Int64s:
        """A line for each side. Most subsets are in the family, and need no pass over the data."""
        rows = rows_of(self._index, sets)
        counts, others = np.array([side.held.counts[rows] for side in self._sides]), np.flatnonzero(rows < 0)
        if len(others):
            distinct, places = distinct_sets(sets.select(others))
            for line, side in zip(counts, self._sides, strict=True):
                line[others] = count_in_stretches(side.data, distinct, control.stage(0.5))[places]
        return counts

    def _generators(self, sets: Sets, counts: Int64s, may_go: Mask, control: Control) -> Sets:
        """Without spare items, which are neither for nor against a set. The commonest are tried first.

        Only the entries that `may_go` are spare in the whole set, so no other can be in a part of it.
        """
        commonness = self._sides[0].data.item_counts + self._sides[1].data.item_counts
        while (may_go := may_go & (sets.lengths > 1)[sets.owners()]).any():
            cells, owners = np.flatnonzero(may_go), sets.owners()
            cells = cells[np.lexsort((-commonness[sets.items[cells]], owners[cells]))]
            cells = cells[np.diff(owners[cells], prepend=-1) > 0]  # the commonest of each set
            numbers = owners[cells]
            smaller = _without(sets.select(numbers), cells - sets.offsets[numbers])
            is_spare = self._counts(smaller, control.stage(0.3, of_rest=True)).sum(axis=0) == counts[numbers]
            may_go[cells], lengths = False, sets.lengths
            lengths[numbers[is_spare]] -= 1
            sets = Sets(offsets_of(lengths), np.delete(sets.items, cells[is_spare]))
            may_go = np.delete(may_go, cells[is_spare])
        return sets


def _without(sets: Sets, positions: Int64s) -> Sets:
    """Each set without the item at one position."""
    return Sets(offsets_of(sets.lengths - 1), np.delete(sets.items, sets.offsets[:-1] + positions))


def _each_without_one(sets: Sets) -> Sets:
    """For each entry of `items`, the rest of its set."""
    owners = sets.owners()
    return _without(sets.select(owners), np.arange(len(owners)) - sets.offsets[owners])
