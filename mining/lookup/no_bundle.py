"""Why an itemset is not among the bundles. It goes through the job's steps again, alone."""

from typing import Any

from mining.core.arrays import Sets
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.evidence.baseline import splits_of
from mining.evidence.strata import strata_of
from mining.findings.bundles import MOST_FROM_ONE_CUSTOMER
from mining.findings.halves import Evidence, Portion
from mining.findings.shortlist import as_sets, gains
from mining.findings.similarity import Similarity
from mining.lookup.reasons import Reason, quoted, reason


def why_no_bundle(data: Transactions, result: Patterns, items: tuple[int, ...]) -> Reason:
    """`result` must hold its rows."""
    made, sets, control = result.details, Sets.from_lists([items]), Control(threads=1)
    if len(items) == 1:
        return reason("too_short", "A bundle has at least two items.")
    if made["similar_items"] == "skip" and Similarity(data.catalogue).within(sets)[0]:
        return reason("similar_items", f"Two of its items are alike in their {made['similar_by']}.")
    strata = strata_of(
        data, None if made["pooled_transaction_count"] or made["checked_by"] else made["within"]
    )
    whole = Portion(data.without(data.catalogue.resolve(made.get("exclude_items", ()))), strata)
    evidence = whole.evidence(sets, control)
    count, most = int(evidence.held.counts[0]), int(evidence.held.most[0])
    figures = {
        "expected_count": float(evidence.expected[0]),
        "least_ratio": count / float(evidence.explained[0]) if evidence.explained[0] else None,
    }
    if most > max(MOST_FROM_ONE_CUSTOMER * count, 1):
        return reason("few_customers", f"One customer has {most:,} of its {count:,} transactions.", **figures)
    if not gains(evidence.held, evidence.explained, made["min_ratio"])[0]:
        return _explained(data, items, evidence, made) | figures
    return (_failed_halves(whole, sets, made, control) or _passed_over(result, items)) | figures


def _explained(
    data: Transactions, items: tuple[int, ...], evidence: Evidence, made: dict[str, Any]
) -> Reason:
    split, labels = int(evidence.splits[0]), data.catalogue.labels
    parts = (
        []
        if split < 0
        else [[labels[items[at]] for at in part] for part in list(splits_of(len(items)))[split]]
    )
    cause = ", ".join(["Its items' popularity", *made["within"]]) + " and basket size"
    if parts:
        cause = f"{quoted(parts[1])} meeting {quoted(parts[0])} by chance"
    return reason(
        "explained",
        f"Its count is {evidence.held.counts[0]:,}. {cause} would give about "
        f"{evidence.explained[0]:,.1f}, and it is not clearly {made['min_ratio']:g} times that.",
        parts=parts,
    )


def _failed_halves(whole: Portion, sets: Sets, made: dict[str, Any], control: Control) -> Reason | None:
    searched, other = whole.halves(made["seed"], control)
    evidence = searched.evidence(sets, control)
    count, least = evidence.held.counts[0], made["min_count_by_length"][str(len(sets.items))]
    if count < least:
        return reason(
            "too_rare",
            f"The half of the customers that was searched has it {count:,} times, and {least:,} are needed.",
        )
    # Holm's procedure stopped at this level.
    level = made["alpha"] / max(made["fell_at"]["not_confirmed"], 1)
    if other.evidence(sets, control).p_values(made["min_ratio"])[0] > level:
        return reason(
            "not_confirmed", "The half of the customers that was kept for the test does not confirm it."
        )
    if not gains(evidence.held, evidence.explained, made["min_ratio"])[0]:
        return reason(
            "not_confirmed", "In the half of the customers that was searched, it is not clearly above chance."
        )
    return None


def _passed_over(result: Patterns, items: tuple[int, ...]) -> Reason:
    max_overlap = result.details["max_overlap"] + len(result.details.get("include_items", ()))
    for listed in as_sets(Sets.from_column(result.frame["items"])):
        bundle = result.catalogue.labels.gather(sorted(listed)).to_list()
        if listed > set(items):
            return reason("part_of_larger", f"It is part of the bundle {quoted(bundle)}.", bundle=bundle)
        if len(listed & set(items)) > max_overlap:
            return reason("overlap", f"It shares items with the bundle {quoted(bundle)}.", bundle=bundle)
    return reason(
        "outranked", "It is more than chance, but other sets ranked higher. A higher max_bundles may list it."
    )
