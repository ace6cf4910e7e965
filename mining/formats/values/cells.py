"""Cells as small integers into a list of distinct texts.

Every container yields these. All later work on text (trimming, dates, filters) is done once for each distinct
value, and all work on lines is done on integers.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import pyarrow as pa

from mining.core.arrays import Int32s, Mask
from mining.formats.values.codes import Growing, blocks, number_distinct, taken

_FEWEST_MERGED = 2**19
_FEW_TEXTS = 1000  # Python matches them in less time than Polars takes to start
_SPOT_CHECK = 2**17
COMMENT = -1  # the column of a line that holds no data, whose whole text is then one cell

_PLAIN = r"^(?:[!-<>-~][!-~]*(?: [!-~]+)*)?$"
_INVISIBLE = r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]"
_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(128) if chr(code).isalnum()}


def _are_plain(texts: Iterable[str]) -> bool:
    """Joined by spaces, plain texts are one plain text. It may say no to a text with ` =` inside."""
    line = " ".join(["", *filter(None, texts), ""])
    return line.isascii() and line.isprintable() and "  " not in line and " =" not in line


def clean(texts: pl.Series) -> pl.Series:
    """One spelling for texts that look the same: composed, trimmed, single-spaced, nothing invisible."""
    if len(texts) < _FEW_TEXTS and _are_plain(texts.to_list()):
        return texts
    if (plain := texts.str.contains(_PLAIN)).all():
        return texts
    odd = ~plain
    text = pl.first().str.replace_all(_INVISIBLE, "").str.replace(r'^="(.*)"$', "$1")  # Excel's ="007"
    text = text.str.replace_many(_FULL_WIDTH).str.normalize("NFC").str.replace_all(r"\s+", " ")
    cleaned = texts.filter(odd).to_frame().select(text.str.strip_chars()).to_series()
    return texts.clone().scatter(odd.arg_true(), cleaned)


def start_with_digits(texts: pl.Series) -> bool:
    """Whether all do, as ids mostly do. It settles other questions ten times as fast as a pattern."""
    return str(texts.min()) >= "0" and str(texts.max()) < ":"


def clean_all(texts: Sequence[str]) -> list[str]:
    return list(texts) if _are_plain(texts) else clean(pl.Series(texts, dtype=pl.String)).to_list()


def as_text(column: pl.Series) -> pl.Series:
    """Typed values as a CSV export would hold them, with lists as JSON and null as the empty text."""
    if column.dtype == pl.String and not column.has_nulls():
        return column
    if isinstance(column.dtype, pl.List | pl.Array | pl.Struct):
        wrapped = column.to_frame("cell").to_struct().struct.json_encode()
        column = wrapped.str.strip_prefix('{"cell":').str.strip_suffix("}").replace("null", "")
    elif column.dtype.is_float():  # whole numbers are stored so wherever a column has gaps
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif isinstance(column.dtype, pl.Datetime):
        column = column.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    column = column.cast(pl.String)
    return column.fill_null("") if column.has_nulls() else column


class Coded(NamedTuple):
    """Text i is `values[codes[i]]`. Only a column of context may have typed values in place of texts."""

    values: pl.Series
    codes: Int32s

    @classmethod
    def of(cls, texts: pl.Series | pa.Array) -> Self:
        """Values come out distinct, in order of first appearance. Null is the empty text."""
        array = texts.rechunk().to_arrow() if isinstance(texts, pl.Series) else texts
        is_text = array.type in (pa.string(), pa.large_string())
        array = (array.fill_null("") if is_text and array.null_count else array).dictionary_encode("encode")
        return cls(pl.Series(array.dictionary), array.indices.to_numpy())

    def each(self, answers: pl.Series) -> Mask:
        """Spread one answer a value over all the texts. Null is no."""
        if not answers.any():
            return np.zeros(len(self.codes), bool)
        return taken((answers.fill_null(False) if answers.has_nulls() else answers).to_numpy(), self.codes)

    def compact(self) -> "Coded":
        """Without the values that are not used."""
        is_used = np.zeros(len(self.values), bool)
        for block in blocks(len(self.codes)):
            is_used[self.codes[block].astype(np.intp)] = True
        if is_used.all():
            return self
        numbers = np.cumsum(is_used, dtype=np.int32) - np.int32(1)
        return Coded(self.values.filter(is_used), taken(numbers, self.codes))

    def distinct(self) -> "Coded":
        values, codes = Coded.of(self.values)
        return Coded(values, self.codes if len(values) == len(codes) else taken(codes, self.codes))

    def cleaned(self) -> "Coded":
        """As clean texts that are distinct."""
        if self.values.dtype.is_integer():
            return Coded(as_text(self.values), self.codes)
        texts = clean(as_text(self.values))
        return self if texts is self.values else Coded(texts, self.codes).distinct()

    def at(self, position: int) -> str:
        return str(as_text(self.values.slice(int(self.codes[position]), 1)).item())


class Collector:
    """Joins the parts of a column as they come. It holds a code a row, and each value about once."""

    def __init__(self) -> None:
        self._codes = Growing()
        self._values: list[pl.Series] = []
        self._value_count = self._merged_values = self._merged_rows = 0

    def add(self, part: Coded) -> None:
        values, codes = part
        # An order's lines may lie in two parts. If no id comes again otherwise, merging has nothing to do.
        goes_on = bool(self._value_count and len(values) and values[:1].equals(self._values[-1][-1:]))
        self._codes.add(codes, self._value_count - goes_on)
        if len(values) > goes_on or not self._values:
            self._values.append(values[int(goes_on) :])
            self._value_count += len(values) - goes_on
        if self._value_count > max(_FEWEST_MERGED, 3 * self._merged_values):
            self._merge()

    def whole(self) -> Coded:
        self._merge()
        return Coded(self._values[0], self._codes.array)

    def _merge(self) -> None:
        values, later = pl.concat(self._values, rechunk=True), self._codes.array[self._merged_rows :]
        if len(values) > self._merged_values and not _are_distinct(values):
            values, numbers = Coded.of(values)  # those that were merged before keep their codes
            for block in blocks(len(later)):
                later[block] = numbers.take(later[block])
        self._values, self._merged_rows = [values], len(self._codes.array)
        self._value_count = self._merged_values = len(values)


def _are_distinct(values: pl.Series) -> bool:
    """Sorting hashes takes a fraction of the time and memory of a table of them. False may be wrong."""
    if len(values) < _SPOT_CHECK:
        return values.n_unique() == len(values)
    hashes = values.hash().to_numpy()
    in_order = (np.sort(each) for each in (hashes[-_SPOT_CHECK:], hashes))
    return all((each[1:] != each[:-1]).all() for each in in_order)


class Batch(NamedTuple):
    """Some rows of a file, as a list of cells in no set order. A cell that is not listed is empty."""

    lines: Int32s  # for each row, its line in the file, from 1
    rows: Int32s  # for each cell
    columns: Int32s
    texts: Coded
    beside: Mapping[int, Coded] = {}  # whole columns, not cleaned, where a container has them at hand
    is_by_column: bool = False  # no cells are listed, since `beside` has all that are wanted

    @classmethod
    def from_columns(cls, lines: Int32s, columns: Mapping[int, Coded]) -> Self:
        return cls(lines, lines[:0], lines[:0], Coded(pl.Series(dtype=pl.String), lines[:0]), columns, True)

    @classmethod
    def from_parts(
        cls, lines: Int32s, parts: Mapping[int, tuple[Int32s | None, Coded]], beside: Mapping[int, Coded] = {}
    ) -> Self:
        """For each column, the rows that have a cell (None if all do) and those cells."""
        every_row, columns = np.arange(len(lines), dtype=np.int32), [column for _, column in parts.values()]
        firsts = np.cumsum([0] + [len(column.values) for column in columns]).tolist()
        codes = np.concatenate([column.codes + first for column, first in zip(columns, firsts, strict=False)])
        return cls(
            lines,
            np.concatenate([every_row if rows is None else rows for rows, _ in parts.values()]),
            np.repeat(np.array(list(parts), np.int32), [len(column.codes) for column in columns]),
            Coded(pl.concat([as_text(column.values) for column in columns], rechunk=True), codes),
            beside,
        )

    @classmethod
    def from_lists(cls, lines: Int32s, lists: pa.Array) -> Self:
        offsets = lists.offsets.to_numpy().astype(np.int32)
        rows = np.repeat(np.arange(len(lines), dtype=np.int32), np.diff(offsets))
        return cls(
            lines, rows, np.arange(len(rows), dtype=np.int32) - offsets[rows], Coded.of(lists.flatten())
        )

    def only(self, cells: Mask) -> "Batch":
        if cells.all():
            return self
        texts = Coded(self.texts.values, self.texts.codes[cells])
        return self._replace(rows=self.rows[cells], columns=self.columns[cells], texts=texts)

    def of_rows(self, kept: Mask) -> "Batch":
        if kept.all():
            return self
        batch, numbers = self.only(kept.take(self.rows)), np.cumsum(kept, dtype=np.int32) - np.int32(1)
        beside = {
            number: Coded(values, codes[kept]).compact() for number, (values, codes) in self.beside.items()
        }
        return batch._replace(lines=self.lines[kept], rows=numbers.take(batch.rows), beside=beside)

    def with_cells(self, wanted: Sequence[int] | None) -> "Batch":
        """Lists the clean cells of these columns, if the batch `is_by_column`."""
        if not self.is_by_column:
            return self
        parts = {number: (None, self.beside[number]) for number in wanted or () if number in self.beside}
        return Batch.from_parts(self.lines, parts).cleaned()

    def row(self, row: int, wanted: Sequence[int] | None = None) -> list[str]:
        """Its cells that are filled."""
        if not self.is_by_column:
            return list(self.texts.values[self.texts.codes[self.rows == row]])
        texts = (self.beside[number].at(row) for number in wanted or () if number in self.beside)
        return list(filter(None, clean_all(list(texts))))

    def cleaned(self) -> "Batch":
        """With clean texts, and without the cells that are then empty."""
        if not len(self.rows):
            return self
        texts = Coded(clean(self.texts.values), self.texts.codes)
        filled = texts.values != ""
        batch = self._replace(texts=texts)
        return batch if filled.all() else batch.only(texts.each(filled))

    def column(self, number: int) -> Coded:
        """One value a row."""
        if number in self.beside:
            return self.beside[number]
        here = self.columns == number
        codes = np.full(len(self.lines), len(self.texts.values), np.int32)
        codes[self.rows[here]] = self.texts.codes[here]
        used, codes = number_distinct(codes)
        return Coded(pl.concat([self.texts.values, pl.Series([""])])[used], codes)


def line_numbers(first: int, count: int) -> Int32s:
    return np.arange(first, first + count, dtype=np.int32)
