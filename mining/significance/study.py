"""One significance test: the family that the data gave, and how any sample is drawn and judged.

Itemsets are tested because they were frequent, so each sample is mined afresh with the same settings, and
gets the same chance to throw up a lucky one. The library runs all samples in a loop; the service stores the
study, and runs ranges of samples wherever there is a worker.
"""

import io
import json
import secrets
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int64s, Mask, Sets
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns, Provenance
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.evidence.baseline import Baseline
from mining.evidence.strata import Strata, strata_of
from mining.formats import Data
from mining.itemsets.search import find, stream
from mining.kernels.counting import count_itemsets
from mining.kernels.holders import Holders
from mining.scope.options import Scope
from mining.significance.concentration import with_concentration
from mining.significance.dummies import as_table
from mining.significance.family_counts import Recounter
from mining.significance.holdout import held_out
from mining.significance.model import Model, independence_model, margin_model
from mining.significance.named import Family, named_family
from mining.significance.options import (
    NullModel,
    SignificanceOptions,
)
from mining.significance.samplers.knowledge import Knowledge, resolve_knowledge
from mining.significance.samplers.models import ColumnSampler, Sampler, SwapSampler
from mining.significance.scores import score_sets, tally_scores, weighed_scores
from mining.significance.sums import Sums, stack_by_length


