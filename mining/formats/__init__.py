"""Files to transactions, and results to files.

The readers load on first use, so that a process which only needs the options does not wait for Polars.
"""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mining.formats.errors import AmbiguousInputError, InputLimitError, UnreadableInputError
from mining.formats.options import Layout, Limits, ReadOptions
from mining.formats.report import Preview, Question, Report

if TYPE_CHECKING:
    from mining.core.transactions import Transactions
    from mining.formats.reader import Reader

__all__ = [
    "AmbiguousInputError",
    "InputLimitError",
    "Layout",
    "Limits",
    "Preview",
    "Question",
    "ReadOptions",
    "Reading",
    "Report",
    "UnreadableInputError",
    "preview",
    "read",
]


class Reading(NamedTuple):
    transactions: "Transactions"
    layout: Layout
    report: Report


def read(
    path: str | PathLike[str],
    options: ReadOptions | None = None,
    limits: Limits | None = None,
    like: Report | None = None,
) -> Reading:
    """Read a file of any layout and container, or raise `AmbiguousInputError` with every open question.

    `like` is the report of an earlier reading, whose options and bins are used again.
    """
    return _reader(path, options, limits, like).read()


def preview(
    path: str | PathLike[str],
    options: ReadOptions | None = None,
    limits: Limits | None = None,
    like: Report | None = None,
) -> Preview:
    """What `read` would give, with its questions listed instead of raised."""
    return _reader(path, options, limits, like).preview()


def _reader(
    path: str | PathLike[str], options: ReadOptions | None, limits: Limits | None, like: Report | None
) -> "Reader":
    from mining.formats.reader import Reader

    options = options or ReadOptions()
    table = (options.following(like.options) if like else options).item_table
    return Reader(Path(path), options, limits or Limits(), like, Path(table) if table else None)
