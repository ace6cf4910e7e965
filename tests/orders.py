"""Orders with context: as plain dicts for the naive references, and as the library holds them."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

import polars as pl
from hypothesis import strategies as st

from mining import Transactions
from mining.core.context import DATE, Context

AISLES = {"a": "x", "b": "x", "c": "y", "d": "y", "e": "y", "f": "z", "g": None, "h": None}

small_orders = st.lists(
    st.fixed_dictionaries(
        {
            "customer": st.sampled_from(["ann", "bo", "cy", "di", None]),
            "date": st.sampled_from(
                [datetime(2025, 6, 30, 18), datetime(2025, 12, 1), datetime(2026, 12, 5, 9), None]
            ),
            "store": st.sampled_from(["North", "South", None]),
            "lines": st.dictionaries(
                st.sampled_from(sorted(AISLES)), st.integers(0, 40).map(lambda n: n / 4), min_size=1
            ),
        }
    ),
    min_size=1,
    max_size=14,
)


def dataset_of(orders, aisles=AISLES):
    data = Transactions.from_rows(order["lines"] for order in orders)

    def column(name, dtype=pl.String):
        return pl.Series(name, [order.get(name) for order in orders], dtype)

    amounts = [amount for order in orders for _, amount in sorted(order["lines"].items())]
    context = Context(
        column("customer"), column("date", DATE), (column("store"),), pl.Series("total", amounts, pl.Float64)
    )
    aisle = pl.Series("aisle", [aisles.get(label) for label in data.catalogue.labels], pl.String)
    return replace(data, catalogue=replace(data.catalogue, categories=(aisle,)), context=context)


def rows_of(orders):
    return [frozenset(order["lines"]) for order in orders]


def by_aisle(orders):
    summed = [Counter() for _ in orders]
    for order, lines in zip(orders, summed, strict=True):
        for item, amount in order["lines"].items():
            if AISLES[item]:
                lines[AISLES[item]] += amount
    return [order | {"lines": dict(lines)} for order, lines in zip(orders, summed, strict=True)]


def figures(orders, items):
    holders = {number: order for number, order in enumerate(orders) if set(items) <= set(order["lines"])}
    customers = Counter(order["customer"] or number for number, order in holders.items())
    return {
        "customer_count": len(customers),
        "top_customer_share": max(customers.values()) / len(holders) if holders else None,
        "amount": sum(order["lines"][item] for order in holders.values() for item in items),
    }


def are_distinct(items):
    return len({AISLES[item] or item for item in items}) == len(items)
