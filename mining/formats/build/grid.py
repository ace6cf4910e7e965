"""One pass over a file, keeping what the plan needs: a few whole columns, and the cells of items."""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Mask
from mining.core.pipeline import map_ahead
from mining.formats.containers.base import Container, Wanted, check_line_count
from mining.formats.detect.head import Head
from mining.formats.detect.plan import Plan
from mining.formats.detect.profile import LIST
from mining.formats.doubts import quoted
from mining.formats.errors import UnreadableInputError
from mining.formats.options import Limits
from mining.formats.values.cells import COMMENT, Batch, Coded, number_distinct
from mining.formats.values.numbers import marks

_CELLS_SHOWN = 12
_TEXT_SHOWN = 200
_LAST_ROWS = 5


class Cells(NamedTuple):
    """Cell i lies in row `rows[i]`. Where the column matters, each value belongs to one column."""

    rows: Int32s
    texts: Coded
    columns: Int32s | None = None  # for each value

    def only(self, cells: Mask) -> "Cells":
        if cells.all():
            return self
        return Cells(self.rows[cells], Coded(self.texts.values, self.texts.codes[cells]), self.columns)


@dataclass(frozen=True)
class Grid:
    lines: Int32s  # for each row, its line in the file
    filled: Mask  # rows with anything in the columns that were read
    headers: Mask  # rows that repeat the header
    columns: dict[int, Coded]
    facts: dict[int, Coded]  # the columns of context, which have no say in what a line is
    cells: Cells
    is_split: bool  # the container gave each item of a list as a cell
    comments: dict[int, str]  # by row
    shown: dict[int, list[str]]  # all the cells of the rows above the data and of the last few

    def rows_among(self, *lists: Int32s | list[int]) -> Mask:
        found = np.zeros(len(self.lines), bool)
        for rows in lists:
            found[rows] = True
        return found

    def describe(self, row: int) -> str:
        if row in self.comments:
            return self.comments[row][:_TEXT_SHOWN]
        cells = self.cells.texts.codes[self.cells.rows == row][:_CELLS_SHOWN]
        texts = [column.at(row) for column in self.columns.values()] + self.cells.texts.values.gather(
            cells
        ).to_list()
        return ", ".join(filter(None, self.shown.get(row) or dict.fromkeys(texts)))[:_TEXT_SHOWN]


def scan(
    container: Container,
    head: Head,
    plan: Plan,
    whole: Sequence[int],
    beside: Sequence[int],
    missing: Collection[str],
    limits: Limits,
) -> Grid:
    """`whole` and `beside` list the columns to keep a value a row for, as `columns` and as `facts`."""
    width = len(head.columns)
    items = [column.number for column in plan.items]
    is_item = np.zeros(width + 2, bool)  # the last two stand for all further columns, and for comments
    is_item[items], is_item[width] = True, plan.open_ended
    wanted = sorted({*whole, *items}) if plan.layout == "long" or container.names else None
    splits = plan.separator == LIST and all(map(container.holds_lists, items))
    needs = Wanted(wanted, width, sorted({*whole, *beside}), plan.layout == "one_hot", splits)

    lines, filled, headers, cells = [], [], [], []
    columns: dict[int, list[Coded]] = {number: [] for number in needs.beside}
    comments: dict[int, str] = {}
    shown: dict[int, list[str]] = {}
    ending: deque[tuple[Batch, Int64s, int]] = deque(maxlen=2)  # the very last batch may be one row long
    first_row = 0
    for raw in container.batches(needs):
        batch = raw.cleaned()
        check_line_count(batch, limits)
        if len(commented := np.flatnonzero(batch.columns == COMMENT)):
            texts = batch.texts.values.gather(batch.texts.codes[commented])
            comments.update(zip((batch.rows[commented] + first_row).tolist(), texts, strict=True))
        counts = np.bincount(batch.rows, minlength=len(batch.lines))
        occupied = np.flatnonzero(counts)
        if batch.lines[0] < head.first_line:
            shown |= _rows(batch, occupied[batch.lines[occupied] < head.first_line][:_CELLS_SHOWN], first_row)
        if len(occupied):
            ending.append((batch, occupied[-_LAST_ROWS:], first_row))
        if not plan.open_ended:
            _refuse_overflow(batch, head)
        lines.append(batch.lines)
        filled.append(counts > 0)
        headers.append(_repeats_header(batch, head, counts, wanted))
        for number, parts in columns.items():
            parts.append(batch.beside.get(number) or batch.column(number))
        batch = batch.only(is_item.take(np.minimum(batch.columns, width)))
        cells.append(_item_cells(batch, plan, missing, first_row))
        first_row += len(batch.lines)
    last = [row for rows in ending for row in _rows(*rows).items()][-_LAST_ROWS:]
    parts_of = (columns.pop(number) for number in needs.beside)
    joined = dict(zip(needs.beside, map_ahead(_joined, parts_of, 2, 2), strict=True))
    return Grid(
        np.concatenate(lines),
        np.concatenate(filled) | (container.names is not None),
        np.concatenate(headers),
        {n: joined[n] if joined[n].values.dtype == pl.String else joined[n].cleaned() for n in sorted(whole)},
        {number: joined[number] for number in beside},
        _concat(cells),
        splits,
        comments,
        shown | dict(last),
    )


