"""Made-up shops in which no items go together, though it can look as if they did.

Each has about 3,000 orders of 120 items. Every item is drawn on its own, with odds in proportion to its
weight: drawing a fixed number without replacement would itself be a pattern to the swap test.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from mining import Transactions
from mining.core.arrays import Sets
from mining.core.catalogue import Catalogue
from mining.core.context import DATE, Context

WORLDS = (
    "plain",
    "sizes",
    "standing orders",
    "tastes",
    "few customers",
    "reorders",
    "copies",
    "season",
    "stores",
    "promotion",
    "small stores",
)
ITEMS = pl.Series([f"i{rank:03}" for rank in range(120)])
STAPLE, PAIR, TRIPLE = "i000", ("i040", "i055"), ("i045", "i060", "i075")
_WEIGHTS = 1 / (np.arange(len(ITEMS)) + 6) / np.sum(1 / (np.arange(len(ITEMS)) + 6))
_SIZE = 5.5


def world(
    name: str,
    seed: int,
    planted: Mapping[tuple[str, ...], int] | None = None,
    orders: int = 3000,
    year: int = 2025,
) -> Transactions:
    """One year, with each planted itemset added to so many orders. A seed's years share their customers.

    Beside `WORLDS` there is "local offer", a week's offer in one store, which needs more orders to show.
    """
    lasting, random = np.random.default_rng(seed), np.random.default_rng([seed, year])
    customer_count = {"few customers": 60, "tastes": 400, "reorders": 400, "copies": 400}.get(name)
    customers = random.integers(customer_count, size=orders) if customer_count else np.arange(orders)
    days, stores = (
        np.sort(random.integers(365, size=orders)),
        random.integers(200 if name == "small stores" else 4, size=orders),
    )
    weights = np.tile(_WEIGHTS, (orders, 1))
    if name in ("tastes", "few customers"):
        weights *= lasting.gamma(0.3, size=(customer_count, len(ITEMS)))[customers]
    elif name == "season":
        weights[np.ix_(days >= 304, lasting.choice(len(ITEMS), 15, replace=False))] *= 15
    elif name == "promotion":
        weights[np.ix_((days >= 100) & (days < 107), lasting.choice(len(ITEMS), 6, replace=False))] *= 80
    elif name == "small stores":
        weights *= np.where(lasting.random((200, len(ITEMS))) < 1 / 30, 80, 1)[stores]
    elif name == "stores":
        weights *= np.where(lasting.integers(4, size=len(ITEMS)) == stores[:, None], 5, 1)
    sizes = random.lognormal(1.3, 1, (orders, 1)) if name == "sizes" else _SIZE
    odds = sizes * weights / weights.sum(axis=1, keepdims=True)
    chances = odds / (1 + odds)
    cells = random.random(odds.shape) < chances

    if name == "standing orders":
        for customer, rows in enumerate(random.choice(orders, (3, 30), replace=False)):
            cells[rows], customers[rows] = lasting.random(len(ITEMS)) < chances[0], orders + customer
    elif name == "local offer":
        offer = np.ix_(
            (days >= 96) & (days < 103) & (stores == 0), lasting.choice(len(ITEMS), 6, replace=False)
        )
        cells[offer] |= random.random(cells[offer].shape) < 0.8
    elif name == "copies":
        cells = (lasting.random((customer_count, len(ITEMS))) < chances[0])[customers]
    elif name == "reorders":
        last: dict[int, int] = {}
        for row, customer in enumerate(customers):
            kept = random.random(len(ITEMS)) < 0.7
            cells[row, kept] = cells[last.get(customer, row), kept]
            last[customer] = row
    for itemset, count in (planted or {}).items():
        cells[np.ix_(random.choice(orders, count, replace=False), ITEMS.is_in(itemset).to_numpy())] = True

    context = Context(
        pl.Series("customer", customers).cast(pl.String),
        pl.Series("date", np.datetime64(f"{year}-01-01") + days).cast(DATE),
        (pl.Series("store", stores).cast(pl.String),),
    )
    rows = Sets.from_pairs(*np.nonzero(cells), orders, len(ITEMS))
    return Transactions(
        rows, Catalogue(ITEMS, ITEMS), pl.Series([f"{year}-{row}" for row in range(orders)]), context
    )
