"""Strata: groups of transactions that are alike in season and place, within which chance is judged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, numbers_of
from mining.core.context import Context, find_column, require_column
from mining.core.control import Control
from mining.core.errors import InvalidParameterError, MissingContextError
from mining.core.transactions import Transactions
from mining.formats.values.names import role_of

_PERIODS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q"}
# In a stratum of n transactions, 1/n of a real pattern passes for the stratum itself.
_SMALL = 20  # a further segment is not worth strata under this, nor the first under half of it
_TINY = 5  # only those under this are pooled, as pooling lets a season or a store through
_LONGEST_POOL = 62  # days from its first month's start to its last's; more would pool a season away
_FEW = 0.02  # of the transactions
_POOLED = -2  # in place of a segment's value
_DAYS_SINCE_MONDAY = 3  # on the day from which dates count
LOCAL_DAYS = "day in each place"  # the name of a check


class Strata(NamedTuple):
    """The arrays number each transaction's stratum, place and period, from 0."""

    numbers: Int32s
    places: Int32s
    periods: Int32s
    within: list[str]
    pooled_count: int
    # Other ways to group the transactions, by name, which catch what these strata are too coarse for.
    checks: dict[str, Int32s]

    def select(self, rows: Int64s) -> "Strata":
        checks = {name: groups[rows] for name, groups in self.checks.items()}
        return Strata(
            self.numbers[rows], self.places[rows], self.periods[rows], self.within, self.pooled_count, checks
        )

    @property
    def details(self) -> dict[str, Any]:
        return {
            "within": self.within,
            "checked_by": list(self.checks),
            "stratum_count": int(self.numbers.max(initial=0)) + 1,
            "pooled_transaction_count": self.pooled_count,
        }


def _has_customer(context: Context) -> list[pl.Series]:
    """Orders with no customer often come from a channel of their own, with its own range."""
    if context.customers is None:
        return []
    return [context.customers.is_not_null().alias("has_customer")]


def named_columns(context: Context, within: Sequence[str]) -> tuple[str | None, list[pl.Series]]:
    """The period and the segments that `within` names."""
    segments = (*context.segments, *_has_customer(context))
    periods = {name.lower() for name in within if find_column(segments, name) is None} & set(_PERIODS)
    if len(periods) > 1:
        raise InvalidParameterError(
            f"within takes one of {', '.join(_PERIODS)}, and any segments.",
            reason="several_periods",
            parameters=["within"],
        )
    if periods and context.dates is None:
        raise MissingContextError("within", "date")
    names = (name for name in dict.fromkeys(within) if name and name.lower() not in periods)
    return min(periods, default=None), [require_column(segments, name, "segment", "within") for name in names]


def strata_of(
    data: Transactions, within: Sequence[str] | None = None, control: Control | None = None
) -> Strata:
    """By default a calendar month in one store, pooled and checked. Named strata are kept as they are."""
    dates, control = data.context.dates, control or Control(1)
    control.stage(0.1)
    period, segments = named_columns(data.context, within or ())
    if within is None and dates is not None:
        period = "month"
    periods = np.zeros(len(data), np.int32)
    if period and dates is not None:
        starts = dates.dt.truncate(_PERIODS[period]).dt.epoch("d")
        periods = (starts - starts.min() + 1).fill_null(0).to_numpy().astype(np.int32)
    checks: dict[str, Int32s] = {}
    if within is None:
        segments, too_fine = _default_segments(data, periods, control.stage(0.3))
        control.stage(0.15)
        times = (
            [] if dates is None else [dates.dt.epoch("d").alias("day"), dates.dt.weekday().alias("weekday")]
        )
        checks = {each.name: _combined(numbers_of(each)) for each in (*times, *too_fine)}
    control.stage(0.15)
    values = [numbers_of(segment) for segment in segments]
    exact = _combined(periods, *values)
    if within is None:
        _pool_places(values)
    control.stage(0.1)
    places = _combined(np.zeros_like(periods), *values)
    numbers = _combined(places, periods)
    control.stage(0.1)
    if within is None and period:
        numbers = _pool_periods(numbers, places, periods)
    control.stage(0.1)
    if within is None and dates is not None and places.any():
        checks[LOCAL_DAYS] = _local_days(numbers, dates)
    names = [*filter(None, [period]), *(segment.name for segment in segments)]
    pooled_count = int(np.sum(_sizes(numbers) > _sizes(exact))) if exact.any() else 0
    return Strata(numbers, places, _combined(periods), names, pooled_count, checks)