def _joined(parts: list[Coded]) -> Coded:
    column = Coded.concat(parts)
    return column.cleaned() if column.values.dtype == pl.String else column


def _rows(batch: Batch, rows: Int64s, first_row: int) -> dict[int, list[str]]:
    if not len(rows):
        return {}
    near = np.flatnonzero((batch.rows >= rows[0]) & (batch.rows <= rows[-1]))
    codes = (batch.texts.codes[near[batch.rows[near] == row][:_CELLS_SHOWN]] for row in rows)
    return {
        int(row) + first_row: batch.texts.values.gather(each).to_list()
        for row, each in zip(rows, codes, strict=True)
    }


def _refuse_overflow(batch: Batch, head: Head) -> None:
    """An unquoted delimiter moves every later cell of its line into the wrong column."""
    width = len(head.names) or len(head.columns)
    beyond = np.flatnonzero(batch.columns >= width)
    beyond = beyond[batch.lines[batch.rows[beyond]] >= head.first_line]
    if len(beyond):
        cell = beyond[batch.rows[beyond].argmin()]
        raise UnreadableInputError(
            f"Line {batch.lines[batch.rows[cell]]:,} has {quoted(batch.texts.at(cell))} in column "
            f"{batch.columns[cell] + 1}, but the table has {width} columns. Put quotes around a value that "
            "holds the delimiter, or give the column a name in the header."
        )


def _repeats_header(batch: Batch, head: Head, counts: Int64s, wanted: Sequence[int] | None) -> Mask:
    """As where several exports were joined end to end."""
    names = {number: name for number, name in enumerate(head.names) if name and head.header_line}
    if not names or not (is_name := batch.texts.values.is_in(list(names.values()))).any():
        return np.zeros(len(counts), bool)
    cells = np.flatnonzero(batch.texts.each(is_name))
    expected = pl.Series([*head.names, ""]).gather(np.minimum(batch.columns[cells], len(head.names)))
    cells = cells[(batch.texts.values.gather(batch.texts.codes[cells]) == expected).to_numpy()]
    needed = len(names) if wanted is None else len(names.keys() & set(wanted))
    matches = np.bincount(batch.rows[cells], minlength=len(counts))
    return np.asarray((matches == counts) & (matches >= max(needed, 1)))


def _item_cells(batch: Batch, plan: Plan, missing: Collection[str], first_row: int) -> Cells:
    if plan.layout == "one_hot":  # dropping the noes here is what keeps memory in step with the yeses
        values = batch.texts.values
        batch = batch.only(
            batch.texts.each((marks(values) != 0).fill_null(True) & ~values.is_in(list(missing)))
        )
    values, codes = batch.texts
    rows = batch.rows + np.int32(first_row)
    if plan.layout in ("baskets", "long"):
        is_used = np.zeros(len(values), bool)
        is_used[codes] = True
        renumbered = np.cumsum(is_used, dtype=np.int32) - np.int32(1)
        return Cells(rows, Coded(values.filter(is_used), renumbered.take(codes)))
    pairs, codes = number_distinct(batch.columns.astype(np.int64) << 32 | codes)
    return Cells(rows, Coded(values.gather(pairs & 0xFFFFFFFF), codes), (pairs >> 32).astype(np.int32))


def _concat(parts: list[Cells]) -> Cells:
    rows = np.concatenate([part.rows for part in parts])
    if parts[0].columns is None:
        return Cells(rows, Coded.concat([part.texts for part in parts]))
    # A value is made distinct by its column, written before it.
    tagged = [
        Coded(pl.Series(part.columns).cast(pl.String) + " " + part.texts.values, part.texts.codes)
        for part in parts
    ]
    values, codes = Coded.concat(tagged)
    columns, texts = values.str.splitn(" ", 2).struct.unnest()
    return Cells(rows, Coded(texts, codes), columns.cast(pl.Int32).to_numpy())
