"""How often the verdicts err on noise, and how often they find what was planted.

Usage: python -m benchmarks.calibration [DATASETS [WORLD ...]]
"""

import sys
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import polars as pl

import mining
from benchmarks.harness import table
from benchmarks.worlds import PAIR, TRIPLE, WORLDS, world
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


def sparse_baskets(seed: int, rows: int = 500) -> Transactions:
    """The same kind of noise on many rare items, which is randomized by shuffles and not by trades."""
    random = np.random.default_rng(seed)
    odds = np.outer(random.lognormal(0, 0.7, rows), 0.5 / np.arange(1, 601) ** 0.8)
    cells = random.random(odds.shape) < odds / (1 + odds)
    return Transactions.from_rows(np.flatnonzero(row).tolist() for row in cells)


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


def _errors(seed: int) -> dict[str, float]:
    noise = baskets(seed)
    found = {
        "swap": discoveries(noise, seed),
        "swap, on many rare items": discoveries(sparse_baskets(seed), seed),
        "swap, closed itemsets": discoveries(noise, seed, patterns="closed"),
        "columns": discoveries(independent_items(seed), seed, null_model="columns"),
        "swap, with a strong itemset planted and known": discoveries(
            baskets(seed, {STRONG: 90}), seed, known_itemsets=[STRONG]
        ),
        _TRAP: discoveries_without_mining_again(noise, seed),
    }
    return {case: bool(itemsets) for case, itemsets in found.items()}


def _successes(seed: int) -> dict[str, float]:
    found = discoveries(baskets(seed, {STRONG: 90, WEAK: 30, OTHER_WEAK: 30}), seed, known_itemsets=[STRONG])
    return {
        "a triple in 6% of rows is found": WEAK in discoveries(baskets(seed, {WEAK: 30}), seed),
        "two such are found beside a known one, three times as strong": {WEAK, OTHER_WEAK} <= found,
        "neither the known one nor a subset is reported": not any(set(s) <= set(STRONG) for s in found),
    }


def bundles(data: Transactions) -> set[tuple[str, ...]]:
    return {tuple(row["items"]) for row in mining.find_bundles(data, threads=1)}


def contrast_by_lot(data: Transactions, seed: int, share: float) -> int:
    """The significant rows when this share of the customers is put in a group at random."""
    customers = data.customer_numbers
    drawn = np.random.default_rng(seed).permutation(customers.max() + 1) < share * (customers.max() + 1)
    context = replace(data.context, segments=(pl.Series("drawn", drawn[customers]).cast(pl.String),))
    found = mining.contrast(replace(data, context=context), group=["drawn=true"], threads=1)
    return int(found.summary["significant_count"])


def _noise_in(name: str, seed: int) -> dict[str, float]:
    data, later = world(name, seed), world(name, seed, year=2026)
    rules = mining.mine_rules(data, min_count=10, max_length=3, threads=1)
    return {
        "Significance": bool(discoveries(data, seed, min_count=10)),
        "Bundles": bool(bundles(data)),
        "Contrast, 1 to 1": bool(contrast_by_lot(data, seed, 1 / 2)),
        "Contrast, 1 to 20": bool(contrast_by_lot(data, seed, 1 / 21)),
        "Recounted rules that hold": (
            mining.recount(later, rules, threads=1).frame["verdict"] == "holds"
        ).mean(),
    }


def _planted_in(name: str, seed: int) -> dict[str, float]:
    data = world(name, seed, {PAIR: 50, TRIPLE: 50})
    found, source = (
        bundles(data),
        mining.mine(data, min_count=50, include_items=PAIR, max_length=2, threads=1),
    )
    kept, lost = (
        mining.recount(world(name, seed, planted, year=2026), source, threads=1).frame["verdict"].item()
        for planted in ({PAIR: 50}, None)
    )
    return {
        "Significance: a pair in 30": PAIR in discoveries(world(name, seed, {PAIR: 30}), seed, min_count=10),
        "Bundles: a pair in 50": PAIR in found,
        "Bundles: a triple in 50": TRIPLE in found,
        "Bundles: anything else": bool(found - {PAIR, TRIPLE}),
        "Recount: it stays and holds": kept == "holds",
        "Recount: it goes and is gone": lost == "gone",
    }


def _world_table(
    title: str, trial: Callable[[str, int], dict[str, float]], names: list[str], datasets: int, pool: Executor
) -> None:
    shares = {name: _shares(partial(trial, name), datasets, pool) for name in names}
    rows = ([name, *(f"{share:.1%}" for share in each.values())] for name, each in shares.items())
    table(f"{title}, in {datasets} datasets of each world", ["World", *shares[names[0]]], rows)


def _shares(trial: Callable[[int], dict[str, float]], datasets: int, pool: Executor) -> dict[str, float]:
    outcomes = list(pool.map(trial, range(datasets), chunksize=10))
    return {case: sum(outcome[case] for outcome in outcomes) / datasets for case in outcomes[0]}


def main(datasets: int = 200, *names: str) -> None:
    noise_datasets, planted_datasets = 2 * datasets, datasets // 2
    with ProcessPoolExecutor(available_cores(), get_context("spawn")) as pool:
        _world_table("Any discovery in noise", _noise_in, list(names or WORLDS), datasets, pool)
        _world_table("Planted patterns", _planted_in, list(names or WORLDS), datasets, pool)
        if names:
            return
        table(
            f"Any discovery in {noise_datasets} datasets of noise, at alpha {ALPHA}",
            ["Case", "Share of datasets"],
            ([case, f"{share:.1%}"] for case, share in _shares(_errors, noise_datasets, pool).items()),
        )
        table(
            f"Planted triples, in {planted_datasets} datasets",
            ["Case", "Share of datasets"],
            ([case, f"{share:.0%}"] for case, share in _shares(_successes, planted_datasets, pool).items()),
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:])
