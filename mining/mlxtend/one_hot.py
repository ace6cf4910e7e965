"""A one-hot frame as transactions whose items are its column numbers.

The reader would drop or merge some columns by their names, where mlxtend takes each as it stands.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Int64s, Mask, Sets
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.formats.containers.frames import Frame, Marks
from mining.kernels.counting import count_itemsets
from mining.kernels.listings import unions


def _transactions(marks: Marks) -> Transactions:
    labels = pl.int_range(len(marks.names), eager=True).cast(pl.String).str.zfill(10)
    rows = Sets.from_pairs(marks.rows, marks.columns, marks.row_count, len(labels))
    return Transactions(rows, Catalogue(labels, labels))


def from_mask(cells: Mask) -> Transactions:
    marks = Frame(cells).marks()
    assert marks is not None
    return _transactions(marks)


def _ones_and_nulls(values: NDArray[Any], null_values: bool) -> tuple[Mask, Mask]:
    if values.dtype == np.bool_:
        return values, np.zeros(values.shape, np.bool_)
    nulls = pd.isna(values)
    if nulls.any():
        if not null_values:
            raise InvalidParameterError("The frame has missing values. Fill them, or give null_values=True.")
        values = np.where(nulls, 0, values)
    ones = values == 1
    if (others := ~ones & (values != 0)).any():
        raise InvalidParameterError(
            f"A one-hot frame holds True, False, 0 and 1, not {values[others][:1].item()!r}. "
            "For quantities, pass df > 0."
        )
    return ones, nulls


def from_frame(frame: pd.DataFrame) -> Transactions:
    if marks := Frame(frame.reset_index(drop=True)).marks():
        return _transactions(marks)
    return from_mask(_ones_and_nulls(frame.to_numpy(), null_values=False)[0])


@dataclass(frozen=True)
class Incomplete:
    """A frame with missing values. A row tells nothing of an itemset for which it misses any value."""

    ones: Mask
    nulls: Mask

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        return cls(*_ones_and_nulls(frame.to_numpy(), null_values=True))

    @cached_property
    def _data(self) -> Transactions:
        """Has two items a column: that it is 1, and that it is known."""
        return from_mask(np.hstack([self.ones, ~self.nulls]))

    def count(self, *, holding: Sets | None = None, knowing: Sets | None = None) -> Int64s:
        """How many rows hold all the items of one set and miss no value of the other, set by set."""
        known = knowing and Sets(knowing.offsets, knowing.items + np.int32(self.ones.shape[1]))
        sets = unions(holding, known) if holding and known else holding or known
        assert sets is not None
        return count_itemsets(self._data, sets, Control())
