"""What every container offers."""

import codecs
import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, AnyStr, NamedTuple, TextIO

import numpy as np
import pyarrow as pa

from mining.formats.errors import InputLimitError, UnreadableInputError, unreadable
from mining.formats.limits import Limits
from mining.formats.request import Request
from mining.formats.values.cells import Batch, Coded, line_numbers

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
    is_by_column: bool = False  # `beside` has all the cells, so they need not be listed

    @property
    def batch_cells(self) -> int:
        """A pass that knows no width yet looks at the first rows only."""
        return BATCH_CELLS if self.width else _FIRST_CELLS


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
    limits.check("long_line", len(line))
    return line


def numbered_lines(file: IO[bytes], request: Request) -> Iterator[tuple[int, str]]:
    with decoded(file, request.options.encoding) as text:
        yield from enumerate(iter(lambda: rest_of_line(text, request.limits), ""), 1)


def batches_of(records: Iterable[tuple[int, Mapping[int, str]]], size: int) -> Iterator[Batch]:
    """From each row's line and its cells by column, about `size` cells at a time."""
    records = iter(records)
    while True:
        lines, sizes, columns, texts = [], [], list[int](), list[str]()
        for line, cells in records:
            lines.append(line)
            sizes.append(len(cells))
            columns += cells
            texts += cells.values()
            if len(texts) >= size:
                break
        if not lines:
            return
        rows, coded = (
            np.repeat(line_numbers(0, len(lines)), sizes),
            Coded.of(pa.array(texts, pa.large_string())),
        )
        yield Batch(np.array(lines, np.int32), rows, np.array(columns, np.int32), coded)
