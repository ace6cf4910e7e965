"""What every container offers."""

import codecs
import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, AnyStr, NamedTuple, TextIO

from mining.formats.errors import InputLimitError, UnreadableInputError, past_limit, unreadable
from mining.formats.options import Limits
from mining.formats.values.cells import Batch

BATCH_CELLS = 500_000  # bounds the memory that a wide file takes before its empty cells are dropped

_ENCODINGS = {
    "utf-8": "for most exports",
    "cp1252": "for Excel in Western Europe and the Americas",
    "cp1250": "in Central Europe",
    "cp1251": "for Cyrillic",
    "cp1254": "for Turkish",
    "cp1256": "for Arabic",
    "gbk": "for simplified Chinese",
    "big5": "for traditional Chinese",
    "cp932": "for Japanese",
    "cp949": "for Korean",
    "utf-16": "for Excel's Unicode text",
}
_FIRST_ROWS = 5000
_FIRST_CELLS = 100_000


class Wanted(NamedTuple):
    """What a pass over a file needs. A container may give more."""

    cells: Sequence[int] | None = None  # the columns, among the first `width`, whose cells are needed
    width: int = 0
    beside: Sequence[int] = ()  # columns that are needed whole, and that may keep their type
    marks: bool = False  # cells that say no may be left out
    splits: bool = False  # in a column that `holds_lists`, each item is a cell

    @property
    def is_by_column(self) -> bool:
        return self.cells is not None and set(self.cells) <= set(self.beside)


EVERYTHING = Wanted()


class Container(ABC):
    name: str
    names: list[str] | None = None  # set where the container itself names the columns, and no line is blank
    delimiter: str | None = None
    sheet: str | None = None
    implied: Mapping[str, object] = {}  # options that the format itself settles

    @abstractmethod
    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        """The rows from the top."""

    def holds_lists(self, column: int) -> bool:
        """Whether the column's type is a list of items, which then needs no splitting as text."""
        return False

    def lines_listing_nothing(self, column: str) -> list[int]:
        """After a pass, the lines that have `[]` in this column, or where its records would be."""
        return []


class FirstRows(Container):
    """The top of another container, kept in memory."""

    def __init__(self, whole: Container) -> None:
        self.name, self.names, self.implied = whole.name, whole.names, whole.implied
        self.delimiter, self._whole = whole.delimiter, whole
        self.row_count, self.is_whole, cells = 0, True, 0
        self._batches: list[Batch] = []
        # A fault further down is for the full reading to name.
        with suppress(UnreadableInputError, InputLimitError):
            for batch in whole.batches():
                if self.row_count >= _FIRST_ROWS or cells >= _FIRST_CELLS:
                    self.is_whole = False
                    break
                self._batches.append(batch)
                self.row_count += len(batch.lines)
                cells += len(batch.rows)

    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        return iter(self._batches)

    def lines_listing_nothing(self, column: str) -> list[int]:
        return self._whole.lines_listing_nothing(column)


@contextmanager
def decoded(file: IO[bytes], encoding: str | None) -> Iterator[TextIO]:
    """The file's text from the top, with every kind of line end as a newline."""
    name = codecs.lookup(encoding or "utf-8").name
    file.seek(0)
    text = io.TextIOWrapper(file, "utf-8-sig" if name == "utf-8" else name)
    try:
        yield text
    except UnicodeError as error:
        others = [each for each in _ENCODINGS if codecs.lookup(each).name != name]
        usual = "; ".join(f"{each} {_ENCODINGS[each]}" for each in others)
        raise unreadable(
            "wrong_encoding",
            f"The file is not text in the {'given' if encoding else 'default'} encoding.",
            f"If it is a table, name its `encoding`. Usual ones: {usual}.",
            choices=others,
            labels=[_ENCODINGS[each] for each in others],
        ) from error
    finally:
        if not file.closed:
            text.detach()


def rest_of_line(text: IO[AnyStr], limits: Limits) -> AnyStr:
    line = text.readline(limits.max_line_bytes + 1)
    if len(line) > (most := limits.max_line_bytes):
        raise past_limit("long_line", most, f"A line is longer than the limit of {most:,} bytes.")
    return line


def numbered_lines(file: IO[bytes], encoding: str | None, limits: Limits) -> Iterator[tuple[int, str]]:
    with decoded(file, encoding) as text:
        yield from enumerate(iter(lambda: rest_of_line(text, limits), ""), 1)


def check_line_count(count: int, limits: Limits) -> None:
    if count > (most := limits.max_lines):
        raise past_limit("many_lines", most, f"The file has more lines than the limit of {most:,}.")


def check_document_size(size: int, what: str, instead: str, limits: Limits) -> None:
    if size > (most := limits.max_document_bytes):
        raise past_limit(
            "large_document",
            most,
            f"{what} is read whole, and this one's {size:,} bytes are past the limit of {most:,}. "
            f"Save it as {instead}.",
        )


def check_column_count(count: int, limits: Limits) -> None:
    if count > (most := limits.max_columns):
        raise past_limit("many_columns", most, f"The file has more columns than the limit of {most:,}.")


def check_unpacked_size(size: int, limits: Limits) -> None:
    if size > (most := limits.max_unpacked_bytes):
        raise past_limit(
            "large_unpacked", most, f"The file unpacks to more than the limit of {most:,} bytes."
        )
