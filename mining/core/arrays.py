"""Array types, and lists of items as flat arrays or as a Polars column."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import polars.selectors as cs
import pyarrow as pa
from numpy.typing import NDArray

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def offsets_of(lengths: NDArray[Any]) -> Int64s:
    """Where each run starts when runs of these lengths lie end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def item_dtype(item_count: int) -> np.dtype[Any]:
    """The narrowest type that holds every item number. Results are mostly items, so this sets their size."""
    return np.min_scalar_type(max(item_count - 1, 0))


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """In the smallest type that holds them. None may be negative."""
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def item_hashes(items: Any) -> Any:
    """The mixing steps of SplitMix64, on an array or, compiled, on one item."""
    bits = (np.uint64(items) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def numbers_of(column: pl.Series) -> Int32s:
    """The distinct values numbered from 0 in order of first appearance, and null as -1."""
    coded = column.rechunk().to_arrow().dictionary_encode()
    return np.array(coded.indices.fill_null(-1), np.int32)


def list_column(offsets: Int64s, values: NDArray[Any], name: str = "items") -> pl.Series:
    """Wrap flat arrays as a list column, without copying."""
    return pl.Series(name, pa.LargeListArray.from_arrays(offsets, values))


def lengths_of(rows: pl.DataFrame) -> NDArray[Any]:
    """How many items each row has, in all of its lists."""
    return rows.select(pl.sum_horizontal(cs.list().list.len())).to_series().to_numpy()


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

    @classmethod
    def from_pairs(cls, owners: NDArray[Any], items: NDArray[Any], count: int, item_count: int) -> Self:
        """`count` sets, from pairs of a set and an item in any order. A pair may come several times."""
        shift = item_count.bit_length()
        dtype: type[np.signedinteger] = np.int32 if (count + 1) << shift < 2**31 else np.int64
        cells = owners.astype(dtype)
        cells <<= shift
        cells |= items.astype(np.int32, copy=False)
        cells.sort()
        is_new = np.ones(len(cells), bool)
        np.not_equal(cells[1:], cells[:-1], out=is_new[1:])
        cells = cells if is_new.all() else cells[is_new]
        offsets = offsets_of(np.bincount(cells >> shift, minlength=count))
        cells &= (1 << shift) - 1
        return cls(offsets, cells.astype(np.int32, copy=False))

    @property
    def lengths(self) -> Int64s:
        return np.diff(self.offsets)

    def owners(self) -> Int32s:
        """For each entry of `items`, the set that it belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), self.lengths)

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each set, the sum of whole `values`, of which there is one for each entry of `items`."""
        running = np.zeros(len(values) + 1, np.uint64 if values.dtype == np.uint64 else np.int64)
        np.cumsum(values, out=running[1:])
        return np.diff(running[self.offsets])

    def cells_of(self, numbers: NDArray[Any]) -> Int64s:
        """The places in `items` of the entries of these sets, in turn."""
        starts = self.offsets[numbers]
        lengths = self.offsets[1:][numbers] - starts
        ends = offsets_of(lengths)
        cells: Int64s = np.arange(ends[-1]) + np.repeat(starts - ends[:-1], lengths)
        return cells

    def select(self, numbers: NDArray[Any]) -> Self:
        return self.from_column(list_column(*self).gather(numbers))

    def to_column(self, item_count: int, name: str = "items") -> pl.Series:
        return list_column(self.offsets, self.items.astype(item_dtype(item_count)), name)


def sum_by_cell(sets: Sets, owners: NDArray[Any], items: NDArray[Any], values: Floats) -> Floats:
    """For each entry of the `sets` made from these pairs, the sum of the values of its pairs."""
    cells = sets.owners().astype(np.int64) << 32 | sets.items
    places = np.searchsorted(cells, owners.astype(np.int64) << 32 | items)
    return np.bincount(places, values, len(cells)).astype(np.float64, copy=False)
