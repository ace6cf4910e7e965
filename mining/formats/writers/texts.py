"""Making texts a column at a time, for the result writers."""

import io
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from mining.core.arrays import spelled

Text: TypeAlias = str | pl.Series | pa.Array  # the same text for every row, or a text for each
Spell: TypeAlias = Callable[[pl.Series], pl.Series]  # labels as a format writes them


def as_json(labels: pl.Series) -> pl.Series:
    objects = labels.to_frame("").to_struct().struct.json_encode()
    return objects.str.strip_prefix('{"":').str.strip_suffix("}")


def spell_lists(column: pl.Series, labels: pl.Series, spell: Spell) -> pa.Array:
    """Lists of item numbers as lists of spelt labels. The work follows the fewer of entries and labels."""
    lists = column.rechunk().to_arrow()
    entries = lists.flatten()
    if len(entries) >= len(labels):
        return spelled(column, spell(labels).rechunk().to_arrow())
    offsets = lists.offsets.to_numpy()
    words = spell(labels.gather(entries.to_numpy())).rechunk().to_arrow()
    return pa.LargeListArray.from_arrays(offsets - offsets[0], words, mask=lists.is_null())


def joined(column: pl.Series, labels: pl.Series, spell: Spell, separator: str) -> pa.Array:
    """Lists of item numbers as one text each."""
    return pc.binary_join(spell_lists(column, labels, spell), _text(separator))


def end_to_end(*pieces: Text) -> pa.Array:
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


def lines(*pieces: Text) -> bytes:
    """A line a row. Arrow keeps the texts of a column side by side, so they are the file as they lie."""
    column = end_to_end(*pieces, "\n")
    _, offsets, characters = column.buffers()
    return bytes(memoryview(characters)[: np.frombuffer(offsets, np.int64)[len(column)]])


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
