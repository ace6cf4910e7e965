"""One significance test: the family that the data gave, and the source of its samples.

Itemsets are tested because they were frequent, so each sample is mined afresh with the same settings, and
gets the same chance to throw up a lucky one. The library runs all samples in a loop; the service stores the
study, and runs ranges of samples wherever there is a worker.
"""

import io
import json
import secrets
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int64s, Sets
from mining.core.control import Control
from mining.core.patterns import Patterns, Provenance
from mining.core.transactions import Transactions
from mining.formats import Data
from mining.itemsets.search import find
from mining.kernels.counting import count_itemsets
from mining.scope.options import Scope
from mining.significance.concentration import with_concentration
from mining.significance.design import Design
from mining.significance.family_counts import Recounter
from mining.significance.holdout import held_out
from mining.significance.joint_search import JointSearch, joint_items
from mining.significance.model import Model, independence_model, margin_model
from mining.significance.named import Family, named_family
from mining.significance.observed import observe
from mining.significance.options import SignificanceOptions
from mining.significance.samplers import Sampler
from mining.significance.samplers.columns import ColumnSampler
from mining.significance.samplers.swaps import SwapSampler

_FRAMES = ("family", "figures", "rules")


@dataclass(frozen=True, eq=False)
class Study:
    design: Design
    seed: int
    model: Model
    family: pl.DataFrame  # items, count, what the kind of itemset adds, and score
    figures: pl.DataFrame  # this and the next as in `Observed`
    rules: pl.DataFrame
    details: dict[str, Any]  # what is already known of the summary
    shared: Int64s  # the transactions that were dropped from a holdout
    provenance: Provenance

    @classmethod
    def begin(
        cls, data: Data, options: SignificanceOptions, control: Control, source: Patterns | None = None
    ) -> Self:
        """Mine or count the family in the data, fit the model, and work out all that needs no sample."""
        shared, details = np.empty(0, np.int64), {}
        if source is not None:
            options.check_source(source.shape)
            options = options.like(source.details, *options.inherits)
        data = options.narrow(data)
        if source is not None:
            shared = np.flatnonzero(~held_out(source, data, control.stage(0.1)))
            details["shared_transaction_count"] = len(shared)
        data = _without_rows(data, shared)
        design = Design.resolve(data, options, control.stage(0.05))
        if design.null_model == "columns":
            model = independence_model(design.data)
        else:
            supports = count_itemsets(design.data, design.knowledge.items_of, control.stage(0.02))
            model = margin_model(design.data, design.knowledge, supports, control.stage(0.05))
        if design.query is None:
            family = named_family(design.data, options, source, control.stage(0.2))
        else:
            found = find(design.data, design.query, control.stage(0.2))
            family = Family(found.frame, pl.DataFrame(), found.details | {"patterns": design.query.kind})
        kept = design.items_that_matter(Sets.from_column(family.itemsets["items"]))
        model = with_concentration(model, design.data, design.strata, kept, control.stage(0.05))
        observed = observe(design, model, family, options.threshold(len(data)), control.stage(1))
        return cls(
            design,
            # A chosen seed is short enough to type, and to pass through JavaScript.
            secrets.randbits(32) if options.seed is None else options.seed,
            model,
            family.itemsets.with_columns(score=observed.scores),
            observed.figures,
            observed.rules,
            details | family.details | options.scope_details,
            shared,
            Provenance(data, None if source is None else source.provenance),
        )

    def to_arrays(self) -> dict[str, Any]:
        """All that is slow to work out again, or that another machine could round differently."""
        frames = {
            name: np.frombuffer(getattr(self, name).write_ipc(None, compression="lz4").getbuffer(), np.uint8)
            for name in _FRAMES
        }
        own = {"seed": self.seed, "shared": self.shared, "details": json.dumps(self.details)}
        return frames | own | self.model._asdict()

    @classmethod
    def from_arrays(
        cls, stored: dict[str, Any], data: Transactions, options: SignificanceOptions, control: Control
    ) -> Self:
        model = Model(*(stored[name] for name in Model._fields))
        family, figures, rules = (pl.read_ipc(io.BytesIO(stored[name])) for name in _FRAMES)
        details, shared = json.loads(stored["details"]), stored["shared"]
        data = _without_rows(Scope.of(details).narrow(data), shared)
        design = Design.resolve(data, options, control)
        return cls(design, stored["seed"], model, family, figures, rules, details, shared, Provenance(data))

    @cached_property
    def itemsets(self) -> Sets:
        return Sets.from_column(self.family["items"])

    @cached_property
    def counts(self) -> Int64s:
        return self.family["count"].to_numpy().astype(np.int64)

    @cached_property
    def levels(self) -> Floats:
        """The distinct observed scores, rising."""
        return np.unique(self.family["score"].to_numpy())

    @cached_property
    def counters(self) -> tuple[Recounter, JointSearch | None]:
        """What counts the family in a sample; and, where it suits, what also mines the sample on the way."""
        data, query = self.design.data, self.design.sample_query
        if query is None or (ranked := joint_items(data, query)) is None:
            ranked = np.bincount(self.itemsets.items, minlength=data.item_count) > 0
            return Recounter(data, self.itemsets, self.counts, ranked), None
        recounter = Recounter(data, self.itemsets, self.counts, ranked)
        return recounter, JointSearch(data, query, recounter)

    def sampler(self, control: Control) -> Sampler:
        """Building one costs about as much as a sample."""
        design, kept = self.design, self.design.items_that_matter(self.itemsets)
        data, strata = design.data, design.strata.numbers
        if design.null_model == "columns":
            return ColumnSampler(data, strata, kept, self.seed)
        return SwapSampler(data, strata, design.knowledge, kept, self.seed, control)


def _without_rows(data: Transactions, rows: Int64s) -> Transactions:
    return data.select(np.delete(np.arange(len(data)), rows)) if len(rows) else data
