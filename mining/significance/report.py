"""From the sums over all samples to the table and the summary."""

from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int64s
from mining.core.patterns import Patterns
from mining.significance.samplers.models import trade_count
from mining.significance.study import Study
from mining.significance.sums import Sums, stack_by_length

_MOST_BARS = 30  # of the histogram of pattern counts


def report(study: Study, sums: Sums) -> Patterns:
    design, samples = study.design, study.design.samples
    if not np.array_equal(sums.numbers, np.arange(samples)):
        raise RuntimeError("The sums do not hold every sample exactly once.")
    scores = study.family["score"].to_numpy()
    beaten_in = samples - np.searchsorted(np.sort(sums.best_scores), scores)
    adjusted = (1 + beaten_in) / (samples + 1)
    significant = adjusted <= design.alpha
    expected = (study.counts * samples + sums.excess) / samples
    shortfall = -sums.excess / samples
    variance = (sums.squared_excess / samples - shortfall**2).clip(0) * samples / max(samples - 1, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio, z_score = study.counts / expected, shortfall / np.sqrt(variance)
    frame = study.family.drop("score").with_columns(
        expected_count=expected,
        ratio=pl.Series(ratio, nan_to_null=True),
        z_score=pl.Series(z_score, nan_to_null=True),
        score=scores,
        p_value=(1 + sums.as_frequent) / (samples + 1),
        adjusted_p_value=adjusted,
        q_value=_q_values(study, sums) if significant.any() else np.ones(len(scores)),
        significant=significant,
    )
    details = study.details | {
        "kind": "significance",
        "null_model": design.null_model,
        "samples": samples,
        "trades": trade_count(design.data) if design.null_model == "swap" else None,
        "seed": study.seed,
        "alpha": design.alpha,
        "significant_count": int(significant.sum()),
        "pattern_count": None if design.query is None else _pattern_count(study, sums),
    }
    frame = frame.sort("score", descending=True, maintain_order=True)
    return Patterns(frame, design.data.catalogue, len(design.data), details, "significance", study.provenance)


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
    by_length = [
        {"length": int(length), **_compare(table[:, length])} for length in np.flatnonzero(table.any(axis=0))
    ]
    return _compare(totals) | {"by_length": by_length, "histogram": _histogram(totals[1:])}


def _compare(values: Int64s) -> dict[str, Any]:
    """The first value, which is the data's, against the samples' that follow it."""
    observed, sampled = values[0], values[1:]
    return {
        "observed": int(observed),
        "expected": float(sampled.mean()),
        "std": float(sampled.std(ddof=min(1, len(sampled) - 1))),
        "p_value_more": float(np.mean(values >= observed)),
        "p_value_fewer": float(np.mean(values <= observed)),
    }


def _histogram(values: Int64s) -> list[dict[str, int]]:
    """Bars of equal whole width; both ends of a bar are in it."""
    low = int(values.min())
    width = (int(values.max()) - low) // _MOST_BARS + 1
    return [
        {"low": low + bar * width, "high": low + (bar + 1) * width - 1, "samples": samples}
        for bar, samples in enumerate(np.bincount((values - low) // width).tolist())
    ]