@dataclass(frozen=True, eq=False)
class Design:
    """The options, resolved against the data."""

    data: Transactions  # without the excluded items
    query: Query | None  # None for itemsets named in advance
    null_model: NullModel
    knowledge: Knowledge
    strata: Strata
    samples: int
    alpha: float

    @classmethod
    def resolve(cls, data: Transactions, options: SignificanceOptions) -> Self:
        if not len(data):
            raise InvalidParameterError("The dataset has no transactions.", reason="no_transactions")
        if not (options.null_model or options.known_itemsets or options.known_tiles):
            data = as_table(data) or data
        null_model = options.null_model_for(data.catalogue)
        tiles = [(tile.transactions, tile.items) for tile in options.known_tiles or ()]
        knowledge = resolve_knowledge(data, options.known_itemsets or (), tiles)
        excluded = options.excluded(data.catalogue)
        data = data.without(excluded)
        query = None
        if options.threshold(len(data)):
            query = options.query(data, options.patterns)
            everywhere = set(np.flatnonzero(data.item_counts == len(data)).tolist())
            query = replace(
                query,
                min_length=max(query.min_length, 2),
                include=tuple(item for item in query.include if item not in everywhere),
                exclude=tuple(sorted(everywhere.union(excluded))),
            )
        if options.samples > (most := 2**63 // (int(data.item_counts.max(initial=0)) ** 2 + 1)):
            raise InvalidParameterError(
                f"Exact sums over data this large allow at most {most:,} samples.",
                reason="invalid_value",
                parameters=["samples"],
                at_most=most,
            )
        return cls(
            data,
            query,
            null_model,
            knowledge,
            strata_of(data, options.within),
            options.samples,
            options.alpha,
        )

    @property
    def sample_query(self) -> Query | None:
        """A sample has no customers. Leaving their limit out can only raise its best score."""
        return self.query and replace(self.query, min_customers=1)

    def items_that_matter(self, family: Sets) -> Mask:
        if self.query is None:
            return np.bincount(family.items, minlength=self.data.item_count) > 0
        return self.data.item_counts >= self.query.min_count


@dataclass(frozen=True, eq=False)
class Study:
    design: Design
    seed: int
    model: Model
    family: pl.DataFrame  # items, count, what the kind of itemset adds, and score
    rules: pl.DataFrame  # as in `Family`
    details: dict[str, Any]  # what is already known of the summary
    shared: Int64s  # the transactions that were dropped from a holdout
    provenance: Provenance

    @classmethod
    def begin(
        cls,
        data: Data,
        options: SignificanceOptions,
        control: Control,
        source: Patterns | None = None,
    ) -> Self:
        """Mine or count the family in the data, fit the model and score the family."""
        shared, details = np.empty(0, np.int64), {}
        if source is not None:
            options.check_source(source.shape)
            options = options.like(source.details, *options.inherits)
        data = options.narrow(data)
        if source is not None:
            shared = np.flatnonzero(~held_out(source, data))
            details["shared_transaction_count"] = len(shared)
        data = _without_rows(data, shared)
        design = Design.resolve(data, options)
        if design.null_model == "columns":
            model = independence_model(design.data)
        else:
            supports = count_itemsets(design.data, design.knowledge.items_of, control.child())
            model = margin_model(design.data, design.knowledge, supports, control)
        if design.query is None:
            family = named_family(design.data, options, source, control.child())
        else:
            found = find(design.data, design.query, control.child())
            family = Family(found.frame, pl.DataFrame(), found.details | {"patterns": design.query.kind})
        itemsets = Sets.from_column(family.itemsets["items"])
        model = with_concentration(model, design.data, design.strata, design.items_that_matter(itemsets))
        scores = _observed_scores(
            design, model, family.itemsets, options.threshold(len(data)), control.child()
        )
        details |= family.details | options.scope_details
        # A chosen seed is short enough to type, and to pass through JavaScript.
        seed = secrets.randbits(32) if options.seed is None else options.seed
        provenance = Provenance(data, None if source is None else source.provenance)
        return cls(
            design,
            seed,
            model,
            family.itemsets.with_columns(score=scores),
            family.rules,
            details,
            shared,
            provenance,
        )

    def to_arrays(self) -> dict[str, Any]:
        """All that is slow to work out again, or that another machine could round differently."""
        family, rules = (
            np.frombuffer(f.write_ipc(None).getbuffer(), np.uint8) for f in (self.family, self.rules)
        )
        own = {
            "seed": self.seed,
            "family": family,
            "rules": rules,
            "shared": self.shared,
            "details": json.dumps(self.details),
        }
        return own | self.model._asdict()

    @classmethod
    def from_arrays(cls, stored: dict[str, Any], data: Transactions, options: SignificanceOptions) -> Self:
        model = Model(*(stored[name] for name in Model._fields))
        family, rules = (pl.read_ipc(io.BytesIO(stored[name])) for name in ("family", "rules"))
        details = json.loads(stored["details"])
        data = _without_rows(Scope.of(details).narrow(data), stored["shared"])
        return cls(
            Design.resolve(data, options),
            stored["seed"],
            model,
            family,
            rules,
            details,
            stored["shared"],
            Provenance(data),
        )

    @cached_property
    def itemsets(self) -> Sets:
        return Sets.from_column(self.family["items"])

    @cached_property
    def counts(self) -> Int64s:
        return _counts(self.family)

    @cached_property
    def levels(self) -> Floats:
        """The distinct observed scores, rising."""
        return np.unique(self.family["score"].to_numpy())

    @cached_property
    def recounter(self) -> Recounter:
        return Recounter(self.design.data, self.itemsets, self.counts)

    def sampler(self, control: Control) -> Sampler:
        """Building one costs about as much as a sample."""
        design, kept = self.design, self.design.items_that_matter(self.itemsets)
        data, strata = design.data, design.strata.numbers
        if design.null_model == "columns":
            return ColumnSampler(data, strata, kept, self.seed)
        return control.map(
            lambda seed, flag: SwapSampler(data, strata, design.knowledge, kept, seed, flag), [self.seed]
        )[0]

    def run(self, sampler: Sampler, numbers: range, control: Control) -> Sums:
        """Draw and judge these samples, a whole one to each thread at a time."""
        waiting, lock = iter(numbers), threading.Lock()
        judges = [_Judge(self, control.child(threads=1)) for _ in range(min(control.threads, len(numbers)))]

        def work(judge: _Judge, flag: Int64s) -> Sums:
            while not flag[0] and (number := _take(waiting, lock)) is not None:
                judge.add(number, sampler.draw(number, flag), flag)
            return judge.sums()

        return Sums.merge(*control.map(work, judges, lambda: sum(map(len, judges)) / len(numbers)))


def _observed_scores(
    design: Design, model: Model, family: pl.DataFrame, min_count: int | None, control: Control
) -> Floats:
    """Lowered for what samples know nothing of: repeat customers, and what the strata are too coarse for."""
    data, sets = design.data, Sets.from_column(family["items"])
    if data.context.customers is None and not design.strata.checks:
        return score_sets(model, sets, _counts(family))
    held = Holders(data).of(sets, control)
    scores = weighed_scores(model, sets, held, min_count)
    if design.strata.checks:
        some = np.flatnonzero(scores)
        baseline = Baseline(data, design.strata, control, design.null_model == "columns")
        factors = baseline.beyond_strata(sets := sets.select(some), control)
        scores[some] = weighed_scores(model, sets, held.select(some), min_count, factors)
    return scores


def _without_rows(data: Transactions, rows: Int64s) -> Transactions:
    return data.select(np.delete(np.arange(len(data)), rows)) if len(rows) else data


def _take(numbers: Iterator[int], lock: threading.Lock) -> int | None:
    with lock:
        return next(numbers, None)


def _counts(family: pl.DataFrame) -> Int64s:
    return family["count"].to_numpy().astype(np.int64)


class _Judge:
    """One thread's running sums. Its memory follows the family, not what the samples hold."""

    def __init__(self, study: Study, control: Control) -> None:
        self._study, self._control, self._levels = study, control, study.levels
        self._recounter, self._counts = study.recounter, study.counts
        self._totals = np.zeros((3, len(self._counts)), np.int64)
        self._reached = np.zeros(len(self._levels) + 1, np.int64)
        self._numbers: list[int] = []
        self._best_scores: list[float] = []
        self._pattern_counts: list[Int64s] = []

    def __len__(self) -> int:
        return len(self._numbers)

    def add(self, number: int, rows: Sets, flag: Int64s) -> None:
        study, query = self._study, self._study.design.sample_query
        sample = Transactions(rows, study.design.data.catalogue)
        best, by_length = [0.0], np.zeros(sample.item_count + 1, np.int64)

        def consume(itemsets: Sets, counts: Int64s) -> None:
            if flag[0]:  # Ctrl-C, or another thread's error
                self._control.cancel()
            scores = score_sets(study.model, itemsets, counts)
            tally_scores(itemsets, scores, self._levels, self._reached, by_length)
            best[0] = scores.max(initial=best[0])

        counts = self._recounter.count(rows, self._control, flag)
        if query is None:
            consume(study.itemsets, counts)
        else:
            stream(sample, query, self._control, consume)
        excess = counts - self._counts
        self._totals[0] += excess
        self._totals[1] += excess * excess
        self._totals[2] += excess >= 0
        self._numbers.append(number)
        self._best_scores.append(best[0])
        self._pattern_counts.append(by_length[None, : np.flatnonzero(by_length).max(initial=0) + 1].copy())

    def sums(self) -> Sums:
        excess, squared_excess, as_frequent = self._totals
        return Sums(
            excess,
            squared_excess,
            as_frequent,
            self._reached,
            np.array(self._numbers, np.int64),
            np.array(self._best_scores, np.float64),
            stack_by_length(self._pattern_counts),
        )
