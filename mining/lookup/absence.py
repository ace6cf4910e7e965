"""Why an itemset is not in a result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns, Shape
from mining.core.transactions import Transactions
from mining.formats import Data
from mining.lookup.facts import Facts, describe, facts_about, resolve_itemset
from mining.lookup.no_bundle import why_no_bundle
from mining.lookup.reasons import Reason, quoted, reason
from mining.scope.options import Scope


def _outside_the_search(labels: list[str], count: int, made: dict[str, Any]) -> Reason | None:
    if excluded := sorted(set(labels) & set(made.get("exclude_items", ()))):
        return reason("excluded", f"exclude_items removed {quoted(excluded)} from the data.")
    if count < made.get("min_count", 0):
        return reason("too_rare", f"Its count is {count:,}, and min_count is {made['min_count']:,}.")
    if lacking := sorted(set(made.get("include_items", ())) - set(labels)):
        return reason("excluded", f"It lacks {quoted(lacking)}, which include_items requires.")
    if len(labels) < made.get("min_length", 1):
        return reason("too_short", f"It has fewer items than min_length, {made['min_length']}.")
    if len(labels) > made.get("max_length", len(labels)):
        return reason("too_long", f"It has more items than max_length, {made['max_length']}.")
    return None


def _constrained(
    data: Transactions, items: tuple[int, ...], facts: Facts, made: dict[str, Any]
) -> Reason | None:
    if name := made.get("distinct"):
        values = data.catalogue.category(name, "distinct").gather(list(items)).drop_nulls()
        if len(twice := values.filter(values.is_duplicated())):
            return reason("not_distinct", f"Two of its items have {twice[0]!r} as their {name}.")
    if (least := made.get("min_customers")) and (
        customers := len(np.unique(data.customer_numbers[facts.holders]))
    ) < least:
        return reason(
            "few_customers", f"Its customer_count is {customers:,}, and min_customers is {least:,}."
        )
    return None


def _not_of_the_kind(
    data: Transactions, items: tuple[int, ...], facts: Facts, made: dict[str, Any]
) -> Reason | None:
    kind = "closed" if made.get("basis") == "minimal" else made.get("patterns", made.get("kind"))
    labels, count = data.catalogue.labels, len(facts.holders)
    with_other = facts.with_item.copy()
    with_other[[*items, *data.catalogue.resolve(made.get("exclude_items", ()))]] = -1

    def named(numbers: Sequence[int]) -> list[str]:
        return labels.gather(sorted(numbers)).to_list()

    if kind == "closed" and (implied := np.flatnonzero(with_other == count).tolist()):
        detail = f"Every transaction that holds it also holds {quoted(named(implied))}."
        return reason("not_closed", detail, closure=named([*items, *implied]), is_closed=False)
    if kind == "maximal" and with_other.max() >= made["min_count"]:
        best = int(with_other.argmax())
        detail = f"It is still frequent with {labels[best]!r} added, at a count of {with_other[best]:,}."
        return reason("not_maximal", detail, superset=named([*items, best]))
    if kind == "generators" and facts.redundant:
        spare = facts.redundant[0]
        detail = f"It has the same count without {labels[spare]!r}."
        return reason("not_generator", detail, subset=named([item for item in items if item != spare]))
    if kind == "non_derivable" and facts.lower_bound == facts.upper_bound:
        return reason("derivable", f"Its subsets' counts fix its own: both bounds are {count:,}.")
    if made.get("kind") == "disjunction_free":
        detail = "It has one item, or a pair of which at least one, that always comes with its other items."
        return reason("not_disjunction_free", detail)
    return None


def _not_chosen(length: int, result: Patterns) -> Reason:
    if result.shape is Shape.RULES and length == 1:
        return reason("too_short", "A rule has at least two items. Give both of its sides together.")
    if result.shape is Shape.RULES:
        return reason("no_rule", "No rule made of exactly these items meets the job's conditions.")
    if result.kind == "contrast":
        return reason(
            "not_tested",
            "In the two groups together it is too rare or not of the job's kind, "
            "or it holds the target or an item that is in every transaction.",
        )
    if result.kind == "significance":
        return reason(
            "not_tested",
            "The job tests the itemsets it was given, or else those of its kind that have two or more items "
            "and no item that is in every transaction.",
        )
    return reason("not_listed", "The job did not choose it.")


def _not_recounted(data: Transactions, result: Patterns, items: Sequence[str]) -> dict[str, Any]:
    """A recount has its source's items, which `data` may lack or label otherwise. Both sets of names do."""
    theirs, labels, lacking = result.catalogue, set(), set()
    for name, label in zip(items, data.catalogue.translate(theirs, items), strict=True):
        if label is None and (item := theirs.find(name)) is not None:
            lacking.add(theirs.labels[item])
        else:
            labels.add(label or data.catalogue.labels[data.catalogue.resolve([name])[0]])
    detail = "It is not among the patterns that this job was given to recount."
    if lacking:
        detail += f" The dataset lacks {quoted(sorted(lacking))}."
        figures = {"count": 0, "support": 0.0, "closure": None, "lower_bound": 0, "upper_bound": 0}
        return reason("not_listed", detail, items=sorted(labels | lacking), **figures)
    numbers = resolve_itemset(data, sorted(labels))
    return describe(data, numbers, facts_about(data, numbers)) | reason("not_listed", detail)


def why_absent(data: Data, result: Patterns, items: Sequence[str]) -> dict[str, Any]:
    """For an itemset that `result` lacks: a `reason`, a `detail` in words, and its figures in `data`."""
    if not result.item_columns:
        raise InvalidParameterError(
            "This result lists no itemsets or rules. Look the items up in the dataset.", reason="unfit_source"
        )
    data = Scope.of(result.details).narrow(data)
    if result.kind == "recount" and not isinstance(items, str):
        return _not_recounted(data, result, items)
    numbers = resolve_itemset(data, items)
    facts = facts_about(data, numbers)
    figures = describe(data, numbers, facts)
    return figures | (
        _outside_the_search(figures["items"], figures["count"], result.details)
        or _constrained(data, numbers, facts, result.details)
        or (why_no_bundle(data, result, numbers) if result.kind == "bundles" else None)
        or _not_of_the_kind(data, numbers, facts, result.details)
        or _not_chosen(len(numbers), result)
    )
