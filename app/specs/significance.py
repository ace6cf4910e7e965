"""Jobs that tell real patterns from chance."""

import threading
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

import mining
from app.specs.base import ItemName, Items, SearchSpec, SourceJob, Spec
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.core.query import Kind
from mining.core.transactions import Transactions
from mining.significance.holdout import SameDataError, check_other_data
from mining.significance.options import (
    DEFAULT_ALPHA,
    DEFAULT_SAMPLES,
    MAX_KNOWN_ITEMSETS,
    MAX_KNOWN_TILES,
    MAX_SAMPLES,
    MAX_SEED,
    NullModel,
    SignificanceOptions,
    check_significance,
    null_model_for,
)

_ONE_COMPARISON = threading.Lock()  # each loads two whole datasets into the API process


class KnownTile(BaseModel):
    """A block of the data whose number of ones is already known."""

    model_config = Spec.model_config

    transactions: list[ItemName] = Field(description="Their ids, or their numbers from 1 if they have none.")
    items: Items


class SignificanceSpec(SearchSpec):
    """Test itemsets against randomized copies of the data.

    Give `min_support` or `min_count` to test what a search finds, or name the itemsets in advance with
    `itemsets` or `source_job_id`.
    """

    kind: Literal["significance"]
    patterns: Kind = Field("frequent", description="The kind of itemset to search for.")
    itemsets: Annotated[list[Items], Field(min_length=1)] | None = Field(
        None, description="Test only these, chosen before looking at the data."
    )
    source_job_id: str | None = Field(
        None, max_length=100, description="Test the itemsets of this job, which mined other data."
    )
    samples: int = Field(DEFAULT_SAMPLES, ge=1, le=MAX_SAMPLES, description="How many copies to draw.")
    seed: int | None = Field(None, ge=0, le=MAX_SEED, description="If left out, one is chosen and reported.")
    alpha: float = Field(
        DEFAULT_ALPHA, gt=0, lt=1, description="The chance of any discovery in data with no pattern."
    )
    null_model: NullModel | None = Field(
        None, description="By default columns for a table, and otherwise swap."
    )
    known_itemsets: Annotated[list[Items], Field(max_length=MAX_KNOWN_ITEMSETS)] | None = Field(
        None, description="Every copy keeps the counts of these, so what they explain is not reported."
    )
    known_tiles: Annotated[list[KnownTile], Field(max_length=MAX_KNOWN_TILES)] | None = Field(
        None, description="Every copy keeps the number of ones in these blocks of transactions by items."
    )

    def options(self, source: SourceJob | None = None) -> SignificanceOptions:
        """The fields as the library takes them."""
        options = self.fields_as(SignificanceOptions)
        if source is not None:
            options["itemsets"], options["source_data"] = source.patterns, source.data
        return options

    @model_validator(mode="after")
    def _is_a_valid_test(self) -> Self:
        options = self.options()
        if self.source_job_id is not None:
            if self.itemsets is not None:
                raise InvalidParameterError("Give itemsets or source_job_id, not both.")
            options["itemsets"] = ()
        check_significance(options)
        return self

    def check(self, catalogue: Catalogue, source: SourceJob | None) -> None:
        super().check(catalogue, source)
        null_model_for(catalogue, self.options())
        tiles = [tile.items for tile in self.known_tiles or ()]
        named = {"itemsets": self.itemsets, "known_itemsets": self.known_itemsets, "known_tiles": tiles}
        for parameter, itemsets in named.items():
            catalogue.resolve({item for items in itemsets or () for item in items}, parameter)
        if source is not None:
            if source.spec.dataset_id == self.dataset_id:
                raise SameDataError("this same dataset")
            if source.spec.kind in ("recount", "significance") and source.spec.source_id is not None:
                raise InvalidParameterError(
                    "The source took its itemsets from another job, which may have mined this data. "
                    f"Name that one as source_job_id: {source.spec.source_id}."
                )
            with _ONE_COMPARISON:
                check_other_data(source.data, source.target)

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        options = self.options(source)
        options["control"] = control
        return mining.assess_significance(data, **options)
