"""SPMF's transactions with utilities, `3 5:9:4 5`: the items, their total, and what each came to."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO

from mining.formats.containers.base import (
    BATCH_CELLS,
    EVERYTHING,
    Container,
    Wanted,
    numbered_lines,
)
from mining.formats.containers.dialect import SPMF_COMMENT, SPMF_NAME
from mining.formats.errors import bad_line
from mining.formats.options import Limits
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

    def __init__(self, file: IO[bytes], encoding: str | None, limits: Limits) -> None:
        self._lines = partial(numbered_lines, file, encoding, limits)
        self.names = ["transaction", "item", "name", "utility"]
        self.implied = {"layout": "long", "transaction_column": ["transaction"], "item_column": "item"}
        self.implied |= {"label_column": "name", "amount_column": "utility"}

    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        rows = self._rows()
        while some := list(islice(rows, BATCH_CELLS // (4 if wanted.width else 400))):
            yield Batch.from_rows([number for number, _ in some], [row for _, row in some])

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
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
                yield number, [str(transaction), item, names.get(item, ""), utility]
