"""Jobs that check on one dataset what was found on another."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

import mining
from app.specs.base import Items, SourceJob, Spec
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions


class RecountSpec(Spec):
    """Check on this dataset whether itemsets or rules hold. Give `source_job_id` or `itemsets`."""

    kind: Literal["recount"]
    source_job_id: str | None = Field(
        None, max_length=100, description="A job that lists itemsets or rules, on any dataset."
    )
    itemsets: list[Annotated[Items, Field(min_length=1)]] | None = Field(
        None, min_length=1, max_length=100_000, description="Itemsets named in advance."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.source_job_id is None) == (self.itemsets is None):
            raise InvalidParameterError("Give exactly one of source_job_id and itemsets.")
        return self

    def check(self, catalogue: Catalogue, source: SourceJob | None) -> None:
        if source is not None and source.spec.kind == "threshold_scan":
            raise InvalidParameterError(
                "source_job_id must name a job that lists itemsets or rules, not a scan."
            )

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        if source is None:
            return mining.recount(data, itemsets=self.itemsets, control=control)
        source_data = None if source.spec.kind in ("rules", "recount") else source.data
        return mining.recount(data, source.patterns, source_data=source_data, control=control)
