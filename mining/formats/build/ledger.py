"""The account of a file's lines. Each row is kept until it is struck out, once, for a reason."""

import re

import numpy as np

from mining.formats.build.grid import Grid
from mining.formats.detect.head import Head
from mining.formats.report import Example, Lines, Outcome, Reason
from mining.formats.values.cells import Mask

_EXAMPLES = 3
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt):?$", re.IGNORECASE)
_FOOTNOTE = re.compile(
    r"```|[#*] |(notes?|sources?):|(generated|exported) |\(?[\d,]+ (rows|records)\b", re.IGNORECASE
)


class Ledger:
    def __init__(self, grid: Grid, head: Head, is_table: bool) -> None:
        """Starts by striking out what is no data at all. `is_table` says that rows fill several columns."""
        self._grid = grid
        self.kept: Mask = grid.lines != head.header_line
        self.reasons: list[Reason] = []
        self._read = int(self.kept.sum())
        self.strike(~grid.filled, "blanks", "The line is blank.")
        self.strike(self._rows(list(grid.comments)), "left_out", "The line is a comment.")
        self.strike(grid.lines < head.first_line, "left_out", "The line stands above the data.")
        self.strike(grid.headers, "left_out", "The line repeats the header.")
        self.strike(
            self._rows(self._footer(is_table)), "left_out", "The line is a total or note below the data."
        )

    def strike(self, rows: Mask, outcome: Outcome, reason: str) -> None:
        struck = np.flatnonzero(rows & self.kept)
        if len(struck):
            self.kept[struck] = False
            examples = [
                Example(line=int(self._grid.lines[row]), text=self._grid.describe(row))
                for row in struck[:_EXAMPLES].tolist()
            ]
            self.reasons.append(Reason(outcome=outcome, reason=reason, count=len(struck), examples=examples))

    def first_line(self, rows: Mask) -> int | None:
        """The first kept line among these rows."""
        found = rows & self.kept
        return int(self._grid.lines[found.argmax()]) if found.any() else None

    def totals(self) -> Lines:
        counts = {
            outcome: sum(reason.count for reason in self.reasons if reason.outcome == outcome)
            for outcome in ("repeats", "blanks", "left_out")
        }
        return Lines(read=self._read, kept=int(self.kept.sum()), **counts)

    def _rows(self, rows: list[int]) -> Mask:
        mask = np.zeros(len(self.kept), bool)
        mask[rows] = True
        return mask

    def _footer(self, is_table: bool) -> list[int]:
        footer = []
        for row in sorted(self._grid.shown, reverse=True):
            first, *others = self._grid.shown[row]
            only_figures = all(re.fullmatch(r"\W*[\d., ]+\W*", cell[:40]) for cell in others)
            is_total = is_table and _TOTAL.match(first) and only_figures
            if not (is_total or (_FOOTNOTE.match(first) and not others)):
                break
            footer.append(row)
        return footer
