"""Matching the items of a list of patterns with those of another dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Sets
from mining.core.catalogue import Catalogue
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions

_UNMATCHED_LISTED = 1000  # the summary is sent with every look at the job


def named_patterns(data: Transactions, itemsets: Sequence[Sequence[str]]) -> Patterns:
    """Itemsets as typed. A name that `data` lacks becomes an item of its own, to be reported as unmatched."""
    known = data.catalogue
    entries = {}
    for name in {name for items in itemsets for name in items}:
        item = known.find(name)
        entries[name] = (name, name) if item is None else (known.labels[item], known.keys[item])
    names = pl.DataFrame(sorted(set(entries.values())), {"label": pl.String, "key": pl.String}, orient="row")
    numbers = {label: number for number, label in enumerate(names["label"])}
    distinct = dict.fromkeys(
        tuple(sorted({numbers[entries[name][0]] for name in items})) for items in itemsets
    )
    column = Sets.from_lists(distinct).to_column(len(numbers))
    return Patterns(column.to_frame(), Catalogue(names["label"], names["key"]), 0)


def aligned_with(data: Transactions, catalogue: Catalogue) -> Transactions:
    """The same transactions in the item numbers of another catalogue. Items that it lacks follow its own."""
    ours = data.catalogue
    if catalogue.keys.equals(ours.keys):
        return data
    numbers = catalogue.match(ours)
    others = np.flatnonzero(numbers < 0)
    numbers[others] = len(catalogue) + np.arange(len(others))
    names = pl.concat([catalogue.labels, ours.labels.gather(others)])
    return data.relabelled(Catalogue(names, names), numbers)


def unmatched(data: Transactions, catalogue: Catalogue, sets: Sets, places: Int32s) -> dict[str, Any]:
    """For a summary. `data` is aligned with the catalogue, and `places` has the set of each row."""
    missing = (data.item_counts == 0)[sets.items]
    items = np.unique(sets.items[missing])
    return {
        "unmatched_items": catalogue.labels.gather(items[:_UNMATCHED_LISTED]).to_list(),
        "unmatched_item_count": len(items),
        "unmatched_row_count": int(np.logical_or.reduceat(missing, sets.offsets[:-1])[places].sum()),
    }