def _local_days(strata: Int32s, dates: pl.Series) -> Int32s:
    """Each stratum by day where a day has enough transactions, and elsewhere by week where a week has."""
    days = dates.dt.epoch("d").fill_null(0).to_numpy()
    times = np.zeros(len(strata), np.int32)
    for time in 2 * ((days + _DAYS_SINCE_MONDAY) // 7) + 1, 2 * days:
        times = np.where(_sizes(_combined(strata, time)) >= _SMALL / 2, time, times)
    return _combined(strata, times)


def _combined(*columns: Int32s) -> Int32s:
    """A number for each combination of values that occurs."""
    numbers = np.zeros(len(columns[0]), np.int32)
    for column in filter(np.any, columns):
        numbers = numbers_of(pl.Series((numbers.astype(np.int64) << 32) + column))
    return numbers


def _sizes(numbers: Int32s) -> Int64s:
    """For each transaction, how many share its number."""
    return np.bincount(numbers)[numbers]


def _default_segments(
    data: Transactions, periods: Int32s, control: Control
) -> tuple[list[pl.Series], list[pl.Series]]:
    """Stores first: those that leave most transactions in strata of a fair size, and those that would not.

    A column of a table that is mined as items is not held fixed, or nothing could be found about it.
    """
    attributes = data.catalogue.attributes
    mined = set() if attributes is None else set(attributes.unique())
    segments = [segment for segment in data.context.segments if segment.name not in mined]
    chosen: list[pl.Series] = []
    too_fine, numbers = [], periods
    for segment in sorted(segments, key=lambda segment: role_of(segment.name) != "place"):
        control.stage(1 / (len(segments) + 1))
        finer = _combined(numbers, numbers_of(segment))
        if np.median(_sizes(finer)) >= (_SMALL if chosen else _SMALL / 2):
            chosen, numbers = [*chosen, segment], finer
        else:
            too_fine.append(segment)
    for segment in (each for each in _has_customer(data.context) if each.n_unique() > 1):
        if (
            np.mean((_sizes(_combined(numbers, numbers_of(segment))) < _SMALL) & (_sizes(numbers) >= _SMALL))
            < _FEW
        ):
            chosen.append(segment)
    return chosen, too_fine


def _pool_places(values: list[Int32s]) -> None:
    """Places that are tiny over the whole time lose their last segment, then the one before."""
    for depth in range(len(values), 0, -1):
        values[depth - 1][_sizes(_combined(*values[:depth])) < _TINY] = _POOLED


def _pool_periods(numbers: Int32s, places: Int32s, periods: Int32s) -> Int32s:
    """A tiny stratum takes in the tiny ones that follow it in the same place."""
    sizes = np.bincount(numbers)
    members = np.empty(len(sizes), np.int64)  # a transaction of each
    members[numbers] = np.arange(len(numbers))
    places, periods = places[members], periods[members]
    small = np.flatnonzero((sizes < _TINY) & (periods > 0))  # period 0 is that of the undated
    small = small[np.lexsort((periods[small], places[small]))]
    pools = np.arange(len(sizes), dtype=np.int32)
    pool = pool_place = pool_start = -1
    for stratum, place, period in np.column_stack([small, places[small], periods[small]]).tolist():
        if place == pool_place and period - pool_start <= _LONGEST_POOL and sizes[pool] < _TINY:
            pools[stratum] = pool
            sizes[pool] += sizes[stratum]
        else:
            pool, pool_place, pool_start = stratum, place, period
    return _combined(pools[numbers])
