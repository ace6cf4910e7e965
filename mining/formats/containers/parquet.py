"""Parquet. Typed values become the text that a CSV export would hold, and lists become JSON."""

from collections.abc import Iterator
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from mining.formats.containers.base import BATCH_CELLS, EVERYTHING, Container, Wanted
from mining.formats.errors import InputLimitError, refusing
from mining.formats.options import Limits
from mining.formats.values.cells import Batch, Coded, as_text, line_numbers

_ERRORS = (pa.ArrowException, OSError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException)
_WIDE = 500  # columns; a batch costs a few calls for each, so wider files go in batches of more cells


class Parquet(Container):
    name = "parquet"
    names: list[str]

    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        with refusing("Parquet", *_ERRORS):
            self._file = pyarrow.parquet.ParquetFile(file)
            self.names = self._file.schema_arrow.names
            facts = self._file.metadata
            unpacked = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
        if unpacked > limits.max_unpacked_bytes or facts.num_rows > limits.max_lines:
            raise InputLimitError(
                f"The file unpacks to more than the limit of {limits.max_unpacked_bytes:,} bytes "
                f"or {limits.max_lines:,} rows."
            )

    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        cells = range(len(self.names)) if wanted.cells is None else wanted.cells
        numbers = sorted({*cells, *wanted.beside})
        names: list[str] | None = [self.names[column] for column in numbers]
        if len(set(self.names)) < len(self.names):
            numbers, names = list(range(len(self.names))), None
        line = 1
        with refusing("Parquet", *_ERRORS):
            size = BATCH_CELLS * (1 if len(cells) < _WIDE else 6) // max(len(cells), 1) + 1
            for rows in self._file.iter_batches(size, columns=names):
                rows.validate(full=True)
                columns = dict(zip(numbers, map(pl.Series, rows.columns), strict=True))
                yield Batch.from_columns(
                    line_numbers(line, len(rows)),
                    {number: as_text(columns[number]) for number in cells},
                    {number: Coded.of(_plain(columns[number])) for number in wanted.beside},
                )
                line += len(rows)


def _plain(column: pl.Series) -> pl.Series:
    """Numbers and dates as they are, and the rest as text."""
    if isinstance(column.dtype, pl.Datetime):
        return column.dt.replace_time_zone(None)
    is_typed = column.dtype in (pl.Date, pl.Float64) or column.dtype.is_integer()
    return column if is_typed else as_text(column)
