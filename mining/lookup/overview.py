"""How a dataset's transactions fall over months, segments and categories."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from mining.core.context import Context
from mining.core.transactions import Transactions
from mining.scope.levels import at_level

_MOST_VALUES = 1000  # of a column


def overview(data: Transactions) -> dict[str, Any]:
    """Counts of transactions. One is in a category if any of its items is, so those counts overlap."""
    dates, items_alone = data.context.dates, replace(data, context=Context())
    return {
        "by_month": None if dates is None else by_month(dates, pl.Series.value_counts),
        "by_segment": {
            segment.name: _listing(segment.alias("value").value_counts()) for segment in data.context.segments
        },
        "by_category": {
            column.name: _by_category(at_level(items_alone, column.name))
            for column in data.catalogue.categories
        },
    }


def by_month(dates: pl.Series, count: Callable[[pl.Series], pl.DataFrame]) -> list[dict[str, Any]]:
    """The rows that `count` makes of each transaction's month, in order."""
    months = count(dates.dt.truncate("1mo").alias("month")).sort("month", nulls_last=True)
    return months.with_columns(pl.col("month").dt.strftime("%Y-%m")).to_dicts()


def _by_category(data: Transactions) -> dict[str, Any]:
    return _listing(pl.DataFrame({"value": data.catalogue.labels, "count": data.item_counts}))


def commonest(counts: pl.DataFrame) -> list[dict[str, Any]]:
    ranked = counts.sort("count", "value", descending=[True, False], nulls_last=True)
    return ranked.head(_MOST_VALUES).to_dicts()


def _listing(counts: pl.DataFrame) -> dict[str, Any]:
    return {"data": commonest(counts), "total": len(counts)}
