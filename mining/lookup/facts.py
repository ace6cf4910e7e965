"""Questions about one itemset, frequent or not."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mining.core.arrays import Int64s
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.kernels.transposition import rows_by_item

_ROWS_AT_ONCE = 500_000


class Facts(NamedTuple):
    """About an itemset, in item numbers."""

    holders: Int64s  # the transactions that hold it
    with_item: Int64s  # for each item of the dataset, how many of those hold it too
    redundant: tuple[int, ...]  # the items without which its count would be the same
    lower_bound: int
    upper_bound: int


def facts_about(data: Transactions, items: Sequence[int]) -> Facts:
    starts, rows = rows_by_item(data)
    columns = [rows[starts[item] : starts[item + 1]] for item in items]
    held = np.zeros(len(data), np.min_scalar_type(len(items)))
    for column in columns:
        held[column] += 1
    holders = np.flatnonzero(held == len(items))
    lacks_one = held == len(items) - 1
    # An item is redundant if no transaction lacks it alone.
    near_misses = np.count_nonzero(lacks_one)
    redundant = tuple(
        item
        for item, column in zip(items, columns, strict=True)
        if np.count_nonzero(lacks_one[column]) == near_misses
    )
    lower = upper = len(holders)
    if 2 ** (len(items) - 1) <= len(data):  # a longer itemset is always derivable
        # The count can fall or rise, with its subsets' counts unchanged, until a cell of its table is empty.
        lacked = np.full(len(data), 2 ** len(items) - 1, np.min_scalar_type(2 ** len(items) - 1))
        for position, column in enumerate(columns):
            lacked[column] -= 1 << position
        cells = np.bincount(lacked[held > 0], minlength=2 ** len(items))
        cells[-1] = len(data) - cells.sum()
        odd = np.bitwise_count(np.arange(len(cells))) % 2 == 1
        lower, upper = lower - int(cells[~odd].min()), upper + int(cells[odd].min())
    with_item = np.zeros(data.item_count, np.int64)
    for start in range(0, len(holders), _ROWS_AT_ONCE):
        some = data.rows.cells_of(holders[start : start + _ROWS_AT_ONCE])
        with_item += np.bincount(data.rows.items[some], minlength=data.item_count)
    return Facts(holders, with_item, redundant, lower, upper)


def resolve_itemset(data: Transactions, items: Sequence[str]) -> tuple[int, ...]:
    if isinstance(items, str) or not len(items):
        raise InvalidParameterError(
            "items must be a list of at least one item.", reason="missing_parameter", parameters=["items"]
        )
    return data.catalogue.resolve(map(str, items))


def describe(data: Transactions, items: Sequence[int], facts: Facts) -> dict[str, Any]:
    """An itemset that never occurs has no closure."""
    count, labels = len(facts.holders), data.catalogue.labels
    closure = labels.gather(np.flatnonzero(facts.with_item == count)).to_list() if count else None
    return {
        "items": labels.gather(list(items)).to_list(),
        "count": count,
        "support": count / len(data),
        "closure": closure,
        "is_closed": closure is not None and len(closure) == len(items),
        "is_generator": not facts.redundant,
        "lower_bound": facts.lower_bound,
        "upper_bound": facts.upper_bound,
        "is_derivable": facts.lower_bound == facts.upper_bound,
    }
