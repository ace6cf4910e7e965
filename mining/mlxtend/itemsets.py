"""Frequent and maximal itemsets as mlxtend lists them.

Every function runs our own search on all cores, so `verbose`, `low_memory` and `n_jobs` change nothing.
"""

from bisect import bisect_left

import numpy as np
import pandas as pd

from mining.core.arrays import Floats, Int64s, Sets
from mining.core.errors import InvalidParameterError
from mining.core.query import Kind
from mining.core.transactions import Transactions
from mining.itemsets.search import mine
from mining.mlxtend.one_hot import Incomplete, from_frame, from_mask


def _search(data: Transactions, kind: Kind, min_support: float, max_len: int | None) -> tuple[Sets, Int64s]:
    """The threshold is the first count whose support passes, so both 0.07 and 5 / 7 keep their ties."""
    min_count = 1 + bisect_left(
        range(1, len(data) + 1), True, key=lambda count: count / len(data) >= min_support
    )
    found = mine(data, kind, min_count=min_count, max_length=max_len or None).frame
    return Sets.from_column(found["items"]), found["count"].to_numpy().astype(np.int64)


def _search_with_nulls(
    cells: Incomplete, kind: Kind, min_support: float, max_len: int | None
) -> tuple[Sets, Floats]:
    """The candidates are those found with missing values as present, among the items that pass alone."""
    passes = cells.ones.sum(axis=0) / np.maximum((~cells.nulls).sum(axis=0), 1) >= min_support
    sets, _ = _search(from_mask((cells.ones | cells.nulls) & passes), kind, min_support, max_len)
    supports = cells.count(holding=sets) / np.maximum(cells.count(knowing=sets), 1)
    kept = np.flatnonzero(supports >= min_support)
    return sets.select(kept), supports[kept]


def _itemsets(
    df: pd.DataFrame,
    kind: Kind,
    min_support: float,
    null_values: bool,
    use_colnames: bool,
    max_len: int | None,
) -> pd.DataFrame:
    if not 0 < min_support <= 1:
        raise InvalidParameterError(
            f"`min_support` must be a positive number within the interval `(0, 1]`. Got {min_support}."
        )
    if null_values:
        sets, supports = _search_with_nulls(Incomplete.of(df), kind, min_support, max_len)
    else:
        sets, counts = _search(from_frame(df), kind, min_support, max_len)
        supports = counts / len(df)
    names = np.fromiter(df.columns if use_colnames else range(df.shape[1]), object)
    lengths, order, itemsets = sets.lengths, [np.empty(0, np.int64)], list[frozenset[object]]()
    for length in np.flatnonzero(np.bincount(lengths)):
        rows = np.flatnonzero(lengths == length)
        columns = sets.items[np.arange(length)[:, None] + sets.offsets[rows]]
        by_column = np.lexsort(columns[::-1])
        order.append(rows[by_column])
        itemsets += map(frozenset, zip(*names[columns[:, by_column]].tolist(), strict=True))
    return pd.DataFrame(
        {"support": supports[np.concatenate(order)], "itemsets": np.fromiter(itemsets, object)}
    )


def apriori(
    df: pd.DataFrame,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """The `support` and `itemsets` of a one-hot frame's frequent itemsets, by length and then by column."""
    return _itemsets(df, "frequent", min_support, False, use_colnames, max_len)


def fpgrowth(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Like `apriori`. With `null_values`, a support is a share of the rows that miss none of its items."""
    return _itemsets(df, "frequent", min_support, null_values, use_colnames, max_len)


def fpmax(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Like `fpgrowth`, for the maximal itemsets. Those longer than `max_len` are left out."""
    return _itemsets(df, "maximal", min_support, null_values, use_colnames, max_len)


def hmine(
    df: pd.DataFrame,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """The same as `apriori`."""
    return _itemsets(df, "frequent", min_support, False, use_colnames, max_len)
