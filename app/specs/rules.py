"""Jobs that list association rules."""

from typing import Literal, Self

from pydantic import Field, model_validator

import mining
from app.specs.base import Count, Items, SearchSpec, SourceJob
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.rules.options import Basis, RuleOptions, check_rules, rule_query_from


class RulesSpec(SearchSpec):
    """Find association rules. Give one of `min_support`, `min_count` and `top_k`, or a `source_job_id`.

    Thresholds, lengths, `include_items` and `exclude_items` apply to both sides of a rule together.
    """

    kind: Literal["rules"]
    min_confidence: float | None = Field(
        None,
        description="Of the transactions with the antecedent, the least fraction with the consequent.",
        json_schema_extra={"minimum": 0, "maximum": 1},
    )
    min_lift: float | None = Field(
        None, ge=0, description="The least ratio of the confidence to the consequent's support."
    )
    basis: Basis = Field(
        "all",
        description="`minimal`: from a generator to the rest of a closed set. "
        "`productive`: more confident than with any smaller antecedent.",
    )
    antecedent_items: Items | None = Field(None, description="The only items allowed in an antecedent.")
    consequent_items: Items | None = Field(None, description="The only items allowed in a consequent.")
    max_antecedent_length: Count | None = Field(None, description="The most items in an antecedent.")
    max_consequent_length: Count | None = Field(None, description="The most items in a consequent.")
    source_job_id: str | None = Field(
        None,
        max_length=100,
        description="Use only the itemsets of this job on the same dataset; of a test, the significant ones.",
    )

    @model_validator(mode="after")
    def _is_a_valid_search(self) -> Self:
        check_rules(self.fields_as(RuleOptions), self.source_job_id is not None)
        return self

    def check(self, catalogue: Catalogue, source: SourceJob | None) -> None:
        super().check(catalogue, source)
        rule_query_from(catalogue, self.fields_as(RuleOptions))
        if source is None:
            return
        if source.spec.kind in ("rules", "threshold_scan", "recount"):
            raise InvalidParameterError(
                f"source_job_id must name a job that finds itemsets, not a {source.spec.kind} job."
            )
        if source.spec.dataset_id != self.dataset_id:
            raise InvalidParameterError(
                f"The source job ran on dataset {source.spec.dataset_id}. "
                "Make the rules there, then recount them on this one."
            )

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        options = self.fields_as(RuleOptions)
        options["control"] = control
        return mining.mine_rules(data, source=source.patterns if source else None, **options)
