"""Parquet. Typed values become the text that a CSV export would hold, and lists become JSON."""

from collections.abc import Iterator, Sequence
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from mining.formats.containers.base import BATCH_CELLS, Container
from mining.formats.errors import InputLimitError, refusing
from mining.formats.options import Limits
from mining.formats.values.cells import Batch, line_numbers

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

    def batches(self, wanted: Sequence[int] | None = None, width: int = 0) -> Iterator[Batch]:
        if wanted is None or len(set(self.names)) < len(self.names):
            wanted, names = range(len(self.names)), None
        else:
            names = [self.names[column] for column in wanted]
        line = 1
        with refusing("Parquet", *_ERRORS):
            size = BATCH_CELLS * (1 if len(wanted) < _WIDE else 6) // max(len(wanted), 1) + 1
            for rows in self._file.iter_batches(size, columns=names):
                rows.validate(full=True)
                texts = (_as_text(pl.Series("cell", column)) for column in rows.columns)
                yield Batch.from_columns(line_numbers(line, len(rows)), dict(zip(wanted, texts, strict=True)))
                line += len(rows)


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.List | pl.Array | pl.Struct):
        wrapped = column.to_frame().to_struct().struct.json_encode()
        return wrapped.str.strip_prefix('{"cell":').str.strip_suffix("}").replace("null", "")
    if column.dtype.is_float():  # whole numbers are stored so wherever a column has gaps
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(column.dtype, pl.Datetime):
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    return column.cast(pl.String)
