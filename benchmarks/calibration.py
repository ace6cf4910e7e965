"""How often the significance test errs on noise, and how often it finds what was planted."""

import math
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np

import mining
from benchmarks.harness import table
from mining import Transactions
from mining.core.control import available_cores

ALPHA = 0.05
SAMPLES = 19  # the fewest that reach alpha, at which a calibrated test errs on exactly 1 dataset in 20
MIN_COUNT = 6
STRONG, WEAK, OTHER_WEAK = ("i10", "i11", "i12"), ("i13", "i14", "i15"), ("i16", "i17", "i18")
_TRAP = "for contrast: samples recounted, not mined again"


def baskets(seed: int, planted: dict[tuple[str, ...], int] | None = None, rows: int = 500) -> Transactions:
    """Noise with uneven rows and items, and about so many extra rows for each planted itemset.

    Cells have odds a_r b_i and a planted itemset multiplies the chance of a row by one factor. So given its
    margins and the planted supports, the matrix is exactly uniform: the null hypothesis holds.
    """
    random = np.random.default_rng(seed)
    names = np.array([f"i{item:02}" for item in range(40)])
    odds = np.outer(random.lognormal(0, 0.5, rows), 0.6 / np.arange(1, len(names) + 1) ** 0.7)
    chances = odds / (1 + odds)
    cells = random.random(chances.shape) < chances
    for itemset, extra in (planted or {}).items():
        columns = np.isin(names, itemset)
        together = chances[:, columns].prod(axis=1)
        boost = extra * together / together.sum()
        cells[np.ix_(random.random(rows) < boost / (1 + boost), columns)] = True
    return Transactions.from_rows(names[row].tolist() for row in cells)


def discoveries(data: Transactions, seed: int, **options: Any) -> set[tuple[str, ...]]:
    options = {"min_count": MIN_COUNT, "samples": SAMPLES, "alpha": ALPHA, "threads": 1} | options
    found = mining.assess_significance(data, seed=seed, **options).to_polars()
    return set(map(tuple, found.filter("significant")["items"].to_list()))


def discoveries_without_mining_again(data: Transactions, seed: int) -> set[tuple[str, ...]]:
    """The selection trap: pass off what was frequent in the data as if it had been named in advance."""
    mined = [row["items"] for row in mining.mine(data, min_count=MIN_COUNT, min_length=2, threads=1)]
    return discoveries(data, seed, itemsets=mined, min_count=None)


def independent_items(seed: int, rows: int = 500) -> Transactions:
    """Independent items, which is the null hypothesis of the `columns` model."""
    cells = np.random.default_rng(seed).random((rows, 30)) < np.linspace(0.03, 0.3, 30)
    return Transactions.from_rows(np.flatnonzero(row).tolist() for row in cells)


def _errors(seed: int) -> dict[str, object]:
    noise = baskets(seed)
    return {
        "swap": discoveries(noise, seed),
        "swap, closed itemsets": discoveries(noise, seed, patterns="closed"),
        "columns": discoveries(independent_items(seed), seed, null_model="columns"),
        "swap, with a strong itemset planted and known": discoveries(
            baskets(seed, {STRONG: 90}), seed, known_itemsets=[STRONG]
        ),
        _TRAP: discoveries_without_mining_again(noise, seed),
    }


def _successes(seed: int) -> dict[str, object]:
    found = discoveries(baskets(seed, {STRONG: 90, WEAK: 30, OTHER_WEAK: 30}), seed, known_itemsets=[STRONG])
    return {
        "a triple in 6% of rows is found": WEAK in discoveries(baskets(seed, {WEAK: 30}), seed),
        "two such are found beside a known one, three times as strong": {WEAK, OTHER_WEAK} <= found,
        "neither the known one nor a subset is reported": not any(set(s) <= set(STRONG) for s in found),
    }


def _shares(trial: Callable[[int], dict[str, object]], datasets: int, pool: Executor) -> dict[str, float]:
    outcomes = list(pool.map(trial, range(datasets), chunksize=10))
    return {case: sum(bool(outcome[case]) for outcome in outcomes) / datasets for case in outcomes[0]}


def main(noise_datasets: int = 400, planted_datasets: int = 100) -> None:
    margin = 1.96 * math.sqrt(ALPHA * (1 - ALPHA) / noise_datasets)
    calibrated = f"{ALPHA - margin:.1%} to {ALPHA + margin:.1%}"
    with ProcessPoolExecutor(available_cores(), get_context("spawn")) as pool:
        table(
            f"Any discovery in {noise_datasets} datasets of noise, at alpha {ALPHA}",
            ["Case", "Share of datasets", "Target"],
            (
                [case, f"{share:.1%}", "" if case == _TRAP else calibrated]
                for case, share in _shares(_errors, noise_datasets, pool).items()
            ),
        )
        table(
            f"Planted triples, in {planted_datasets} datasets",
            ["Case", "Share of datasets"],
            ([case, f"{share:.0%}"] for case, share in _shares(_successes, planted_datasets, pool).items()),
        )


if __name__ == "__main__":
    main()
