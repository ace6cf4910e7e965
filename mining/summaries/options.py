"""The options of a summary, and their checks. Imports no kernels, so that the API can use it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from mining.core.catalogue import Catalogue
from mining.core.errors import InvalidParameterError
from mining.core.query import RunOptions, SearchOptions, check_search
from mining.summaries.max_entropy import overlapping_groups
from mining.summaries.summary import MAX_GROUP_ITEMS, Itemset

Method = Literal["max_entropy", "compression"]

# A code table has to cover every transaction, so it needs more entries to say as much.
DEFAULT_MAX_PATTERNS = {"max_entropy": 100, "compression": 500}


class SummaryOptions(RunOptions, total=False):
    max_patterns: int | None
    known_itemsets: Sequence[Sequence[str]] | None
    min_support: float | Decimal | None
    min_count: int | None
    max_length: int | None
    exclude_items: Sequence[str] | None


def _default_min_count(transaction_count: int) -> int:
    """Two long transactions can share many items by accident, and that would look like a long pattern."""
    return min(max(transaction_count // 100, 2), 10)


def check_summary(method: str, options: SummaryOptions, transaction_count: int = 0) -> SearchOptions:
    """Raise for whatever is wrong on any dataset. Return the options that limit the itemsets tried."""
    if unknown := set(options) - set(SummaryOptions.__annotations__):
        raise InvalidParameterError(f"Unknown option: {', '.join(sorted(unknown))}.")
    if method not in DEFAULT_MAX_PATTERNS:
        raise InvalidParameterError(f"method must be max_entropy or compression, not {method!r}.")
    most = options.get("max_patterns")
    if most is not None and not (hasattr(most, "__index__") and most >= 1):
        raise InvalidParameterError(f"max_patterns must be a whole number of at least 1, not {most!r}.")
    known = options.get("known_itemsets") or ()
    if known and method != "max_entropy":
        raise InvalidParameterError("Only the max_entropy method takes known_itemsets.")
    if any(isinstance(itemset, str) or not itemset for itemset in known):
        raise InvalidParameterError("known_itemsets is a list of itemsets, each a list of one or more items.")
    support, count = options.get("min_support"), options.get("min_count")
    if support is not None and count is not None:
        raise InvalidParameterError("Give min_support or min_count, not both. A summary needs neither.")
    limits = SearchOptions(
        min_support=support,
        min_count=_default_min_count(transaction_count) if support is None and count is None else count,
        max_length=options.get("max_length"),
        exclude_items=options.get("exclude_items"),
    )
    check_search("frequent", limits)
    return limits


def resolve_known(catalogue: Catalogue, options: SummaryOptions) -> list[Itemset]:
    """The known itemsets of two or more items; a model always knows the single ones."""
    known = [catalogue.resolve(names, "known_itemsets") for names in options.get("known_itemsets") or ()]
    excluded = catalogue.resolve(options.get("exclude_items") or (), "exclude_items")
    for group in overlapping_groups(known):
        if both := group.intersection(excluded):
            raise InvalidParameterError(
                f"{catalogue.labels[min(both)]!r} is in known_itemsets and in exclude_items."
            )
        if len(group) > MAX_GROUP_ITEMS:
            raise InvalidParameterError(
                f"known_itemsets that overlap may span at most {MAX_GROUP_ITEMS} items, and those around "
                f"{catalogue.labels[min(group)]!r} span {len(group)}. Name fewer or shorter ones."
            )
    return [itemset for itemset in known if len(itemset) > 1]
