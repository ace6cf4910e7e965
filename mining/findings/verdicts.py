"""The verdict of a recount, from a pattern's ratio to its expected count now and in the source."""

from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Mask
from mining.evidence.effective import FEWEST_EFFECTIVE, MODEL_ERROR, poisson_interval
from mining.kernels.holders import Holdings

VERDICTS = pl.Enum(["holds", "gone", "weaker", "chance", "too_few"])  # the first that applies
_GONE_SHARE = 1 / 3  # of its old support; the interval must rule out twice this
_CHANCE_UP_TO = 2.0  # a ratio whose interval stays below this has been tested in earnest


class Standing(NamedTuple):
    """Of each pattern, in one dataset."""

    held: Holdings
    expected: Floats
    lifts: Floats
    transaction_count: int
    has_customers: bool

    @np.errstate(all="ignore")
    def ratios(self) -> tuple[Floats, Floats, Floats]:
        """With the ends of a 95% interval. NaN where none is expected, as when an item does not occur."""
        expected = np.where(self.expected > 0, self.expected, np.nan)
        lower, upper = poisson_interval(self.held.counts, self.held.inflation)
        return self.held.counts / expected, lower / expected, upper / expected


def _has_dwindled(new: Standing, old: Standing) -> Mask:
    """Whether little of the old support is left, and the transactions or the customers make that certain."""
    scale = new.transaction_count / old.transaction_count
    rest = _GONE_SHARE * old.held.counts * scale
    # One household that stops ordering is as little evidence as it was while it ordered.
    _, most = poisson_interval(new.held.counts, np.maximum(new.held.inflation, old.held.inflation))
    is_certain = most <= 2 * rest
    if new.has_customers and old.has_customers:
        # One regular who stays makes the count uncertain, but not that fifty others have stopped.
        _, most = poisson_interval(new.held.customers, 1.0)
        is_certain |= most <= 2 * _GONE_SHARE * old.held.customers * min(scale, 1)
    return is_certain & (new.held.counts <= rest)


@np.errstate(all="ignore")
def verdicts(new: Standing, old: Standing | None) -> pl.Series:
    counts, (ratio, lower, upper) = new.held.counts, new.ratios()
    is_clear = (lower >= MODEL_ERROR) & (counts / new.held.inflation >= FEWEST_EFFECTIVE)
    has_fallen = is_gone = np.zeros(len(counts), np.bool_)
    if old is not None:
        was, was_lower, _ = old.ratios()
        # Smaller strata absorb more of a real pattern, so a ratio can fall while its lift shows no change.
        has_fallen = np.ones(len(counts), np.bool_)
        for now, before in (ratio, was), (new.lifts, old.lifts):
            # The near halves of the two intervals are independent errors.
            error = np.hypot(now * (upper / ratio - 1), before * (1 - was_lower / was))
            has_fallen &= (before - now > error) & (before > MODEL_ERROR * now)
        has_fallen |= ~is_clear & (upper < was) & (was_lower >= MODEL_ERROR)
        is_gone = ~is_clear & _has_dwindled(new, old)
    is_chance = ~is_clear & ((upper < _CHANCE_UP_TO) | (has_fallen & (ratio <= MODEL_ERROR)))
    choices = np.select([is_clear & ~has_fallen, is_gone, has_fallen & ~is_chance, is_chance], range(4), 4)
    return pl.Series("verdict", VERDICTS.categories, VERDICTS).gather(choices)
