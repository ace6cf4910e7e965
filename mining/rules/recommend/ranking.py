"""Ordering rules by their measures, in a few bytes a rule.

A library's sort by three columns takes several times the memory of the rules. This is a radix sort on 32 bits
at a time, from the last tie-breaker to the first measure, and each pass sorts one array in place.
"""

import numpy as np
import polars as pl

from mining.core.arrays import Int32s
from mining.core.control import Control
from mining.core.measures import derived_columns

_ROWS_AT_ONCE = 1 << 18


def stable_order(keys: Int32s) -> Int32s:
    cells = keys.astype(np.int64)
    cells <<= 32
    cells |= np.arange(len(keys), dtype=np.int32)
    cells.sort()
    return cells.astype(np.int32)


def _digits(counts: pl.DataFrame, measure: pl.Expr, high: bool) -> Int32s:
    """One half of a whole number that rises as the measure falls, and is highest where that is undefined."""
    digits = np.empty(len(counts), np.int32)
    for start in range(0, len(counts), _ROWS_AT_ONCE):
        values = counts.slice(start, _ROWS_AT_ONCE).select(measure.fill_null(-np.inf)).to_series()
        bits = (0.0 - values.to_numpy()).view(np.int64)
        bits ^= bits >> 63 & 2**63 - 1  # the bits of a negative float rise as it falls
        digits[start : start + _ROWS_AT_ONCE] = bits >> 32 if high else (bits & 2**32 - 1) - 2**31
    return digits


def best_first(
    counts: pl.DataFrame, transaction_count: int, by: str, order: Int32s, control: Control
) -> Int32s:
    """The rows by one measure, falling. Ties go to confidence, then lift, and then keep their `order`."""
    measures = derived_columns(counts.columns, transaction_count)
    for name in reversed(dict.fromkeys((by, "confidence", "lift"))):
        for high in False, True:
            control.check()
            order = order[stable_order(_digits(counts, measures[name], high)[order])]
    return order
