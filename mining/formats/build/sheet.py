"""A file's lines of data in memory. Each is kept until it is struck out, once, for a reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, SupportsInt

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Mask
from mining.formats.detect.head import Head
from mining.formats.detect.plan import Plan
from mining.formats.doubts import Doubts, quoted
from mining.formats.errors import UnreadableInputError, bad_line
from mining.formats.options import ReadOptions
from mining.formats.report import CELLS_SHOWN, EXAMPLES, Example, Reason
from mining.formats.values.cells import Coded
from mining.formats.values.codes import Growing, Rows, rows_where


class Cells(NamedTuple):
    """Cell i lies in row `rows[i]`. Where the column matters, each value belongs to one column."""

    rows: Rows
    texts: Coded
    columns: Int32s = np.empty(0, np.int32)  # for each value

    def only(self, cells: Mask) -> "Cells":
        if cells.all():
            return self
        return Cells(
            rows_where(cells, self.rows), Coded(self.texts.values, self.texts.codes[cells]), self.columns
        )

    def without(self, values: pl.Series) -> "Cells":
        """Without the cells whose value has a yes here."""
        return self.only(~self.texts.each(values)) if values.any() else self


class LineNumbers:
    """Each row's line in the file. Only the rows where the two stop rising together are stored."""

    def __init__(self) -> None:
        self._rows, self._shifts, self.count = Growing(), Growing(), 0

    def add(self, lines: Int32s) -> None:
        jumps = np.flatnonzero(lines[1:] - lines[:-1] != 1) + 1
        rows = np.append(0, jumps).astype(np.int32)[: len(lines)]
        self._rows.add(rows, self.count)
        self._shifts.add(lines[rows] - rows, -self.count)
        self.count += len(lines)

    def __getitem__(self, rows: Any) -> Any:
        return rows + self._shifts.array[self._rows.array.searchsorted(np.int32(rows), "right") - 1]


@dataclass
class Sheet:
    """A row is a line of data. Each step of a reading changes the sheet in place."""

    head: Head
    plan: Plan
    options: ReadOptions
    doubts: Doubts
    lines: LineNumbers
    columns: dict[int, Coded]
    facts: dict[int, Coded]  # the columns of context, which have no say in what a line is
    cells: Cells
    is_split: bool  # the container gave each item of a list as a cell
    comments: list[str]
    reasons: list[Reason]  # also for the lines that are no rows
    kept: Mask

    @cached_property
    def rows(self) -> Rows:
        """Those that are kept."""
        return rows_where(self.kept)

    def rows_among(self, *lists: Rows) -> Mask:
        found = np.zeros(len(self.kept), bool)
        for rows in lists:
            found[rows] = True
        return found

    def strike(self, rows: Mask, reason: str, examples: Sequence[Example] = ()) -> int:
        """Gives how many of these rows had still been kept."""
        if not rows.any() or not len(struck := np.flatnonzero(rows & self.kept)):
            return 0
        examples = list(examples) or self.examples(struck)
        self.reasons.append(Reason(outcome="left_out", reason=reason, count=len(struck), examples=examples))
        self.kept[struck] = False
        vars(self).pop("rows", None)
        return len(struck)

    def examples(self, chosen: Sequence[int] | Any) -> list[Example]:
        rows, (values, codes), _ = self.cells
        examples = []
        for row in map(int, chosen[:EXAMPLES]):
            cells = codes[row : row + 1] if isinstance(rows, slice) else codes[rows == row][:CELLS_SHOWN]
            texts = [column.at(row) for column in self.columns.values()] + values[cells].to_list()
            examples.append(Example.of(self.lines[row], dict.fromkeys(texts)))
        return examples

    def first_kept(self, rows: Mask) -> int | None:
        found = rows & self.kept
        return int(found.argmax()) if found.any() else None

    def bad_cell(
        self, row: SupportsInt, column: str, value: str, fault: str, advice: str = ""
    ) -> UnreadableInputError:
        line, fault = self.lines[int(row)], f"has {quoted(value)} in the column {quoted(column)}, {fault}"
        return bad_line("unreadable_cell", line, fault, advice, column=column[:200], value=value[:200])
