"""Results as files. Every format is made part by part, so memory does not grow with the result."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns, Shape
from mining.formats.writers.texts import Pipe, Text, as_json, end_to_end, joined, lines, spell_lists
from mining.formats.writers.xlsx import write_xlsx
from mining.results.rows import PART_BYTES, PART_ROWS, Rows, cuts

Format = Literal["csv", "jsonl", "parquet", "xlsx", "spmf"]

_SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".spmf": "spmf",
}
_SPMF_ITEM = "^(0|[1-9][0-9]{0,8})$"  # SPMF reads items as 32-bit integers
_LINE_BREAK = r"\r\n|[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]"
_FORMULA = r"^([=+\-@\t\r])"  # a spreadsheet would run a cell that starts so


def format_of(path: str | Path) -> Format:
    """The format that a file's name asks for."""
    if (suffix := Path(path).suffix.lower()) not in _SUFFIXES:
        raise InvalidParameterError(
            f"Cannot tell a format from {Path(path).name!r}. End it in one of {', '.join(_SUFFIXES)}."
        )
    return _SUFFIXES[suffix]


def write(patterns: Patterns, path: str | Path, format: Format | None = None) -> None:
    """Write a result to a file, by default in the format of its suffix."""
    frame = patterns.frame
    rows = Rows(replace(patterns, frame=frame.clear()), frame.height, lambda: frame.iter_slices(PART_ROWS))
    pieces = export(rows, format or format_of(path))
    with Path(path).open("wb") as file:
        file.writelines(pieces)


def export(rows: Rows, format: Format) -> Iterator[bytes]:
    """A file's bytes, piece by piece. Rows that do not fit the format are refused here, before the first."""
    return _WRITERS[format](rows)


def _write_csv(rows: Rows) -> Iterator[bytes]:
    """An item list is a JSON array: it parses back whatever the labels hold, and never starts a formula."""
    labels = rows.empty.catalogue.labels
    harmless = pl.col(pl.String).str.replace(_FORMULA, "'$1")
    quoted = ('"' + harmless.str.replace_all('"', '""', literal=True) + '"').name.keep()

    def spell(labels: pl.Series) -> pl.Series:
        return as_json(labels).str.replace_all('"', '""', literal=True)

    def text_of(part: pl.DataFrame) -> bytes:
        lists = (
            pl.Series(name, end_to_end('"[', joined(part[name], labels, spell, ","), ']"'))
            for name in rows.list_columns
        )
        file = io.BytesIO()
        part.with_columns(quoted, *lists).write_csv(file, include_header=False, quote_style="never")
        return file.getvalue()

    yield (",".join(rows.header.columns) + "\n").encode()
    yield from rows.map(text_of)


def _write_jsonl(rows: Rows) -> Iterator[bytes]:
    labels = rows.empty.catalogue.labels
    values = [name for name in rows.header.columns if name not in rows.list_columns]

    def text_of(part: pl.DataFrame) -> bytes:
        pieces: list[Text] = ["{"]
        for name in rows.list_columns:
            pieces += [f'"{name}":[', joined(part[name], labels, as_json, ","), "],"]
        return lines(*pieces, part[values].to_struct().struct.json_encode().str.strip_prefix("{"))

    return rows.map(text_of)


def _write_parquet(rows: Rows) -> Iterator[bytes]:
    labels = rows.empty.catalogue.labels

    def table_of(part: pl.DataFrame) -> pa.Table:
        return pa.table(
            {
                column.name: spell_lists(column, labels, pl.Series.clone)
                if column.name in rows.list_columns
                else column.to_arrow()
                for column in part.cast({pl.Enum: pl.String})
            }
        )

    pipe, schema = Pipe(), table_of(rows.header).schema
    ranged = [name for name in schema.names if name not in rows.list_columns]
    with pq.ParquetWriter(pipe, schema, compression="zstd", write_statistics=ranged) as writer:
        for table in rows.map(table_of, finite=False):
            writer.write_table(table)
            yield pipe.drain()
    yield pipe.drain()


def _write_spmf(rows: Rows) -> Iterator[bytes]:
    if rows.empty.shape not in (Shape.ITEMSETS, Shape.RULES):
        raise InvalidParameterError("SPMF holds itemsets and rules, and this result has neither. Use csv.")
    return _spmf_lines(rows)


def _spmf_lines(rows: Rows) -> Iterator[bytes]:
    """SPMF's items are integers. Other labels are numbered, and named in its header for converted text."""
    labels = rows.empty.catalogue.labels
    numbers = labels
    if not labels.str.contains(_SPMF_ITEM).all():
        numbers = pl.int_range(1, len(labels) + 1, eager=True).cast(pl.String)
        yield b"@CONVERTED_FROM_TEXT\n"
        for start, stop in cuts(labels.str.len_bytes().to_numpy(), PART_BYTES):
            names = labels[start:stop].str.replace_all(_LINE_BREAK, " ")
            yield lines("@ITEM=", numbers[start:stop], "=", names)

    def text_of(part: pl.DataFrame) -> bytes:
        pieces: list[Text] = []
        for name in rows.list_columns:
            pieces += [" ==> " if pieces else "", joined(part[name], numbers, pl.Series.clone, " ")]
        for tag, name in (" #SUP: ", "count"), (" #CONF: ", "confidence"):
            if name in part.columns:
                pieces.append(tag + part[name].cast(pl.String))
        return lines(*pieces)

    yield from rows.map(text_of)


_WRITERS: dict[Format, Callable[[Rows], Iterator[bytes]]] = {
    "csv": _write_csv,
    "jsonl": _write_jsonl,
    "parquet": _write_parquet,
    "xlsx": write_xlsx,
    "spmf": _write_spmf,
}
