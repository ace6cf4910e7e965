"""Delimited text, a few megabytes at a time.

Each piece goes to the fastest parser that is right for it: Arrow's when its lines are all equally wide,
a plain split when it has no quotes, and otherwise Python's, which takes anything.
"""

import csv
import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import IO, Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mining.core.pipeline import map_ahead
from mining.formats.containers.base import EVERYTHING, Container, Wanted, decoded, rest_of_line
from mining.formats.containers.dialect import SPMF_COMMENT, find_delimiter, is_spmf
from mining.formats.errors import bad_line, refusing
from mining.formats.options import DELIMITER_NAMES
from mining.formats.request import Request
from mining.formats.values.cells import COMMENT, Batch, Coded, line_numbers

_FIRST_PIECE = 2**16  # small, since it is parsed for detection too and may hold titles
_PIECE = 2**21
_LARGEST_PIECE = 2**23  # fewer pieces repeat fewer values, but a list of their cells would be large
_THREADS = 2  # more would wait for the one that sorts out their cells
_MOST_ARROW_COLUMNS = 200  # beyond this its cost a column outweighs its speed a cell


class Delimited(Container):
    name = "text"
    delimiter: str

    def __init__(self, file: IO[bytes], opening: list[str], request: Request) -> None:
        options, limits = request.options, request.limits
        self._file, self._encoding, self._limits = file, options.encoding, limits
        csv.field_size_limit(max(csv.field_size_limit(), limits.max_line_bytes))
        opening = opening[options.skip_lines or 0 :] or [""]
        if options.delimiter is None:
            with refusing("delimited text", csv.Error):
                self.delimiter = find_delimiter(opening, request.doubts)
        else:
            self.delimiter = DELIMITER_NAMES.get(options.delimiter, options.delimiter)
        self._spmf = self.delimiter == " " and is_spmf(opening)
        self._spaced_quote = re.compile(f'"(?<=[ \n{re.escape(self.delimiter)}] ")'.encode())

    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        def tried(piece: bytes) -> tuple[bytes, Batch | None]:
            return piece, self._parse_even(piece, wanted)

        largest = _LARGEST_PIECE if wanted.is_by_column else _PIECE if wanted.width else _FIRST_PIECE
        is_long = wanted.width and self._file.seek(0, io.SEEK_END) > _PIECE
        with closing(self._pieces(largest)) as pieces:
            parsed = map_ahead(tried, pieces, _THREADS, _THREADS) if is_long else map(tried, pieces)
            line = 0
            for piece, batch in parsed:
                if batch is None and (b'"' not in piece or self._spmf or not self.delimiter):
                    batch = self._split(self._text(piece))
                if batch is None:
                    batch, count = self._parse_any(
                        self._text(piece), line, (self._text(each) for each, _ in parsed)
                    )
                else:
                    count = len(batch.lines)
                yield batch._replace(lines=batch.lines + line)
                line += count

    def _pieces(self, largest: int) -> Generator[bytes]:
        """Whole lines in UTF-8. A file that is so already is not decoded, which saves a sixth of the time."""
        self._file.seek(0)
        is_plain = self._encoding is None and b"\n" in self._file.read(_FIRST_PIECE)
        with decoded(self._file, self._encoding) as text:
            stream: IO[Any] = self._file if is_plain else text
            size = _FIRST_PIECE
            while piece := stream.read(size) + rest_of_line(stream, self._limits):
                yield piece if is_plain else piece.encode(errors="replace")
                size = min(max(size + size // 8, _PIECE), largest)

    def _text(self, piece: bytes) -> str:
        with decoded(io.BytesIO(piece), None) as text:
            return text.read().removesuffix("\n")

    def _reader(self, lines: Iterator[str] | list[str], *, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

    def _parse_even(self, piece: bytes, wanted: Wanted) -> Batch | None:
        cells, width, beside, *_ = wanted
        if self.delimiter in " " or not width or (b'"' in piece and self._spaced_quote.search(piece)):
            return None
        try:
            last, *closed = self._reader([self._text(piece[piece.rfind(b"\n", 0, -1) + 1 :]), ""])
        except csv.Error:
            return None
        columns = [c for c in range(len(last)) if cells is None or c in cells or c >= width]
        beside = [column for column in beside if column < len(last)]
        if not closed or not 0 < len(columns) <= _MOST_ARROW_COLUMNS:
            return None
        names = list(map(str, {*columns, *beside}))
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(piece),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=len(piece) + 1,
                    column_names=list(map(str, range(len(last)))),
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.binary()), include_columns=names
                ),
            )
            coded = {int(name): _coded(table[name].chunk(0)) for name in names}
        except pa.ArrowInvalid:
            return None
        if len(table) != np.count_nonzero(np.frombuffer(piece, np.uint8)[:-1] == ord("\n")) + 1:
            return None  # a cell spans lines
        lines, whole = line_numbers(1, len(table)), {column: coded[column] for column in beside}
        if wanted.is_by_column and len(last) <= width:
            return Batch.from_columns(lines, whole)
        return Batch.from_parts(lines, {column: (None, coded[column]) for column in columns}, whole)

    def _split(self, piece: str) -> Batch:
        lines = pc.split_pattern(pa.array([piece]), "\n").flatten()
        numbers = line_numbers(1, len(lines))
        if self.delimiter != " ":
            return Batch.from_lists(numbers, pc.split_pattern(lines, self.delimiter or "\n"))
        if not (self._spmf and any(mark in piece for mark in SPMF_COMMENT)):
            return Batch.from_lists(numbers, pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines)))
        lines = pc.ascii_trim_whitespace(lines)
        comments = pc.match_substring_regex(lines, f"^[{''.join(SPMF_COMMENT)}]")
        cells = pc.if_else(comments, pc.split_pattern(lines, "\n"), pc.ascii_split_whitespace(lines))
        batch = Batch.from_lists(numbers, cells)
        batch.columns[comments.to_numpy(zero_copy_only=False)[batch.rows]] = COMMENT
        return batch

    def _parse_any(self, piece: str, line: int, later: Iterator[str]) -> tuple[Batch, int]:
        """Takes `later` pieces too while a quoted cell is open. Also gives the number of lines."""
        lines = [each + "\n" for each in piece.split("\n")]
        numbers, rows = [], []
        start = taken = 0

        def feed() -> Iterator[str]:
            nonlocal taken
            while True:
                if taken == len(lines):
                    if (more := next(later, None)) is None:
                        raise csv.Error
                    lines.extend(each + "\n" for each in more.split("\n"))
                taken += 1
                yield lines[taken - 1]

        reader = self._reader(feed())
        try:
            while start < len(lines):
                if self.delimiter == "\t" and _is_whole_as_it_stands(lines, start):
                    taken += 1
                    rows.append(lines[start][:-1].split("\t"))
                else:
                    rows.append(next(reader))
                if taken > start + 1:  # a stray quote would swallow lines in silence
                    next(self._reader(lines[start:taken], strict=True))
                numbers.append(start + 1)
                start = taken
        except csv.Error:
            raise bad_line(
                "open_quote",
                line + start + 1,
                "opens a quote that is not closed where its cell ends. Inside a quoted cell, write a quote "
                'as "".',
            ) from None
        return Batch.from_lists(
            np.array(numbers, np.int32), pa.array(rows, pa.list_(pa.large_string()))
        ), start


def _is_whole_as_it_stands(lines: list[str], number: int) -> bool:
    """Many programs quote nothing between tabs. An odd quote is text in a line as wide as its neighbours."""
    if not any(cell[:1] == '"' and cell.count('"') % 2 for cell in lines[number].split("\t")):
        return False
    near = [line.count("\t") for line in lines[max(number - 1, 0) : number + 2]]
    return len(near) > 1 and min(near) == max(near) > 0


def _coded(cells: pa.Array) -> Coded:
    """Only the distinct cells need to be checked for UTF-8."""
    coded = cells.dictionary_encode()
    return Coded(pl.Series(coded.dictionary.cast(pa.string())), coded.indices.to_numpy())
