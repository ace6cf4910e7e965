"""Ordering rules by their measures, in a few bytes a rule."""

import numpy as np
import polars as pl

from mining.core.arrays import Int32s
from mining.core.control import Control
from mining.core.measures import derived_columns
from mining.results.sorting import sort_positions


def best_first(
    counts: pl.DataFrame, transaction_count: int, by: str, order: Int32s, control: Control
) -> Int32s:
    """The rows by one measure, falling. Ties go to confidence, then lift, and then keep their `order`."""
    measures = derived_columns(counts.columns, transaction_count)
    positions = order.astype(np.uint32)
    for name in reversed(dict.fromkeys((by, "confidence", "lift"))):
        control.check()
        positions = sort_positions(counts, measures[name], True, positions)
    return positions.view(np.int32)
