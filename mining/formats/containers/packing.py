"""Taking a file out of gzip or zip, and turning away what is no table at all."""

import re
import zipfile
import zlib
from contextlib import ExitStack
from gzip import BadGzipFile
from tempfile import TemporaryFile
from typing import IO

from isal import igzip, isal_zlib

from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.errors import UnreadableInputError, bad_option, refusing, unreadable
from mining.formats.limits import Limits
from mining.formats.request import Request

ZIP = b"PK\x03\x04"
# zipfile answers an encrypted member with RuntimeError, and a damaged directory with the last two.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)

_GZIP = b"\x1f\x8b"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin"}
_COPY_BYTES = 2**20
_HIDDEN = re.compile(r"/$|^__MACOSX/|(^|/)\.|Thumbs\.db$")
_PAPERS = re.compile(
    r"(^|/)(read_?me|licen[cs]e|notice|changelog|index$)[^/]*$|\.(md|pdf|html?|docx?|names|png|jpe?g)$", re.I
)
_OTHER_KINDS = {
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0\0\0|RIFF....WEBP",
    "a PDF document": rb"%PDF-",
    "a web page or XML": rb"(?i)(\xef\xbb\xbf)?\s*(<\?xml|<!doctype|<html|<table)",
    "a photo, sound or video": rb"RIFF....(WAVE|AVI )|ID3[\2-\4]|OggS\0|\0...ftyp",
    "an SQLite database": rb"SQLite format 3\0",
    "an Arrow file or a pickle": rb"ARROW1\0|\x80[\2-\5]",
    "an archive other than zip or gzip": rb"7z\xbc\xaf|Rar!\x1a|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "a tar archive": rb".{257}ustar",
}


def not_a_table(kind: str) -> UnreadableInputError:
    return unreadable(
        "other_kind_of_file",
        f"This is not a table but {kind}. Send CSV, xlsx, Parquet, JSON, JSON Lines or ARFF.",
    )


def opening_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    found = file.read(300)
    file.seek(0)
    return found


def unpacked(file: IO[bytes], stack: ExitStack, request: Request) -> IO[bytes]:
    if opening_of(file).startswith(_GZIP):
        with refusing("gzip", BadGzipFile, isal_zlib.error):  # type: ignore[arg-type]
            try:
                file = _copy(igzip.open(file), stack, request.limits)  # type: ignore[no-untyped-call]
            except EOFError:
                raise cut_off("gzip") from None
    if opening_of(file).startswith(ZIP):
        if not zipfile.is_zipfile(file):
            raise cut_off("workbook or zip")
        with refusing("a workbook or zip archive", *ZIP_ERRORS), zipfile.ZipFile(file) as archive:
            names = set(archive.namelist())
            if "[Content_Types].xml" in names and _WORKBOOK_PARTS.isdisjoint(names):
                raise not_a_table("a document, such as Word's or PowerPoint's")
            if _WORKBOOK_PARTS.isdisjoint(names) and "content.xml" not in names:
                file = _copy(
                    archive.open(_member(archive, request.options.file, request.doubts)),
                    stack,
                    request.limits,
                )
    for kind, magic in _OTHER_KINDS.items():
        if re.match(magic, opening_of(file), re.DOTALL):
            raise not_a_table(kind)
    return file


def cut_off(kind: str) -> UnreadableInputError:
    return unreadable(
        "cut_off", f"The {kind} file is cut off: its end is missing. Download or save it again."
    )


def _member(archive: zipfile.ZipFile, wanted: str | None, doubts: Doubts) -> str:
    by_size = sorted(archive.infolist(), key=lambda member: -member.file_size)
    names = [member.filename for member in by_size if not _HIDDEN.search(member.filename)]
    if wanted:
        alike = [name for name in names if f"/{name}".lower().endswith(f"/{wanted}".lower())]
        if wanted not in names and len(alike) != 1:
            raise bad_option(
                "file", "unknown_file", f"The archive has no one {quoted(wanted)}. It has {listed(names)}."
            )
        return wanted if wanted in names else alike[0]
    if not names:
        raise unreadable("empty_file", "The zip archive holds no file.")
    tables = [name for name in names if not _PAPERS.search(name)] or names
    if len(tables) > 1:
        doubts.ask("file", "The archive holds several files. Which one has the transactions?", tables)
    elif others := [name for name in names if name != tables[0]]:
        doubts.note(f"Read {quoted(tables[0])} from the archive. Passed over: {listed(others)}.")
    return tables[0]


def _copy(packed: IO[bytes], stack: ExitStack, limits: Limits) -> IO[bytes]:
    """Unpacking before parsing finds a file that is past the limit at the speed of the disk."""
    file = stack.enter_context(TemporaryFile())  # noqa: SIM115
    while chunk := packed.read(_COPY_BYTES):
        file.write(chunk)
        limits.check("large_unpacked", file.tell())
    return file
