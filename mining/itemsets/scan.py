"""How many itemsets each threshold would give."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import Any

import polars as pl

from mining.core.errors import TimeLimitError
from mining.core.patterns import Patterns, Provenance
from mining.core.query import Kind, Query
from mining.core.transactions import Transactions
from mining.formats import Data
from mining.itemsets.options import SCAN_SECONDS, ScanOptions
from mining.itemsets.search import tally

MAX_COUNT = 2**53  # any more would not survive a JSON client
_PRACTICE = [["a", "b", "c"], ["a", "b"], ["a", "c"], ["b", "c"]]

# Dense data is explored above a tenth, where small steps multiply the count; sparse data far below.
_TOP_PERCENTAGES = (100, 95, 90, 80, 70, 60, 50, 40, 30, 25, 20, 15, 10)
_LOWER_PERCENTAGES = (70, 50, 30, 20, 15, 10)  # of a tenth, then of a hundredth, and so on


def _round_supports() -> Iterator[Fraction]:
    yield from (Fraction(percentage, 100) for percentage in _TOP_PERCENTAGES)
    for power in count(1):
        yield from (Fraction(percentage, 100 * 10**power) for percentage in _LOWER_PERCENTAGES)


def _ladder(transaction_count: int, highest: int, lowest: int) -> dict[int, float]:
    """Falling counts, each with a short min_support that resolves to it."""
    rungs: dict[int, float] = {}
    for support in _round_supports():
        threshold = math.ceil(support * transaction_count)
        if threshold <= lowest:
            break
        if threshold <= highest:
            rungs.setdefault(threshold, float(support))
    if lowest > transaction_count:
        return rungs
    for digits in count(1):
        support = Fraction(lowest * 10**digits // transaction_count, 10**digits)
        if math.ceil(support * transaction_count) == lowest:
            break
    return rungs | {lowest: float(support)}


def threshold_scan(data: Data, patterns: Kind = "frequent", **keywords: Any) -> Patterns:
    """Exact counts down a ladder of thresholds, as far as `time_limit` (here 10 seconds by default) allows.

    `min_support` or `min_count` is optional, and sets the last rung.
    """
    options, control = ScanOptions.parse(keywords | {"patterns": patterns}, time_limit=SCAN_SECONDS)
    data = options.narrow(data)
    query = options.query(data, patterns)
    with control.paused():  # a first scan would otherwise spend all its time compiling
        tally(Transactions.from_rows(_PRACTICE), Query(patterns, 1), control.child())

    ladder = _ladder(len(data), int(data.item_counts.max(initial=0)), query.min_count)
    rows: list[tuple[int, float, int]] = []
    stopped_because = "finished"
    for threshold, support in ladder.items():
        try:
            stage = control.stage(1 / (len(ladder) - len(rows)), of_rest=True)
            found = tally(data, replace(query, min_count=threshold), stage, MAX_COUNT)
        except TimeLimitError:
            stopped_because = "time_limit"
            break
        if found > MAX_COUNT:
            stopped_because = "count_limit"
            break
        rows.append((threshold, support, found))
        if control.time_limit:
            control.report(1 - control.seconds_left / control.time_limit)
    control.check_size(len(rows))
    control.report(1)
    schema = {"threshold_count": pl.Int64, "threshold_support": pl.Float64, "result_count": pl.Int64}
    details = {
        **query.details(data.catalogue),
        **options.scope_details,
        "kind": "threshold_scan",
        "patterns": patterns,
        "stopped_because": stopped_because,
        "min_count": rows[-1][0] if rows else None,
    }
    frame = pl.DataFrame(rows, schema, orient="row")
    return Patterns(frame, data.catalogue, len(data), details, "threshold_scan", Provenance(data))
