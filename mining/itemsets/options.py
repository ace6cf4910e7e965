"""The options of a search for itemsets, and the query that they come to on a dataset."""

import math
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from mining.core.catalogue import Catalogue
from mining.core.context import Context
from mining.core.errors import InvalidParameterError, MissingContextError
from mining.core.options import Count, ItemName, Items
from mining.core.patterns import Shape
from mining.core.query import UNLIMITED_LENGTH, Algorithm, Kind, Query, exact
from mining.core.transactions import Transactions
from mining.scope.options import FigureOptions, Scope

_KIND_OF_ALGORITHM = {
    "apriori": "frequent",
    "fpgrowth": "frequent",
    "eclat": "frequent",
    "declat": "frequent",
    "charm": "closed",
}
SCAN_SECONDS = 10.0

PatternKind = Annotated[Kind, Field(description="The kind of itemset to search for.")]


class ItemOptions(Scope):
    max_length: Count | None = Field(None, description="The most items in an itemset.")
    exclude_items: Items | None = Field(None, description="Remove these items from the data first.")

    def check_items(self, catalogue: Catalogue) -> None:
        self.excluded(catalogue)

    def excluded(self, catalogue: Catalogue) -> tuple[int, ...]:
        return catalogue.resolve(self.exclude_items or (), "exclude_items")

    @property
    def longest(self) -> int:
        return min(self.max_length or UNLIMITED_LENGTH, UNLIMITED_LENGTH)


class ThresholdOptions(ItemOptions):
    min_support: float | None = Field(
        None,
        description="The least fraction of transactions that hold an itemset.",
        json_schema_extra={"exclusiveMinimum": 0, "maximum": 1},
    )
    min_count: Count | None = Field(
        None, description="The least number of transactions that hold an itemset."
    )

    def check_together(self, has_source: bool) -> None:
        super().check_together(has_source)
        if self.min_support is not None and not 0 < self.min_support <= 1:
            raise InvalidParameterError(
                f"min_support is a fraction above 0 and at most 1, not {self.min_support:g}. "
                "For a number of transactions, use min_count.",
                reason="invalid_value",
                parameters=["min_support", "min_count"],
                above=0,
                at_most=1,
            )
        if self.min_support is not None and self.min_count is not None:
            raise InvalidParameterError(
                "Give min_support or min_count, not both.",
                reason="conflicting_options",
                parameters=["min_support", "min_count"],
            )

    def threshold(self, transaction_count: int) -> int | None:
        """As a count, if one is given."""
        if self.min_support is None:
            return self.min_count
        return max(math.ceil(exact(self.min_support) * transaction_count), 1)


class LimitOptions(ItemOptions):
    """What selects among itemsets, whatever the threshold."""

    min_length: Count | None = Field(None, description="The fewest items in an itemset.")
    include_items: Items | None = Field(None, description="Keep only itemsets that hold all of these.")
    distinct: ItemName | None = Field(
        None, description="A category column: no two items of an itemset share its value."
    )
    min_customers: Count | None = Field(
        None, description="The fewest different customers that hold an itemset."
    )

    def check_together(self, has_source: bool) -> None:
        super().check_together(has_source)
        if (self.min_length or 1) > (self.max_length or math.inf):
            raise InvalidParameterError(
                "min_length is above max_length, so nothing could be found.",
                reason="lengths_crossed",
                parameters=["min_length", "max_length"],
            )

    def check_items(self, catalogue: Catalogue) -> None:
        self.limits(catalogue)

    def check_context(self, context: Context) -> None:
        super().check_context(context)
        if self.min_customers is not None and context.customers is None:
            raise MissingContextError("min_customers", "customer")

    def limits(self, catalogue: Catalogue) -> Query:
        """As a search for frequent itemsets with no threshold."""
        include, exclude = (
            catalogue.resolve(self.include_items or (), "include_items"),
            self.excluded(catalogue),
        )
        if both := set(include) & set(exclude):
            label = catalogue.labels[min(both)]
            raise InvalidParameterError(
                f"{label!r} is in include_items and in exclude_items.",
                reason="item_in_both",
                parameters=["include_items", "exclude_items"],
                value=label,
            )
        return Query(
            "frequent",
            1,
            min_length=min(self.min_length or 1, UNLIMITED_LENGTH),
            max_length=self.longest,
            include=include,
            exclude=exclude,
            distinct=None if self.distinct is None else catalogue.category(self.distinct, "distinct").name,
            min_customers=self.min_customers or 1,
        )


class SearchOptions(LimitOptions, ThresholdOptions):
    top_k: Count | None = Field(None, description="Use the highest threshold that gives this many rows.")

    def require_threshold(self, *, optional: bool = False) -> None:
        given = sum(value is not None for value in (self.min_support, self.min_count, self.top_k))
        if given > 1 or not (given or optional):
            raise InvalidParameterError(
                "Give exactly one of min_support, min_count and top_k.",
                reason="one_of",
                parameters=["min_support", "min_count", "top_k"],
            )

    def query(self, data: Transactions, kind: Kind, algorithm: Algorithm = "auto") -> Query:
        min_count = self.threshold(len(data)) or 1
        return replace(
            self.limits(data.catalogue), kind=kind, min_count=min_count, top_k=self.top_k, algorithm=algorithm
        )


class ItemsetOptions(SearchOptions, FigureOptions):
    kind: Kind
    algorithm: Algorithm = Field("auto", description="The search to use; all give the same itemsets.")

    def check_together(self, has_source: bool) -> None:
        self.require_threshold()
        super().check_together(has_source)
        if self.kind == "maximal" and self.top_k is not None:
            raise InvalidParameterError(
                "Maximal itemsets change with the threshold, so top_k does not apply. Use min_count instead.",
                reason="needs_threshold",
                parameters=["top_k", "min_count"],
            )
        fitting = ["auto", *(name for name, fits in _KIND_OF_ALGORITHM.items() if fits == self.kind)]
        if self.algorithm not in fitting:
            raise InvalidParameterError(
                f"algorithm {self.algorithm!r} does not find {self.kind} itemsets. "
                f"Use {' or '.join(fitting)}.",
                reason="invalid_value",
                parameters=["algorithm"],
                choices=list(fitting),
            )


class ScanOptions(SearchOptions):
    makes = Shape.THRESHOLDS

    patterns: PatternKind = "frequent"

    def check_together(self, has_source: bool) -> None:
        if self.top_k is not None:
            raise InvalidParameterError(
                "A scan tries many thresholds, so top_k does not apply.",
                reason="needs_threshold",
                parameters=["top_k"],
            )
        super().check_together(has_source)


class ExpandOptions(FigureOptions):
    inherits = ("where", "level")
    takes = (Shape.ITEMSETS,)
