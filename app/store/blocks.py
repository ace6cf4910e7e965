"""Frames to compressed blocks of bytes, and back.

A block is a header, then an Arrow stream. The header is `ISB`, a byte for the format's version and, since
version 2, a size. If that is above 0, zstd has compressed the stream as a whole from that size. Otherwise
it has compressed each of the stream's buffers, so that one column of a large block can be read alone.

The stream has one row, in which each field holds a whole column. That lets each take a form of its own:

- A list column is its `lengths` and its `values`. Arrow's 64-bit offsets would take longer to compress than
  all the items do.
- Since version 2, integers that mostly repeat, such as sorted counts, are `values` and their `repeats`.
- Since version 2, the `values` of itemsets may be folded, as `mining.kernels.folding` describes. Three more
  fields then hold the `steps` from each fold's start to the next, their `shapes`, and the rows `skipped`.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from mining.core.arrays import Int64s, narrowed, offsets_of
from mining.core.pipeline import map_ahead

if TYPE_CHECKING:
    from mining.kernels.arranged import Arranged, SortedRows

BLOCK_ROWS = 16_384  # part of the format: row r of a frame is in block r // BLOCK_ROWS

_FIRST_VERSION, _VERSION = b"ISB\x01", b"ISB\x02"
_HEADER = struct.Struct("<4sI")
_ZSTD = pa.Codec("zstd", 1)
_SMALL_BYTES = 384 * 2**10  # zstd takes as long to start on a buffer as to compress 10 KB
_FILE_BYTES = 4 * 2**20  # in a block
_BLOCKS_A_TASK = 4  # packed together, since much of packing is Python's own time
_TASKS_AHEAD = 16  # bounds memory when the database takes blocks more slowly than they are made
_FEWEST_REPEATS = 8  # on average, for a column to be stored as repeats


def encode(frame: pl.DataFrame) -> bytes:
    return _encode(frame.to_arrow(), max(frame.height, 1))[0]


def decode(block: bytes, column: int | None = None) -> pl.DataFrame:
    """The block's frame, or only the column at this position."""
    header, stream = block[:4], pa.py_buffer(block)[_HEADER.size :]
    if header == _FIRST_VERSION:
        stream = pa.py_buffer(block)[len(header) :]
    elif header != _VERSION:
        raise ValueError(f"A stored block starts with {header!r}: it is damaged, or from a later release.")
    elif size := _HEADER.unpack_from(block)[1]:
        stream = _ZSTD.decompress(stream, size)
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=None if column is None else [column])
    row = pa.ipc.open_stream(stream, options=options).read_next_batch()
    return pl.DataFrame(_batch([_unpack(packed) for packed in row.columns], row.schema))


def encode_blocks(frame: "SortedRows", threads: int = 1, rows: int = BLOCK_ROWS) -> Iterator[bytes]:
    """The frame's blocks in order, compressed on threads while the caller stores the earlier ones.

    An empty frame gives one block, which keeps its columns.
    """
    if not isinstance(frame, pl.DataFrame):
        return _encode_arranged(frame, threads, rows)
    table, step = frame.to_arrow(), rows * _BLOCKS_A_TASK
    if frame.height <= rows:
        return iter(_encode(table, rows))
    slices = (table.slice(start, step) for start in range(0, frame.height, step))
    return chain.from_iterable(map_ahead(partial(_encode, rows=rows), slices, threads, _TASKS_AHEAD))


def encode_file(path: Path) -> Iterator[bytes]:
    """Each block is a frame of one cell, which holds some of the file's `bytes`."""
    with path.open("rb") as file:
        yield from (
            encode(pl.DataFrame({"bytes": [some]})) for some in iter(partial(file.read, _FILE_BYTES), b"")
        )


def decode_blocks(blocks: Iterable[bytes]) -> pl.DataFrame:
    """The frame that `encode_blocks` was given, in one chunk a block."""
    return pl.concat([decode(block) for block in blocks], rechunk=False)


def _encode(table: pa.Table, rows: int) -> list[bytes]:
    edges = np.append(np.arange(0, max(len(table), 1), rows), len(table))
    columns = (column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table)
    return _compress_each(_batch([_pack(column, edges) for column in columns], table.schema))


