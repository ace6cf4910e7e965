"""A family named in advance: as lists of items, or as the result of a search on other data."""

from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Sets
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from mining.kernels.counting import count_itemsets
from mining.kernels.listings import itemsets_of
from mining.kernels.transposition import as_strings, sort_each
from mining.significance.holdout import check_other_data
from mining.significance.options import SignificanceOptions


def named_family(
    data: Transactions, options: SignificanceOptions, source: Patterns | None, control: Control
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The distinct itemsets with their counts, and what they add to the summary."""
    excluded, details = options.excluded(data.catalogue), {}
    if source is not None:
        options.check_source(source.shape)
        check_other_data(source.found_in, data)
        itemsets, details["unmatched_count"] = _carry_over(source, data.catalogue, excluded)
    else:
        named = (data.catalogue.resolve(items, "itemsets") for items in options.itemsets or ())
        itemsets = Sets.from_lists(dict.fromkeys(named))
        if clashes := set(excluded).intersection(itemsets.items.tolist()):
            label = data.catalogue.labels[min(clashes)]
            raise InvalidParameterError(f"{label!r} is in itemsets and in exclude_items.")
    control.check_size(len(itemsets.offsets) - 1)
    counts = count_itemsets(data, itemsets, control)
    return pl.DataFrame({"items": itemsets.to_column(data.item_count), "count": counts}), details


def _carry_over(source: Patterns, catalogue: Catalogue, excluded: tuple[int, ...]) -> tuple[Sets, int]:
    """The source's sets of two or more items in our numbers, and how many name an item we lack or exclude."""
    theirs = itemsets_of(source)
    theirs = theirs.select(as_strings(theirs).arg_unique().to_numpy())
    matches = catalogue.match(source.catalogue)
    matches[np.isin(matches, excluded)] = -1
    matched = Sets(theirs.offsets, matches[theirs.items])
    complete = matched.sums(matched.items < 0) == 0
    several = np.diff(matched.offsets) > 1
    ours = sort_each(matched.select(np.flatnonzero(complete & several)), len(catalogue))
    return ours, int(np.sum(several & ~complete))
