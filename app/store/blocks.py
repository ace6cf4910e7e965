"""Frames to compressed blocks of bytes, and back.

A block is a four-byte header that ends in the format's version, then a zstd-compressed Arrow stream of one
row in which each field holds a whole column. That shape lets a list column be kept as its lengths and its
values: Arrow's own 64-bit offsets would take longer to compress than all the items do.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
import pyarrow as pa

from mining.core.arrays import offsets_of
from mining.core.pipeline import map_ahead

BLOCK_ROWS = 16_384  # part of the format: row r of a frame is in block r // BLOCK_ROWS

_HEADER = b"ISB\x01"
_BLOCKS_AHEAD = 64  # bounds memory when the database takes blocks more slowly than they are made


def encode(frame: pl.DataFrame) -> bytes:
    return _encode(frame.to_arrow())


def decode(block: bytes, column: int | None = None) -> pl.DataFrame:
    """The block's frame, or only the column at this position."""
    if block[: len(_HEADER)] != _HEADER:
        raise ValueError(f"A stored block starts with {block[:4]!r}: it is damaged, or from a later release.")
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=None if column is None else [column])
    row = pa.ipc.open_stream(pa.py_buffer(block)[len(_HEADER) :], options=options).read_next_batch()
    return pl.DataFrame(_batch([_unpack(packed) for packed in row.columns], row.schema))


def encode_blocks(frame: pl.DataFrame, threads: int = 1, rows: int = BLOCK_ROWS) -> Iterator[bytes]:
    """The frame's blocks in order, compressed on threads while the caller stores the earlier ones.

    An empty frame gives one block, which keeps its columns.
    """
    table = frame.to_arrow()
    slices = (table.slice(start, rows) for start in range(0, max(frame.height, 1), rows))
    return map_ahead(_encode, slices, threads, _BLOCKS_AHEAD)


def decode_blocks(blocks: Iterable[bytes]) -> pl.DataFrame:
    """The frame that `encode_blocks` was given, in one chunk a block."""
    return pl.concat([decode(block) for block in blocks], rechunk=False)


def _encode(table: pa.Table) -> bytes:
    columns = (column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table)
    row = _batch([_pack(column) for column in columns], table.schema)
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


def _as_one_row(column: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.array([0, len(column)], np.int64), column)


def _pack(column: pa.Array) -> pa.Array:
    if not pa.types.is_large_list(column.type):
        return _as_one_row(column)
    lengths = np.diff(column.offsets.to_numpy())
    nulls = column.is_null().to_numpy(zero_copy_only=False) if column.null_count else None
    narrow = pa.array(lengths.astype(np.min_scalar_type(lengths.max(initial=0))), mask=nulls)
    return pa.StructArray.from_arrays(
        [_as_one_row(narrow), _as_one_row(column.flatten())], ["lengths", "values"]
    )


def _unpack(row: pa.Array) -> pa.Array:
    if not pa.types.is_struct(row.type):
        return row.values
    lengths, values = row.field("lengths").values, row.field("values").values
    nulls = lengths.is_null() if lengths.null_count else None
    offsets = offsets_of((lengths if nulls is None else lengths.fill_null(0)).to_numpy())
    return pa.LargeListArray.from_arrays(offsets, values, mask=nulls)
