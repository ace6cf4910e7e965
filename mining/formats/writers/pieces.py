"""What the result writers share."""

import io
import json
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from mining.core.arrays import spelled
from mining.core.catalogue import Catalogue

Piece: TypeAlias = str | pl.Series | pa.Array  # the same text for every row, or a text for each


def json_labels(catalogue: Catalogue) -> list[str]:
    return [json.dumps(label, ensure_ascii=False) for label in catalogue.labels]


def joined(column: pl.Series, spellings: pa.Array, separator: str) -> pa.Array:
    """Lists of item numbers as one text each."""
    return pc.binary_join(spelled(column, spellings), _text(separator))


def end_to_end(*pieces: Piece) -> pa.Array:
    """For each row, these pieces as one text, with null ones left out. Much quicker than Polars' own."""
    columns = (
        _text(piece)
        if isinstance(piece, str)
        else piece.to_arrow()
        if isinstance(piece, pl.Series)
        else piece
        for piece in pieces
    )
    return pc.binary_join_element_wise(*columns, _text(""), null_handling="skip")


def lines(*pieces: Piece) -> bytes:
    """A line a row. Arrow keeps the texts of a column side by side, so they are the file as they lie."""
    column = end_to_end(*pieces, "\n")
    _, offsets, characters = column.buffers()
    return bytes(memoryview(characters)[: np.frombuffer(offsets, np.int64)[len(column)]])


def texts(words: Iterable[str]) -> pa.Array:
    return pa.array(list(words), pa.large_string())


def _text(word: str) -> pa.Scalar:
    return pa.scalar(word, pa.large_string())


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
