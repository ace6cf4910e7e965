"""The account of a file's lines. Each row is kept until it is struck out, once, for a reason."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mining.core.arrays import Mask
from mining.formats.build.grid import Grid
from mining.formats.detect.head import Head
from mining.formats.report import Example, Lines, Outcome, Reason

_EXAMPLES = 3
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt):?$", re.IGNORECASE)
_FOOTNOTE = re.compile(
    r"```|[#*] |(notes?|sources?):|(generated|exported) |\(?[\d,]+ (rows|records)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Ledger:
    grid: Grid
    read: int
    kept: Mask
    reasons: tuple[Reason, ...] = ()

    @classmethod
    def open(cls, grid: Grid, head: Head, is_table: bool) -> Self:
        """Starts by striking out what is no data at all. `is_table` says that rows fill several columns."""
        kept = grid.lines != head.header_line
        footer = grid.rows_among(_footer(grid, is_table))
        return (
            cls(grid, int(kept.sum()), kept)
            .without(~grid.filled, "blanks", "The line is blank.")
            .without(grid.rows_among(list(grid.comments)), "left_out", "The line is a comment.")
            .without(grid.lines < head.first_line, "left_out", "The line stands above the data.")
            .without(grid.headers, "left_out", "The line repeats the header.")
            .without(footer, "left_out", "The line is a total or note below the data.")
        )

    def without(self, rows: Mask, outcome: Outcome, reason: str) -> Self:
        struck = np.flatnonzero(rows & self.kept)
        if not len(struck):
            return self
        examples = [
            Example(line=int(self.grid.lines[row]), text=self.grid.describe(row))
            for row in struck[:_EXAMPLES].tolist()
        ]
        entry = Reason(outcome=outcome, reason=reason, count=len(struck), examples=examples)
        return replace(self, kept=self.kept & ~rows, reasons=(*self.reasons, entry))

    def first_line(self, rows: Mask) -> int | None:
        """The first kept line among these rows."""
        found = rows & self.kept
        return int(self.grid.lines[found.argmax()]) if found.any() else None

    def totals(self) -> Lines:
        counts = {
            outcome: sum(reason.count for reason in self.reasons if reason.outcome == outcome)
            for outcome in ("repeats", "blanks", "left_out")
        }
        return Lines(read=self.read, kept=int(self.kept.sum()), **counts)


def _footer(grid: Grid, is_table: bool) -> list[int]:
    footer = []
    for row in sorted(grid.shown, reverse=True):
        first, *others = grid.shown[row]
        only_figures = all(re.fullmatch(r"\W*[\d., ]+\W*", cell[:40]) for cell in others)
        is_total = is_table and _TOTAL.match(first) and only_figures
        if not (is_total or (_FOOTNOTE.match(first) and not others)):
            break
        footer.append(row)
    return footer
