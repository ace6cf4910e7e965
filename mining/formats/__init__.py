"""Files and frames to transactions, and results to files.

The readers load on first use, so that a process which only needs the options does not wait for Polars.
"""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from mining.formats.errors import AmbiguousInputError, InputLimitError, UnreadableInputError
from mining.formats.limits import Limits
from mining.formats.options import Layout, ReadOptions
from mining.formats.report import Preview, Question, Reading, Report

if TYPE_CHECKING:
    from mining.core.transactions import Transactions
    from mining.formats.containers import Source
    from mining.formats.reader import Reader

__all__ = [
    "AmbiguousInputError",
    "Data",
    "InputLimitError",
    "Layout",
    "Limits",
    "Preview",
    "Question",
    "ReadOptions",
    "Reading",
    "Report",
    "UnreadableInputError",
    "append",
    "as_transactions",
    "column_names",
    "preview",
    "read",
]

# A path, bytes, an open file, a frame or series of pandas, Polars or Arrow, an array, or a list of rows.
Data: TypeAlias = Any


def read(
    path: Data,
    options: ReadOptions | None = None,
    limits: Limits | None = None,
    like: Report | None = None,
    *,
    item_table: Data = None,
) -> Reading:
    """Read a file or frame of any layout, or raise `AmbiguousInputError` with every open question.

    `like` is the report of an earlier reading, whose options and bins are used again. `item_table` is a
    product list in any form, where the option of that name only takes a path.
    """
    return _reader(path, options, limits, like, item_table).read()


def preview(
    path: Data,
    options: ReadOptions | None = None,
    limits: Limits | None = None,
    like: Report | None = None,
    *,
    item_table: Data = None,
) -> Preview:
    """What `read` would give, with its questions listed instead of raised."""
    return _reader(path, options, limits, like, item_table).preview()


def append(
    old: Reading,
    path: Data,
    options: ReadOptions | None = None,
    limits: Limits | None = None,
    *,
    item_table: Data = None,
) -> Reading:
    """The old reading and a further file, read with its options. Orders that both hold count once."""
    from mining.formats.appending import read_addition
    from mining.formats.pieces import Pieces

    options, pieces = options or ReadOptions(), Pieces(old.transactions)
    source, table = _sources(path, item_table, options.following(old.report.options))
    pieces.later.append(read_addition(source, options, limits or Limits(), old.report, table, lambda: pieces))
    return Reading(pieces.joined(), old.layout, pieces.later[-1].report)


def column_names(path: Data, options: ReadOptions | None = None) -> list[str]:
    """From the top of the file alone."""
    from mining.formats.containers import open_container
    from mining.formats.detect.head import read_head
    from mining.formats.request import Request

    request = Request(options or ReadOptions(), Limits())
    with open_container(_source(path, request.options.encoding), request) as container:
        return read_head(container, request).names


def as_transactions(data: Data) -> "Transactions":
    """Transactions as they are, and anything else as `read` gives it."""
    from mining.core.transactions import Transactions

    if isinstance(data, Reading):
        return data.transactions
    return data if isinstance(data, Transactions) else _reader(data, None, None, None, None).assemble().data


def _reader(
    data: Data, options: ReadOptions | None, limits: Limits | None, like: Report | None, table: Data
) -> "Reader":
    from mining.formats.reader import Reader

    options = options or ReadOptions()
    source, table = _sources(data, table, options.following(like.options) if like else options)
    return Reader(source, options, limits or Limits(), like, table)


def _sources(data: Data, table: Data, options: ReadOptions) -> tuple["Source", "Source | None"]:
    if table is None:
        table = options.item_table or None
    return _source(data, options.encoding), None if table is None else _source(
        table, options.item_table_encoding
    )


def _source(data: Data, encoding: str | None) -> "Source":
    from mining.formats.containers.frames import Frame

    if isinstance(data, str | PathLike):
        return Path(data)
    if callable(getattr(data, "read", None)):
        data = data.read()
        return data.encode(encoding or "utf-8") if isinstance(data, str) else bytes(data)
    return bytes(data) if isinstance(data, bytes | bytearray | memoryview) else Frame(data)
