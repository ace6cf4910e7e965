"""A family named in advance: as lists of items, or as the result of a search on other data."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Sets
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns, Shape
from mining.core.transactions import Transactions
from mining.kernels.listings import distinct_sets, itemsets_of
from mining.kernels.stretches import count_in_stretches
from mining.kernels.transposition import sort_each
from mining.significance.options import SignificanceOptions


class Family(NamedTuple):
    itemsets: pl.DataFrame  # each once, with its count
    # For a source of rules, their two sides and the place of their `itemset`; otherwise it has no columns.
    rules: pl.DataFrame
    details: dict[str, Any]


def named_family(
    data: Transactions, options: SignificanceOptions, source: Patterns | None, control: Control
) -> Family:
    excluded, rules, details = options.excluded(data.catalogue), pl.DataFrame(), {}
    if source is not None:
        itemsets, rules, details["unmatched_count"] = _carry_over(source, data, excluded)
    else:
        named = (data.catalogue.resolve(items, "itemsets") for items in options.itemsets or ())
        itemsets = Sets.from_lists(dict.fromkeys(named))
        if clashes := set(excluded).intersection(itemsets.items.tolist()):
            label = data.catalogue.labels[min(clashes)]
            raise InvalidParameterError(
                f"{label!r} is in itemsets and in exclude_items.",
                reason="item_in_both",
                parameters=["itemsets", "exclude_items"],
                value=label,
            )
    control.check_size(max(len(itemsets.offsets) - 1, rules.height))
    counts = count_in_stretches(data, itemsets, control)
    return Family(
        pl.DataFrame({"items": itemsets.to_column(data.item_count), "count": counts}), rules, details
    )


def _carry_over(
    source: Patterns, data: Transactions, excluded: tuple[int, ...]
) -> tuple[Sets, pl.DataFrame, int]:
    """The source's rows of two or more items in our numbers, and how many name an item we lack or exclude."""
    matches = data.catalogue.match(source.catalogue)
    matches[np.isin(matches, excluded)] = -1
    theirs = itemsets_of(source)
    complete, several = theirs.sums(matches[theirs.items] < 0) == 0, theirs.lengths > 1

    def carried(sets: Sets) -> Sets:
        offsets, items = sets.select(np.flatnonzero(complete & several))
        return sort_each(Sets(offsets, matches[items]), np.ones(data.item_count, np.bool_))

    itemsets, places = distinct_sets(carried(theirs))
    rules = pl.DataFrame()
    if source.shape is Shape.RULES:
        sides = source.frame.select(source.item_columns)
        rules = pl.DataFrame(
            [carried(Sets.from_column(side)).to_column(data.item_count, side.name) for side in sides]
        ).with_columns(itemset=places)
    return itemsets, rules, int(np.sum(several & ~complete))
