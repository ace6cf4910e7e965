"""SPMF's transactions with utilities, `3 5:9:4 5`: the items, their total, and what each came to."""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO

from mining.formats.containers.base import EVERYTHING, Container, Wanted, batches_of, numbered_lines
from mining.formats.containers.dialect import SPMF_COMMENT, SPMF_NAME
from mining.formats.errors import bad_line
from mining.formats.request import Request
from mining.formats.values.cells import Batch

_LINE = re.compile(r"([\d ]+):\s*-?[\d.]+\s*:([-\d. ]+)(?::\d+)?")  # a period may follow


def _parts(line: str) -> list[tuple[str, str]] | None:
    found = _LINE.fullmatch(line.strip())
    items, utilities = (found[1].split(), found[2].split()) if found else ([], [])
    return list(zip(items, utilities, strict=True)) if items and len(items) == len(utilities) else None


def has_utilities(lines: list[str]) -> bool:
    """A line with one item could be a time of day, so some line must have more."""
    data = [line for line in lines if line.strip() and not line.startswith(SPMF_COMMENT)][:20]
    return all(map(_LINE.fullmatch, map(str.strip, data))) and any(
        len(_parts(line) or ()) > 1 for line in data
    )


class Utilities(Container):
    name = "text"

    def __init__(self, file: IO[bytes], request: Request) -> None:
        self._lines = partial(numbered_lines, file, request)
        self.names = ["transaction", "item", "name", "utility"]
        self.implied = {"layout": "long", "transaction_column": ["transaction"], "item_column": "item"}
        self.implied |= {"label_column": "name", "amount_column": "utility"}

    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        return batches_of(self._rows(), wanted.batch_cells)

    def _rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        names, transaction = {}, 0
        for number, line in self._lines():
            if named := SPMF_NAME.match(line):
                names[named[1]] = named[2]
            if line.isspace() or line.startswith(SPMF_COMMENT):
                continue
            if (parts := _parts(line)) is None:
                raise bad_line("invalid_spmf", number, "is not items:total:utilities, with one an item.")
            transaction += 1
            for item, utility in parts:
                yield number, {0: str(transaction), 1: item, 2: names.get(item, ""), 3: utility}
