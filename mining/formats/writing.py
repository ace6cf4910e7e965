"""What the result writers share."""

import io
import json
from collections.abc import Callable, Iterable
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from mining.catalogue import Catalogue


def json_labels(catalogue: Catalogue) -> list[str]:
    return [json.dumps(label, ensure_ascii=False) for label in catalogue.labels]


def spelled(column: pl.Series, spellings: pa.Array) -> pa.Array:
    """Lists of item numbers as lists of their spellings."""
    lists = column.rechunk().to_arrow()
    offsets = lists.offsets.to_numpy()
    words = spellings.take(lists.flatten())
    return pa.LargeListArray.from_arrays(offsets - offsets[0], words, mask=lists.is_null())


def joined(column: pl.Series, spellings: pa.Array, separator: str) -> pl.Expr:
    """Lists of item numbers as one text each."""
    texts = pc.binary_join(spelled(column, spellings), pa.scalar(separator, pa.large_string()))
    return pl.lit(pl.Series(column.name, texts))


def texts(words: Iterable[str]) -> pa.Array:
    return pa.array(list(words), pa.large_string())


def written(write: Callable[..., Any], **options: Any) -> bytes:
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def lines(part: pl.DataFrame, *pieces: pl.Expr) -> bytes:
    """A line a row, of these pieces end to end. A null piece is left out."""
    text = part.select(pl.concat_str(*pieces, ignore_nulls=True))
    return written(text.write_csv, include_header=False, quote_style="never")


class Pipe(io.RawIOBase):
    """A file for a library to write to, which hands on what has come so far."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(self._pieces[-1])

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)
