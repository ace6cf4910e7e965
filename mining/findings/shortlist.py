"""The search for bundles in one half of the customers: from many frequent sets to a few worth a test."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int64s, Sets, list_column
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.query import Query
from mining.evidence.baseline import Baseline
from mining.evidence.strata import strata_of
from mining.findings.halves import Portion, least_counts
from mining.itemsets.search import find_commonest
from mining.kernels.holders import Holdings

_SETS_A_LENGTH = 30_000
_LOWEST_COUNT = 5  # with fewer, the other half could not confirm it
_FEWEST_CUSTOMERS = 3
_ONE_CHECKED_IN = 100
_FINELY_JUDGED = 50  # times the shortlist's size; the rest are ranked with no regard to strata
_LISTED_AN_ITEM = 8  # a bundle of four and its subsets hold each item seven times


class Candidates(NamedTuple):
    sets: Sets
    min_counts: dict[str, int]  # by length


def candidates_in(half: Portion, limits: Query, control: Control) -> Candidates:
    """Each length has its own threshold, so that the many long sets do not crowd out rare pairs."""
    lengths = range(max(limits.min_length, 2), limits.max_length + 1)
    columns, min_counts = [], {}
    for length in lengths:
        stage = control.stage(1 / len(lengths))
        query = replace(
            limits, min_count=_LOWEST_COUNT, min_length=length, max_length=length, min_customers=1
        )
        found = find_commonest(_SETS_A_LENGTH, half.data, query, stage.stage(0.8))
        if _is_crowded_out(half, found, stage.stage(0.1)):
            query = replace(query, min_customers=_FEWEST_CUSTOMERS)
            found = find_commonest(_SETS_A_LENGTH, half.data, query, stage.stage(0.1))
        columns.append(found.frame["items"])
        min_counts[str(length)] = found.details["min_count"]
    return Candidates(Sets.from_column(pl.concat(columns)), min_counts)


def _is_crowded_out(half: Portion, found: Patterns, control: Control) -> bool:
    """Whether standing orders may have used up the search. One that leaves them out is much slower."""
    if half.data.context.customers is None or found.details["min_count"] == _LOWEST_COUNT:
        return False
    some = Sets.from_column(found.frame["items"].gather_every(_ONE_CHECKED_IN))
    useful = np.count_nonzero(half.holders.of(some, control).customers >= _FEWEST_CUSTOMERS)
    return bool(useful * _ONE_CHECKED_IN < _SETS_A_LENGTH / 4)


def gains(held: Holdings, explained: Floats, min_ratio: float) -> Floats:
    """What is safely left of each count above what is explained, in money if there is any; or 0."""
    least = least_counts(held)
    worth = held.amounts / np.maximum(held.counts, 1) if held.amounts.any() else 1
    return (least - explained) * np.maximum(worth, 1e-9) * (least > min_ratio * explained)


def shortlist(half: Portion, sets: Sets, min_ratio: float, size: int, control: Control) -> tuple[Sets, int]:
    """A varied choice of the most promising sets, and how many had any promise."""
    held = half.holders.of(sets, control.stage(0.25))
    coarse = Baseline(half.data, strata_of(half.data, []), control.stage(0.05))
    expected = coarse.expected(sets, control.stage(0.05))
    hopeful = np.flatnonzero(gains(held, expected.counts, min_ratio))
    sets, held, expected = sets.select(hopeful), held.select(hopeful), expected.select(hopeful)
    explained = coarse.explain(sets, expected, control.stage(0.35)).counts
    ranked = _best_first(gains(held, explained, min_ratio))
    beyond, sets = max(len(ranked) - _FINELY_JUDGED * size, 0), sets.select(ranked[: _FINELY_JUDGED * size])
    evidence = half.evidence(sets, control.stage(0.3))
    ranked = _best_first(gains(evidence.held, evidence.explained, min_ratio))
    listed: Counter[int] = Counter()
    chosen: list[int] = []
    # As `include_items` are.
    everywhere = set(np.flatnonzero(np.bincount(sets.items) == len(sets.offsets) - 1))
    for number, items in zip(ranked, as_sets(sets.select(ranked)), strict=True):
        if len(chosen) < size and all(listed[item] < _LISTED_AN_ITEM for item in items - everywhere):
            chosen.append(number)
            listed.update(items)
    return sets.select(np.array(chosen, np.int64)), len(ranked) + beyond


def _best_first(values: Floats) -> Int64s:
    """The places of those above 0."""
    return np.argsort(-values, kind="stable")[: np.count_nonzero(values)]


def as_sets(sets: Sets) -> list[frozenset[int]]:
    return list(map(frozenset, list_column(*sets).to_list()))
