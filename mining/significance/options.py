"""What a user may ask of a significance test."""

import math
from typing import Literal

from pydantic import Field

from mining.core.catalogue import Catalogue
from mining.core.errors import InvalidParameterError
from mining.core.options import ItemName, Items, Itemsets, Strict
from mining.core.patterns import Shape
from mining.core.query import exact
from mining.evidence.options import Alpha, StrataOptions
from mining.itemsets.options import PatternKind, SearchOptions

NullModel = Literal["swap", "columns"]

_MOST_KNOWN_TILES = 63  # the tiles that a transaction lies in are the bits of one word
_OF_A_SEARCH = (
    "min_support",
    "min_count",
    "top_k",
    "min_length",
    "max_length",
    "include_items",
    "distinct",
    "min_customers",
)


class KnownTile(Strict):
    """A block of the data whose number of ones is already known."""

    transactions: list[ItemName] = Field(
        min_length=1, fail_fast=True, description="Their ids, or their numbers from 1 if they have none."
    )
    items: Items = Field(min_length=1)


class SignificanceOptions(SearchOptions, StrataOptions):
    takes = (Shape.ITEMSETS, Shape.RULES)

    patterns: PatternKind = "frequent"
    itemsets: Itemsets | None = Field(None, description="Test only these, chosen before looking at the data.")
    samples: int = Field(999, ge=1, le=1_000_000, description="How many copies to draw.")
    seed: int | None = Field(
        None,
        ge=0,
        le=2**63 - 1,
        description="Fixes the random choices. A test given none chooses one and reports it.",
    )
    alpha: Alpha = 0.05
    null_model: NullModel | None = Field(
        None, description="By default columns for a table, and otherwise swap."
    )
    known_itemsets: Itemsets | None = Field(
        None,
        max_length=1000,
        description="Every copy keeps the counts of these, so what they explain is not reported.",
    )
    known_tiles: list[KnownTile] | None = Field(
        None,
        max_length=_MOST_KNOWN_TILES,
        description="Every copy keeps the number of ones in these blocks of transactions by items.",
    )

    def check_together(self, has_source: bool) -> None:
        super().check_together(has_source)
        if has_source and self.itemsets is not None:
            raise InvalidParameterError(
                "Give itemsets or source_job_id, not both.",
                reason="conflicting_options",
                parameters=["itemsets", "source_job_id"],
            )
        if has_source or self.itemsets is not None:
            self._check_named()
        else:
            self._check_search()
        if self.samples < (fewest := fewest_samples(self.alpha)):
            raise InvalidParameterError(
                f"With {self.samples} samples the smallest p-value is 1/{self.samples + 1}, so nothing could "
                f"reach alpha {self.alpha}. Use at least {fewest} samples, or raise alpha.",
                reason="too_few_samples",
                parameters=["samples", "alpha"],
                at_least=fewest,
            )
        self._check_knowledge_fits(self.null_model)

    def check_items(self, catalogue: Catalogue) -> None:
        super().check_items(catalogue)
        self.null_model_for(catalogue)
        tiles = [tile.items for tile in self.known_tiles or ()]
        named = {"itemsets": self.itemsets, "known_itemsets": self.known_itemsets, "known_tiles": tiles}
        for parameter, itemsets in named.items():
            catalogue.resolve({item for items in itemsets or () for item in items}, parameter)

    def null_model_for(self, catalogue: Catalogue) -> NullModel:
        null_model = self.null_model or ("swap" if catalogue.attributes is None else "columns")
        self._check_knowledge_fits(null_model)
        return null_model

    def _check_knowledge_fits(self, null_model: NullModel | None) -> None:
        if null_model == "columns" and (self.known_itemsets or self.known_tiles):
            raise InvalidParameterError(
                "known_itemsets and known_tiles need null_model swap; columns, the default for a table, "
                "cannot hold them. Leave them out, or ask for swap, whose samples may give a row two values "
                "of a column.",
                reason="known_needs_swap",
                parameters=["null_model", "known_itemsets", "known_tiles"],
            )

    def _check_named(self) -> None:
        extra = [name for name in _OF_A_SEARCH if getattr(self, name)]
        if extra := sorted(extra + ["patterns"] * (self.patterns != "frequent")):
            raise InvalidParameterError(
                f"Itemsets named in advance are tested as they are, so leave out {', '.join(extra)}.",
                reason="not_for_named",
                parameters=list(extra),
            )

    def _check_search(self) -> None:
        advice = "Give min_support or min_count, or name the itemsets in advance."
        if self.top_k is not None:
            raise InvalidParameterError(
                f"Every sample is mined at one fixed threshold, so top_k does not apply. {advice}",
                reason="needs_threshold",
                parameters=["top_k", "min_support", "min_count"],
            )
        if self.min_support is self.min_count is None:
            raise InvalidParameterError(
                f"A search needs a threshold. {advice}",
                reason="needs_threshold",
                parameters=["min_support", "min_count"],
            )
        if self.max_length == 1:
            raise InvalidParameterError(
                "max_length must be at least 2: single items have the same count in every sample.",
                reason="invalid_value",
                parameters=["max_length"],
                at_least=2,
            )


def fewest_samples(alpha: float) -> int:
    return math.ceil(1 / exact(alpha)) - 1
