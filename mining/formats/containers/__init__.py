"""Opening a file by what it holds, whatever its name says."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from gzip import BadGzipFile
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from isal import igzip, isal_zlib

from mining.formats.containers.arff import Arff
from mining.formats.containers.base import Container, decoded
from mining.formats.containers.delimited import Delimited
from mining.formats.containers.frames import Frame, FrameContainer
from mining.formats.containers.json import Json
from mining.formats.containers.parquet import Parquet
from mining.formats.containers.workbook import Workbook
from mining.formats.doubts import Doubts, listed
from mining.formats.errors import InputLimitError, UnreadableInputError, refusing
from mining.formats.options import Limits, ReadOptions

Source = Path | bytes | Frame

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)

_GZIP, _ZIP, _OLD_WORKBOOK, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_OPENING_CHARACTERS = 2**16
_COPY_BYTES = 2**20
_ARFF = re.compile(r"(?:\s*%.*\n)*\s*@relation\s", re.IGNORECASE)
_JSON = re.compile(
    r'\s*(?:\{\s*(?:"(?:[^"\\\n]|\\.)*"\s*:|\})|\[\s*(?:[\[\]{"]|-?\d[\d.]*\s*[,\]]\s*[\d\["]|\d+\]\s*$))'
)
_MARKUP = re.compile(r"\s*(?:<\?xml|<!doctype|<html|<table|%PDF-)", re.IGNORECASE)


@contextmanager
def open_container(
    source: Source, options: ReadOptions, limits: Limits, doubts: Doubts
) -> Iterator[Container]:
    if isinstance(source, Frame):
        yield FrameContainer(source)
        return
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(
            source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
        )
        if _starts_with(file, _GZIP):
            with refusing("gzip", BadGzipFile, EOFError, isal_zlib.error):  # type: ignore[arg-type]
                file = _unpack(igzip.open(file), stack, limits)  # type: ignore[no-untyped-call]
        if _starts_with(file, _ZIP):
            with refusing("a workbook or zip archive", *ZIP_ERRORS), zipfile.ZipFile(file) as archive:
                if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                    file = _unpack(archive.open(_only_member(archive)), stack, limits)
        yield _container_of(file, options, limits, doubts)


def _container_of(file: IO[bytes], options: ReadOptions, limits: Limits, doubts: Doubts) -> Container:
    if _starts_with(file, _ZIP) or _starts_with(file, _OLD_WORKBOOK):
        with refusing("a workbook", *ZIP_ERRORS):
            workbook = Workbook(file, options.sheet, limits, doubts)
        if (lines_in_cells := workbook.as_text()) is None:
            return workbook
        file, options = io.BytesIO(lines_in_cells), options.model_copy(update={"encoding": None})
    if _starts_with(file, _PARQUET):
        return Parquet(file, limits)
    with decoded(file, options.encoding) as text:
        opening = text.read(_OPENING_CHARACTERS)
    if options.delimiter is None:
        if _ARFF.match(opening):
            return Arff(file, options.encoding, limits)
        if _JSON.match(opening):
            return Json(file, options.encoding, limits)
        if _MARKUP.match(opening):
            raise UnreadableInputError(
                "The file is a web page, XML or PDF. Send CSV, xlsx, Parquet, JSON, JSON Lines or ARFF."
            )
    lines = opening.split("\n")
    if len(opening) == _OPENING_CHARACTERS and len(lines) > 1:
        lines.pop()
    return Delimited(file, lines, options, limits, doubts)


def _starts_with(file: IO[bytes], magic: bytes) -> bool:
    file.seek(0)
    found = file.read(len(magic))
    file.seek(0)
    return found == magic


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", name)]
    if len(names) != 1:
        raise UnreadableInputError(f"The zip archive must hold one file, not {len(names)}: {listed(names)}.")
    return names[0]


def _unpack(packed: IO[bytes], stack: ExitStack, limits: Limits) -> IO[bytes]:
    """Unpacking before parsing finds a file that is past the limit at the speed of the disk."""
    file = stack.enter_context(TemporaryFile())  # noqa: SIM115
    while chunk := packed.read(_COPY_BYTES):
        file.write(chunk)
        if file.tell() > limits.max_unpacked_bytes:
            raise InputLimitError(
                f"The file unpacks to more than the limit of {limits.max_unpacked_bytes:,} bytes."
            )
    return file
