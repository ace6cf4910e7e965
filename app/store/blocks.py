"""Frames to compressed blocks of bytes, and back.

A block is a four-byte header that ends in the format's version, then a zstd-compressed Arrow stream of one
row in which each field holds a whole column. That shape lets each column take a form of its own:

- A list column is its `lengths` and its `values`. Arrow's 64-bit offsets would take longer to compress than
  all the items do.
- Since version 2, integers that mostly repeat, such as sorted counts, are `values` and their `repeats`.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import polars as pl
import pyarrow as pa

from mining.core.arrays import Int64s, offsets_of
from mining.core.pipeline import map_ahead

BLOCK_ROWS = 16_384  # part of the format: row r of a frame is in block r // BLOCK_ROWS

_HEADER = b"ISB\x02"
_READABLE = (b"ISB\x01", _HEADER)
_BLOCKS_A_TASK = 4  # packed together, since much of packing is Python's own time
_TASKS_AHEAD = 16  # bounds memory when the database takes blocks more slowly than they are made
_FEWEST_REPEATS = 8  # on average, for a column to be stored as repeats


def encode(frame: pl.DataFrame) -> bytes:
    return _encode(frame.to_arrow(), max(frame.height, 1))[0]


def decode(block: bytes, column: int | None = None) -> pl.DataFrame:
    """The block's frame, or only the column at this position."""
    if block[: len(_HEADER)] not in _READABLE:
        raise ValueError(f"A stored block starts with {block[:4]!r}: it is damaged, or from a later release.")
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=None if column is None else [column])
    row = pa.ipc.open_stream(pa.py_buffer(block)[len(_HEADER) :], options=options).read_next_batch()
    return pl.DataFrame(_batch([_unpack(packed) for packed in row.columns], row.schema))


def encode_blocks(frame: pl.DataFrame, threads: int = 1, rows: int = BLOCK_ROWS) -> Iterator[bytes]:
    """The frame's blocks in order, compressed on threads while the caller stores the earlier ones.

    An empty frame gives one block, which keeps its columns.
    """
    table, step = frame.to_arrow(), rows * _BLOCKS_A_TASK
    if frame.height <= rows:
        return iter(_encode(table, rows))
    slices = (table.slice(start, step) for start in range(0, frame.height, step))
    return chain.from_iterable(map_ahead(partial(_encode, rows=rows), slices, threads, _TASKS_AHEAD))


def decode_blocks(blocks: Iterable[bytes]) -> pl.DataFrame:
    """The frame that `encode_blocks` was given, in one chunk a block."""
    return pl.concat([decode(block) for block in blocks], rechunk=False)


def _encode(table: pa.Table, rows: int) -> list[bytes]:
    edges = np.append(np.arange(0, max(len(table), 1), rows), len(table))
    columns = (column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table)
    packed = _batch([_pack(column, edges) for column in columns], table.schema)
    return [_compress(packed.slice(number, 1)) for number in range(len(edges) - 1)]


def _compress(row: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    sink.write(_HEADER)
    options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", 1), use_threads=False)
    with pa.ipc.new_stream(sink, row.schema, options=options) as writer:
        writer.write_batch(row)
    return bytes(sink.getvalue())


def _batch(columns: list[pa.Array], like: pa.Schema) -> pa.RecordBatch:
    """Keeps each field's name and metadata, which is where Polars marks an enum."""
    fields = [field.with_type(column.type) for field, column in zip(like, columns, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields))


def _pack(column: pa.Array, edges: Int64s) -> pa.Array:
    """One element for each block, of the rows between two of these edges."""
    if pa.types.is_large_list(column.type):
        return _pack_lists(column, edges)
    if pa.types.is_integer(column.type) and not column.null_count and len(column):
        values, is_first = column.to_numpy(), np.empty(len(column), bool)
        np.not_equal(values[1:], values[:-1], out=is_first[1:])
        is_first[edges[:-1]] = True
        if np.count_nonzero(is_first) * _FEWEST_REPEATS <= len(values):
            firsts = np.flatnonzero(is_first)
            cuts, repeats = firsts.searchsorted(edges), np.diff(firsts, append=len(values))
            fields = [pa.LargeListArray.from_arrays(cuts, each) for each in (repeats, values[firsts])]
            return pa.StructArray.from_arrays(fields, ["repeats", "values"])
    return pa.LargeListArray.from_arrays(edges, column)


def _pack_lists(column: pa.Array, edges: Int64s) -> pa.Array:
    offsets = column.offsets.to_numpy()
    lengths = np.diff(offsets)
    nulls = column.is_null().to_numpy(zero_copy_only=False) if column.null_count else None
    narrow = pa.array(lengths.astype(np.min_scalar_type(lengths.max(initial=0))), mask=nulls)
    values = pa.LargeListArray.from_arrays(offsets[edges], column.values)
    return pa.StructArray.from_arrays([_pack(narrow, edges), values], ["lengths", "values"])


def _unpack(row: pa.Array) -> pa.Array:
    if not pa.types.is_struct(row.type):
        return row.values
    first, values = _unpack(row.field(0)), row.field("values").values
    if row.type.field(0).name == "repeats":
        return pa.array(np.repeat(values.to_numpy(), first.to_numpy()))
    nulls = first.is_null() if first.null_count else None
    offsets = offsets_of((first if nulls is None else first.fill_null(0)).to_numpy())
    return pa.LargeListArray.from_arrays(offsets, values, mask=nulls)
