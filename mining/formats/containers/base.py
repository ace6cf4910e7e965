"""What every container offers."""

import codecs
import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple, TextIO

from mining.formats.errors import InputLimitError, UnreadableInputError
from mining.formats.options import Limits
from mining.formats.values.cells import Batch

BATCH_CELLS = 500_000  # bounds the memory that a wide file takes before its empty cells are dropped


class Wanted(NamedTuple):
    """What a pass over a file needs. A container may give more."""

    cells: Sequence[int] | None = None  # the columns, among the first `width`, whose cells are needed
    width: int = 0
    beside: Sequence[int] = ()  # columns that are needed whole, and that may keep their type
    marks: bool = False  # cells that say no may be left out
    splits: bool = False  # in a column that `holds_lists`, each item is a cell


EVERYTHING = Wanted()


class Container(ABC):
    name: str
    names: list[str] | None = None  # set where the container itself names the columns, and no line is blank
    delimiter: str | None = None
    sheet: str | None = None

    @abstractmethod
    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        """The rows from the top."""

    def holds_lists(self, column: int) -> bool:
        """Whether the column's type is a list of items, which then needs no splitting as text."""
        return False

    def lines_listing_nothing(self, column: str) -> list[int]:
        """After a pass, the lines that have `[]` in this column, or where its records would be."""
        return []


@contextmanager
def decoded(file: IO[bytes], encoding: str | None) -> Iterator[TextIO]:
    """The file's text from the top, with every kind of line end as a newline."""
    name = codecs.lookup(encoding or "utf-8").name
    file.seek(0)
    text = io.TextIOWrapper(file, "utf-8-sig" if name == "utf-8" else name)
    try:
        yield text
    except UnicodeError as error:
        raise UnreadableInputError(
            f"The file is not {name} text. Name its encoding with the `encoding` option: cp1252 is usual for "
            "CSV saved by Excel on Windows, and utf-16 for its Unicode text."
        ) from error
    finally:
        if not file.closed:
            text.detach()


def rest_of_line(text: TextIO, limits: Limits) -> str:
    line = text.readline(limits.max_line_bytes + 1)
    if len(line) > limits.max_line_bytes:
        raise InputLimitError(f"A line is longer than the limit of {limits.max_line_bytes:,} bytes.")
    return line


def check_line_count(batch: Batch, limits: Limits) -> None:
    if batch.lines[-1] > limits.max_lines:
        raise InputLimitError(f"The file has more lines than the limit of {limits.max_lines:,}.")


def check_document_size(size: int, what: str, instead: str, limits: Limits) -> None:
    if size > limits.max_document_bytes:
        raise InputLimitError(
            f"{what} is read whole, and this one's {size:,} bytes are past the limit of "
            f"{limits.max_document_bytes:,}. Save it as {instead}."
        )
