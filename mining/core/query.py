"""What to search for: the options that users give, checked and resolved against a dataset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, TypedDict, get_args

from mining.core.catalogue import Catalogue
from mining.core.control import DEFAULT_MAX_RESULTS, Control
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions

Kind = Literal["frequent", "closed", "maximal", "generators", "non_derivable", "disjunction_free"]
Algorithm = Literal["auto", "apriori", "fpgrowth", "eclat", "declat", "charm"]

UNLIMITED_LENGTH = 2**31 - 1  # more than a dataset can have items
_KIND_OF_ALGORITHM = {
    "apriori": "frequent",
    "fpgrowth": "frequent",
    "eclat": "frequent",
    "declat": "frequent",
    "charm": "closed",
}


class RunOptions(TypedDict, total=False):
    threads: int | None  # default: every core
    time_limit: float | None  # seconds; default: none
    max_results: int
    control: Control | None  # in place of the three above, to watch progress or cancel


class SearchOptions(RunOptions, total=False):
    min_support: float | Decimal | None
    min_count: int | None
    top_k: int | None
    min_length: int | None
    max_length: int | None
    include_items: Sequence[str] | None
    exclude_items: Sequence[str] | None
    algorithm: Algorithm


@dataclass(frozen=True)
class Query:
    kind: Kind
    min_count: int  # with `top_k`, the lowest threshold that may be chosen
    top_k: int | None = None
    min_length: int = 1
    max_length: int = UNLIMITED_LENGTH
    include: tuple[int, ...] = ()
    exclude: tuple[int, ...] = ()
    algorithm: Algorithm = "auto"

    def details(self, catalogue: Catalogue) -> dict[str, Any]:
        """For a result's summary: how it was made, with only the limits that were set."""
        limits = {
            "min_length": self.min_length > 1 and self.min_length,
            "max_length": self.max_length < UNLIMITED_LENGTH and self.max_length,
            "include_items": [catalogue.labels[item] for item in self.include],
            "exclude_items": [catalogue.labels[item] for item in self.exclude],
        }
        return {"kind": self.kind, "min_count": self.min_count} | {name: v for name, v in limits.items() if v}


def exact(fraction: float | Decimal) -> Fraction:
    """The decimal as it was typed: 0.07 is 7/100, which the nearest float is not."""
    return Fraction(str(fraction))


def control_from(options: RunOptions) -> Control:
    return options.get("control") or Control(
        options.get("threads"), options.get("time_limit"), options.get("max_results", DEFAULT_MAX_RESULTS)
    )


def check_search(kind: str, options: SearchOptions) -> None:
    """Raise for whatever is wrong on any dataset."""
    if unknown := set(options) - set(SearchOptions.__annotations__):
        raise InvalidParameterError(f"Unknown option: {', '.join(sorted(unknown))}.")
    if kind not in get_args(Kind):
        raise InvalidParameterError(f"kind must be one of {', '.join(get_args(Kind))}, not {kind!r}.")
    if sum(options.get(name) is not None for name in ("min_support", "min_count", "top_k")) != 1:
        raise InvalidParameterError("Give exactly one of min_support, min_count and top_k.")
    support = options.get("min_support")
    if support is not None and not 0 < float(support) <= 1:
        raise InvalidParameterError(
            f"min_support is a fraction above 0 and at most 1, not {support}. "
            "For a number of transactions, use min_count."
        )
    for name in ("min_count", "top_k", "min_length", "max_length"):
        value = options.get(name)
        if value is not None and not (hasattr(value, "__index__") and value.__index__() >= 1):
            raise InvalidParameterError(f"{name} must be a whole number of at least 1, not {value!r}.")
    for name in ("include_items", "exclude_items"):
        if isinstance(options.get(name), str):
            raise InvalidParameterError(f"{name} is a list of items, not one string.")
    if (options.get("min_length") or 1) > (options.get("max_length") or math.inf):
        raise InvalidParameterError("min_length is above max_length, so nothing could be found.")
    if kind == "maximal" and options.get("top_k") is not None:
        raise InvalidParameterError(
            "Maximal itemsets change with the threshold, so top_k does not apply. Use min_count instead."
        )
    algorithm = options.get("algorithm", "auto")
    if algorithm != "auto" and _KIND_OF_ALGORITHM.get(algorithm) != kind:
        fitting = ["auto", *(name for name, fits in _KIND_OF_ALGORITHM.items() if fits == kind)]
        raise InvalidParameterError(
            f"algorithm {algorithm!r} does not find {kind} itemsets. Use {' or '.join(fitting)}."
        )


def resolve_items(catalogue: Catalogue, options: SearchOptions) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The numbers of the included and of the excluded items."""
    include = catalogue.resolve(options.get("include_items") or (), "include_items")
    exclude = catalogue.resolve(options.get("exclude_items") or (), "exclude_items")
    if both := set(include) & set(exclude):
        raise InvalidParameterError(
            f"{catalogue.labels[min(both)]!r} is in include_items and in exclude_items."
        )
    return include, exclude


def query_from(data: Transactions, kind: Kind, options: SearchOptions) -> Query:
    check_search(kind, options)
    support = options.get("min_support")
    min_count = options.get("min_count") or (math.ceil(exact(support) * len(data)) if support else 1)
    include, exclude = resolve_items(data.catalogue, options)
    return Query(
        kind,
        max(int(min_count), 1),
        options.get("top_k"),
        min(int(options.get("min_length") or 1), UNLIMITED_LENGTH),
        min(int(options.get("max_length") or UNLIMITED_LENGTH), UNLIMITED_LENGTH),
        include,
        exclude,
        options.get("algorithm", "auto"),
    )
