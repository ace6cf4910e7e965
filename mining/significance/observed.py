"""All that is said of a family without a sample: its scores, what its parts explain, and who holds it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Sets
from mining.core.control import Control
from mining.evidence.baseline import Baseline
from mining.evidence.effective import MODEL_ERROR, holm, p_values_above
from mining.kernels.holders import Holders, Holdings
from mining.kernels.listings import distinct_sets
from mining.scope.figures import context_columns
from mining.significance.design import Design
from mining.significance.model import Model
from mining.significance.named import Family
from mining.significance.scores import score_sets, weighed_scores


class Observed(NamedTuple):
    scores: Floats
    figures: pl.DataFrame  # of each itemset: `inflation`, `productive` and the context figures
    rules: pl.DataFrame  # as in `Family`, with the counts of the sides, `by_sides` and `p_value`


def observe(
    design: Design, model: Model, family: Family, min_count: int | None, control: Control
) -> Observed:
    data, sets = design.data, Sets.from_column(family.itemsets["items"])
    holders = Holders(data)
    if holders.has_context:
        held = holders.of(sets, control.stage(0.2))
    else:
        held = Holdings.of_counts(family.itemsets["count"].to_numpy().astype(np.int64))
    baseline = Baseline(data, design.strata, control.stage(0.1), design.null_model == "columns")
    scores = _scores(design, model, sets, held, baseline, min_count, control.stage(0.2))
    rules = family.rules
    if rules.width:
        rules = _against_sides(rules, sets, held, baseline, control.stage(0.5, of_rest=True))
    productive = baseline.productive(sets, held, design.alpha, control.stage(1))
    figures = pl.DataFrame({"inflation": held.inflation, "productive": productive})
    return Observed(scores, figures.with_columns(context_columns(held, data.context)), rules)


def _scores(
    design: Design,
    model: Model,
    sets: Sets,
    held: Holdings,
    baseline: Baseline,
    min_count: int | None,
    control: Control,
) -> Floats:
    """Lowered for what samples know nothing of: repeat customers, and what the strata are too coarse for."""
    if design.data.context.customers is None and not design.strata.checks:
        return score_sets(model, sets, held.counts, control=control)
    scores = weighed_scores(model, sets, held, min_count, None, control.stage(0.5))
    if design.strata.checks:
        some = np.flatnonzero(scores)
        factors = baseline.beyond_strata(sets := sets.select(some), control.stage(0.3))
        scores[some] = weighed_scores(model, sets, held.select(some), min_count, factors, control.stage(1))
    return scores


def _against_sides(
    rules: pl.DataFrame, sets: Sets, held: Holdings, baseline: Baseline, control: Control
) -> pl.DataFrame:
    """That `pasta, sauce, milk` is more than chance does not make `pasta, sauce => milk` so.

    A rule must also beat what its own two sides explain.
    """
    places, (left, right) = rules["itemset"].to_numpy(), map(Sets.from_column, rules.drop("itemset"))
    expected = baseline.expected(sets, control.stage(0.3)).select(places)
    before = baseline.parts(*distinct_sets(left), expected.groupings, control.stage(0.5))
    after = baseline.parts(*distinct_sets(right), expected.groupings, control.stage(0.2))
    by_sides = before.ratios * after.ratios
    explained = expected.counts * by_sides
    p_values = holm(p_values_above(held.counts[places], held.inflation[places], MODEL_ERROR * explained))
    p_values[left.lengths + right.lengths == 2] = 0  # the samples test just this
    return rules.with_columns(
        antecedent_count=before.counts, consequent_count=after.counts, by_sides=by_sides, p_value=p_values
    )
