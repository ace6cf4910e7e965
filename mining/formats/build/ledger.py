"""The account of a file's lines. Each row is kept until it is struck out, once, for a reason."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, SupportsInt

import numpy as np

from mining.core.arrays import Mask
from mining.formats.build.entries import Entries
from mining.formats.build.grid import Grid
from mining.formats.doubts import quoted
from mining.formats.errors import UnreadableInputError, bad_line
from mining.formats.report import EXAMPLES, Example, Lines, Outcome, Reason
from mining.formats.values.cells import Coded
from mining.formats.values.codes import Rows, rows_at, rows_where


@dataclass(frozen=True)
class Ledger:
    grid: Grid
    read: int
    kept: Mask
    reasons: tuple[Reason, ...] = ()

    @classmethod
    def open(cls, grid: Grid, is_table: bool) -> Self:
        """Starts with what is no data at all. `is_table` says that rows fill several columns."""
        kept, reasons = np.ones(len(grid), bool), grid.margins.reasons
        ledger = cls(grid, len(grid) + sum(reason.count for reason in reasons), kept, reasons)
        if not (footer := grid.margins.footer(is_table)):
            return ledger
        first = len(grid) - len(footer)
        examples = [Example.of(grid.lines[row], cells) for row, cells in enumerate(footer[:EXAMPLES], first)]
        why = "The line is a total or note below the data."
        return ledger.without(grid.rows_among(slice(first, None)), "left_out", why, examples)

    @cached_property
    def rows(self) -> Rows:
        """Those that are kept."""
        return rows_where(self.kept)

    def with_columns(self, columns: dict[int, Coded], facts: Mapping[int, Coded] = {}) -> Self:
        grid = self.grid
        return replace(
            self, grid=replace(grid, columns=grid.columns | columns, facts={**grid.facts, **facts})
        )

    def without(self, rows: Mask, outcome: Outcome, reason: str, examples: Sequence[Example] = ()) -> Self:
        if not rows.any() or not len(struck := np.flatnonzero(rows & self.kept)):
            return self
        examples = list(examples or map(self.grid.example, struck[:EXAMPLES].tolist()))
        entry = Reason(outcome=outcome, reason=reason, count=len(struck), examples=examples)
        return replace(self, kept=self.kept & ~rows, reasons=(*self.reasons, entry))

    def with_repeats(self, mentions: Rows, entries: Entries, count: int, is_one_a_line: bool) -> Self:
        """The last reason, for `count` mentions that add nothing. A line counts if it has no other."""
        repeats = entries.repeats(EXAMPLES if is_one_a_line else None)
        if is_one_a_line:
            rows = rows_at(mentions, np.flatnonzero(repeats))
        else:
            among = self.grid.rows_among
            rows = np.flatnonzero(
                among(rows_where(repeats, mentions)) & ~among(rows_where(~repeats, mentions))
            )
            count = len(rows)
        examples = list(map(self.grid.example, np.sort(rows)[:EXAMPLES].tolist()))
        why = "The line's transaction already holds its item."
        entry = Reason(outcome="repeats", reason=why, count=count, examples=examples)
        return replace(self, reasons=(*self.reasons, entry)) if count else self

    def first_line(self, rows: Mask) -> int | None:
        """The first kept line among these rows."""
        found = rows & self.kept
        return int(self.grid.lines[found.argmax()]) if found.any() else None

    def bad_cell(
        self, rows: Mask, name: str, column: Coded, fault: str, advice: str = ""
    ) -> UnreadableInputError:
        row = int(rows.argmax())
        return bad_cell(self.grid.lines[row], name, column.at(row), fault, advice)

    def totals(self) -> Lines:
        counts = {
            outcome: sum(reason.count for reason in self.reasons if reason.outcome == outcome)
            for outcome in ("repeats", "blanks", "left_out")
        }
        return Lines(read=self.read, kept=self.read - sum(counts.values()), **counts)


def bad_cell(line: SupportsInt, column: str, value: str, fault: str, advice: str) -> UnreadableInputError:
    fault = f"has {quoted(value)} in the column {quoted(column)}, {fault}"
    return bad_line("unreadable_cell", line, fault, advice, column=column[:200], value=value[:200])
