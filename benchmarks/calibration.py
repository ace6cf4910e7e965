"""How often the significance test errs on noise, and how often it finds what was planted."""

import math
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np

import mining
from benchmarks.harness import table
from mining import Transactions

ALPHA = 0.05
SAMPLES = 99
MIN_COUNT = 6
STRONG, WEAK, OTHER_WEAK = ("i10", "i11", "i12"), ("i13", "i14", "i15"), ("i16", "i17", "i18")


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


def discoveries_without_mining_again(data: Transactions, seed: int, samples: int) -> set[tuple[str, ...]]:
    """The selection trap: pass off what was frequent in the data as if it had been named in advance."""
    mined = [row["items"] for row in mining.mine(data, min_count=MIN_COUNT, min_length=2, threads=1)]
    return discoveries(data, seed, itemsets=mined, min_count=None, samples=samples)


def table_noise(seed: int, rows: int = 500) -> Transactions:
    """Independent items, which is the null hypothesis of the `columns` model."""
    cells = np.random.default_rng(seed).random((rows, 30)) < np.linspace(0.03, 0.3, 30)
    return Transactions.from_rows(np.flatnonzero(row).tolist() for row in cells)


class Trial(NamedTuple):
    swap: bool
    closed: bool
    columns: bool
    known: bool
    trap: bool
    found: bool
    found_beside_known: bool
    known_is_silent: bool


def trial(seed: int) -> Trial:
    noise, three = baskets(seed), baskets(seed, {STRONG: 90, WEAK: 30, OTHER_WEAK: 30})
    beside_known = discoveries(three, seed, known_itemsets=[STRONG], samples=19)
    return Trial(
        bool(discoveries(noise, seed)),
        bool(discoveries(noise, seed, patterns="closed", samples=19)),
        bool(discoveries(table_noise(seed), seed, null_model="columns", samples=19)),
        bool(discoveries(baskets(seed, {STRONG: 90}), seed, known_itemsets=[STRONG], samples=19)),
        bool(discoveries_without_mining_again(noise, seed, 19)),
        WEAK in discoveries(baskets(seed, {WEAK: 30}), seed, samples=19),
        {WEAK, OTHER_WEAK} <= beside_known,
        not any(set(itemset) <= set(STRONG) for itemset in beside_known),
    )


def _print_shares(title: str, rows: Sequence[tuple[str, float, str]]) -> None:
    cells = [(name, f"{share:.1%}", target) for name, share, target in rows]
    table(title, ["Case", "Share of datasets", "Target"], cells)


def main(datasets: int = 400) -> None:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        shares = Trial(*np.mean(list(pool.map(trial, range(datasets), chunksize=10)), axis=0))
    margin = 1.96 * math.sqrt(ALPHA * (1 - ALPHA) / datasets)
    calibrated = f"{ALPHA - margin:.1%} to {ALPHA + margin:.1%}"
    _print_shares(
        f"Any discovery in noise ({datasets} datasets, alpha {ALPHA})",
        [
            ("swap", shares.swap, calibrated),
            ("swap, closed itemsets", shares.closed, calibrated),
            ("columns", shares.columns, calibrated),
            ("swap, with a strong itemset planted and known", shares.known, calibrated),
            ("for contrast: samples recounted, not mined again", shares.trap, "none: this is the trap"),
        ],
    )
    _print_shares(
        "Planted triples",
        [
            ("one weak triple is found", shares.found, "most"),
            ("two weak ones are found beside a strong, known one", shares.found_beside_known, "most"),
            ("neither the known one nor a subset is reported", shares.known_is_silent, "nearly all"),
        ],
    )


if __name__ == "__main__":
    main()
