"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

import fastexcel
import polars as pl

from mining.formats.containers.base import BATCH_CELLS, EVERYTHING, Container, Wanted
from mining.formats.containers.packing import ZIP, ZIP_ERRORS
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.errors import bad_option, refusing, unreadable
from mining.formats.request import Request
from mining.formats.values.cells import Batch, Coded, line_numbers

_ERROR_CELL = re.compile(rb'( t="e"[^>]*>(?:<f[^>]*/>|<f[^>]*>[^<]*</f>)?<v>)[^<]*')
_NOTES_CELLS = 12  # a sheet with no more cells than this, beside a much larger one, is a cover or a note


class Workbook(Container):
    name = "workbook"

    def __init__(self, file: IO[bytes], request: Request) -> None:
        sheet, doubts = request.options.sheet, request.doubts
        file.seek(0)
        content = file.read()
        if content.startswith(ZIP):
            with refusing("a workbook", *ZIP_ERRORS), zipfile.ZipFile(file) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
                request.limits.check("large_document", unpacked, "A workbook", "CSV")
                if "xl/styles.xml" in archive.namelist():
                    _note_padded_numbers(archive.read("xl/styles.xml"), doubts)
        with refusing("a workbook", fastexcel.FastExcelError, *ZIP_ERRORS):
            try:
                frames = _frames(content, sheet)
            except fastexcel.FastExcelError:
                if not content.startswith(ZIP):
                    raise
                frames = _frames(_with_classic_errors(file), sheet)
        if not frames:
            raise unreadable("empty_file", "The workbook has no worksheet.")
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


def _frames(content: bytes, sheet: str | None) -> dict[str, pl.DataFrame]:
    book = fastexcel.read_excel(content)
    names = book.sheet_names if sheet is None else [_named(book.sheet_names, sheet)]
    sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
    shown = [each for each in sheets if each.visible == "visible" and each.height] or sheets
    return {each.name: each.to_polars() for each in shown}


def _with_classic_errors(file: IO[bytes]) -> bytes:
    """The library refuses a whole sheet for one of Excel's newer errors, such as `#SPILL!`."""
    mended = io.BytesIO()
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(mended, "w") as new:
        for name in old.namelist():
            new.writestr(name, _ERROR_CELL.sub(rb"\1#N/A", old.read(name)))
    return mended.getvalue()


def _note_padded_numbers(styles: bytes, doubts: Doubts) -> None:
    if padding := re.search(rb'formatCode="(00+)"', styles):
        shown = "7".zfill(len(padding[1]))
        doubts.note(
            f"Some numbers are formatted with leading zeros. They are read as stored, so {shown} is the same "
            "as 7. To keep the zeros, save the sheet as CSV."
        )


def _named(names: list[str], sheet: str) -> str:
    for name in names:
        if name.strip().lower() == sheet.strip().lower():
            return name
    if sheet in map(str, range(1, len(names) + 1)):
        return names[int(sheet) - 1]
    raise bad_option(
        "sheet", "unknown_sheet", f"The workbook has no sheet {quoted(sheet)}. It has {listed(names)}."
    )


def _choose(frames: dict[str, pl.DataFrame], doubts: Doubts) -> str:
    sizes = {name: sum(column.count() for column in frame) for name, frame in frames.items()}
    largest, *others = sorted(sizes, key=lambda name: -sizes[name])
    rivals = [name for name in others if sizes[name] > min(_NOTES_CELLS, sizes[largest] / 3)]
    if rivals:
        doubts.ask("sheet", "Several sheets hold data. Which one has the transactions?", [largest, *rivals])
    elif others:
        doubts.note(f"Read the sheet {quoted(largest)}. Passed over, as nearly empty: {listed(others)}.")
    return largest
