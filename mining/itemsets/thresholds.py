"""Advice on a threshold whose result fits."""

import math
from collections.abc import Callable
from contextlib import suppress

from mining.core.control import Control
from mining.core.errors import ResultLimitError, TimeLimitError

# The number of rows at a `min_count`, or some number above the limit if there are more than that.
Tally = Callable[[int, int, Control], int]

_ADVICE_SECONDS = 2.0  # a failed job should say so soon, even if its advice is then coarse
_ADVICE_PRECISION = 1.03  # nobody needs the very lowest threshold that fits


def between(low: int, high: int) -> int:
    """Results grow by factors as the threshold falls, so split the range by ratio."""
    return max(math.isqrt(low * high), low + 1)


def result_limit_error(
    tally: Tally, min_count: int, highest: int, transaction_count: int, control: Control
) -> ResultLimitError:
    """Say that `min_count` gives too many rows, and name a threshold that was counted and fits."""
    limit, brief = control.max_results, control.child(time_limit=_ADVICE_SECONDS)
    too_low, fits, rows = min_count, highest + 1, 0
    with suppress(TimeLimitError):
        while fits - too_low > 1 and (rows == 0 or fits > too_low * _ADVICE_PRECISION):
            guess = between(too_low, fits)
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
