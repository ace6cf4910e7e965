"""Jobs that count itemsets down a ladder of thresholds."""

from typing import Literal, Self

from pydantic import Field, model_validator

import mining
from app.specs.base import SearchSpec, SourceJob
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.query import Kind, SearchOptions
from mining.core.transactions import Transactions
from mining.itemsets.scan import DEFAULT_SECONDS, check_scan


class ThresholdScanSpec(SearchSpec):
    """Count the itemsets that each threshold would give, down to `min_support` or `min_count` if given."""

    kind: Literal["threshold_scan"]
    patterns: Kind = Field("frequent", description="The kind of itemset.")
    time_limit: float = Field(
        DEFAULT_SECONDS, gt=0, description="Seconds after which the scan ends with what it has counted."
    )

    @model_validator(mode="after")
    def _is_a_valid_scan(self) -> Self:
        check_scan(self.patterns, self.fields_as(SearchOptions))
        return self

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        options = self.fields_as(SearchOptions)
        options["control"] = control
        return mining.threshold_scan(data, self.patterns, **options)
