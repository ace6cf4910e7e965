"""A few different sets of items that are worth a trial.

Half of the customers are searched, and the other half tests a shortlist, so the search needs no correction.
The figures that are shown come from all the data, where users can check them.
"""

from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Mask, Sets
from mining.core.control import Control
from mining.core.patterns import Patterns, Provenance
from mining.evidence.effective import holm
from mining.evidence.strata import strata_of
from mining.findings.halves import Evidence, Portion, least_counts
from mining.findings.options import BundleOptions
from mining.findings.shortlist import as_sets, candidates_in, shortlist
from mining.findings.similarity import Similarity
from mining.formats import Data
from mining.kernels.stretches import count_in_stretches
from mining.scope.figures import context_columns, undefined_as_null

MOST_FROM_ONE_CUSTOMER = 0.25  # of a bundle's count
_MOST_OF_IT = 0.5  # of a set's count above expectation
_SHORTEST_SHORTLIST = 100
_SHORTLISTED_A_BUNDLE = 10
_RECENT_SHARE = 0.25  # of the transactions with a date

# What candidates fall at, in turn, and why nothing is listed if the last of them fall there.
_STEPS = {
    "similar_items": "Every set that is bought often enough holds two similar items. "
    "To allow those, set similar_items to keep.",
    "explained": "No set is bought clearly more often than basket size, season, store "
    "and its own parts explain.",
    "not_shortlisted": "",
    "not_confirmed": "Some sets looked promising in one half of the customers, "
    "but none was confirmed in the other half.",
    "few_customers": "The sets that were confirmed rest on too few customers.",
    "part_of_larger": "",
    "overlap": "",
    "max_bundles": "",
}
_NO_CANDIDATES = (
    "No set of items within the limits is bought often enough, by enough customers, to be tested. "
    "Use more data, or a `level` such as the category."
)


def find_bundles(data: Data, **keywords: Any) -> Patterns:
    """Sets in which every item adds something, by falling money above expectation, or by count with no money.

    The summary says how many candidates fell at each step and, if none is left, why.
    """
    options, control = BundleOptions.parse(keywords)
    data = options.narrow(data)
    limits = options.limits(data.catalogue)
    whole = Portion(data.without(limits.exclude), strata_of(data, options.within, control.stage(0.03)))
    searched, other = whole.halves(options.seed, control.stage(0.08))
    sets, min_counts = candidates_in(searched, limits, control.stage(0.3))
    control.stage(0.02)
    left, similarity = [len(sets.lengths)], Similarity(data.catalogue)

    if options.similar_items == "skip":
        sets = sets.select(np.flatnonzero(~similarity.within(sets)))
    left.append(len(sets.lengths))
    size = max(_SHORTEST_SHORTLIST, _SHORTLISTED_A_BUNDLE * options.max_bundles)
    sets, promising = shortlist(searched, sets, options.min_ratio, size, control.stage(0.35))
    left += [promising, len(sets.lengths)]
    adjusted = holm(other.evidence(sets, control.stage(0.06)).p_values(options.min_ratio))

    evidence = whole.evidence(sets, control.stage(0.12))
    held, excess = evidence.held, evidence.held.counts - evidence.expected
    with np.errstate(all="ignore"):
        money = excess * held.amounts / held.counts
    order = np.argsort(-(excess if data.context.amounts is None else money), kind="stable")
    # All the data may show an uneven item that neither half could.
    order = order[
        ((adjusted <= options.alpha) & (held.counts > options.min_ratio * evidence.explained))[order]
    ]
    left.append(len(order))
    is_widespread = (held.most <= MOST_FROM_ONE_CUSTOMER * held.counts) & (
        held.customers >= limits.min_customers
    )
    order = order[is_widespread[order]]
    left.append(len(order))
    is_listed, is_part = _choose(
        as_sets(sets.select(order)), excess[order], options.max_overlap + len(limits.include)
    )
    left.append(int(np.sum(~is_part)))
    order = order[is_listed]
    left += [len(order), min(len(order), options.max_bundles)]
    order = order[: options.max_bundles]
    control.check_size(len(order))

    recent = _recent_ratios(whole, sets, control.stage(1))
    frame = _table(whole, sets, evidence, adjusted, money, recent)[order]
    fallen = dict(zip(_STEPS, (-np.diff(left)).tolist(), strict=True))
    details = {
        **limits.details(data.catalogue),
        **options.model_dump(
            include={"max_bundles", "min_ratio", "alpha", "seed", "similar_items", "max_overlap"}
        ),
        **options.scope_details,
        **whole.strata.details,
        "kind": "bundles",
        "min_count": min(min_counts.values()),
        "min_count_by_length": min_counts,
        "similar_by": None
        if options.similar_items == "keep"
        else getattr(similarity.column, "name", "label"),
        "ranked_by": "excess_count" if data.context.amounts is None else "excess_amount",
        "candidate_count": left[0],
        "fell_at": fallen,
        "empty_because": None if len(order) else _why_empty(fallen),
    }
    control.report(1)
    return Patterns(frame, data.catalogue, len(data), details, "bundles", Provenance(data))


