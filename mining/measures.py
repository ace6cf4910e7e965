"""Columns that follow from stored counts, and so are computed when read."""

from collections.abc import Collection

import polars as pl


def derived_columns(stored: Collection[str], transaction_count: int) -> dict[str, pl.Expr]:
    """The measures that these stored columns allow. An undefined one is null; an infinite one stays so."""
    derived = {}
    if "count" in stored:
        derived["support"] = pl.col("count") / transaction_count
    return derived
