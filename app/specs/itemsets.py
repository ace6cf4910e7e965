"""Jobs that list itemsets of one kind."""

from typing import Self

from pydantic import Field, model_validator

import mining
from app.specs.base import SearchSpec, SourceJob
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.query import Algorithm, Kind, SearchOptions, check_search
from mining.core.transactions import Transactions


class ItemsetSpec(SearchSpec):
    """Find the itemsets of one kind. Give exactly one of `min_support`, `min_count` and `top_k`."""

    kind: Kind
    algorithm: Algorithm = Field("auto", description="The search to use; all give the same itemsets.")

    @model_validator(mode="after")
    def _is_a_valid_search(self) -> Self:
        check_search(self.kind, self.fields_as(SearchOptions))
        return self

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        options = self.fields_as(SearchOptions)
        options["control"] = control
        return mining.mine(data, kind=self.kind, **options)
