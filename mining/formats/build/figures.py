"""The figures that a report gives about a dataset."""

from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Int64s, offsets_of
from mining.core.catalogue import Catalogue
from mining.core.context import Context
from mining.formats.report import Bar, ContextFacts, ItemCount, Lengths

TOP_ITEMS = 20
_BARS = 40
VALUES_LISTED = 1000


def lengths_of(counts: Int64s) -> Lengths:
    """From how many transactions have each length, up to the longest."""
    below = offsets_of(counts)
    running, total = below[1:], int(below[-1])
    shortest, longest = int(np.flatnonzero(counts)[0]), len(counts) - 1
    usual = int(np.searchsorted(running, 0.95 * total))
    lows = range(shortest, longest + 1, (usual - shortest) // _BARS + 1)[:_BARS]
    highs = [*(low - 1 for low in lows[1:]), longest]
    return Lengths(
        min=shortest,
        median=np.searchsorted(running, [(total + 1) // 2, total // 2 + 1]).mean(),
        mean=int(counts @ np.arange(len(counts))) / total,
        max=longest,
        empty=counts[0],
        histogram=[
            Bar(low=low, high=high, transactions=int(below[high + 1] - below[low]))
            for low, high in zip(lows, highs, strict=True)
        ],
    )


def top_items(catalogue: Catalogue, counts: Int64s, transaction_count: int) -> list[ItemCount]:
    top = np.flatnonzero(counts >= np.sort(counts)[-TOP_ITEMS:][0])
    top = top[np.argsort(-counts[top], kind="stable")[:TOP_ITEMS]]
    return [
        ItemCount(item=label, count=count, support=count / transaction_count)
        for label, count in zip(catalogue.labels[top], counts[top].tolist(), strict=True)
    ]


def context_names(context: Context, catalogue: Catalogue) -> ContextFacts:
    columns = {"customer": context.customers, "date": context.dates, "amount": context.amounts}
    names: dict[str, Any] = {role: column.name for role, column in columns.items() if column is not None}
    segments, categories = (
        [column.name for column in each] for each in (context.segments, catalogue.categories)
    )
    return ContextFacts(**names, segments=segments, categories=categories)


def context_facts(context: Context, catalogue: Catalogue) -> ContextFacts:
    facts: dict[str, Any] = {"segment_values": {each.name: _by_count(each) for each in context.segments}}
    if context.customers is not None:
        facts["customer_count"] = context.customers.drop_nulls().n_unique()
    if context.dates is not None:
        days = context.dates.cast(pl.Date)
        facts |= {"first_date": days.min(), "last_date": days.max()}
    return context_names(context, catalogue).model_copy(update=facts)


def _by_count(column: pl.Series) -> list[str]:
    counts = column.alias("value").drop_nulls().value_counts()
    return counts.sort("count", "value", descending=[True, False])["value"].head(VALUES_LISTED).to_list()
