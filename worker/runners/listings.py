"""A job for itemsets or rules, as listings: sequences of rows that can each be made a span at a time.

A job for itemsets has one, its search. A job for rules has one for each search that it needs, and then the
rules, which are made once those are complete.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np
import polars as pl

from app.specs.kinds import ItemsetSpec, RulesSpec
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.search import Search, frame_of, patterns_of, prepare, too_many_itemsets, with_threshold
from mining.itemsets.shifts import Handover, Shift, work_shift
from mining.itemsets.spans import Span
from mining.kernels.arranged import SortedRows, as_frame
from mining.results.merging import Layout
from mining.rules.candidates import from_searches, searches_for
from mining.rules.search import RuleSearch
from mining.rules.shifts import split_shift
from mining.rules.splitting import Splits, Splitter, too_many_rules
from mining.scope.figures import finished
from worker.runners.assignment import Assignment

_THRESHOLD_SHARE = 0.5  # of the progress, if there is a `top_k`


class Listings(ABC):
    data: Transactions
    min_count: int
    searches: list[Query]
    itemset_limit: int
    last: int  # the listing that is the result
    width = 1  # the children of the root, in the listing worked on last
    _prepared: tuple[int, Search] | None = None

    def search(
        self, listing: int, spans: Sequence[Span], shift: Shift, control: Control, known: int
    ) -> Handover:
        """`known` rows were found by other parts."""
        query = self.searches[listing]
        if self._prepared is None or self._prepared[0] != listing:
            self._prepared = None
            self._prepared = listing, prepare(self.data, query, control)
        search, limit = self._prepared[1], self.itemset_limit - known
        self.width = search.width
        handover = work_shift(search, self.data, query, spans, shift, control, limit)
        if handover.rows > limit:
            self.refuse_itemsets(control)
        if handover.whole is not None:
            self._prepared = None
        return handover

    def limited_with(self, listing: int) -> range:
        """The searches whose rows count together against `itemset_limit`."""
        kind = self.searches[listing].kind
        return range(len(self.searches)) if kind == "frequent" else range(listing, listing + 1)

    def no_rows(self, listing: int, control: Control) -> pl.DataFrame:
        return frame_of([], self.data, self.searches[listing], control)

    def free(self) -> None:
        """Let go of what only the listing of rows needs."""
        self._prepared = None

    @abstractmethod
    def refuse_itemsets(self, control: Control) -> NoReturn: ...

    @abstractmethod
    def refuse_result(self, layout: Layout, control: Control) -> NoReturn:
        """Since the last listing has more than `max_results` rows."""

    @abstractmethod
    def patterns(self, rows: pl.DataFrame, control: Control) -> Patterns:
        """Any range of the last listing's rows, as a result."""


class ItemsetListings(Listings):
    def __init__(self, work: Assignment, spec: ItemsetSpec, min_count: int | None) -> None:
        self._spec, self.data = spec, spec.narrow(work.data)
        query = spec.query(self.data, spec.kind, spec.algorithm)
        stage = work.control.child(span=(0, _THRESHOLD_SHARE))
        self.min_count = min_count or with_threshold(self.data, query, stage).min_count
        self.searches = [replace(query, min_count=self.min_count, top_k=None)]
        self.itemset_limit, self.last = spec.max_results, 0

    def refuse_itemsets(self, control: Control) -> NoReturn:
        raise too_many_itemsets(self.data, self.searches[0], control)

    def refuse_result(self, layout: Layout, control: Control) -> NoReturn:
        self.refuse_itemsets(control)

    def patterns(self, rows: pl.DataFrame, control: Control) -> Patterns:
        return finished(patterns_of(self.data, self.searches[0], rows), self._spec, control)


class RuleListings(Listings):
    splitter: Splitter | None = None

    def __init__(self, work: Assignment, spec: RulesSpec, min_count: int | None) -> None:
        source, stage = work.source(), work.control.child(span=(0, _THRESHOLD_SHARE))
        rules = RuleSearch.of(work.data, spec, source.patterns if source else None, stage)
        self.min_count = min_count or rules.with_threshold().query.min_count
        self._rules = rules = replace(rules, query=replace(rules.query, min_count=self.min_count, top_k=None))
        self.data, self.itemset_limit = rules.data, rules.itemset_limit
        self.searches = [] if source else searches_for(self.data, rules.query, rules.rules)
        self.last = len(self.searches)

    def take_itemsets(self, found: Sequence[SortedRows], control: Control) -> None:
        """The whole of each search."""
        self._prepared, rules = None, replace(self._rules, control=control)
        if found:
            candidates = from_searches([as_frame(rows, control) for rows in found], rules.query, rules.rules)
        else:
            candidates = rules.candidates(
                rules.query, control.child(span=(0, 1), max_results=self.itemset_limit)
            )
        self.splitter = Splitter(self.data, candidates, rules.rules)

    def split(self, spans: Sequence[Span], shift: Shift, control: Control, earlier: int) -> Handover:
        """At least this many rules come before these spans."""
        assert self.splitter is not None
        self.width, limit = len(self.splitter), control.max_results - earlier
        return split_shift(self.splitter, spans, shift, control, limit, self.itemset_limit)

    def no_rows(self, listing: int, control: Control) -> pl.DataFrame:
        if listing < self.last:
            return super().no_rows(listing, control)
        itemsets = frame_of([], self.data, self._rules.query, control)
        return Splits(np.empty(0, np.int64), itemsets, np.empty((0, 3), np.int32), 0).to_frame(control)

    def free(self) -> None:
        self._prepared = self.splitter = None

    def refuse_itemsets(self, control: Control) -> NoReturn:
        """With advice about rules, not itemsets."""
        rules = replace(self._rules, control=control)
        rules.check_size(rules.first_by_steps(control.max_results))
        raise too_many_itemsets(self.data, self.searches[0], control.child(max_results=self.itemset_limit))

    def refuse_result(self, layout: Layout, control: Control) -> NoReturn:
        counts = layout.count_at(0), layout.count_at(control.max_results)
        raise too_many_rules(*counts, self._rules.rules, len(self.data), control)

    def patterns(self, rows: pl.DataFrame, control: Control) -> Patterns:
        return self._rules.patterns(rows, control)
