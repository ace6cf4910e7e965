"""Opening a file by what it holds, whatever its name says."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from mining.formats.containers.arff import Arff
from mining.formats.containers.base import Container, decoded
from mining.formats.containers.delimited import Delimited
from mining.formats.containers.frames import Frame, FrameContainer
from mining.formats.containers.json import Json
from mining.formats.containers.packing import ZIP, cut_off, opening_of, unpacked
from mining.formats.containers.parquet import Parquet
from mining.formats.containers.utilities import Utilities, has_utilities
from mining.formats.containers.workbook import Workbook
from mining.formats.errors import unreadable
from mining.formats.request import Request

Source = Path | bytes | Frame

_OLD_WORKBOOK, _PARQUET = b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_OPENING_CHARACTERS = 2**16
_ARFF = re.compile(r"(?:\s*%.*\n)*\s*@relation\s", re.IGNORECASE)
_JSON = re.compile(
    r'\s*(?:\{\s*(?:"(?:[^"\\\n]|\\.)*"\s*:|\})|\[\s*(?:[\[\]{"]|-?\d[\d.]*\s*[,\]]\s*[\d\["]|\d+\]\s*$))'
)
_SPMF_RESULT = re.compile(r" #(?:SUP|UTIL): ?\d")
_SPMF_SEQUENCE = re.compile(r"^[\d <>-]+ -1 -2 *$", re.MULTILINE)


@contextmanager
def open_container(source: Source, request: Request) -> Iterator[Container]:
    if isinstance(source, Frame):
        yield FrameContainer(source)
        return
    with ExitStack() as stack:
        file = stack.enter_context(source.open("rb")) if isinstance(source, Path) else io.BytesIO(source)
        yield _container_of(unpacked(file, stack, request), request)


def _container_of(file: IO[bytes], request: Request) -> Container:
    if opening_of(file).startswith((ZIP, _OLD_WORKBOOK)):
        workbook = Workbook(file, request)
        if (lines_in_cells := workbook.as_text()) is None:
            return workbook
        file, request = io.BytesIO(lines_in_cells), request.but(encoding=None)
    if opening_of(file).startswith(_PARQUET):
        file.seek(-4, io.SEEK_END)
        if file.read() != _PARQUET[:4]:
            raise cut_off("Parquet")
        return Parquet(file, request.limits)
    with decoded(file, request.options.encoding) as text:
        opening = text.read(_OPENING_CHARACTERS)
    if request.options.delimiter is None:
        if _ARFF.match(opening):
            return Arff(file, request)
        if _JSON.match(opening):
            return Json(file, request)
    lines = opening.split("\n")
    if len(opening) == _OPENING_CHARACTERS and len(lines) > 1:
        lines.pop()
    if _SPMF_RESULT.search(opening):
        raise unreadable(
            "spmf_result", "The file is a result of SPMF, with #SUP: after each pattern. Send its input."
        )
    if _SPMF_SEQUENCE.search(opening):
        raise unreadable(
            "spmf_sequences", "The file holds SPMF sequences (-1 and -2 between itemsets), not baskets."
        )
    if request.options.delimiter in (None, " ", "space") and has_utilities(lines):
        return Utilities(file, request)
    return Delimited(file, lines, request)
