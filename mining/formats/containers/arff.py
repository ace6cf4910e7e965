"""Weka's ARFF, dense or sparse. A cell is taken as it is written, whatever its attribute's type."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO

import numpy as np

from mining.formats.containers.base import EVERYTHING, Container, Wanted, batches_of, numbered_lines
from mining.formats.doubts import quoted
from mining.formats.errors import UnreadableInputError, bad_line, unreadable
from mining.formats.request import Request
from mining.formats.values.cells import Batch
from mining.formats.values.numbers import NO

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_NEEDS_TOKENS = re.compile(r"""['"%{]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _text(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return "" if token == "?" else token
    return re.sub(r"\\(.)", lambda escaped: _ESCAPES.get(escaped[1], escaped[1]), token[1:-1])


def _fault(line: int, what: str) -> UnreadableInputError:
    return bad_line("invalid_arff", line, f"of the ARFF file {what}.")


class Arff(Container):
    name = "arff"
    names: list[str]

    def __init__(self, file: IO[bytes], request: Request) -> None:
        self._lines, self._doubts = partial(numbered_lines, file, request), request.doubts
        self.names, self._data_line = [], 0
        self._defaults: dict[int, str] = {}  # what a sparse line means by leaving a column out
        self._nominal: dict[int, set[str]] = {}
        for number, line in self._lines():
            word, *rest = _tokens(line) or [""]
            if word.lower() == "@data":
                self._data_line = number
                break
            if word.lower() == "@attribute" and len(rest) > 1 and rest[1].lower() != "relational":
                values = [_text(token) for token in rest[2:-1]] if rest[1] == "{" else []
                if values:
                    self._nominal[len(self.names)] = {*values, ""}
                is_text = rest[1].lower() in ("string", "date")
                self._defaults[len(self.names)] = values[0] if values else "" if is_text else "0"
                self.names.append(_text(rest[0]))
            elif word.lower() not in ("", "@relation"):
                raise _fault(number, "is neither a plain @attribute nor @data")
        if not (self._data_line and self.names):
            raise unreadable("invalid_arff", "The ARFF file has no @attribute or no @data line.")

    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        defaults = {
            n: text for n, text in self._defaults.items() if not (wanted.marks and text.lower() in NO)
        }
        lines = islice(self._lines(), self._data_line, None)
        rows = ((number, self._row(number, line, defaults)) for number, line in lines)
        for batch in batches_of(
            ((number, row) for number, row in rows if row is not None), wanted.batch_cells
        ):
            self._check_values(batch)
            yield batch

    def _row(self, number: int, line: str, defaults: dict[int, str]) -> dict[int, str] | None:
        width = len(self.names)
        cells = [cell.strip() for cell in line.split(",")]
        if len(cells) != width or not cells[0] or _NEEDS_TOKENS.search(line):
            cells = _tokens(line)
        if len(cells) > 3 and (cells[-3], cells[-1]) == ("{", "}"):
            self._doubts.note("Lines have weights, which are passed over: each line counts once.")
            cells = cells[:-3]
        if cells[:1] != ["{"]:
            if cells and len(cells) != width:
                raise _fault(number, f"has {len(cells):,} values for {width:,} attributes")
            return dict(enumerate(map(_text, cells))) or None
        places = cells[1:-1:2]
        are_places = all(re.fullmatch("[0-9]{1,9}", place) and int(place) < width for place in places)
        if cells[-1] != "}" or len(cells) % 2 or not are_places:
            raise _fault(number, "is not a list of attributes' positions and values in braces")
        return defaults | dict(zip(map(int, places), map(_text, cells[2:-1:2]), strict=True))

    def _check_values(self, batch: Batch) -> None:
        texts = batch.texts.values.to_list()
        _, firsts = np.unique(batch.columns.astype(np.int64) << 32 | batch.texts.codes, return_index=True)
        for cell in sorted(firsts.tolist()):
            column, text = int(batch.columns[cell]), texts[batch.texts.codes[cell]]
            declared = self._nominal.get(column)
            if declared and text not in declared and not declared.issuperset(text.split()):
                problem = f"has {quoted(text)}, which is not a declared value of {quoted(self.names[column])}"
                raise _fault(int(batch.lines[batch.rows[cell]]), problem)