def _encode_arranged(rows: "Arranged", threads: int, block_rows: int) -> Iterator[bytes]:
    """Straight from the buckets and folds, so the rows themselves are never made. There must be some."""
    edges = np.append(np.arange(0, rows.height, block_rows), rows.height)
    cells, firsts = rows.cells_of(edges).tolist(), np.sort(np.append(edges, rows.row_starts))
    buckets, cuts, repeats = rows.buckets_of(firsts[:-1]), firsts.searchsorted(edges), np.diff(firsts)
    lengths, counts = (
        _repeated(cuts, repeats, each[buckets]) for each in (narrowed(rows.lengths), rows.counts)
    )
    step = _BLOCKS_A_TASK * min(cells[-1] // len(rows.folded.items), _BLOCKS_A_TASK)

    def encode_some(first: int) -> list[bytes]:
        blocks = [rows.between(*bounds) for bounds in pairwise(cells[first : first + step + 1])]
        fields = {"lengths": lengths.slice(first, step), "values": _lists([each.items for each in blocks])}
        if any(len(each.starts) for each in blocks):
            fields["steps"] = _lists([_steps(each.starts) for each in blocks], narrowed)
            fields["shapes"] = _lists([each.shapes.ravel() for each in blocks], narrowed)
            fields["skipped"] = pa.array([each.skipped for each in blocks], pa.int64())
        items = pa.StructArray.from_arrays(list(fields.values()), list(fields))
        return _compress_each(pa.record_batch({"items": items, "count": counts.slice(first, step)}))

    return chain.from_iterable(map_ahead(encode_some, range(0, len(edges) - 1, step), threads, _TASKS_AHEAD))


def _steps(starts: Int64s) -> Int64s:
    steps = starts.copy()
    steps[1:] -= starts[:-1]
    return steps


def _lists(
    arrays: list[NDArray[Any]], convert: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray
) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.cumsum([0, *map(len, arrays)]), convert(np.concatenate(arrays)))


def _repeated(cuts: Int64s, repeats: Int64s, values: NDArray[Any]) -> pa.Array:
    fields = [pa.LargeListArray.from_arrays(cuts, each) for each in (repeats, values)]
    return pa.StructArray.from_arrays(fields, ["repeats", "values"])


def _compress_each(packed: pa.RecordBatch) -> list[bytes]:
    return [_compress(packed.slice(number, 1)) for number in range(len(packed))]


def _compress(row: pa.RecordBatch) -> bytes:
    is_small, sink = row.nbytes <= _SMALL_BYTES, pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=None if is_small else _ZSTD, use_threads=False)
    with pa.ipc.new_stream(sink, row.schema, options=options) as writer:
        writer.write_batch(row)
    stream = sink.getvalue()
    return b"".join(
        [_HEADER.pack(_VERSION, len(stream) * is_small), _ZSTD.compress(stream) if is_small else stream]
    )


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
            return _repeated(firsts.searchsorted(edges), np.diff(firsts, append=len(values)), values[firsts])
    return pa.LargeListArray.from_arrays(edges, column)


def _pack_lists(column: pa.Array, edges: Int64s) -> pa.Array:
    offsets = column.offsets.to_numpy()
    nulls = column.is_null().to_numpy(zero_copy_only=False) if column.null_count else None
    narrow = pa.array(narrowed(np.diff(offsets)), mask=nulls)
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
    if row.type.get_field_index("steps") >= 0 and len(row.field("steps").values):
        values = _unfolded(row, values.to_numpy(), offsets[-1])
    return pa.LargeListArray.from_arrays(offsets, values, mask=nulls)


def _unfolded(row: pa.Array, values: NDArray[Any], size: int) -> NDArray[Any]:
    from mining.kernels.folding import Folded  # few processes that read blocks need Numba

    steps, shapes = (row.field(name).values.to_numpy() for name in ("steps", "shapes"))
    starts, skipped = np.cumsum(steps, dtype=np.int64), row.field("skipped")[0].as_py()
    items = np.empty(size, values.dtype)
    Folded(values, starts, shapes.astype(np.int32).reshape(-1, 3), skipped).unfold(items)
    return items
