"""The kinds of job. Each docstring describes its kind in the OpenAPI document."""

import threading
from typing import Any, Literal

from pydantic import Field

import mining
from app.specs.base import DEFAULT_SECONDS, Id, SourceJob, Spec
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.core.query import Kind
from mining.core.transactions import Transactions
from mining.findings.options import BundleOptions, ContrastOptions, RecountOptions
from mining.findings.recommendations.options import RecommendOptions
from mining.itemsets.expansion.sources import check_expandable
from mining.itemsets.options import SCAN_SECONDS, ExpandOptions, ItemsetOptions, ScanOptions
from mining.rules.options import RuleOptions
from mining.scope.options import Scope
from mining.significance.holdout import SameDataError, held_out
from mining.significance.options import SignificanceOptions
from mining.summaries.options import SummaryOptions

_ONE_COMPARISON = threading.Lock()  # each loads whole datasets into the API process


class BundlesSpec(Spec, BundleOptions):
    """Find a few sets of items that are worth a trial. Only the dataset is needed."""

    kind: Literal["bundles"]

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        return mining.find_bundles(data, control=control, **self.keywords)


class ContrastSpec(Spec, ContrastOptions):
    """Find what sets a `group` of transactions, or those with a `target` item, apart from others."""

    kind: Literal["contrast"]

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        return mining.contrast(data, control=control, **self.keywords)


class ItemsetSpec(Spec, ItemsetOptions):
    """Find the itemsets of one kind. Give exactly one of `min_support`, `min_count` and `top_k`."""

    runner = "search"

    kind: Kind

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        return mining.mine(data, self.kind, control=control, **self.keywords)


class ThresholdScanSpec(Spec, ScanOptions):
    """Count the itemsets that each threshold would give, down to `min_support` or `min_count` if given."""

    stops_by_itself = True

    kind: Literal["threshold_scan"]
    time_limit: float = Field(
        SCAN_SECONDS, gt=0, description="Seconds after which the scan ends with what it has counted."
    )

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        return mining.threshold_scan(data, control=control, **self.keywords)


class ExpandSpec(Spec, ExpandOptions):
    """Rebuild all frequent itemsets from a stored result. Maximal itemsets give them with null counts."""

    reads_data = False

    kind: Literal["expand"]
    source_job_id: Id = Field(description="A closed, non_derivable or maximal job on the same dataset.")

    def check_source_job(self, source: SourceJob) -> None:
        check_expandable(source.outline)
        if source.dataset_id != self.dataset_id:
            raise InvalidParameterError(
                f"dataset_id must be that of the source job, {source.dataset_id}.",
                reason="source_elsewhere",
                parameters=["dataset_id", "source_job_id"],
            )

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        assert source is not None
        return mining.expand(source.patterns, control=control, **self.keywords)


class RulesSpec(Spec, RuleOptions):
    """Find association rules. Give one of `min_support`, `min_count` and `top_k`, or a `source_job_id`.

    Thresholds, lengths, `include_items` and `exclude_items` apply to both sides of a rule together.
    """

    runner = "search"

    kind: Literal["rules"]
    source_job_id: Id | None = Field(
        None,
        description="Use only the itemsets of this job on the same dataset; of a test, those that are "
        "significant and productive.",
    )

    def check_source_job(self, source: SourceJob) -> None:
        super().check_source_job(source)
        if (kind := source.outline.kind) in ("recount", "contrast"):
            raise InvalidParameterError(
                f"source_job_id must name a job that finds itemsets, not a {kind}.",
                reason="unfit_source",
                parameters=["source_job_id"],
            )
        if source.dataset_id != self.dataset_id:
            raise InvalidParameterError(
                f"The source job ran on dataset {source.dataset_id}. "
                "Make the rules there, then recount them on this one.",
                reason="source_elsewhere",
                parameters=["dataset_id", "source_job_id"],
            )

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        patterns = source.patterns if source else None
        return mining.mine_rules(data, source=patterns, control=control, **self.keywords)


class SignificanceSpec(Spec, SignificanceOptions):
    """Test itemsets against randomized copies of the data.

    Give `min_support` or `min_count` to test what a search finds, or name the itemsets in advance with
    `itemsets` or `source_job_id`.
    """

    runner = "significance"

    kind: Literal["significance"]
    source_job_id: Id | None = Field(
        None, description="Test the itemsets or rules of this job, which mined other transactions."
    )

    def check_source_job(self, source: SourceJob) -> None:
        super().check_source_job(source)
        if source.dataset_id == self.dataset_id and self.where == source.outline.details.get("where"):
            raise SameDataError
        if source.is_small:  # otherwise the job finds out
            with _ONE_COMPARISON:
                held_out(source.outline, Scope(where=self.where, level=None).narrow(source.load_target()))

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        named: dict[str, Any] = {"itemsets": source.patterns} if source else {}
        return mining.assess_significance(data, control=control, **self.keywords | named)


class RecountSpec(Spec, RecountOptions):
    """Check on this dataset whether itemsets or rules hold. Give `source_job_id` or `itemsets`."""

    keeps_source_labels = True

    kind: Literal["recount"]
    source_job_id: Id | None = Field(None, description="A job that lists itemsets or rules, on any dataset.")

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        return mining.recount(data, source.patterns if source else None, control=control, **self.keywords)


class SummarizeSpec(Spec, SummaryOptions):
    """Choose a few itemsets that together describe the dataset. No threshold is needed."""

    stops_by_itself = True

    kind: Literal["summarize"]
    time_limit: float = Field(
        DEFAULT_SECONDS,
        gt=0,
        description="Seconds after which the summary ends with the itemsets that it has.",
    )

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        return mining.summarize(data, control=control, **self.keywords)


class RecommendSpec(Spec, RecommendOptions):
    """List the best items to add to each transaction of this dataset, by the rules of another job."""

    keeps_source_labels = True

    kind: Literal["recommend"]
    source_job_id: Id = Field(description="A job that lists rules, on any dataset.")

    def run(self, data: Transactions, control: Control, source: SourceJob | None) -> Patterns:
        assert source is not None
        return mining.recommend_for(data, source.patterns, control=control, **self.keywords)
