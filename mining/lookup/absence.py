"""Why an itemset is not in a result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns, Shape
from mining.core.transactions import Transactions
from mining.lookup.facts import Facts, describe, facts_about, resolve_itemset
from mining.scope.options import Scope

Reason = dict[str, Any]
_NAMED_AT_MOST = 10  # items in a sentence; the fields hold them all


def _reason(reason: str, detail: str, **evidence: Any) -> Reason:
    return {"reason": reason, "detail": detail, **evidence}


def _quoted(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - _NAMED_AT_MOST} more" if len(labels) > _NAMED_AT_MOST else ""
    return ", ".join(map(repr, labels[:_NAMED_AT_MOST])) + more


def _outside_the_search(labels: list[str], count: int, made: dict[str, Any]) -> Reason | None:
    if excluded := sorted(set(labels) & set(made.get("exclude_items", ()))):
        return _reason("excluded", f"exclude_items removed {_quoted(excluded)} from the data.")
    if count < made.get("min_count", 0):
        return _reason("too_rare", f"Its count is {count:,}, and min_count is {made['min_count']:,}.")
    if lacking := sorted(set(made.get("include_items", ())) - set(labels)):
        return _reason("excluded", f"It lacks {_quoted(lacking)}, which include_items requires.")
    if len(labels) < made.get("min_length", 1):
        return _reason("too_short", f"It has fewer items than min_length, {made['min_length']}.")
    if len(labels) > made.get("max_length", len(labels)):
        return _reason("too_long", f"It has more items than max_length, {made['max_length']}.")
    return None


def _constrained(
    data: Transactions, items: tuple[int, ...], facts: Facts, made: dict[str, Any]
) -> Reason | None:
    if name := made.get("distinct"):
        values = data.catalogue.category(name, "distinct").gather(list(items)).drop_nulls()
        if len(twice := values.filter(values.is_duplicated())):
            return _reason("not_distinct", f"Two of its items have {twice[0]!r} as their {name}.")
    if (least := made.get("min_customers")) and (
        customers := len(np.unique(data.customer_numbers[facts.holders]))
    ) < least:
        return _reason(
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
        detail = f"Every transaction that holds it also holds {_quoted(named(implied))}."
        return _reason("not_closed", detail, closure=named([*items, *implied]), is_closed=False)
    if kind == "maximal" and with_other.max() >= made["min_count"]:
        best = int(with_other.argmax())
        detail = f"It is still frequent with {labels[best]!r} added, at a count of {with_other[best]:,}."
        return _reason("not_maximal", detail, superset=named([*items, best]))
    if kind == "generators" and facts.redundant:
        spare = facts.redundant[0]
        detail = f"It has the same count without {labels[spare]!r}."
        return _reason("not_generator", detail, subset=named([item for item in items if item != spare]))
    if kind == "non_derivable" and facts.lower_bound == facts.upper_bound:
        return _reason("derivable", f"Its subsets' counts fix its own: both bounds are {count:,}.")
    if made.get("kind") == "disjunction_free":
        detail = "It has one item, or a pair of which at least one, that always comes with its other items."
        return _reason("not_disjunction_free", detail)
    return None


def _not_chosen(length: int, result: Patterns) -> Reason:
    if result.shape is Shape.RULES and length == 1:
        return _reason("too_short", "A rule has at least two items. Give both of its sides together.")
    if result.shape is Shape.RULES:
        return _reason("no_rule", "No rule made of exactly these items meets the job's conditions.")
    if result.kind == "significance":
        return _reason(
            "not_tested",
            "The job tests the itemsets it was given, or else those of its kind that have two or more items "
            "and no item that is in every transaction.",
        )
    return _reason("not_listed", "The job did not choose it.")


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
        detail += f" The dataset lacks {_quoted(sorted(lacking))}."
        figures = {"count": 0, "support": 0.0, "closure": None, "lower_bound": 0, "upper_bound": 0}
        return _reason("not_listed", detail, items=sorted(labels | lacking), **figures)
    numbers = resolve_itemset(data, sorted(labels))
    return describe(data, numbers, facts_about(data, numbers)) | _reason("not_listed", detail)


def why_absent(data: Transactions, result: Patterns, items: Sequence[str]) -> dict[str, Any]:
    """For an itemset that `result` lacks: a `reason`, a `detail` in words, and its figures in `data`."""
    if not result.item_columns:
        raise InvalidParameterError(
            "This result lists no itemsets or rules. Look the items up in the dataset."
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
        or _not_of_the_kind(data, numbers, facts, result.details)
        or _not_chosen(len(numbers), result)
    )
