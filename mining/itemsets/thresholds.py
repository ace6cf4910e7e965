"""Choosing a threshold by counting. A count stops at its limit, so too low a guess costs little."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int64s
from mining.core.control import Control
from mining.core.errors import ResultLimitError, TimeLimitError
from mining.core.query import Query
from mining.core.transactions import Transactions

# The number of rows at a `min_count`, or some number above the limit if there are more than that.
Tally = Callable[[int, int, Control], int]
# The rows in some data at a `min_count`, by falling count, or None if there are more than the limit.
Search = Callable[[Transactions, int, int], pl.DataFrame | None]

_SPARE_ROWS = 20_000  # listing this many too many is cheaper than another guess
_MOST_OVERSHOOT = 12  # times the rows wanted, after which a guess is given up
_MOSTLY_SINGLE = 300  # on sparse data, so few rows are mostly single items
_AIM = 1.3  # times the rows wanted: a little too deep is cheaper than one more search
_SAMPLED_CELLS = 400_000  # with more, the first guesses are made on a sample
_SAMPLE_STEP = 8  # rows for each one in the sample
_LEAST_SAMPLE_COUNT = 8  # lower counts are mostly chance
_CELLS_A_ROW = 30  # a sample is quick only while reading it costs more than listing its rows
_ADVICE_SECONDS = 2.0  # a failed job should say so soon, even if its advice is then coarse
_ADVICE_PRECISION = 1.03  # nobody needs the very lowest threshold that fits


def _between(low: int, high: int) -> int:
    """Results grow by factors as the threshold falls, so split the range by ratio."""
    return max(math.isqrt(low * high), low + 1)


class Top(NamedTuple):
    min_count: int
    rows: pl.DataFrame | None  # None if very many tie at that count


def _limit(wanted: int) -> int:
    return _MOST_OVERSHOOT * wanted + _SPARE_ROWS


def find_top(search: Search, data: Transactions, query: Query, wanted: int, highest: int) -> Top:
    """The highest `min_count` that gives at least this many rows, or the query's own if none does.

    A guess that is too high shows how the rows grow, which gives the next. One far too low stops early.
    """
    lowest, item_counts = query.min_count, np.sort(np.delete(data.item_counts, list(query.exclude)))[::-1]
    too_low, too_high = lowest - 1, max(highest, lowest) + 1
    if len(data.rows.items) > _SAMPLED_CELLS and not query.is_constrained:
        guess = _guess_from_sample(search, data, wanted, item_counts)
    else:
        guess = _first_guess(item_counts, wanted)
    while too_high - too_low > 1:
        guess = min(max(guess, too_low + 1), too_high - 1)
        rows = search(data, guess, _limit(wanted))
        if rows is None:
            too_low, guess = guess, _between(guess, too_high)
        elif rows.height >= wanted:
            min_count = int(rows["count"][wanted - 1])
            return Top(min_count, rows.filter(pl.col("count") >= min_count))
        elif guess == lowest:
            return Top(lowest, rows)
        else:
            too_high, guess = guess, _next_guess(rows["count"], guess, wanted)
            guess = guess if guess > too_low or too_low < lowest else _between(too_low, too_high)
    return Top(too_low, None)


def _first_guess(item_counts: Int64s, wanted: int) -> int:
    """The count of one of the commonest items. If they are so common that they must meet, a few do."""
    few = item_counts[: wanted.bit_length() + 2]
    if len(few) and few[-1] > few[0] / 2:
        return int(few[-1])
    rank = min(wanted if wanted <= _MOSTLY_SINGLE else round(wanted ** (2 / 3)), len(item_counts) // 2)
    return int(item_counts[:rank].min(initial=few.max(initial=1)))


def _guess_from_sample(search: Search, data: Transactions, wanted: int, item_counts: Int64s) -> int:
    sample = Transactions(data.rows.select(np.arange(0, len(data), _SAMPLE_STEP)), data.catalogue)
    affordable = min(wanted, len(data.rows.items) // _CELLS_A_ROW)
    guess = _first_guess(item_counts, affordable)
    min_count = max(guess // _SAMPLE_STEP, _LEAST_SAMPLE_COUNT)
    while (rows := search(sample, min_count, _limit(affordable))) is not None:
        counts = rows["count"]
        if len(counts) >= wanted:  # aim one standard error lower
            count = int(counts[wanted - 1])
            return int(_SAMPLE_STEP * (count - math.sqrt(count * (1 - count / len(sample)))))
        guess = _next_guess(_SAMPLE_STEP * counts, _SAMPLE_STEP * min_count, wanted)
        if 3 * len(counts) >= affordable or min_count == _LEAST_SAMPLE_COUNT:
            break
        min_count = max(min(_next_guess(counts, min_count, affordable), min_count - 1), _LEAST_SAMPLE_COUNT)
    return guess


def _next_guess(counts: pl.Series, min_count: int, wanted: int) -> int:
    """Takes the rows to go on growing by the power of the threshold that gave the last three quarters."""
    if len(counts) < 8:
        return min_count // 2
    quartile = counts[len(counts) // 4]
    if counts[-1] - min_count > quartile - counts[-1]:  # they have stopped growing, so no power fits
        return max(min_count - 4 * int(counts[-1] - min_count), min_count // 2)
    power = math.log(4) / math.log((quartile + 0.5) / (min_count - 0.5))
    return round(min_count * max(math.pow(len(counts) / (_AIM * wanted), 1 / power), 1 / 4))


def result_limit_error(
    tally: Tally, min_count: int, highest: int, transaction_count: int, control: Control
) -> ResultLimitError:
    """Say that `min_count` gives too many rows, and name a threshold that was counted and fits."""
    limit, brief = control.max_results, control.child(time_limit=_ADVICE_SECONDS)
    too_low, fits, rows = min_count, highest + 1, 0
    with suppress(TimeLimitError):
        while fits - too_low > 1 and (rows == 0 or fits > too_low * _ADVICE_PRECISION):
            guess = _between(too_low, fits)
            # One slow count must not use up the time. Taking it as too low errs on the safe side.
            try:
                found = tally(guess, limit, brief.child(time_limit=_ADVICE_SECONDS / 3))
            except TimeLimitError:
                brief.check()
                found = limit + 1
            if found > limit:
                too_low = guess
            else:
                fits, rows = guess, found
    detail = f"At min_count {min_count:,} there are more than max_results ({limit:,}) rows. "
    if rows == 0:
        return ResultLimitError(
            f"{detail}No higher threshold was found to give a result that fits. "
            "Set max_length, ask for a more condensed kind such as closed or maximal, or raise max_results.",
            parameters=["max_length", "kind", "max_results"],
        )
    return ResultLimitError(
        f"{detail}Use min_count {fits} (a support of about {fits / transaction_count:.3g}), "
        f"which gives {rows:,}; or set max_length, or raise max_results.",
        suggested_min_count=fits,
        suggested_result_count=rows,
        parameters=["min_count", "max_length", "max_results"],
    )
