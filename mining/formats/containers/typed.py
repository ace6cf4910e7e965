"""Columns of Arrow's types, as in Parquet files and data frames.

Only a column's distinct values become text. Nested fields are named `outer.inner`, and a list of records,
such as an order's lines, gives a row each.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from uuid import UUID

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from mining.core.arrays import Int32s, offsets_of
from mining.core.pipeline import map_ahead
from mining.formats.containers.base import BATCH_CELLS, EVERYTHING, Container, Wanted
from mining.formats.errors import refusing
from mining.formats.values.cells import Batch, Coded, as_text, line_numbers
from mining.formats.values.codes import rises
from mining.formats.values.names import role_of

ERRORS = (pa.ArrowException, OSError, UnicodeError, pl.exceptions.PolarsError, pl.exceptions.PanicException)

_WIDE = 500  # columns; a batch costs a few calls for each, so wider files go in batches of more cells
_FIRST_ROWS = 1000
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
_PLAIN = (
    *(pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view, pa.types.is_boolean),
    *(pa.types.is_integer, pa.types.is_float32, pa.types.is_float64, pa.types.is_decimal128),
    *(pa.types.is_date32, pa.types.is_timestamp, pa.types.is_time),
)


class Typed(Container):
    names: list[str]

    def __init__(self, schema: pa.Schema, row_count: int) -> None:
        self._row_count = row_count
        lists = [n for n, field in enumerate(schema) if _lists_records(field.type)]
        leaves = [list(_leaves(field.name, pa.nulls(0, field.type))) for field in schema]
        inner = {n: list(_leaves(schema[n].name, pa.nulls(0, schema[n].type.value_type))) for n in lists}
        with_items = [n for n in lists if any(role_of(name) == "item" for name, _ in inner[n])]
        self._records = next(iter(with_items + lists), None)  # the field whose records are the rows
        if self._records is not None:
            leaves[self._records] = inner[self._records]
        self.names = [name for each in leaves for name, _ in each]
        self._types = [array.type for each in leaves for _, array in each]
        self._places = [(field, leaf) for field, each in enumerate(leaves) for leaf in range(len(each))]
        self._empty: list[Int32s] = []

    @abstractmethod
    def _fields(self, fields: list[int], rows: int) -> Iterable[list[pa.Array]]:
        """These fields, so many rows at a time."""

    def holds_lists(self, column: int) -> bool:
        kind = self._types[column]
        return isinstance(kind, _LISTS) and not pa.types.is_nested(kind.value_type)

    def lines_listing_nothing(self, column: str) -> list[int]:
        return [line for lines in self._empty for line in lines.tolist()]

    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        cells = range(len(self.names)) if wanted.cells is None else wanted.cells
        numbers, beside = sorted({*cells, *wanted.beside}), set(wanted.beside)
        fields = sorted({self._places[n][0] for n in numbers} | {n for n in [self._records] if n is not None})
        size = BATCH_CELLS * (1 if len(cells) < _WIDE else 6) // max(len(cells), 1) + 1
        self._empty = []

        def numbered() -> Iterator[tuple[Int32s, dict[int, pa.Array]]]:
            line = 1
            for arrays in self._fields(fields, size if wanted.width else min(size, _FIRST_ROWS)):
                if count := len(arrays[0]):
                    yield self._with_records(
                        line_numbers(line, count), dict(zip(fields, arrays, strict=True))
                    )
                line += count

        def batch(rows: tuple[Int32s, dict[int, pa.Array]]) -> Batch:
            lines, by_field = rows
            leaves = {field: [leaf for _, leaf in _leaves("", array)] for field, array in by_field.items()}
            columns = {n: leaves[self._places[n][0]][self._places[n][1]] for n in numbers}
            whole = {n: _coded(columns[n]) for n in beside}
            if wanted.is_by_column:
                return Batch.from_columns(lines, whole)
            parts = {
                n: (None, whole[n]) if n in beside else self._cells(n, columns[n], lines, wanted)
                for n in cells
            }
            return Batch.from_parts(lines, parts, whole)

        with refusing("Parquet" if self.name == "parquet" else "a table", *ERRORS):
            is_large = wanted.width and self._row_count > size
            yield from map_ahead(batch, numbered(), 2, 2) if is_large else map(batch, numbered())

    def _with_records(self, lines: Int32s, arrays: dict[int, pa.Array]) -> tuple[Int32s, dict[int, pa.Array]]:
        if self._records is None:
            return lines, arrays
        lists = arrays.pop(self._records)
        lengths = self._lengths(lists, lines)
        parents = np.repeat(np.arange(len(lines)), np.maximum(lengths, 1))
        is_record = lengths[parents] > 0
        records = lists.flatten().take(pa.array(offsets_of(is_record)[:-1], mask=~is_record))
        return lines[parents], {n: array.take(parents) for n, array in arrays.items()} | {
            self._records: records
        }

    def _lengths(self, lists: pa.Array, lines: Int32s) -> Int32s:
        lengths: Int32s = pc.list_value_length(lists).fill_null(-1).to_numpy()
        self._empty.append(lines[lengths == 0])
        return np.maximum(lengths, 0)

    def _cells(
        self, number: int, array: pa.Array, lines: Int32s, wanted: Wanted
    ) -> tuple[Int32s | None, Coded]:
        if wanted.splits and self.holds_lists(number):
            rows = np.repeat(np.arange(len(lines), dtype=np.int32), self._lengths(array, lines))
            return rows, _coded(array.flatten())
        is_number = pa.types.is_integer(array.type) or pa.types.is_float64(array.type)
        if wanted.marks and (is_number or pa.types.is_boolean(array.type)):
            rows = pc.indices_nonzero(array).to_numpy().astype(np.int32)
            return rows, _coded(array.take(rows))
        return None, _coded(array)


def _lists_records(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS) and not pa.types.is_map(kind) and pa.types.is_struct(kind.value_type)


def _leaves(name: str, array: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    if not pa.types.is_struct(array.type):
        yield name, array
        return
    for field, inner in zip(array.type, array.flatten(), strict=True):
        yield from _leaves(f"{name}.{field.name}", inner)


def _coded(array: pa.Array) -> Coded:
    """Whole numbers, floats and dates keep their type. A time is that of its own zone's clock."""
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_dictionary(array.type):
        values, codes = _coded(pa.concat_arrays([array.dictionary, pa.nulls(1, array.dictionary.type)]))
        return Coded(
            values, codes[array.indices.cast(pa.int32()).fill_null(len(array.dictionary)).to_numpy()]
        )
    if isinstance(array.type, _LISTS) and any(test(array.type.value_type) for test in _PLAIN):
        return Coded.of(as_text(pl.Series(array)))
    if not any(test(array.type) for test in _PLAIN):
        return Coded.of(pl.Series(list(map(_spelled, array.to_pylist())), dtype=pl.String))
    if pa.types.is_integer(array.type) and not array.null_count and rises(numbers := array.to_numpy()):
        is_new = np.ones(len(numbers), bool)  # sorted ids need no hashing
        np.not_equal(numbers[1:], numbers[:-1], out=is_new[1:])
        return Coded(pl.Series(numbers.compress(is_new)), np.cumsum(is_new, dtype=np.int32) - np.int32(1))
    coded = array.dictionary_encode("encode")
    distinct = coded.dictionary
    distinct.validate(full=True)
    values = pl.Series(pc.local_timestamp(distinct) if getattr(distinct.type, "tz", None) else distinct)
    if values.dtype.is_decimal() and distinct.type.scale:
        values = values.cast(pl.Float64)
    is_typed = values.dtype in (pl.Date, pl.Datetime, pl.Float64) or values.dtype.is_integer()
    return Coded(values if is_typed else as_text(values), coded.indices.to_numpy())


def _spelled(value: object) -> str:
    """For the types that are seldom used: bytes, durations, maps and deeper lists."""
    if not isinstance(value, bytes):
        return "" if value is None else str(value)
    text = value.decode(errors="replace")
    if text.isprintable() and "\ufffd" not in text:
        return text
    return str(UUID(bytes=value)) if len(value) == 16 else value.hex()
