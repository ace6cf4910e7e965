"""Cells as small integers into a list of distinct texts.

Every container yields these. All later work on text (trimming, dates, filters) is done once for each distinct
value, and all work on lines is done on integers.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Mask

COMMENT = -1  # the column of a line that holds no data, whose whole text is then one cell

_PLAIN = r"^(?:[!-<>-~][!-~]*(?: [!-~]+)*)?$"
_INVISIBLE = r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]"
_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(128) if chr(code).isalnum()}


def clean(texts: pl.Series) -> pl.Series:
    """One spelling for texts that look the same: composed, trimmed, single-spaced, nothing invisible."""
    odd = ~texts.str.contains(_PLAIN)
    if not odd.any():
        return texts
    text = pl.first().str.replace_all(_INVISIBLE, "").str.replace(r'^="(.*)"$', "$1")  # Excel's ="007"
    text = text.str.replace_many(_FULL_WIDTH).str.normalize("NFC").str.replace_all(r"\s+", " ")
    cleaned = texts.filter(odd).to_frame().select(text.str.strip_chars()).to_series()
    return texts.clone().scatter(odd.arg_true(), cleaned)


def clean_all(texts: Sequence[str]) -> list[str]:
    return clean(pl.Series(texts, dtype=pl.String)).to_list()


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
    return column.cast(pl.String).fill_null("")


def number_distinct(values: NDArray[Any]) -> tuple[NDArray[Any], Int32s]:
    """The distinct integers in order of first appearance, and each one's position among them."""
    coded = pa.array(values).dictionary_encode()
    return coded.dictionary.to_numpy(), coded.indices.to_numpy()


class Coded(NamedTuple):
    """Text i is `values[codes[i]]`. Only a column of context may have typed values in place of texts."""

    values: pl.Series
    codes: Int32s

    @classmethod
    def of(cls, texts: pl.Series | pa.Array) -> Self:
        """Values come out distinct, in order of first appearance. Null is the empty text."""
        array = texts.rechunk().to_arrow() if isinstance(texts, pl.Series) else texts
        if not pa.types.is_dictionary(array.type):
            is_text = array.type in (pa.string(), pa.large_string())
            array = (array.fill_null("") if is_text else array).dictionary_encode("encode")
        return cls(pl.Series(array.dictionary), array.indices.to_numpy())

    @classmethod
    def concat(cls, parts: Sequence["Coded"]) -> Self:
        merged = cls.of(pl.concat([part.values for part in parts]))
        codes = np.empty(sum(len(part.codes) for part in parts), np.int32)
        first_value = first_code = 0
        for part in parts:
            renumbered = merged.codes[first_value : first_value + len(part.values)]
            renumbered.take(part.codes, out=codes[first_code : first_code + len(part.codes)], mode="clip")
            first_value += len(part.values)
            first_code += len(part.codes)
        return cls(merged.values, codes)

    def each(self, answers: pl.Series) -> Mask:
        """Spread one answer a value over all the texts. Null is no."""
        return answers.fill_null(False).to_numpy().take(self.codes)

    def cleaned(self) -> "Coded":
        """As clean texts that are distinct."""
        texts = clean(as_text(self.values))
        if texts is self.values or self.values.dtype.is_integer():
            return Coded(texts, self.codes)
        values, codes = Coded.of(texts)
        return Coded(values, self.codes if len(values) == len(texts) else codes.take(self.codes))

    def at(self, position: int) -> str:
        return str(self.values[int(self.codes[position])])


class Batch(NamedTuple):
    """Some rows of a file, as a list of cells in no set order. A cell that is not listed is empty."""

    lines: Int32s  # for each row, its line in the file, from 1
    rows: Int32s  # for each cell
    columns: Int32s
    texts: Coded
    beside: Mapping[int, Coded] = {}  # whole columns, not cleaned, where a container has them at hand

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

    @classmethod
    def from_rows(cls, lines: Sequence[int] | Int32s, rows: Sequence[Sequence[str | None]]) -> Self:
        return cls.from_lists(np.array(lines, np.int32), pa.array(rows, pa.list_(pa.large_string())))

    def only(self, cells: Mask) -> "Batch":
        if cells.all():
            return self
        texts = Coded(self.texts.values, self.texts.codes[cells])
        return Batch(self.lines, self.rows[cells], self.columns[cells], texts, self.beside)

    def cleaned(self) -> "Batch":
        """With clean texts, and without the cells that are then empty."""
        texts = Coded(clean(self.texts.values), self.texts.codes)
        filled = texts.values != ""
        batch = self._replace(texts=texts)
        return batch if filled.all() else batch.only(texts.each(filled))

    def column(self, number: int) -> Coded:
        """One text a row."""
        here = self.columns == number
        codes = np.full(len(self.lines), len(self.texts.values), np.int32)
        codes[self.rows[here]] = self.texts.codes[here]
        used, codes = number_distinct(codes)
        return Coded(pl.concat([self.texts.values, pl.Series([""])]).gather(used), codes)


def line_numbers(first: int, count: int) -> Int32s:
    return np.arange(first, first + count, dtype=np.int32)
