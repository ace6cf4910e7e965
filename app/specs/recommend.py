"""The kind of job that recommends items for a whole dataset."""

from typing import Literal

from pydantic import Field

import mining
from app.specs.base import Id, SourceJob, Spec
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.findings.recommendations.options import RecommendOptions


class RecommendSpec(Spec, RecommendOptions):
    """List the best items to add to each transaction of this dataset, by the rules of another job."""

    keeps_source_labels = True

    kind: Literal["recommend"]
    source_job_id: Id = Field(description="A job that lists rules, on any dataset.")

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        assert source is not None
        return mining.recommend_for(data, source.patterns, control=control, **self.keywords)
