"""Association rules: the public function, and the choice of a threshold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from mining.core.control import DEFAULT_MAX_RESULTS, Control
from mining.core.errors import ResultLimitError
from mining.core.patterns import Patterns, Provenance
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.formats import Data
from mining.rules import candidates
from mining.rules.candidates import Candidates
from mining.rules.options import RuleOptions, RuleQuery
from mining.rules.splitting import Splits, Splitter, too_many_rules
from mining.scope.figures import finished, search_stage

_FIRST_ITEMSETS = 10_000  # when looking for a threshold; fewer would be no quicker
_GROWTH = 5


@dataclass(frozen=True)
class RuleSearch:
    data: Transactions
    options: RuleOptions
    query: Query
    rules: RuleQuery
    source: Patterns | None
    control: Control

    @classmethod
    def of(cls, data: Data, options: RuleOptions, source: Patterns | None, control: Control) -> Self:
        if source is not None:
            options.check_source(source.shape)
            options = options.like(source.details, *options.inherits)
        data = options.narrow(data)
        query, rules = options.query(data, "frequent"), options.rule_query(data.catalogue)
        return cls(data, options, query, rules, source, search_stage(options, control))

    def with_threshold(self) -> Self:
        """With its `top_k`, if any, turned into a `min_count`."""
        if self.query.top_k is None:
            return self
        top = self.first_by_steps(min(self.query.top_k - 1, self.control.max_results))
        self.check_size(top)
        min_count = top.count_of_rule(-1) if len(top.rules) == self.query.top_k else self.query.min_count
        return replace(self, query=replace(self.query, min_count=min_count, top_k=None))

    def check_size(self, splits: Splits) -> None:
        if len(splits.rules) > self.control.max_results:
            counts = splits.count_of_rule(0), splits.count_of_rule(-1)
            raise too_many_rules(*counts, self.rules, len(self.data), self.control)

    def patterns(self, frame: pl.DataFrame, control: Control) -> Patterns:
        data, query, source = self.data, self.query, self.source
        details: dict[str, Any] = {
            **query.details(data.catalogue),
            "kind": "rules",
            "basis": self.rules.basis,
        }
        if source is not None:
            details["min_count"] = max(query.min_count, source.details.get("min_count") or 1)
        if frame.is_empty():
            details["highest_item_count"] = data.highest_count(query.exclude)
        provenance = Provenance(data, None if source is None else source.provenance)
        rules = Patterns(frame, data.catalogue, len(data), details, "rules", provenance)
        return finished(rules, self.options, control)

    @property
    def itemset_limit(self) -> int:
        """Few rules may come from many itemsets, so a low `max_results` does not bind these."""
        return max(self.control.max_results, DEFAULT_MAX_RESULTS)

    @cached_property
    def _source_itemsets(self) -> pl.DataFrame:
        assert self.source is not None
        return candidates.source_itemsets(self.source, self.data, self.control.child())

    def first(self, min_count: int, limit: int, share: float = 0.2) -> Splits:
        """All rules at a threshold, or the first `limit` + 1. It takes `share` of the progress left."""
        query = replace(self.query, min_count=min_count, top_k=None)
        done = self.control.progress
        stage = self.control.child(span=(done, done + (1 - done) * share))
        mining, splitting = (
            stage.child(span=span, max_results=self.itemset_limit) for span in ((0, 0.3), (0.3, 1))
        )
        return Splitter(self.data, self.candidates(query, mining), self.rules).first(limit, splitting)

    def candidates(self, query: Query, control: Control) -> Candidates:
        if self.source is None:
            return candidates.mined(self.data, query, self.rules, control)
        return candidates.selected(self.data, self.source, self._source_itemsets, query, self.rules, control)

    def first_by_steps(self, limit: int) -> Splits:
        """Like `first`, but the threshold comes down by steps, so that no more is mined than it takes."""
        floor, wanted = self.query.min_count, _FIRST_ITEMSETS
        while True:
            threshold = floor
            if self.source is None:
                threshold = candidates.threshold_for(
                    self.data, self.query, self.rules, wanted, self.control.child()
                )
            try:
                splits = self.first(threshold, limit)
            except ResultLimitError:
                if self.source is not None:
                    raise
                # So many itemsets tie at this count that the next one up is the last that can be tried.
                above = self.first(threshold + 1, limit)
                if len(above.rules) > limit:
                    return above
                raise self._too_many_itemsets(threshold + 1, len(above.rules)) from None
            if len(splits.rules) > limit or threshold == floor:
                return splits
            wanted = min(wanted * _GROWTH, self.itemset_limit + 1)

    def _too_many_itemsets(self, fits: int, rules: int) -> ResultLimitError:
        detail = f"These rules would have to be sought among more than {self.itemset_limit:,} itemsets. "
        remedy = "set max_length, antecedent_items or consequent_items, or raise max_results."
        if not rules:
            return ResultLimitError(
                f"{detail}No higher threshold gives any, so {remedy}",
                parameters=["min_confidence", "max_results"],
                reason="too_many_candidates",
            )
        return ResultLimitError(
            f"{detail}Use min_count {fits}, which gives {rules:,} rules; or {remedy}",
            suggested_min_count=fits,
            parameters=["min_count", "min_confidence", "max_results"],
            suggested_result_count=rules,
            reason="too_many_candidates",
        )


def mine_rules(data: Data, *, source: Patterns | None = None, **keywords: Any) -> Patterns:
    """Rules, by falling count and then rising length. With a `source`, only those made of its itemsets.

    Thresholds, lengths, `include_items` and `exclude_items` apply to both sides of a rule together.
    """
    options, control = RuleOptions.parse(keywords, has_source=source is not None)
    search = RuleSearch.of(data, options, source, control).with_threshold()
    try:
        splits = search.first(search.query.min_count, control.max_results, share=0.9)
    except ResultLimitError:
        if source is not None:
            raise
        splits = search.first_by_steps(control.max_results)  # to give advice about rules, not itemsets
    search.check_size(splits)
    return search.patterns(splits.to_frame(control), control)
