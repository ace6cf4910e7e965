"""A stable sort of many rows that leaves the other cores alone, in a few bytes a row.

Polars' own takes every thread of its pool for seconds, and each small page would wait behind it. This is a
radix sort on 32 bits at a time, in which each pass sorts one array in place.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Int32s

Positions = NDArray[np.uint32]

_ROWS_AT_ONCE = 1 << 18
_SIGN = np.uint64(1 << 63)


def stable_order(keys: Positions | Int32s) -> Int32s:
    """No key may be negative."""
    cells = keys.astype(np.uint64)
    cells <<= np.uint64(32)
    cells |= np.arange(len(keys), dtype=np.uint32)
    cells.sort()
    return cells.astype(np.int32)


def sort_positions(frame: pl.DataFrame, key: pl.Expr, falls: bool, positions: Positions) -> Positions:
    """These rows by `key`, with nulls last. Ties keep their order."""
    if frame.clear().select(key).dtypes == [pl.String]:
        frame, key = frame.select(key.rank("dense")), pl.first()
    return sort_by_digits(digits_of(frame, key, falls), positions)


def sort_by_digits(rows: Iterable[NDArray[np.uint32]], positions: Positions) -> Positions:
    """`rows` has a digit for each position in each of its rows, the least significant first."""
    for digits in rows:
        if len(positions) and digits.min() < digits.max():
            positions = positions[stable_order(digits[positions])]
    return positions


def digits_of(frame: pl.DataFrame, key: pl.Expr, falls: bool) -> NDArray[np.uint32]:
    """For each row, the low and the high half of a whole number that rises in the order wanted."""
    key = key.to_physical().cast(pl.Float64)
    digits = np.empty((2, frame.height), np.uint32)
    for start in range(0, frame.height, _ROWS_AT_ONCE):
        values = frame.slice(start, _ROWS_AT_ONCE).select(key).to_series().to_numpy()
        bits = (0.0 - values if falls else 0.0 + values).view(np.uint64)  # either makes -0.0 into 0.0
        bits = np.where(bits & _SIGN, ~bits, bits | _SIGN)
        bits[np.isnan(values)] = np.iinfo(np.uint64).max
        digits[:, start : start + _ROWS_AT_ONCE] = bits, bits >> np.uint64(32)
    return digits
