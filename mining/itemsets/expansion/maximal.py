"""From maximal itemsets. Taken as transactions, they yield each of their subsets once at a threshold of 1."""

import polars as pl

from mining.core.arrays import Sets
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.search import find


def from_maximal(source: Patterns, control: Control) -> pl.DataFrame:
    as_rows = Transactions(Sets.from_column(source.frame["items"]), source.catalogue)
    subsets = find(as_rows, Query("frequent", 1), control.child(span=(0, 0.8))).frame.select("items")
    by_length = subsets.sort(pl.col("items").list.len(), maintain_order=True)
    return by_length.with_columns(count=pl.lit(None, pl.Int64))
