"""Seeded datasets of several shapes, for benchmarks and tests."""

import numpy as np
import polars as pl

from mining import Transactions
from mining.core.arrays import Int64s, Sets
from mining.core.catalogue import Catalogue


def _transactions(rows: Int64s, items: Int64s, row_count: int) -> Transactions:
    used, numbers = np.unique(items, return_inverse=True)
    labels = pl.Series([f"{item:06}" for item in used])
    return Transactions(Sets.from_pairs(rows, numbers, row_count, len(used)), Catalogue(labels, labels))


def baskets(row_count: int, item_count: int, length: int, bundle_count: int, seed: int = 0) -> Transactions:
    """Shop-like rows: items of Zipf popularity, and in half of the rows most of a bundle of six."""
    rng = np.random.default_rng(seed)
    popularity = 1 / (np.arange(item_count) + 10)
    popularity /= popularity.sum()
    bundles = rng.choice(item_count, (bundle_count, 6), p=popularity)
    rows = np.repeat(np.arange(row_count), rng.geometric(1 / length, row_count))
    buyers = np.flatnonzero(rng.random(row_count) < 0.5)
    bought = bundles[(bundle_count * rng.random(len(buyers)) ** 2).astype(int)]
    kept = rng.random(bought.shape) < 0.8
    return _transactions(
        np.append(rows, np.broadcast_to(buyers[:, None], bought.shape)[kept]),
        np.append(rng.choice(item_count, len(rows), p=popularity), bought[kept]),
        row_count,
    )


def dense_rows(row_count: int, item_count: int, seed: int = 0) -> Transactions:
    """Survey-like rows: each of eight kinds of respondent has its own chance of each item."""
    rng = np.random.default_rng(seed)
    chances = rng.beta(0.6, 1.2, (8, item_count))
    rows, items = np.nonzero(rng.random((row_count, item_count)) < chances[rng.integers(8, size=row_count)])
    return _transactions(rows, items, row_count)


def few_rows(row_count: int, item_count: int, density: float, seed: int = 0) -> Transactions:
    """Gene-like rows: few samples of four tissues, each with its own chance of each of many genes."""
    rng = np.random.default_rng(seed)
    chances = rng.beta(4 * density, 4 * (1 - density), (4, item_count))
    rows, items = np.nonzero(rng.random((row_count, item_count)) < chances[np.arange(row_count) % 4])
    return _transactions(rows, items, row_count)


def quest(row_count: int, length: int, pattern_length: int, seed: int = 0) -> Transactions:
    """As in Agrawal and Srikant's T40I10D100K: rows of 1,000 items, from 2,000 patterns with gaps in them."""
    rng = np.random.default_rng(seed)
    popularity, weights = (values / values.sum() for values in map(rng.standard_exponential, (1000, 2000)))
    lists = [np.empty(0, np.int64)]
    for size in rng.poisson(pattern_length - 1, len(weights)) + 1:
        shared = rng.permutation(lists[-1])[: round(size * min(rng.exponential(0.25), 1))]
        lists.append(np.append(shared, rng.choice(len(popularity), size - len(shared), p=popularity)))
    patterns = Sets.from_lists(items.tolist() for items in lists[1:])
    drawn = rng.choice(len(weights), row_count * length // (pattern_length - 1), p=weights)
    sizes = patterns.lengths[drawn]
    gaps = (rng.geometric(rng.normal(0.6, 0.1, len(weights)).clip(0.1, 1)[drawn]) - 1) / sizes
    kept = rng.random(sizes.sum()) >= np.repeat(gaps, sizes)
    rows = np.repeat(rng.permutation(len(drawn)) % row_count, sizes)
    return _transactions(rows[kept], patterns.items[patterns.cells_of(drawn)][kept], row_count)


def records(row_count: int, column_count: int, seed: int = 0) -> Transactions:
    """Like FIMI's accident reports: each column has a usual value and rare ones, which vary with the case."""
    rng = np.random.default_rng(seed)
    cases, values = rng.integers(12, size=row_count), 10
    usual = (1 - np.linspace(0.03, 0.93, column_count) ** 1.5) ** np.exp(
        rng.normal(0, 0.7, (12, column_count))
    )
    items = np.minimum(rng.geometric(usual[cases]), values) + values * np.arange(column_count)
    rows, columns = np.nonzero(rng.random(items.shape) < np.linspace(1, 0.9, column_count))
    return _transactions(rows, items[rows, columns], row_count)
