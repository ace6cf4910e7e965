"""Jobs that rebuild all frequent itemsets from a condensed result."""

from typing import Literal

from pydantic import Field

import mining
from app.specs.base import SourceJob, Spec
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.itemsets.expansion.sources import check_expandable


class ExpandSpec(Spec):
    """Rebuild all frequent itemsets from a stored result. Maximal itemsets give them with null counts."""

    reads_data = False

    kind: Literal["expand"]
    source_job_id: str = Field(
        max_length=100, description="A closed, non_derivable or maximal job on the same dataset."
    )

    def check(self, catalogue: Catalogue, source: SourceJob | None) -> None:
        assert source is not None
        check_expandable(source.summary | {"kind": source.spec.kind})
        if source.spec.dataset_id != self.dataset_id:
            raise InvalidParameterError(
                f"dataset_id must be that of the source job, {source.spec.dataset_id}."
            )

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        assert source is not None
        return mining.expand(source.patterns, control=control)
