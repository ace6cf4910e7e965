"""Time one sample, so that a job which cannot finish fails at once and says what would."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numba.core.event import install_recorder

from mining.core.arrays import Sets
from mining.core.control import Control
from mining.core.errors import TimeLimitError
from mining.core.query import Query
from mining.itemsets.search import tally
from mining.significance.judge import DRAWING_SHARE, Judge
from mining.significance.options import fewest_samples
from mining.significance.samplers import Sampler
from mining.significance.study import Study

_SCORED_A_SECOND = 100_000_000  # more than any core manages
_BRIEF_SECONDS = 2.0  # a miss of a budget this short may be a hiccup, and a second try costs little
_PROBE_SECONDS = 1.0  # how long one try at a suggestion may take, beyond drawing its sample
_TICK = 1e-9
_MOST_ATTEMPTS = 5  # each that runs out of time may have compiled just one kernel
_THRESHOLDS_TRIED = 12
_LENGTHS_TRIED = range(2, 7)


def time_sample(study: Study, sampler: Sampler, threads: int, control: Control) -> float:
    """The seconds that a sample takes. Raises if `threads` in all could not draw every sample in time."""
    rounds = math.ceil(study.design.samples / threads) + 1  # the pilot is one more
    for _ in range(2):
        budget = max(control.seconds_left / rounds, _TICK)
        seconds = _seconds_within(budget, study, sampler, control.stage(0.9, of_rest=True))
        if seconds is not None:
            return seconds
        if budget > _BRIEF_SECONDS:
            break
    suggested = _suggestions(study, sampler, budget, control.child())
    if suggested:
        fitting = " or ".join(f"{name} {value}" for name, value in suggested.items())
        advice = f"It would fit with {fitting}. Or raise"
    elif study.design.query:
        advice = "No higher min_count or lower max_length that was tried would fit on its own. Raise"
    else:
        advice = "Raise"
    figures: dict[str, Any] = {f"suggested_{name}": value for name, value in suggested.items()}
    raise TimeLimitError(
        f"The job cannot finish within its time_limit: {study.design.samples:,} samples, {threads} at once, "
        f"leave {budget:.3g} seconds for each, and a trial sample took longer. "
        f"{advice} time_limit, or use fewer samples (at least {fewest_samples(study.design.alpha)}).",
        **figures,
        reason="samples_too_slow",
        parameters=["time_limit", "samples"],
    )


def _seconds_within(budget: float, study: Study, sampler: Sampler, control: Control) -> float | None:
    """What is done only once does not count: ordering the family, and compiling or loading kernels."""
    _ = study.counters, study.levels
    for _attempt in range(_MOST_ATTEMPTS):
        with install_recorder("numba:compiler_lock") as compiling:
            seconds = _try_sample(budget, study, sampler, control)
        if not compiling.buffer:
            break
    return seconds if seconds <= budget else None


def _try_sample(budget: float, study: Study, sampler: Sampler, control: Control) -> float:
    try:
        start = time.monotonic()
        rows = sampler.draw(0, control.child(span=(0, DRAWING_SHARE), threads=1, time_limit=budget))
        drawing = time.monotonic() - start
        if _has_too_many_itemsets(budget, study, sampler, rows, control.child(span=(DRAWING_SHARE, 0.6))):
            return math.inf
        judge, start = Judge(study, sampler), time.monotonic()
        judge.add(0, rows, control.child(span=(0.6, 1), threads=1, time_limit=max(budget - drawing, _TICK)))
    except TimeLimitError:
        control.check()
        return math.inf
    return drawing + time.monotonic() - start


def _has_too_many_itemsets(
    budget: float, study: Study, sampler: Sampler, rows: Sets, control: Control
) -> bool:
    """Frequent itemsets are counted far faster than they are listed, so a hopeless case shows early."""
    query = study.design.sample_query
    if query is None or query.kind != "frequent" or budget < _BRIEF_SECONDS:
        return False
    sample, limit = sampler.as_transactions(rows, control.child()), int(min(budget * _SCORED_A_SECOND, 2**62))
    return tally(sample, query, control.child(span=(0, 1), time_limit=budget), limit) > limit


def _suggestions(study: Study, sampler: Sampler, budget: float, control: Control) -> dict[str, int]:
    """The lowest threshold and the greatest length that were tried and fit, each on its own."""
    query = study.design.query
    if query is None:
        return {}
    start = time.monotonic()
    sampler.draw(0, control)
    budget = min(budget, _PROBE_SECONDS + 2 * (time.monotonic() - start))

    def last_that_fits(queries: Iterable[Query]) -> Query | None:
        fitting = None
        for narrower in queries:
            family = study.family.filter(
                pl.col("count") >= narrower.min_count, pl.col("items").list.len() <= narrower.max_length
            )
            trial = replace(study, design=replace(study.design, query=narrower), family=family)
            if family.height and _seconds_within(budget, trial, sampler, control) is None:
                break
            fitting = narrower if family.height else None
        return fitting

    highest = study.counts.max(initial=query.min_count)
    counts = np.unique(np.geomspace(query.min_count, highest, _THRESHOLDS_TRIED).round())[:0:-1]
    lengths = [length for length in _LENGTHS_TRIED if query.min_length <= length < query.max_length]
    suggested = {}
    if higher := last_that_fits(replace(query, min_count=int(count)) for count in counts):
        suggested["min_count"] = higher.min_count
    if shorter := last_that_fits(replace(query, max_length=length) for length in lengths):
        suggested["max_length"] = shorter.max_length
    return suggested
