"""Which rules to list: the options that users give, checked and resolved against a dataset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Literal, cast, get_args

from mining.core.catalogue import Catalogue
from mining.core.errors import InvalidParameterError
from mining.core.query import UNLIMITED_LENGTH, SearchOptions, check_search, exact

Basis = Literal["all", "minimal", "productive"]


class RuleOptions(SearchOptions, total=False):
    min_confidence: float | Decimal | None
    min_lift: float | Decimal | None
    basis: Basis
    antecedent_items: Sequence[str] | None  # the only items that may stand on that side
    consequent_items: Sequence[str] | None
    max_antecedent_length: int | None
    max_consequent_length: int | None


_OWN_OPTIONS = set(RuleOptions.__annotations__) - set(SearchOptions.__annotations__)


@dataclass(frozen=True)
class Side:
    items: tuple[int, ...] | None  # None allows every item
    max_length: int


@dataclass(frozen=True)
class RuleQuery:
    basis: Basis
    min_confidence: Fraction
    min_lift: Fraction
    antecedent: Side
    consequent: Side


def itemset_options(options: RuleOptions, has_source: bool) -> SearchOptions:
    """The options that apply to both sides of a rule together. A source needs no threshold."""
    search = cast(SearchOptions, {name: value for name, value in options.items() if name not in _OWN_OPTIONS})
    if has_source and all(search.get(name) is None for name in ("min_support", "min_count", "top_k")):
        search["min_count"] = 1
    return search


def check_rules(options: RuleOptions, has_source: bool) -> None:
    """Raise for whatever is wrong on any dataset."""
    check_search("frequent", itemset_options(options, has_source))
    if (basis := options.get("basis", "all")) not in get_args(Basis):
        raise InvalidParameterError(f"basis must be one of {', '.join(get_args(Basis))}, not {basis!r}.")
    if not 0 <= float(confidence := options.get("min_confidence") or 0) <= 1:
        raise InvalidParameterError(f"min_confidence is a fraction from 0 to 1, not {confidence}.")
    if not 0 <= float(lift := options.get("min_lift") or 0) < math.inf:
        raise InvalidParameterError(f"min_lift is a number of at least 0, not {lift}.")
    if options.get("max_length") == 1:
        raise InvalidParameterError("max_length counts both sides of a rule, so it must be at least 2.")
    for side in ("antecedent", "consequent"):
        items, length = options.get(f"{side}_items"), options.get(f"max_{side}_length")
        if isinstance(items, str):
            raise InvalidParameterError(f"{side}_items is a list of items, not one string.")
        if length is not None and not (hasattr(length, "__index__") and length.__index__() >= 1):
            raise InvalidParameterError(
                f"max_{side}_length must be a whole number of at least 1, not {length!r}."
            )


def rule_query_from(catalogue: Catalogue, options: RuleOptions) -> RuleQuery:
    def side(name: str, items: Sequence[str] | None, length: int | None) -> Side:
        return Side(
            catalogue.resolve(items or (), f"{name}_items") or None,
            min(int(length or UNLIMITED_LENGTH), UNLIMITED_LENGTH),
        )

    return RuleQuery(
        options.get("basis", "all"),
        exact(options.get("min_confidence") or 0),
        exact(options.get("min_lift") or 0),
        side("antecedent", options.get("antecedent_items"), options.get("max_antecedent_length")),
        side("consequent", options.get("consequent_items"), options.get("max_consequent_length")),
    )
