"""From the sums over all samples to the table and the summary."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int64s
from mining.core.control import Control
from mining.core.patterns import Patterns, Shape
from mining.kernels.transposition import as_strings
from mining.scope.figures import undefined_as_null
from mining.significance.design import Design
from mining.significance.study import Study
from mining.significance.sums import Sums, stack_by_length

_MOST_BARS = 30  # of the histogram of pattern counts


def report(study: Study, sums: Sums, control: Control) -> Patterns:
    design, samples = study.design, study.design.samples
    if not np.array_equal(sums.numbers, np.arange(samples)):
        raise RuntimeError("The sums do not hold every sample exactly once.")
    data, scores, figures = design.data, study.family["score"].to_numpy(), study.figures
    inflation = figures["inflation"].to_numpy()
    control.stage(0.4)
    beaten_in = samples - np.searchsorted(np.sort(sums.best_scores), scores)
    adjusted = (1 + beaten_in) / (samples + 1)
    significant = adjusted <= design.alpha
    expected = (study.counts * samples + sums.excess) / samples
    shortfall = -sums.excess / samples
    variance = (sums.squared_excess / samples - shortfall**2).clip(0) * samples / max(samples - 1, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio, z_score = study.counts / expected, shortfall / np.sqrt(variance * inflation)
    # Samples know nothing of customers, so their counts are no yardstick for a count with repeats in it.
    p_value = np.where(inflation > 1, np.nan, (1 + sums.as_frequent) / (samples + 1))
    frame = (
        study.family.drop("score")
        .with_columns(
            *undefined_as_null(
                expected_count=expected, ratio=ratio, z_score=z_score, score=scores, p_value=p_value
            ),
            adjusted_p_value=adjusted,
            q_value=_q_values(study, sums) if significant.any() else np.ones(len(scores)),
            significant=significant,
            productive=figures["productive"],
            known=_are_known(study),
        )
        .hstack(figures.drop("inflation", "productive"))
    )
    control.stage(0.2)
    if study.rules.width:
        frame = _by_rule(study.rules, frame, design.alpha)
    details = study.details | {
        "kind": "significance",
        **({"makes": Shape.RULES.value} if study.rules.width else {}),
        "null_model": design.null_model,
        **design.strata.details,
        "held_fixed": _held_fixed(design),
        "samples": samples,
        "seed": study.seed,
        "alpha": design.alpha,
        "significant_count": int(frame["significant"].sum()),
        "productive_count": int((frame["significant"] & frame["productive"]).sum()),
        "pattern_count": None if design.query is None else _pattern_count(study, sums),
    }
    control.stage(0.4)
    frame = frame.sort("significant", "score", descending=True, maintain_order=True)
    control.report(1)
    return Patterns(frame, data.catalogue, len(data), details, "significance", study.provenance)


def _by_rule(rules: pl.DataFrame, tested: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """From a row for each itemset to one for each rule."""
    rows = tested[rules["itemset"]].with_columns(
        expected_count=pl.col("expected_count") * rules["by_sides"],
        adjusted_p_value=pl.max_horizontal("adjusted_p_value", rules["p_value"]),
    )
    rows = rows.with_columns(
        ratio=(pl.col("count") / pl.col("expected_count")).fill_nan(None),
        significant=pl.col("adjusted_p_value") <= alpha,
    )
    leading = rules.select("antecedent", "consequent", rows["count"], "antecedent_count", "consequent_count")
    return leading.hstack(rows.select(pl.exclude("items", "count", "z_score", "p_value", "q_value")))


def _are_known(study: Study) -> pl.Series:
    knowledge = study.design.knowledge
    known = as_strings(knowledge.items_of).slice(knowledge.tile_count)
    if known.is_empty():
        return pl.repeat(False, study.family.height, eager=True)
    return as_strings(study.itemsets).is_in(known.implode())


def _held_fixed(design: Design) -> str:
    within, knowledge = design.strata.within, design.knowledge
    kept = "the count of each item" + (f" in each {' and '.join(within)}" if within else "")
    if len(knowledge.items_of.items):
        kept += ", what is known"
    if design.null_model == "swap":
        kept += ", and the length of each transaction"
    customers = design.data.context.customers
    weighed = "" if customers is None else f" Transactions with the same {customers.name} count for less."
    pooled = design.strata.pooled_count
    small = f" Small strata, with {pooled:,} transactions in all, were pooled." if pooled else ""
    names = ", ".join(design.strata.checks)
    checked = f" Scores allow for items that sell unevenly by {names}." if names else ""
    return f"Samples keep {kept}.{small}{checked}{weighed}"


def _q_values(study: Study, sums: Sums) -> Floats:
    level = np.searchsorted(study.levels, study.family["score"].to_numpy())
    observed = np.cumsum(np.bincount(level)[::-1])[::-1]
    by_chance = np.cumsum(sums.reached[:0:-1])[::-1]
    rates = (observed + by_chance) / ((study.design.samples + 1) * observed)
    return np.asarray(np.minimum.accumulate(rates).clip(max=1)[level])


def _pattern_count(study: Study, sums: Sums) -> dict[str, Any]:
    """The test of the dataset as a whole."""
    table = stack_by_length([np.bincount(np.diff(study.itemsets.offsets))[None, :], sums.pattern_counts])
    totals = table.sum(axis=1)
    data = study.design.data
    compare = partial(_compare, is_test=data.customer_numbers.max() + 1 == len(data))  # nobody repeats
    by_length = [
        {"length": int(length), **compare(table[:, length])} for length in np.flatnonzero(table.any(axis=0))
    ]
    return compare(totals) | {"by_length": by_length, "histogram": _histogram(totals[1:])}


def _compare(values: Int64s, is_test: bool) -> dict[str, Any]:
    """The first value, which is the data's, against the samples' that follow it."""
    observed, sampled = values[0], values[1:]
    return {
        "observed": int(observed),
        "expected": float(sampled.mean()),
        "std": float(sampled.std(ddof=min(1, len(sampled) - 1))),
        "p_value_more": float(np.mean(values >= observed)) if is_test else None,
        "p_value_fewer": float(np.mean(values <= observed)) if is_test else None,
    }


def _histogram(values: Int64s) -> list[dict[str, int]]:
    """Bars of equal whole width; both ends of a bar are in it."""
    low = int(values.min())
    width = (int(values.max()) - low) // _MOST_BARS + 1
    return [
        {"low": low + bar * width, "high": low + (bar + 1) * width - 1, "samples": samples}
        for bar, samples in enumerate(np.bincount((values - low) // width).tolist())
    ]
