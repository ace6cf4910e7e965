"""Which rules to list: the options that users give, checked and resolved against a dataset."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from pydantic import Field

from mining.core.catalogue import Catalogue
from mining.core.errors import InvalidParameterError
from mining.core.options import Count, Items
from mining.core.patterns import Shape
from mining.core.query import UNLIMITED_LENGTH, exact
from mining.itemsets.options import SearchOptions
from mining.scope.options import FigureOptions

Basis = Literal["all", "minimal", "productive"]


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


class RuleOptions(SearchOptions, FigureOptions):
    inherits = ("where", "level")
    makes = Shape.RULES
    takes = (Shape.ITEMSETS,)

    min_confidence: float | None = Field(
        None,
        description="Of the transactions with the antecedent, the least fraction with the consequent.",
        json_schema_extra={"minimum": 0, "maximum": 1},
    )
    min_lift: float | None = Field(
        None, ge=0, description="The least ratio of the confidence to the consequent's support."
    )
    basis: Basis = Field(
        "all",
        description="`minimal`: from a generator to the rest of a closed set. "
        "`productive`: more confident than with any smaller antecedent.",
    )
    antecedent_items: Items | None = Field(None, description="The only items allowed in an antecedent.")
    consequent_items: Items | None = Field(None, description="The only items allowed in a consequent.")
    max_antecedent_length: Count | None = Field(None, description="The most items in an antecedent.")
    max_consequent_length: Count | None = Field(None, description="The most items in a consequent.")

    def check_together(self, has_source: bool) -> None:
        self.require_threshold(optional=has_source)
        super().check_together(has_source)
        if not 0 <= (self.min_confidence or 0) <= 1:
            raise InvalidParameterError(
                f"min_confidence is a fraction from 0 to 1, not {self.min_confidence:g}.",
                reason="invalid_value",
                parameters=["min_confidence"],
                at_least=0,
                at_most=1,
            )
        if self.max_length == 1:
            raise InvalidParameterError(
                "max_length counts both sides of a rule, so it must be at least 2.",
                reason="invalid_value",
                parameters=["max_length"],
                at_least=2,
            )

    def check_items(self, catalogue: Catalogue) -> None:
        super().check_items(catalogue)
        self.rule_query(catalogue)

    def rule_query(self, catalogue: Catalogue) -> RuleQuery:
        def side(name: str, items: list[str] | None, length: int | None) -> Side:
            longest = min(length or UNLIMITED_LENGTH, UNLIMITED_LENGTH)
            return Side(catalogue.resolve(items or (), f"{name}_items") or None, longest)

        return RuleQuery(
            self.basis,
            exact(self.min_confidence or 0),
            exact(self.min_lift or 0),
            side("antecedent", self.antecedent_items, self.max_antecedent_length),
            side("consequent", self.consequent_items, self.max_consequent_length),
        )
