"""The data that benchmarks run on: public files where they are at hand, and seeded generated shapes."""

from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from mining import Transactions
from mining.core.arrays import Int64s, Sets, offsets_of
from mining.core.catalogue import Catalogue
from mining.formats import ReadOptions, read
from tests.data import PUBLIC

FIMI = ("chess", "mushroom", "connect", "retail", "T10I4D100K", "BMS-WebView-1")
FILES = {
    **{name: (f"fimi/{name}.dat.gz", {}) for name in FIMI},
    "Groceries": ("files/groceries.csv", {}),
    "Online Retail": (
        "files/online_retail_full.csv.gz",
        {"item_column": "StockCode", "quantity_column": "Quantity", "case": "merge"},
    ),
}


def _transactions(rows: Int64s, items: Int64s, row_count: int) -> Transactions:
    cells = pl.Series(rows << 32 | items).unique().sort().to_numpy()
    used, numbers = np.unique(cells & 2**32 - 1, return_inverse=True)
    labels = pl.Series([f"{item:06}" for item in used])
    offsets = offsets_of(np.bincount(cells >> 32, minlength=row_count))
    return Transactions(Sets(offsets, numbers.astype(np.int32)), Catalogue(labels, labels))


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


GENERATED = {
    "long dense rows": lambda: dense_rows(5000, 300),
    "heavy tail": lambda: baskets(200_000, 50_000, 12, 5000),
    "million rows": lambda: baskets(1_000_000, 2000, 6, 500),
}


def is_available(name: str) -> bool:
    return name not in FILES or (PUBLIC / FILES[name][0]).exists()


@cache
def load(name: str) -> Transactions:
    """A generated or public dataset by name, or a FIMI file by its path."""
    if name in GENERATED:
        return GENERATED[name]()
    path, options = FILES.get(name, (Path(name).resolve(), {}))
    return read(PUBLIC / path, ReadOptions(**options)).transactions


def as_lists(data: Transactions) -> list[list[int]]:
    """Rows as the peers take them."""
    items = data.rows.items.tolist()
    return [items[start:end] for start, end in pairwise(data.rows.offsets.tolist())]
