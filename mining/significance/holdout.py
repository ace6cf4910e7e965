"""Itemsets mined on one dataset may be tested only on another. The API checks this, so it uses no kernel."""

import numpy as np
import polars as pl

from mining.core.arrays import item_hashes
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions


class SameDataError(InvalidParameterError):
    def __init__(self, likeness: str) -> None:
        super().__init__(
            f"The itemsets were mined from {likeness}, so those that were frequent by luck would pass as "
            "discoveries. Test them on other data, such as the next period, or give min_support or min_count "
            "in place of source_job_id, which allows for the search."
        )


def check_other_data(source: Transactions, data: Transactions) -> None:
    """Raise if the two hold the same transactions in any order, or if their ids show that most are shared.

    Only items that both have are compared, so leaving an item or a column out does not make data new.
    """
    matches = data.catalogue.match(source.catalogue)
    shared = matches[matches >= 0]
    codes = np.zeros(data.item_count + 1, np.uint64)  # the last, which stays 0, is for a match of -1
    codes[shared] = item_hashes(shared)
    ours, theirs = data.rows.sums(codes[data.rows.items]), source.rows.sums(codes[matches][source.rows.items])
    if len(shared) > 1 and np.array_equal(np.sort(ours[ours != 0]), np.sort(theirs[theirs != 0])):
        raise SameDataError("these same transactions")
    if data.ids is not None and source.ids is not None:
        _check_other_orders(
            pl.DataFrame({"id": data.ids, "row": ours}).filter(ours != 0),
            pl.DataFrame({"id": source.ids, "row": theirs}).filter(theirs != 0),
        )


def _check_other_orders(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    """Two files may both number their rows from 1, so allow for rows that are alike by chance."""
    if fewer := min(ours.height, theirs.height):
        shared = ours.join(theirs, on=["id", "row"], how="semi").height
        alike = (
            ours["row"]
            .value_counts(normalize=True)
            .join(theirs["row"].value_counts(normalize=True), on="row")
        )
        by_chance = alike["proportion"].dot(alike["proportion_right"]) or 0
        if shared / fewer > (1 + by_chance) / 2:
            raise SameDataError(f"data that shares {shared:,} transactions with this dataset")