def _why_empty(fallen: dict[str, int]) -> str:
    last = next((step for step in reversed(_STEPS) if fallen[step]), None)
    if last is None:
        return _NO_CANDIDATES
    skipped = f" {fallen['similar_items']:,} sets with two similar items were skipped." * bool(
        fallen["similar_items"]
    )
    return _STEPS[last] + skipped * (last != "similar_items")


def _choose(sets: list[frozenset[int]], excess: Floats, max_overlap: int) -> tuple[Mask, Mask]:
    """Which of these, best first, are listed; and which lie within a listed one that accounts for them.

    A set gives its turn to the largest such set that can still be listed.
    """
    supersets: dict[frozenset[int], list[int]] = {items: [] for items in sets}
    for number, items in enumerate(sets):
        for part in (frozenset(each) for size in range(2, len(items)) for each in combinations(items, size)):
            supersets.get(part, []).append(number)
    listed: list[int] = []
    is_part = np.zeros(len(sets), np.bool_)
    for number, items in enumerate(sets):
        larger = [other for other in supersets[items] if excess[other] >= _MOST_OF_IT * excess[number]]
        for choice in sorted([*larger, number], key=lambda each: -len(sets[each])):
            if choice in listed or all(len(sets[choice] & sets[other]) <= max_overlap for other in listed):
                listed += [choice] * (choice not in listed)
                is_part[number] = choice != number
                break
    is_listed = np.isin(np.arange(len(sets)), listed)
    return is_listed, is_part & ~is_listed


def _recent_ratios(whole: Portion, sets: Sets, control: Control) -> Floats:
    """0 for a set that no longer occurs, even if its items are gone too."""
    dates = whole.data.context.dates
    if dates is None or dates.is_null().all():
        return np.full(len(sets.lengths), np.nan)
    days = dates.dt.epoch("d")
    recent = whole.part(
        (days >= days.quantile(1 - _RECENT_SHARE)).fill_null(False).to_numpy(), control.stage(0.3)
    )
    counts = count_in_stretches(recent.data, sets, control.stage(0.1))
    expected = recent.baseline(control.stage(0.5)).expected(sets, control.stage(0.1)).counts
    return np.divide(counts, expected, out=np.zeros(len(counts)), where=expected > 0)


@np.errstate(all="ignore")
def _table(
    whole: Portion, sets: Sets, evidence: Evidence, adjusted: Floats, money: Floats, recent: Floats
) -> pl.DataFrame:
    data, counts = whole.data, evidence.held.counts
    return pl.DataFrame(
        [
            sets.to_column(data.item_count),
            pl.Series("count", counts),
            *context_columns(evidence.held, data.context),
            *undefined_as_null(
                expected_count=evidence.expected,
                ratio=counts / evidence.expected,
                least_ratio=counts / evidence.explained,
                least_ratio_lower=least_counts(evidence.held) / evidence.explained,
                adjusted_p_value=adjusted,
                excess_amount=money * np.nan if data.context.amounts is None else money,
                recent_ratio=recent,
            ),
        ]
    )
