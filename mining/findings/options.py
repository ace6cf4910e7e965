"""The options of bundles, contrasts and recounts."""

from typing import Literal

from pydantic import Field

from mining.core.catalogue import Catalogue
from mining.core.errors import InvalidParameterError
from mining.core.options import Count, ItemName, Itemsets
from mining.core.patterns import Shape
from mining.core.transactions import Transactions
from mining.evidence.effective import MODEL_ERROR
from mining.evidence.options import Alpha, StrataOptions
from mining.itemsets.options import LimitOptions, PatternKind, SearchOptions
from mining.scope.options import Conditions, FigureOptions
from mining.scope.where import meeting


class BundleOptions(LimitOptions, StrataOptions):
    max_length: Count | None = Field(4, ge=2, le=6, description="The most items in a bundle.")
    max_bundles: int = Field(10, ge=1, le=1000, description="The most bundles to list.")
    min_ratio: float = Field(
        1.2,
        le=1000,
        description="A bundle sells at least this many times what chance and its own parts explain.",
        json_schema_extra={"minimum": MODEL_ERROR},
    )
    alpha: Alpha = 0.05
    seed: int = Field(0, ge=0, le=2**63 - 1, description="Decides which half of the customers is searched.")
    similar_items: Literal["skip", "keep"] = Field(
        "skip",
        description="Whether a bundle may hold two items of one category or, with no categories, "
        "of much the same name.",
    )
    max_overlap: int = Field(0, ge=0, le=6, description="The most items that two listed bundles may share.")

    def check_together(self, has_source: bool) -> None:
        super().check_together(has_source)
        if self.max_length is None:
            raise InvalidParameterError(
                "max_length is a number from 2 to 6.",
                reason="invalid_value",
                parameters=["max_length"],
                at_least=2,
                at_most=6,
            )
        if self.min_ratio < MODEL_ERROR:
            raise InvalidParameterError(
                f"min_ratio must be at least {MODEL_ERROR}, as expected counts are good only to a tenth.",
                reason="invalid_value",
                parameters=["min_ratio"],
                at_least=MODEL_ERROR,
            )


class ContrastOptions(SearchOptions, FigureOptions):
    group: Conditions | None = Field(
        None, description="The transactions to describe, by conditions as in `where`."
    )
    against: Conditions | None = Field(
        None, description="Those to compare them with. By default, all the rest."
    )
    target: ItemName | None = Field(
        None, description="In place of `group`: the transactions that hold this item, such as `survived=1`."
    )
    patterns: PatternKind = "closed"
    alpha: Alpha = 0.05

    def check_together(self, has_source: bool) -> None:
        self.require_threshold(optional=True)
        super().check_together(has_source)
        if bool(self.group) == (self.target is not None):
            raise InvalidParameterError(
                "Give exactly one of group (conditions) and target (an item).",
                reason="one_of",
                parameters=["group", "target"],
            )
        if self.patterns == "maximal" and self.min_count is self.min_support is None:
            raise InvalidParameterError(
                "Maximal itemsets change with the threshold, so give min_count or min_support.",
                reason="needs_threshold",
                parameters=["min_count", "min_support"],
            )

    def check_data(self, outline: Transactions) -> None:
        super().check_data(outline)
        meeting(outline, self.group or (), "group")
        meeting(outline, self.against or (), "against")

    def check_items(self, catalogue: Catalogue) -> None:
        self.telltales(catalogue)

    def telltales(self, catalogue: Catalogue) -> tuple[int, ...]:
        """The items that give the group away: the target, then the other values of its column in a table."""
        include = self.limits(catalogue).include
        if self.target is None:
            return ()
        items = catalogue.resolve([self.target], "target")
        if (attributes := catalogue.attributes) is not None:
            items += tuple((attributes == attributes[items[0]]).arg_true())
        if set(items) & set(include):
            raise InvalidParameterError(
                "include_items may hold neither the target nor another value of its column.",
                reason="target_included",
                parameters=["include_items"],
            )
        return items


class RecountOptions(StrataOptions):
    makes = None
    takes = (Shape.ITEMSETS, Shape.RULES)

    itemsets: Itemsets | None = Field(None, description="Itemsets named in advance, in place of a source.")

    def check_together(self, has_source: bool) -> None:
        if has_source == (self.itemsets is not None):
            raise InvalidParameterError(
                "Give exactly one of a source (source_job_id) and itemsets.",
                reason="one_of",
                parameters=["source_job_id", "itemsets"],
            )
