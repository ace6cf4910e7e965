"""Frames, paths and buffers as request bodies."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from itemsmith_client.progress import Bars

_PIECE_BYTES = 2**20
_ROW = (list, tuple, set, frozenset)


@dataclass(frozen=True)
class Body:
    """A file that is sent piece by piece, and from its start again for each attempt."""

    file: IO[bytes]
    size: int
    name: str | None
    bars: Bars

    def __iter__(self) -> Iterator[bytes]:
        self.file.seek(0)
        with self.bars.of_bytes("Sending", self.size) as bar:
            for start in range(0, self.size, _PIECE_BYTES):  # a log that grows is sent as it was
                piece = self.file.read(min(_PIECE_BYTES, self.size - start))
                yield piece
                bar.update(len(piece))


@contextmanager
def body_of(data: Any, bars: Bars) -> Iterator[Body]:
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    with path.open("rb") if path else TemporaryFile() as file:
        if path is None:
            _write(data, file)
        yield Body(file, file.seek(0, os.SEEK_END), path.name if path else None, bars)


def _write(data: Any, file: IO[bytes]) -> None:
    pandas, polars = map(sys.modules.get, ("pandas", "polars"))
    if any(library and isinstance(data, library.Series) for library in (pandas, polars)):
        data = data.to_frame(data.name or "items")
    if isinstance(data, bytes | bytearray | memoryview):
        file.write(data)
    elif polars and isinstance(data, polars.DataFrame | polars.LazyFrame):
        data.lazy().sink_parquet(file)
    elif pandas and isinstance(data, pandas.DataFrame):
        _write_table(_from_pandas(data), file)
    elif hasattr(data, "__arrow_c_stream__"):
        _write_table(data, file)
    elif hasattr(data, "read"):
        while piece := data.read(_PIECE_BYTES):
            file.write(piece.encode() if isinstance(piece, str) else piece)
    elif isinstance(data, list) and all(isinstance(row, _ROW) for row in data):
        _write_table({"items": list(map(_text, data))}, file)
    else:
        raise TypeError(
            f"Give a data frame, a path, bytes, an open file or a list of lists, not a {type(data).__name__}."
        )


def _write_table(table: Any, file: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(table), file, compression="zstd")


def _from_pandas(frame: Any) -> Any:
    """An index counts as a column if it has a name or holds more than row numbers."""
    import pyarrow as pa

    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    telling = (level for level in levels if level.name is not None or level.dtype.kind not in "iu")
    columns = [*(level.to_series() for level in telling), *(column for _, column in frame.items())]
    names = ["" if column.name is None else str(column.name) for column in columns]
    return pa.Table.from_arrays(list(map(_column, columns)), names)


def _column(column: Any) -> Any:
    import pyarrow as pa

    column = column.sparse.to_dense() if hasattr(column, "sparse") else column
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # codes that mix numbers and text, as read from a sheet
        return pa.array(column.astype(object).map(_text, na_action="ignore"), from_pandas=True)


def _text(cell: Any) -> str | list[str]:
    if not isinstance(cell, _ROW):
        return str(cell)
    return [str(item) for item in cell if isinstance(item, str) or str(item) not in ("None", "nan", "<NA>")]
