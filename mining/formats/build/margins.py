"""The lines that are no data at all: blank ones, comments, and what stands above and below the table."""

import re
from collections import deque
from collections.abc import Sequence

import numpy as np
import polars as pl

from mining.core.arrays import Int64s, Mask
from mining.formats.detect.head import Head
from mining.formats.report import EXAMPLES, Example, Outcome, Reason
from mining.formats.values.cells import COMMENT, Batch, clean, start_with_digits

_LAST_ROWS = 5
_REASONS: dict[str, Outcome] = {
    "The line is blank.": "blanks",
    "The line is a comment.": "left_out",
    "The line stands above the data.": "left_out",
    "The line repeats the header.": "left_out",
}
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt):?$", re.IGNORECASE)
_FOOTNOTE = re.compile(
    r"```|[#*] |(notes?|sources?):|(generated|exported) |\(?[\d,]+ (rows|records)\b", re.IGNORECASE
)


class Margins:
    """Takes such lines out of each batch in turn. `wanted` are the columns that are read, if not all."""

    def __init__(self, head: Head, wanted: Sequence[int] | None, has_blank_lines: bool) -> None:
        self._head, self._wanted, self._has_blank_lines = head, wanted, has_blank_lines
        self._reasons = [
            Reason(outcome=kind, reason=why, count=0, examples=[]) for why, kind in _REASONS.items()
        ]
        self._ending: deque[Batch] = deque(maxlen=2)  # the very last batch may be one row long
        self.comments: list[str] = []

    @property
    def reasons(self) -> list[Reason]:
        return [reason for reason in self._reasons if reason.count]

    def sift(self, batch: Batch) -> Batch:
        """The rows of data, with clean cells."""
        batch = batch.cleaned()
        if self._has_blank_lines and not self._is_plain(batch):
            cells = batch.with_cells(self._wanted)
            counts = np.bincount(cells.rows, minlength=len(batch.lines))
            is_comment, comments = np.zeros(len(counts), bool), cells.only(cells.columns == COMMENT)
            is_comment[comments.rows] = True
            self.comments += comments.texts.values[comments.texts.codes].to_list()
            kept, is_above = batch.lines != self._head.header_line, batch.lines < self._head.first_line
            kinds = counts == 0, is_comment, is_above, self._repeats_header(cells, counts)
            for reason, rows in zip(self._reasons, kinds, strict=True):
                struck = np.flatnonzero(rows & kept)
                reason.count += len(struck)
                reason.examples += [
                    Example.of(batch.lines[row], cells.row(row))
                    for row in struck[: EXAMPLES - len(reason.examples)]
                ]
                kept &= ~rows
            batch = batch.of_rows(kept)
        if len(batch.lines):
            self._ending.append(batch)
        return batch

    def footer(self, is_table: bool) -> list[list[str]]:
        """The cells of the last rows, if they are totals or notes. A table's rows fill several columns."""
        rows = ((batch, row) for batch in reversed(self._ending) for row in range(len(batch.lines))[::-1])
        footer: list[list[str]] = []
        for _, (batch, row) in zip(range(_LAST_ROWS), rows, strict=False):
            first, *others = cells = batch.row(row, self._wanted) or [""]
            only_figures = all(re.fullmatch(r"\W*[\d., ]+\W*", cell[:40]) for cell in others)
            if not (
                (is_table and _TOTAL.match(first) and only_figures) or (_FOOTNOTE.match(first) and not others)
            ):
                break
            footer.insert(0, cells)
        return footer

    def _is_plain(self, batch: Batch) -> bool:
        """No line is blank or a header if some column is always filled, and never with its name."""
        if not batch.is_by_column or batch.lines[0] < self._head.first_line:
            return False
        columns = {
            number: batch.beside[number].values for number in self._wanted or () if number in batch.beside
        }
        for number in sorted(columns, key=lambda number: len(columns[number])):
            texts, (name,) = columns[number], self._head.names[number : number + 1] or [""]
            if start_with_digits(texts) and not name[:1].isdigit():
                return True
            if not clean(texts).is_in(["", name]).any():
                return True
        return False

    def _repeats_header(self, batch: Batch, counts: Int64s) -> Mask:
        """As where several exports were joined end to end."""
        head = self._head
        names = {number: name for number, name in enumerate(head.names) if name}
        if not names or not (is_name := batch.texts.values.is_in(list(names.values()))).any():
            return np.zeros(len(counts), bool)
        cells = np.flatnonzero(batch.texts.each(is_name))
        expected = pl.Series([*head.names, ""])[np.minimum(batch.columns[cells], len(head.names))]
        cells = cells[(batch.texts.values[batch.texts.codes[cells]] == expected).to_numpy()]
        needed = len(names) if self._wanted is None else len(names.keys() & set(self._wanted))
        matches = np.bincount(batch.rows[cells], minlength=len(counts))
        return np.asarray((matches == counts) & (matches >= max(needed, 1)))
