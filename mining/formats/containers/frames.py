"""Data that is already in memory: frames of pandas, Polars and Arrow, arrays, and lists of rows."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from mining.core.arrays import Int32s
from mining.core.errors import InvalidParameterError
from mining.formats.containers.typed import Typed
from mining.formats.values.cells import as_text

Cells = tuple[NDArray[Any], NDArray[Any]]  # of one column: rows and values, with zeros left out or not


class Marks(NamedTuple):
    """The yeses of a frame that holds nothing but yes and no."""

    names: list[str]
    rows: Int32s
    columns: Int32s
    row_count: int
    ids: pl.Series | None = None


class Frame:
    def __init__(self, data: Any) -> None:
        self._pandas = sys.modules.get("pandas")  # if it is not loaded, the data is not one of its frames
        if isinstance(data, pl.LazyFrame):
            data = data.collect()
        if isinstance(data, pl.Series) or (self._pandas and isinstance(data, self._pandas.Series)):
            data = data.to_frame(str(data.name or "items"))
        self._is_pandas = bool(self._pandas and isinstance(data, self._pandas.DataFrame))
        if not (self._is_pandas or hasattr(data, "tocoo") or getattr(data, "ndim", None) == 2):
            data = _as_table(data)
        self._data = data

    @cached_property
    def table(self) -> pa.Table:
        data = self._data
        if isinstance(data, pa.Table):
            return data
        if self._is_pandas:
            columns = [*self._index(), *((str(name), column) for name, column in data.items())]
            return pa.table([_from_pandas(column) for _, column in columns], [name for name, _ in columns])
        array = data.toarray() if hasattr(data, "tocoo") else np.asarray(data)
        if array.dtype.kind in "biuf":
            return pa.table(list(array.T), list(map(str, range(array.shape[1]))))
        return _from_rows(array.tolist())

    def marks(self) -> Marks | None:
        """None unless each column holds only true and false, or 1 and 0."""
        data = self._data
        if isinstance(data, pa.Table):
            if not all(pa.types.is_boolean(kind) or pa.types.is_integer(kind) for kind in data.schema.types):
                return None
            return _by_column(data.column_names, map(_arrow_cells, data.columns), len(data))
        if not self._is_pandas:
            return _of_array(list(map(str, range(data.shape[1]))), data)
        assert self._pandas
        kinds = set(data.dtypes.tolist())
        is_sparse = all(
            isinstance(kind, self._pandas.SparseDtype) and not kind.fill_value > 0 for kind in kinds
        )
        is_dense = len(kinds) == 1 and isinstance(kind := kinds.pop(), np.dtype) and kind.kind in "biuf"
        if (
            not (is_sparse or is_dense)
            or len(index := self._index()) > 1
            or (index and not data.index.is_unique)
        ):
            return None
        names, arrays = list(map(str, data.columns.tolist())), (column.array for _, column in data.items())
        cells = ((array.sp_index.to_int_index().indices, array.sp_values) for array in arrays)
        marks = _by_column(names, cells, len(data)) if is_sparse else _of_array(names, data.to_numpy())
        return marks._replace(ids=as_text(pl.Series(_from_pandas(index[0][1])))) if marks and index else marks

    def _index(self) -> list[tuple[str, Any]]:
        """The levels of pandas' index that say more than where a row once stood."""
        index = self._data.index
        if index.name is None and index.dtype.kind in "iu":
            return []
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        telling = (level for level in levels if level.name is not None or level.dtype.kind not in "iu")
        return [("" if level.name is None else str(level.name), level.to_series()) for level in telling]


class FrameContainer(Typed):
    name = "frame"

    def __init__(self, frame: Frame) -> None:
        self._table = frame.table
        super().__init__(self._table.schema, len(self._table))

    def _fields(self, fields: list[int], rows: int) -> Iterator[list[pa.Array]]:
        table = self._table.select(fields)
        for start in range(0, len(table) if fields else 0, rows):
            columns = table.slice(start, rows).columns
            yield [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in columns]


def _as_table(data: Any) -> pa.Table:
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return pa.table({"items": data})
    if isinstance(data, pl.DataFrame):
        return data.to_arrow()
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return pa.table(data)
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise InvalidParameterError(
            f"Give a path, a buffer, a data frame or a list of transactions, not a {type(data).__name__}."
        )
    return _from_rows(list(data))


def _from_rows(rows: list[Any]) -> pa.Table:
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return pa.table([_array([row.get(name) for row in rows]) for name in names], list(map(str, names)))
    items = _array(rows)
    if pa.types.is_list(items.type) and pa.types.is_boolean(items.type.value_type):
        raise InvalidParameterError(
            "The rows hold True and False. Give a frame, whose columns name the items."
        )
    return pa.table({"items": items})


def _from_pandas(column: Any) -> pa.Array:
    return _array(column.sparse.to_dense() if hasattr(column, "sparse") else column)


def _array(values: Any) -> pa.Array:
    """Arrow takes one type a column, so a mixture, as of codes with and without letters, becomes text."""

    def text(value: Any) -> str | None:
        is_missing = value is None or str(value) in ("nan", "<NA>", "NaT")
        return None if is_missing and not isinstance(value, str) else str(value)

    def is_row(value: Any) -> bool:
        return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)

    try:
        array = pa.array(values, from_pandas=True)
        # Among lists, Arrow takes a string for a list of its letters.
        if not (pa.types.is_list(array.type) and any(type(value) is str for value in values)):
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    if not any(map(is_row, values)):
        return pa.array(map(text, values), pa.string())
    rows = (list(map(text, value)) if is_row(value) else text(value) and [text(value)] for value in values)
    return pa.array((None if row == "" else row for row in rows), pa.list_(pa.string()))


def _arrow_cells(column: pa.ChunkedArray) -> Cells:
    values = (column.fill_null(pa.scalar(0).cast(column.type)) if column.null_count else column).to_numpy()
    return (rows := np.flatnonzero(values)), values[rows]


def _by_column(names: list[str], cells: Iterable[Cells], row_count: int) -> Marks | None:
    found = []
    for rows, values in cells:
        if not _are_ones(values[is_yes := values != 0]):
            return None
        found.append(rows[is_yes])
    columns = np.repeat(np.arange(len(found), dtype=np.int32), list(map(len, found)))
    return Marks(names, np.concatenate(found, dtype=np.int32), columns, row_count) if found else None


def _of_array(names: list[str], array: Any) -> Marks | None:
    if array.dtype.kind not in "biuf":
        return None
    if hasattr(array, "tocoo"):
        cells = array.tocoo()
        rows, columns, values = (each[cells.data != 0] for each in (cells.row, cells.col, cells.data))
    else:  # in the order of its memory, which is several times as fast
        lines = array.T if array.flags.f_contiguous else array
        flat, length = lines.ravel(), max(lines.shape[1], 1)
        # Most cells are noes, so they are first passed over eight at a time.
        packed = np.packbits(flat if flat.dtype == bool else flat != 0)
        eights = np.flatnonzero(packed != 0)
        bits = np.flatnonzero(np.unpackbits(packed[eights]).view(bool))
        places = eights[bits >> 3] << 3 | bits & 7
        outer, values = places // length, flat if flat.dtype == bool else flat[places]
        rows, columns = (outer, places - outer * length)[:: 1 if lines is array else -1]
    rows, columns = (each.astype(np.int32, copy=False) for each in (rows, columns))
    return Marks(names, rows, columns, array.shape[0]) if _are_ones(values) else None


def _are_ones(values: NDArray[Any]) -> bool:
    return values.dtype == bool or (values.dtype.kind in "iuf" and bool((values == 1).all()))
