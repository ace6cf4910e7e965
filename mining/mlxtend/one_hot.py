"""A one-hot frame as transactions whose items are its column numbers.

The reader is not used: it would drop or merge columns by their names, where mlxtend takes each as it stands.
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
from mining.kernels.counting import count_itemsets
from mining.kernels.listings import unions


def _transactions(rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, ...]) -> Transactions:
    labels = pl.int_range(shape[1], eager=True).cast(pl.String).str.zfill(10)
    return Transactions(Sets.from_pairs(rows, columns, shape[0], shape[1]), Catalogue(labels, labels))


def from_mask(cells: Mask) -> Transactions:
    if cells.flags.f_contiguous:
        columns, rows = np.divmod(np.flatnonzero(cells.T), max(cells.shape[0], 1))
    else:
        rows, columns = np.divmod(np.flatnonzero(cells), cells.shape[1])
    return _transactions(rows, columns, cells.shape)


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
    if frame.size and hasattr(frame, "sparse") and all(kind.fill_value == 0 for kind in set(frame.dtypes)):
        cells = frame.sparse.to_coo()
        ones, _ = _ones_and_nulls(cells.data, null_values=False)
        return _transactions(cells.row[ones], cells.col[ones], frame.shape)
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
