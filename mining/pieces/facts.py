"""Ids, customers, dates and segments, put together in Arrow's own layout so that Polars uses them in place.

The memory holds each column's values, then each one's bits for those that are not null, then all long texts.
"""

from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from mining.core.arrays import Int64s

Bytes = NDArray[np.uint8]

# A text is a view of 16 bytes: its length, and itself if it is short, or else where it lies.
_VIEW, _SHORT_BYTES = np.dtype("V16"), 12
_BUFFER_BITS = 30  # views reach only so far, so the long texts are shown as several buffers that overlap


def facts_bytes(like: Sequence[pl.Series], count: int) -> int:
    """Without the long texts. `like` has the columns' names and types."""
    return sum(_sizes(like, count))


def write_facts(
    like: Sequence[pl.Series],
    count: int,
    batches: Iterable[tuple[Int64s, Sequence[pl.Series]]],
    memory: Bytes,
    texts: BinaryIO,
) -> None:
    """Each batch has places and columns. An order in two takes its first values, but its earliest date."""
    parts, start = _parts(like, count, memory), texts.tell()
    known = np.zeros((len(like), count), np.bool_)
    for places, columns in batches:
        for column, part, is_known in zip(columns, parts, known, strict=False):
            values, takes = part.view(_dtype(column)), ~is_known[places]
            if column.dtype.is_temporal():
                given = column.to_physical().fill_null(0).to_numpy()
                takes |= given < values[places]
            takes &= column.is_not_null().to_numpy()
            if takes.any():
                new = (
                    given[takes] if column.dtype.is_temporal() else _views(column.filter(takes), texts, start)
                )
                values[places[takes]], is_known[places[takes]] = new, True
    for bits, is_known in zip(parts[len(like) :], known, strict=False):
        bits[:] = np.packbits(is_known, bitorder="little")


def read_facts(like: Sequence[pl.Series], count: int, memory: Bytes) -> list[pl.Series]:
    *parts, texts = _parts(like, count, memory)
    buffers = [texts[start:][: 2**31 - 1] for start in range(0, len(texts), 2**_BUFFER_BITS)]
    columns = []
    for column, values, bits in zip(like, parts, parts[len(like) :], strict=False):
        kind, more = (pa.timestamp("ms"), []) if column.dtype.is_temporal() else (pa.string_view(), buffers)
        array = pa.Array.from_buffers(kind, count, list(map(pa.py_buffer, [bits, values, *more])))
        columns.append(pl.Series(column.name, array))
    return columns


def _dtype(column: pl.Series) -> np.dtype[Any]:
    return np.dtype(np.int64) if column.dtype.is_temporal() else _VIEW


def _sizes(like: Sequence[pl.Series], count: int) -> list[int]:
    return [count * _dtype(column).itemsize for column in like] + [-(-count // 8)] * len(like)


def _parts(like: Sequence[pl.Series], count: int, memory: Bytes) -> list[Bytes]:
    return np.split(memory, np.cumsum(_sizes(like, count), dtype=np.int64))


def _views(column: pl.Series, texts: BinaryIO, start: int) -> NDArray[Any]:
    """The long texts are added to `texts`, which began at `start`."""
    array = column.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    views = np.frombuffer(array.buffers()[1], np.uint32, 4 * len(array), 16 * array.offset).reshape(-1, 4)
    if (is_long := views[:, 0] > _SHORT_BYTES).any():
        coded = column.filter(is_long).rechunk().to_arrow().dictionary_encode()
        _, offsets, data = coded.dictionary.buffers()
        ends = np.frombuffer(offsets, np.int64, len(coded.dictionary) + 1)
        positions = texts.tell() - start + ends[coded.indices.to_numpy()]
        texts.write(data[: ends[-1]])
        views = views.copy()
        views[is_long, 2], views[is_long, 3] = np.divmod(positions, 2**_BUFFER_BITS)
    return views.view(_VIEW).ravel()
