"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from typing import IO

import fastexcel
import polars as pl

from mining.core.errors import InvalidParameterError
from mining.formats.containers.base import BATCH_CELLS, EVERYTHING, Container, Wanted, check_document_size
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.errors import UnreadableInputError, refusing
from mining.formats.options import Limits
from mining.formats.values.cells import Batch, Coded, line_numbers

_NOTES_CELLS = 12  # a sheet with no more cells than this, beside a much larger one, is a cover or a note


class Workbook(Container):
    name = "workbook"

    def __init__(self, file: IO[bytes], sheet: str | None, limits: Limits, doubts: Doubts) -> None:
        if zipfile.is_zipfile(file):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_document_size(unpacked, "A workbook", "CSV", limits)
        file.seek(0)
        with refusing("a workbook", fastexcel.FastExcelError):
            book = fastexcel.read_excel(file.read())
            names = book.sheet_names if sheet is None else [_named(book.sheet_names, sheet)]
            sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
            shown = [each for each in sheets if each.visible == "visible" and each.height] or sheets
            frames = {each.name: each.to_polars() for each in shown}
        if not frames:
            raise UnreadableInputError("The workbook has no worksheet.")
        self.sheet = _choose(frames, doubts)
        self._frame = frames[self.sheet]

    def as_text(self) -> bytes | None:
        """A CSV file opened with the wrong list separator lands whole in one column, and is saved so."""
        if self._frame.width != 1 or not self._frame.to_series().str.contains("[,;|\t]").any():
            return None
        lines = self._frame.to_series().fill_null("").str.replace_all("[\r\n]", " ")
        return "\n".join(lines).encode()

    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        line = 1
        for rows in self._frame.iter_slices(BATCH_CELLS // max(self._frame.width, 1) + 1):
            parts = {number: (None, Coded.of(column)) for number, column in enumerate(rows.iter_columns())}
            yield Batch.from_parts(line_numbers(line, len(rows)), parts)
            line += len(rows)


def _named(names: list[str], sheet: str) -> str:
    for name in names:
        if name.strip().casefold() == sheet.strip().casefold():
            return name
    if sheet in map(str, range(1, len(names) + 1)):
        return names[int(sheet) - 1]
    raise InvalidParameterError(f"sheet: the workbook has no sheet {quoted(sheet)}. It has {listed(names)}.")


def _choose(frames: dict[str, pl.DataFrame], doubts: Doubts) -> str:
    sizes = {name: sum(column.count() for column in frame) for name, frame in frames.items()}
    largest, *others = sorted(sizes, key=lambda name: -sizes[name])
    rivals = [name for name in others if sizes[name] > min(_NOTES_CELLS, sizes[largest] / 3)]
    if rivals:
        doubts.ask("sheet", "Several sheets hold data. Which one has the transactions?", [largest, *rivals])
    elif others:
        doubts.notes.append(
            f"Read the sheet {quoted(largest)}. Passed over, as nearly empty: {listed(others)}."
        )
    return largest
