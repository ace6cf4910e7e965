"""Seeded files of order lines, of any size, that are cheap to write."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from mining.core.arrays import Int32s

_PRODUCTS, LINES_AN_ORDER = 20_000, 10
CONTEXT = {
    "customer_column": "customer",
    "date_column": "date",
    "segment_column": "store",
    "amount_column": "amount",
}

_LINES_AT_ONCE = 2_000_000
_BUNDLES, _CUSTOMERS, _STORES = 2000, 1_000_000, 200
_FIRST_ORDER = 10_000_000


@cache
def _lots() -> Int32s:
    """Each product as often as it is popular, by Zipf's law."""
    popularity = 1 / (np.arange(_PRODUCTS) + 10)
    return np.repeat(np.arange(_PRODUCTS, dtype=np.int32), (popularity / popularity[-1]).astype(int))


def _lines(start: int, count: int, lines_a_day: int, with_context: bool, random_ids: bool) -> pl.DataFrame:
    """A third of the orders begin with one of the bundles of three."""
    rng, lots = np.random.default_rng(start), _lots()
    is_first = rng.integers(LINES_AN_ORDER, size=count, dtype=np.uint8) == 0
    is_first[0] = True
    firsts, orders = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    products = lots[rng.integers(len(lots), size=count, dtype=np.int32)]
    buyers = firsts[(rng.random(len(firsts)) < 1 / 3) & (np.diff(firsts, append=count) >= 3)]
    bundles = np.random.default_rng(0).choice(lots, (_BUNDLES, 3))
    products[buyers[:, None] + np.arange(3)] = bundles[(_BUNDLES * rng.random(len(buyers)) ** 2).astype(int)]
    ids = rng.integers(10**16, 10**17, len(firsts)) if random_ids else _FIRST_ORDER + (start + firsts)
    lines = pl.DataFrame({"order_id": ids[orders], "product_id": products})
    if not with_context:
        return lines
    seconds = pl.lit((start + firsts) * 86_400 // lines_a_day)
    facts = pl.select(
        customer=rng.integers(_CUSTOMERS, size=len(firsts)),
        date=(pl.datetime(2025, 1, 1) + pl.duration(seconds=seconds)).dt.strftime("%Y-%m-%d %H:%M:%S"),
        store=pl.format("S{}", pl.lit(rng.integers(_STORES, size=len(firsts)))),
    )
    prices = pl.Series([f"{cents / 100:.2f}" for cents in range(49, 2049)])
    return lines.hstack(facts[orders]).with_columns(amount=prices.gather(products % len(prices)))


def write_orders(path: Path, lines: range, lines_a_day: int | None = None, random_ids: bool = False) -> Path:
    """These lines of an endless history. With `lines_a_day`, they have the columns of `CONTEXT`."""
    with path.open("wb") as file:
        for start in lines[::_LINES_AT_ONCE]:
            count = min(_LINES_AT_ONCE, lines.stop - start)
            frame = _lines(start, count, lines_a_day or 1, bool(lines_a_day), random_ids)
            frame.write_csv(file, include_header=start == lines.start)
    return path
