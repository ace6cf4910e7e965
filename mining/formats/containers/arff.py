"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import arff

from mining.formats.containers.base import BATCH_CELLS, EVERYTHING, Container, Wanted, decoded, rest_of_line
from mining.formats.errors import refusing
from mining.formats.options import Limits
from mining.formats.values.cells import Batch, line_numbers

_BEFORE_COMMENT = re.compile(r"""(?:[^%'"]|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")*+(?=%)""")


def _without_comment(line: str) -> str:
    """Weka allows a comment after anything; the library, only on a line of its own."""
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (found[0] if found else line).strip()


class Arff(Container):
    name = "arff"
    names: list[str]

    def __init__(self, file: IO[bytes], encoding: str | None, limits: Limits) -> None:
        self._file, self._encoding, self._limits = file, encoding, limits
        with self._opened() as content:
            self.names = [name for name, _ in content["attributes"]]

    @contextmanager
    def _opened(self) -> Iterator[dict[str, Any]]:
        with (
            refusing("ARFF", arff.ArffException, ValueError, IndexError, TypeError, OverflowError),
            decoded(self._file, self._encoding) as text,
        ):
            lines = iter(lambda: rest_of_line(text, self._limits), "")
            yield arff.load(map(_without_comment, lines), return_type=arff.DENSE_GEN)

    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        with self._opened() as content:
            line = 1
            while rows := list(islice(content["data"], BATCH_CELLS // max(len(self.names), 1) + 1)):
                texts = [[v if v is None or type(v) is str else f"{v:.15g}" for v in row] for row in rows]
                yield Batch.from_rows(line_numbers(line, len(rows)), texts)
                line += len(rows)
