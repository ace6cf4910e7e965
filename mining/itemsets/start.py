"""The root of a depth-first search: what `include_items`, `exclude_items` and the threshold leave to do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mining.core.arrays import Int64s, Sets
from mining.core.control import Control
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.output import Output
from mining.kernels.encoding import Census, Encoding, rows_holding
from mining.kernels.machine import Record
from mining.kernels.sink import emit_start


@dataclass(frozen=True, eq=False)
class Start:
    encoding: (
        Encoding  # the rows that hold the included items; the items that are frequent but not in all of them
    )
    required: tuple[int, ...]  # in every result
    optional: tuple[int, ...]  # in every row, so frequent itemsets come with each subset of them
    is_listed: bool  # whether the root itself is of the wanted kind

    def run(self, output: Output, search: Callable[[Record], Any]) -> None:
        """List the root, and call `search(sink)` on each thread to find all that lies below it."""

        def from_root(sink: Record) -> None:
            if self.is_listed:
                emit_start(sink, self.encoding.row_count)
            search(sink)

        output.run(from_root, self.required, self.optional)


def frequent_extensions(data: Transactions, query: Query, control: Control) -> tuple[Census, Int64s]:
    """The rows that hold the included items, and the other items that are frequent in those rows."""
    census = Census.take(rows_holding(data.rows, query.include, data.item_count), data.item_count, control)
    frequent = census.counts >= query.min_count
    frequent[list(query.include + query.exclude)] = False
    return census, np.flatnonzero(frequent)


def _generator_extensions(data: Transactions, query: Query, census: Census, items: Int64s) -> Int64s | None:
    """Those items that make a generator with the included ones; None if these are not one themselves."""
    for item in query.include:
        others = tuple(other for other in query.include if other != item)
        wider: Sets = rows_holding(data.rows, others, data.item_count)
        if len(wider.offsets) - 1 == census.row_count:
            return None
        counts = Census.take(wider, data.item_count, census.control).counts
        items = items[counts[items] > census.counts[items]]
    return items


def start_from(data: Transactions, query: Query, control: Control) -> Start | None:
    """None if there can be no result."""
    census, frequent = frequent_extensions(data, query, control)
    if census.row_count < query.min_count:
        return None
    is_perfect = census.counts[frequent] == census.row_count
    items, perfect = frequent[~is_perfect], tuple(frequent[is_perfect].tolist())
    if query.kind == "generators":
        extensions = _generator_extensions(data, query, census, items)
        if extensions is None:
            return None
        items, perfect = extensions, ()
    encoding = Encoding(census, census.by_falling_count(items))
    if query.kind == "frequent":
        return Start(encoding, query.include, perfect, is_listed=True)
    return Start(encoding, query.include + perfect, (), is_listed=query.kind != "maximal" or len(items) == 0)
