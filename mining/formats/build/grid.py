"""One pass over a file, keeping what the plan needs: a few whole columns, and the cells of items."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from mining.core.arrays import Int32s, Mask
from mining.formats.build.margins import Margins
from mining.formats.containers.base import Container, Wanted, check_line_count
from mining.formats.detect.head import Head
from mining.formats.detect.plan import Plan
from mining.formats.detect.profile import LIST
from mining.formats.doubts import quoted
from mining.formats.errors import bad_line
from mining.formats.options import Limits
from mining.formats.report import CELLS_SHOWN, Example
from mining.formats.values.cells import Batch, Coded, Collector
from mining.formats.values.codes import EVERY, Growing, Rows, number_distinct, rows_where
from mining.formats.values.numbers import marks

_MANY_ROWS = 10**7  # what their parsing took is worth giving back


class Cells(NamedTuple):
    """Cell i lies in row `rows[i]`. Where the column matters, each value belongs to one column."""

    rows: Rows
    texts: Coded
    columns: Int32s | None = None  # for each value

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


@dataclass(frozen=True)
class Grid:
    """A row is a line of data."""

    lines: LineNumbers
    columns: dict[int, Coded]
    facts: dict[int, Coded]  # the columns of context, which have no say in what a line is
    cells: Cells
    is_split: bool  # the container gave each item of a list as a cell
    margins: Margins

    def __len__(self) -> int:
        return self.lines.count

    def rows_among(self, *lists: Rows) -> Mask:
        found = np.zeros(len(self), bool)
        for rows in lists:
            found[rows] = True
        return found

    def example(self, row: int) -> Example:
        rows, (values, codes), _ = self.cells
        cells = codes[row : row + 1] if isinstance(rows, slice) else codes[rows == row][:CELLS_SHOWN]
        texts = [column.at(row) for column in self.columns.values()] + values.gather(cells).to_list()
        return Example.of(self.lines[row], dict.fromkeys(texts))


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
    item_column = items if plan.layout == "long" and not splits else []
    needs = Wanted(wanted, width, sorted({*whole, *beside, *item_column}), plan.layout == "one_hot", splits)

    margins, lines = Margins(head, wanted, container.names is None), LineNumbers()
    columns = {number: Collector() for number in needs.beside}
    cell_rows, cell_texts = Growing(), Collector()
    for raw in container.batches(needs):
        check_line_count(raw.lines[-1], limits)
        batch = margins.sift(raw)
        if not plan.open_ended:
            _refuse_overflow(batch, head)
        for number, column in columns.items():
            column.add(batch.column(number))
        if not item_column:
            batch = batch.with_cells(wanted)
            batch = _marked(batch.only(is_item.take(np.minimum(batch.columns, width))), plan, missing)
            cell_rows.add(batch.rows, lines.count)
            cell_texts.add(_item_texts(batch, plan))
        lines.add(batch.lines)
    if lines.count > _MANY_ROWS:
        pa.default_memory_pool().release_unused()
    joined = {number: column.whole() for number, column in columns.items()}
    texts = sorted({*whole, *item_column})
    cleaned = {
        number: column.cleaned()
        for number, column in joined.items()
        if number in texts or column.values.dtype == pl.String
    }
    if item_column:
        cells = Cells(EVERY, cleaned[items[0]]).without(cleaned[items[0]].values == "")
    else:
        cells = _cells(cell_rows.array, cell_texts.whole(), plan)
    facts = {n: cleaned[n] if joined[n].values.dtype == pl.String else joined[n] for n in beside}
    return Grid(lines, {n: cleaned[n] for n in texts}, facts, cells, splits, margins)


def _refuse_overflow(batch: Batch, head: Head) -> None:
    """An unquoted delimiter moves every later cell of its line into the wrong column."""
    width = len(head.names) or len(head.columns)
    beyond = np.flatnonzero(batch.columns >= width)
    if len(beyond):
        cell = beyond[batch.rows[beyond].argmin()]
        raise bad_line(
            "extra_cell",
            batch.lines[batch.rows[cell]],
            f"has {quoted(batch.texts.at(cell))} in column {batch.columns[cell] + 1}, but the table has "
            f"{width} columns. Put quotes around a value that holds the delimiter, or give the column a name "
            "in the header.",
        )


def _marked(batch: Batch, plan: Plan, missing: Collection[str]) -> Batch:
    """Dropping the noes of a one-hot file here is what keeps memory in step with the yeses."""
    if plan.layout != "one_hot":
        return batch
    values = batch.texts.values
    return batch.only(batch.texts.each((marks(values) != 0).fill_null(True) & ~values.is_in(list(missing))))


def _item_texts(batch: Batch, plan: Plan) -> Coded:
    """Where the column matters, it is written before the value."""
    values, codes = batch.texts
    if plan.layout in ("baskets", "long"):
        return batch.texts.compact()
    pairs, codes = number_distinct(batch.columns.astype(np.int64) << 32 | codes)
    return Coded(pl.Series(pairs >> 32).cast(pl.String) + " " + values.gather(pairs & 0xFFFFFFFF), codes)


def _cells(rows: Int32s, texts: Coded, plan: Plan) -> Cells:
    if plan.layout in ("baskets", "long"):
        return Cells(rows, texts)
    columns, values = texts.values.str.splitn(" ", 2).struct.unnest()
    return Cells(rows, Coded(values, texts.codes), columns.cast(pl.Int32).to_numpy())
