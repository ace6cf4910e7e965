"""Turning `top_k` into a threshold.

A search at a guessed threshold either gives enough rows, or shows how fast they grow, which gives the next
guess. Most of a search's cost does not depend on its rows, so the aim is to need few guesses.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int64s
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.thresholds import between
from mining.kernels.arranged import Arranged

# The rows in some data at a `min_count`, or None if there are more than the limit.
Search = Callable[[Transactions, int, int], Arranged | None]

_SPARE_ROWS = 20_000  # listing this many too many is cheaper than another guess
# Times the rows wanted, after which a guess is given up. Frequent sets fold, so theirs cost less.
_MOST_OVERSHOOT, _MOST_CONDENSED_OVERSHOOT = 8, 4
_MOSTLY_SINGLE = 300  # on sparse data, so few rows are mostly single items
_FIRST_ROWS = 4000  # on dense data: cheap to list, and enough to show how they grow
_FIRST_SHARE = 7  # or this many times fewer than wanted: a curve that is extended further overshoots more
_LAST_SHARE = 16  # one in so many rows counts as the last ones
_MODELLED_ITEMS = 100
_SAMPLED_CELLS = 400_000  # with more, the first guesses are made on a sample
_DENSE_CELLS = 2  # are read in the time of one sparse cell
_SAMPLE_STEP = 8  # rows for each one in the sample
_LEAST_SAMPLE_COUNT = 8  # lower counts are mostly chance
_CELLS_A_ROW = 30  # are read in a few times the time that listing a row takes
_GROWTH = 3  # the factor in rows from one point of the fitted curve to the next
_LEAST_BEND, _MOST_BEND, _MOST_RUN_OUT = 0.7, 1.45, 3
# Factors by which a curve is trusted to lower a threshold.
_FURTHEST, _FURTHEST_FROM_FEW, _FURTHEST_RUNNING_OUT = 4, 3, 64
# So long an itemset in sparse data shows a cluster of items, whose subsets may all turn frequent at once.
_CLUSTER_LENGTH, _FURTHEST_IN_CLUSTERS = 6, 1.6


class Top(NamedTuple):
    min_count: int
    rows: Arranged | None  # None if very many tie at that count


def _count_at(rows: Arranged, row: int) -> int:
    return int(rows.counts[rows.buckets_of(np.array(row))])


def down_to(rows: Arranged, min_count: int) -> Arranged:
    """The rows with at least this count."""
    kept = np.count_nonzero(rows.counts >= min_count)
    folded = rows.between(0, int(rows.cell_starts[kept]))
    if 2 * len(folded.items) < len(rows.folded.items):  # a view would keep the rest in memory
        folded = folded._replace(items=folded.items.copy())
    return Arranged(
        rows.counts[:kept],
        rows.lengths[:kept],
        rows.sizes[:kept],
        folded,
        rows.fold_cells[: len(folded.starts)],
        rows.notes[:, : rows.row_starts[kept]],
    )


def find_top(search: Search, data: Transactions, query: Query, wanted: int, highest: int) -> Top:
    """The highest `min_count` that gives at least this many rows, or the query's own if none does."""
    item_counts = np.sort(np.delete(data.item_counts, list(query.exclude)))[::-1]
    if not len(item_counts):
        return Top(query.min_count, search(data, query.min_count, wanted))
    guesses = _Guesses(item_counts, len(data), len(data.rows.items), query.kind != "frequent")
    if guesses.pays_to_sample(wanted) and not query.is_constrained:
        guess = _guess_from_sample(search, data, wanted, guesses)
    else:
        guess = guesses.first(wanted)
    lowest = query.min_count
    too_low, too_high = lowest - 1, max(highest, lowest) + 1
    while too_high - too_low > 1:
        guess = min(max(guess, too_low + 1), too_high - 1)
        rows = search(data, guess, guesses.limit(wanted))
        if rows is None:
            too_low, guess = guess, _above(guess, too_high)
        elif rows.height >= wanted:
            min_count = _count_at(rows, wanted - 1)
            return Top(min_count, down_to(rows, min_count))
        elif guess == lowest:
            return Top(lowest, rows)
        else:
            too_high, guess = guess, guesses.next(rows, guess, guesses.aim(wanted))
            guess = guess if guess > too_low or too_low < lowest else between(too_low, too_high)
    return Top(too_low, None)


def _above(too_low: int, too_high: int) -> int:
    """Rows grow steeply where a guess gives far too many, so the right one is seldom far."""
    return between(too_low, min(too_high, 2 * too_low))


