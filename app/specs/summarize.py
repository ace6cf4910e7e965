"""Jobs that describe a dataset in a few itemsets."""

from typing import Literal, Self

from pydantic import Field, model_validator

import mining
from app.specs.base import Count, Items, SourceJob, Spec
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.summaries.options import Method, SummaryOptions, check_summary, resolve_known


class SummarizeSpec(Spec):
    """Choose a few itemsets that together describe the dataset. No threshold is needed."""

    kind: Literal["summarize"]
    method: Method = Field(
        "max_entropy", description="Choose what is most surprising, or what makes the data shortest."
    )
    max_patterns: Count | None = Field(
        None, description="The most itemsets: by default 100 for max_entropy and 500 for compression."
    )
    known_itemsets: list[Items] | None = Field(
        None, max_length=1000, description="Itemsets whose supports you know already; for max_entropy."
    )
    min_support: float | None = Field(None, gt=0, le=1, description="Try no itemset with a lower support.")
    min_count: Count | None = Field(
        None, description="Try no itemset with a lower count; by default 2 to 10, by the data's size."
    )
    max_length: Count | None = Field(None, description="Try no itemset with more items.")
    exclude_items: Items | None = Field(None, description="Describe the data without these items.")

    @model_validator(mode="after")
    def _is_a_valid_summary(self) -> Self:
        check_summary(self.method, self.fields_as(SummaryOptions))
        return self

    def check(self, catalogue: Catalogue, source: SourceJob | None) -> None:
        resolve_known(catalogue, self.fields_as(SummaryOptions))

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        options = self.fields_as(SummaryOptions)
        options["control"] = control
        return mining.summarize(data, self.method, **options)
