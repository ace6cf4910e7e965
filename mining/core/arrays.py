"""Array types, and lists of items as flat arrays or as a Polars column."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Floats = NDArray[np.float64]


def offsets_of(lengths: NDArray[Any]) -> Int64s:
    """Where each run starts when runs of these lengths lie end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def item_dtype(item_count: int) -> np.dtype[Any]:
    """The narrowest type that holds every item number. Results are mostly items, so this sets their size."""
    return np.min_scalar_type(max(item_count - 1, 0))


def list_column(offsets: Int64s, values: NDArray[Any], name: str = "items") -> pl.Series:
    """Wrap flat arrays as a list column, without copying."""
    return pl.Series(name, pa.LargeListArray.from_arrays(offsets, values))


def spelled(column: pl.Series, spellings: pa.Array) -> pa.Array:
    """Lists of item numbers as lists of their spellings."""
    lists = column.rechunk().to_arrow()
    offsets = lists.offsets.to_numpy()
    words = spellings.take(lists.flatten())
    return pa.LargeListArray.from_arrays(offsets - offsets[0], words, mask=lists.is_null())


class Sets(NamedTuple):
    """Sets of item numbers: set i is `items[offsets[i] : offsets[i + 1]]`, in rising order.

    Both arrays are contiguous and writable, so that a kernel is compiled for one signature only.
    """

    offsets: Int64s
    items: Int32s

    @classmethod
    def from_column(cls, column: pl.Series) -> Self:
        lists = column.rechunk().to_arrow()
        offsets = lists.offsets.to_numpy()
        return cls(offsets - offsets[0], lists.flatten().to_numpy().astype(np.int32))

    @classmethod
    def from_lists(cls, sets: Iterable[Sequence[int]]) -> Self:
        lists = [sorted(set(items)) for items in sets]
        return cls(offsets_of(np.fromiter(map(len, lists), np.int64)), np.fromiter(chain(*lists), np.int32))

    def to_column(self, item_count: int, name: str = "items") -> pl.Series:
        return list_column(self.offsets, self.items.astype(item_dtype(item_count)), name)
