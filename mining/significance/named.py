"""A family named in advance: as lists of items, or as the result of a search on other data."""

from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Sets, offsets_of
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.kernels.counting import count_itemsets
from mining.kernels.listings import unions
from mining.kernels.transposition import as_strings, select, sort_each
from mining.significance.holdout import check_other_data
from mining.significance.options import SignificanceOptions


def named_family(
    data: Transactions, options: SignificanceOptions, control: Control
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The distinct itemsets with their counts, and what they add to the summary."""
    named, source, details = options.get("itemsets"), options.get("source_data"), {}
    excluded = data.catalogue.resolve(options.get("exclude_items") or (), "exclude_items")
    if source is not None:
        check_other_data(source, data)
    if isinstance(named, Patterns):
        itemsets, details["unmatched_count"] = _carry_over(named, data.catalogue, excluded)
    else:
        itemsets = Sets.from_lists(dict.fromkeys(data.catalogue.resolve(s, "itemsets") for s in named or ()))
        if clashes := set(excluded).intersection(itemsets.items.tolist()):
            label = data.catalogue.labels[min(clashes)]
            raise InvalidParameterError(f"{label!r} is in itemsets and in exclude_items.")
    control.check_size(len(itemsets.offsets) - 1)
    counts = count_itemsets(data, itemsets, control)
    return pl.DataFrame({"items": itemsets.to_column(data.item_count), "count": counts}), details


def _carry_over(source: Patterns, catalogue: Catalogue, excluded: tuple[int, ...]) -> tuple[Sets, int]:
    """The source's sets of two or more items in our numbers, and how many name an item we lack or exclude."""
    sides = [Sets.from_column(column) for column in source.frame if column.dtype == pl.List]
    if not sides:
        raise InvalidParameterError("The source has no itemsets. Name a job that lists itemsets or rules.")
    theirs = unions(*sides) if len(sides) == 2 else sides[0]  # a rule stands for its two sides together
    theirs = select(theirs, as_strings(theirs).arg_unique().to_numpy())
    matches = catalogue.match(source.catalogue)
    matches[np.isin(matches, excluded)] = -1
    matched = Sets(theirs.offsets, matches[theirs.items])
    complete = np.diff(offsets_of(matched.items < 0)[matched.offsets]) == 0
    several = np.diff(matched.offsets) > 1
    ours = sort_each(select(matched, np.flatnonzero(complete & several)), len(catalogue))
    return ours, int(np.sum(several & ~complete))
