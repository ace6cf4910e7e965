"""All that a dataset can say about one itemset: its figures, its course, and the transactions behind it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Int64s, Sets, list_column
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.formats import Data
from mining.kernels.holders import Holders
from mining.lookup.facts import describe, facts_about, resolve_itemset
from mining.lookup.options import LookupOptions
from mining.lookup.overview import by_month, commonest
from mining.scope.figures import context_columns

_MOST_ITEMS_A_PAGE = 100_000


def look_up(data: Data, items: Sequence[str], examples: int = 10, **keywords: Any) -> dict[str, Any]:
    """The figures of an itemset, its count by month and segment, and a page of the transactions with it."""
    options, control = LookupOptions.parse(keywords | {"examples": examples})
    data = options.narrow(data)
    numbers = resolve_itemset(data, items)
    facts = facts_about(data, numbers)
    holders, dates = facts.holders, data.context.dates
    return {
        **describe(data, numbers, facts),
        **_context_figures(data, numbers, holders, control),
        "by_month": None if dates is None else by_month(dates, lambda months: _counts(months, holders)),
        "by_segment": {
            segment.name: commonest(_counts(segment.alias("value"), holders))
            for segment in data.context.segments
        },
        "transactions": data.ids_of(holders[: options.examples]).to_list(),
        **_page(data, holders, int(options.cursor or 0), options.limit),
    }


def _context_figures(
    data: Transactions, items: Sequence[int], holders: Int64s, control: Control
) -> dict[str, Any]:
    has_context = data.context.customers is not None or data.context.amounts is not None
    held = Holders(data.select(holders if has_context else holders[:0])).of(Sets.from_lists([items]), control)
    return {column.name: column.item() for column in context_columns(held, data.context)}


def _counts(values: pl.Series, holders: Int64s) -> pl.DataFrame:
    """For each value: the transactions that hold the itemset, all transactions, and the first's share."""
    held, every = values.gather(holders).value_counts(), values.value_counts(name="transaction_count")
    both = every.join(held, on=values.name, how="left", nulls_equal=True)
    count = pl.col("count").fill_null(0)
    return both.select(values.name, count, "transaction_count", support=count / pl.col("transaction_count"))


def _page(data: Transactions, holders: Int64s, start: int, limit: int) -> dict[str, Any]:
    rows = holders[start : start + limit]
    sizes = np.cumsum(data.rows.offsets[rows + 1] - data.rows.offsets[rows])
    page = data.select(rows[: np.searchsorted(sizes, _MOST_ITEMS_A_PAGE) + 1])
    context, nothing = page.context, pl.repeat(None, len(page), eager=True)
    amounts = context.amounts
    columns = {
        "id": page.ids,
        "customer": nothing if context.customers is None else context.customers,
        "date": nothing if context.dates is None else context.dates.dt.strftime("%Y-%m-%dT%H:%M:%S"),
        "items": data.catalogue.label(list_column(*page.rows)),
        "amounts": nothing if amounts is None else list_column(page.rows.offsets, amounts.to_numpy()),
    }
    contents = [
        row | {"segments": {segment.name: segment[number] for segment in context.segments}}
        for number, row in enumerate(pl.DataFrame(columns).iter_rows(named=True))
    ]
    end = start + len(page)
    return {"contents": contents, "next_cursor": str(end) if len(page) and end < len(holders) else None}