class _Guesses(NamedTuple):
    item_counts: Int64s  # falling
    transaction_count: int
    cells: int
    is_condensed: bool  # the kind

    @property
    def is_dense(self) -> bool:
        """Whether the commonest items are so common that they must meet."""
        return bool(4 * self.item_counts[:12].min(initial=self.transaction_count) > self.transaction_count)

    def pays_to_sample(self, wanted: int) -> bool:
        if self.is_dense:
            return self.cells > _DENSE_CELLS * _SAMPLED_CELLS
        return self.cells > _SAMPLED_CELLS and wanted > _MOSTLY_SINGLE

    def limit(self, wanted: int) -> int:
        return (_MOST_CONDENSED_OVERSHOOT if self.is_condensed else _MOST_OVERSHOOT) * wanted + _SPARE_ROWS

    def aim(self, wanted: int) -> float:
        """A little too deep is cheaper than one more search, and few rows cost next to nothing."""
        return 1.1 * wanted + 20 * math.sqrt(wanted) + min(wanted / 2, self.cells / _CELLS_A_ROW)

    def first(self, wanted: int) -> int:
        if self.is_dense:
            return self._if_independent(min(self.aim(wanted), max(_FIRST_ROWS, wanted / _FIRST_SHARE)))
        rank = wanted if wanted <= _MOSTLY_SINGLE else round(wanted ** (2 / 3))
        return int(self.item_counts[: max(min(rank, 2 * len(self.item_counts) // 3), 1)].min())

    def _if_independent(self, rows: float) -> int:
        """About the threshold that would give this many rows if items came together only by chance.

        An itemset's -log support would be the sum of its items'. The saddle-point approximation says how
        many subsets stay within a sum; here it is worked out for a range of tilts.
        """
        costs = np.log((self.transaction_count + 0.5) / (self.item_counts[:_MODELLED_ITEMS] + 0.25))
        tilted = np.exp2(np.arange(14, -2, -0.25))[:, None] * costs
        odds = np.exp(-tilted)
        chances = odds / (1 + odds)
        spread = (tilted**2 * chances / (1 + odds)).sum(axis=1)
        log_rows = (np.log1p(odds) + tilted * chances).sum(axis=1) - np.log1p(2 * math.pi * spread) / 2
        cost = np.interp(math.log(rows), np.maximum.accumulate(log_rows), chances @ costs)
        return int(self.transaction_count * math.exp(-cost))

    def next(self, rows: Arranged, min_count: int, wanted: float, scale: int = 1) -> int:
        """Extends the curve of rows against threshold, both on a log scale, with the bend that it has.

        On sparse data, longer itemsets may be just ahead, so a curve that flattens is trusted only for very
        many of a condensed kind. The guess is for data of `scale` times the size.
        """
        min_count *= scale
        if rows.height < _GROWTH**2:
            return min_count // 2
        first, second, lowest = (
            scale * _count_at(rows, (rows.height - 1) // _GROWTH**power) for power in (2, 1, 0)
        )
        if lowest - min_count > second - lowest:  # they have stopped growing, so no curve fits
            return max(min_count - 4 * (lowest - min_count), min_count // 2)
        earlier, last = math.log((first + 0.5) / (second - 0.5)), math.log((second + 0.5) / (min_count - 0.5))
        runs_out = self.is_condensed and scale == 1 and rows.height > max(self.transaction_count, _SPARE_ROWS)
        bend = min(
            max(last / earlier, _LEAST_BEND),
            _MOST_RUN_OUT if runs_out else _MOST_BEND if self.is_dense else 1,
        )
        steps = math.log(wanted / rows.height, _GROWTH)
        fall = last * steps * math.pow(bend, min(steps, (steps + 1) / 2, 1.5))
        furthest: float = _FURTHEST if rows.height > _FIRST_ROWS else _FURTHEST_FROM_FEW
        if runs_out:
            fall, furthest = max(fall, _fall_by_last_rows(rows, min_count, wanted)), _FURTHEST_RUNNING_OUT
        is_clustered = not self.is_dense and scale == 1 and rows.lengths.max() >= _CLUSTER_LENGTH
        if is_clustered and wanted > 2 * _GROWTH * rows.height:
            furthest = _FURTHEST_IN_CLUSTERS
        return math.ceil((min_count - 0.5) * max(math.exp(-fall), 1 / furthest) + 0.5)


def _fall_by_last_rows(rows: Arranged, min_count: int, wanted: float) -> float:
    """The log of the threshold's fall. Past a cluster, only the last rows show how slowly they now grow."""
    before = _count_at(rows, rows.height - rows.height // _LAST_SHARE) + 1
    growth = math.log(rows.height / max(rows.sizes[rows.counts >= before].sum(), 1))
    return math.log((before - 0.5) / (min_count - 0.5)) * math.log(wanted / rows.height) / growth


def _guess_from_sample(search: Search, data: Transactions, wanted: int, guesses: _Guesses) -> int:
    sample = Transactions(data.rows.select(np.arange(0, len(data), _SAMPLE_STEP)), data.catalogue)
    affordable = min(wanted, max(guesses.cells // _CELLS_A_ROW, wanted // _SAMPLE_STEP))
    guess, aim = guesses.first(affordable), guesses.aim(wanted)
    min_count, too_low, too_high = guess // _SAMPLE_STEP, _LEAST_SAMPLE_COUNT - 1, len(sample) + 1
    while too_high - too_low > 1:
        min_count = min(max(min_count, too_low + 1), too_high - 1)
        rows = search(sample, min_count, guesses.limit(affordable))
        if rows is None:
            too_low, guess, min_count = min_count, _SAMPLE_STEP * min_count, _above(min_count, too_high)
        elif rows.height >= wanted:  # aim one standard error lower, unless that would multiply the rows
            count, many = _count_at(rows, wanted - 1), int(2 * aim)
            floor = _count_at(rows, many) if many < rows.height else guesses.next(rows, min_count, many)
            return int(_SAMPLE_STEP * max(count - math.sqrt(count * (1 - count / len(sample))), floor))
        else:
            guess = guesses.next(rows, min_count, aim, _SAMPLE_STEP)
            if 2 * rows.height >= affordable:
                break
            too_high, min_count = min_count, guesses.next(rows, min_count, affordable)
    return guess
