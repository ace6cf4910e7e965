"""A result's columns, stored and derived."""

import polars as pl

from mining.core.measures import derived_columns
from mining.core.patterns import Patterns


def item_columns(frame: pl.DataFrame) -> list[str]:
    """`items`, or the two sides of a rule, or none."""
    return [name for name, dtype in frame.schema.items() if dtype == pl.List]


def value_columns(patterns: Patterns) -> dict[str, pl.Expr]:
    """Every other column that users see."""
    frame = patterns.frame
    stored = {name: pl.col(name) for name, dtype in frame.schema.items() if dtype != pl.List}
    return stored | derived_columns(frame.columns, patterns.transaction_count)
