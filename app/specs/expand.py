"""Jobs that rebuild all frequent itemsets from a condensed result."""

from typing import Literal

from pydantic import Field

import mining
from app.specs.base import Source, Spec
from mining.catalogue import Catalogue
from mining.control import Control
from mining.errors import InvalidParameterError
from mining.expansion.sources import check_expandable
from mining.patterns import Patterns
from mining.transactions import Transactions


class ExpandSpec(Spec):
    """Rebuild all frequent itemsets from a stored result. Maximal itemsets give them with null counts."""

    reads_data = False

    kind: Literal["expand"]
    source_job_id: str = Field(
        max_length=100, description="A closed, non_derivable or maximal job on the same dataset."
    )

    def check(self, catalogue: Catalogue, source: Source | None) -> None:
        assert source is not None
        check_expandable(source.summary | {"kind": source.spec.kind})
        if source.spec.dataset_id != self.dataset_id:
            raise InvalidParameterError(
                f"dataset_id must be that of the source job, {source.spec.dataset_id}."
            )

    def run(self, data: Transactions, control: Control, source: Source | None) -> Patterns:
        assert source is not None
        return mining.expand(source.patterns, control=control)
