"""A result as an Excel workbook.

The sheet's XML is made a column at a time and zipped as it goes. Spreadsheet libraries take a Python call for
each cell and give no byte until the last, which for a full sheet would stall the API for minutes.
"""

import zipfile
from collections.abc import Iterator

import polars as pl
import polars.selectors as cs

from mining.core.errors import MiningError
from mining.formats.writers.texts import Pipe, Text, as_json, joined, lines, spell_lists
from mining.results.rows import Rows

MAX_ROWS = 1_048_575  # Excel's limit, less the header
MAX_CELL_CHARACTERS = 32_767  # Excel's limit, in UTF-16 units

# Excel reads _x000D_ as an escape, and XML has no U+FFFE or U+FFFF. JSON can spell them another way.
_LIKE_AN_ESCAPE = "_(x[0-9A-Fa-f]{4})"
_NO_CHARACTERS = {"\ufffe": r"\ufffe", "\uffff": r"\uffff"}
_ESCAPES = {chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)}
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MOST_CELL_BYTES = 64  # of a number or a word, with its markup
_ITEM_COLUMN_WIDTH, _VALUE_COLUMN_WIDTH = 60, 18

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>'
_SCHEMAS = "http://schemas.openxmlformats.org"
_SHEETS = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats"
_SHEET_TYPE = f"{_TYPE}-officedocument.spreadsheetml"
_SHEET_FILE = "xl/worksheets/sheet1.xml"
_TEXT_START, _TEXT_END = '<c t="inlineStr"><is><t>', "</t></is></c>"  # text, whatever it starts with


class TooLargeForFormatError(MiningError):
    code = "too_large_for_format"


def write_xlsx(rows: Rows) -> Iterator[bytes]:
    advice = "Filter the result, or use csv or parquet."
    if rows.count > MAX_ROWS:
        raise TooLargeForFormatError(
            f"A sheet holds {MAX_ROWS:,} rows, and these are {rows.count:,}. {advice}"
        )
    longest, characters = _list_widths(rows)
    if longest > MAX_CELL_CHARACTERS:
        raise TooLargeForFormatError(
            f"A cell holds {MAX_CELL_CHARACTERS:,} characters, and an item list here is longer. {advice}"
        )
    most_bytes = characters * len("&amp;") + rows.count * rows.header.width * _MOST_CELL_BYTES
    return _workbook(rows, zip64=most_bytes > zipfile.ZIP64_LIMIT)


def _as_json(labels: pl.Series) -> pl.Series:
    return as_json(labels).str.replace_all(_LIKE_AN_ESCAPE, r"\u005f$1").str.replace_many(_NO_CHARACTERS)


def _as_xml(labels: pl.Series) -> pl.Series:
    return _as_json(labels).str.replace_many(_ENTITIES)


def _widths(labels: pl.Series) -> pl.Series:
    """In UTF-16 units. Each label brings a comma and a space, or for the last one the two brackets."""
    texts = _as_json(labels)
    return texts.str.len_chars().cast(pl.Int64) + texts.str.count_matches(r"[^\x00-\uffff]") + 2


def _list_widths(rows: Rows) -> tuple[int, int]:
    """The characters in the longest item list, and in all the lists and texts."""
    longest = total = 0
    for part in rows.parts():
        total += int(part.select(cs.string()).estimated_size())
        for name in rows.empty.item_columns:
            cells = pl.Series(spell_lists(part[name], rows.empty.catalogue.labels, _widths)).list.sum()
            longest, total = max(longest, cells.to_numpy().max()), total + int(cells.sum())
    return longest, total


def _workbook(rows: Rows, zip64: bool) -> Iterator[bytes]:
    """Not every spreadsheet program reads ZIP64, so only a sheet that may need it gets it."""

    def text_of(part: pl.DataFrame) -> bytes:
        pieces: list[Text] = []
        for column in part:
            if column.dtype == pl.List:
                pieces += [
                    _TEXT_START + "[",
                    joined(column, rows.empty.catalogue.labels, _as_xml, ", "),
                    "]" + _TEXT_END,
                ]
            else:
                pieces.append(_cells(column).fill_null("<c/>"))
        return lines("<row>", *pieces, "</row>")

    pipe = Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _PACKAGE.items():
            archive.writestr(name, _XML + content)
        with archive.open(_SHEET_FILE, "w", force_zip64=zip64) as sheet:
            sheet.write(_sheet_start(rows).encode())
            for text in rows.map(text_of):
                sheet.write(text)
                yield pipe.drain()
            sheet.write(b"</sheetData></worksheet>")
    yield pipe.drain()


def _cells(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return '<c t="b"><v>' + column.cast(pl.UInt8).cast(pl.String) + "</v></c>"
    text = column.cast(pl.String)
    if column.dtype.is_numeric():
        return "<c><v>" + text + "</v></c>"
    text = text.str.replace_all(_LIKE_AN_ESCAPE, "_x005F_$1").str.replace_many(_ESCAPES | _ENTITIES)
    return _TEXT_START + text + _TEXT_END


def _sheet_start(rows: Rows) -> str:
    """Column widths, and a header row that stays in view."""
    names = rows.header.columns
    widths = "".join(
        f'<col min="{number}" max="{number}" customWidth="1" '
        f'width="{_ITEM_COLUMN_WIDTH if name in rows.list_columns else _VALUE_COLUMN_WIDTH}"/>'
        for number, name in enumerate(names, 1)
    )
    header = "".join(_TEXT_START + name + _TEXT_END for name in names)
    return (
        f'{_XML}<worksheet xmlns="{_SHEETS}"><sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
        f"<cols>{widths}</cols><sheetData><row>{header}</row>"
    )


def _relation(kind: str, target: str) -> str:
    return (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONS}/{kind}" Target="{target}"/></Relationships>'
    )


_PACKAGE = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_SHEET_TYPE}.sheet.main+xml"/>'
        f'<Override PartName="/{_SHEET_FILE}" ContentType="{_SHEET_TYPE}.worksheet+xml"/>'
        "</Types>"
    ),
    "_rels/.rels": _relation("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": (
        f'<workbook xmlns="{_SHEETS}" xmlns:r="{_RELATIONS}"><bookViews><workbookView/></bookViews>'
        '<sheets><sheet name="Results" sheetId="1" r:id="rId1"/></sheets></workbook>'
    ),
    "xl/_rels/workbook.xml.rels": _relation("worksheet", "worksheets/sheet1.xml"),
}
