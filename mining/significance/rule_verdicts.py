"""From the test of itemsets to a verdict on each rule.

That `pasta, sauce, milk` is more than chance does not make `pasta, sauce => milk` so. A rule must also beat
what its own two sides explain.
"""

import polars as pl

from mining.core.arrays import Sets
from mining.core.control import Control
from mining.evidence.baseline import Baseline
from mining.evidence.effective import MODEL_ERROR, holm, p_values_above
from mining.kernels.counting import count_itemsets
from mining.kernels.holders import Holdings
from mining.significance.study import Study


def rule_verdicts(
    study: Study, tested: pl.DataFrame, held: Holdings, baseline: Baseline, control: Control
) -> pl.DataFrame:
    """`tested` and `held` have a row for each itemset of the study."""
    places, sides = study.rules["itemset"].to_numpy(), study.rules.drop("itemset")
    left, right = map(Sets.from_column, sides)
    by_sides = baseline.ratios(left, control.child(span=(0, 0.4))) * baseline.ratios(right, control.child())
    explained = baseline.expected(study.itemsets, control.child(span=(0.4, 1)))[places] * by_sides
    p_values = holm(p_values_above(held.counts[places], held.inflation[places], MODEL_ERROR * explained))
    p_values[left.lengths + right.lengths == 2] = 0  # the samples have tested just this
    rows = tested[places].with_columns(
        expected_count=pl.col("expected_count") * by_sides,
        adjusted_p_value=pl.max_horizontal("adjusted_p_value", pl.Series(p_values)),
    )
    rows = rows.with_columns(
        ratio=(pl.col("count") / pl.col("expected_count")).fill_nan(None),
        significant=pl.col("adjusted_p_value") <= study.design.alpha,
    )
    left_counts, right_counts = (
        count_itemsets(study.design.data, side, control.child()) for side in (left, right)
    )
    return sides.with_columns(
        rows["count"], antecedent_count=left_counts, consequent_count=right_counts
    ).hstack(rows.select(pl.exclude("items", "count", "z_score", "p_value", "q_value")))
