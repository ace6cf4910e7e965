"""One pass over a file, keeping what the plan needs: a few whole columns, and the cells of items."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from mining.core.arrays import Int32s
from mining.formats.build.margins import Margins
from mining.formats.build.mentions import is_missing
from mining.formats.build.sheet import Cells, LineNumbers, Sheet
from mining.formats.containers.base import Container, Wanted
from mining.formats.detect.head import Head
from mining.formats.detect.plan import Plan
from mining.formats.detect.profile import LIST
from mining.formats.doubts import quoted
from mining.formats.errors import bad_line
from mining.formats.options import ReadOptions
from mining.formats.report import EXAMPLES, Example
from mining.formats.request import Request
from mining.formats.values.cells import Batch, Coded, Collector
from mining.formats.values.codes import EVERY, Growing, number_pairs
from mining.formats.values.numbers import marks

_MANY_ROWS = 10**7  # what their parsing took is worth giving back


def scan(
    container: Container,
    head: Head,
    plan: Plan,
    whole: Sequence[int],
    beside: Sequence[int],
    request: Request,
) -> Sheet:
    """`whole` and `beside` list the columns to keep a value a row for, as `columns` and as `facts`."""
    width = len(head.columns)
    items = [column.number for column in plan.items]
    is_item = np.zeros(width + 2, bool)  # the last two stand for all further columns, and for comments
    is_item[items], is_item[width] = True, plan.open_ended
    wanted = sorted({*whole, *items}) if plan.layout == "long" or container.names else None
    splits = plan.separator == LIST and all(map(container.holds_lists, items))
    item_column = items if plan.layout == "long" and not splits else []
    texts, is_one_hot = sorted({*whole, *item_column}), plan.layout == "one_hot"
    needs = Wanted(wanted, width, sorted({*texts, *beside}), is_one_hot, splits, bool(item_column))

    margins, lines = Margins(head, wanted, container.names is None), LineNumbers()
    columns = {number: Collector() for number in needs.beside}
    cell_rows, cell_texts = Growing(), Collector()
    for raw in container.batches(needs):
        request.limits.check("many_lines", raw.lines[-1])
        batch = margins.sift(raw)
        if not plan.open_ended:
            _refuse_overflow(batch, head)
        for number, column in columns.items():
            column.add(batch.column(number))
        if not item_column:
            batch = batch.only(is_item.take(np.minimum(batch.columns, width)))
            batch = _yeses(batch, request.options) if is_one_hot else batch
            cell_rows.add(batch.rows, lines.count)
            cell_texts.add(_item_texts(batch, plan))
        lines.add(batch.lines)
    if lines.count > _MANY_ROWS:
        pa.default_memory_pool().release_unused()
    joined = {number: column.whole() for number, column in columns.items()}
    cleaned = {
        n: each.cleaned() for n, each in joined.items() if n in texts or each.values.dtype == pl.String
    }
    if item_column:
        cells = Cells(EVERY, cleaned[items[0]]).without(cleaned[items[0]].values == "")
    else:
        cells = _cells(cell_rows.array, cell_texts.whole(), plan)
    facts = {n: cleaned[n] if joined[n].values.dtype == pl.String else joined[n] for n in beside}
    held = lines, {n: cleaned[n] for n in texts}, facts, cells, splits, margins.comments, margins.reasons
    sheet = Sheet(head, plan, request.options, request.doubts, *held, np.ones(lines.count, bool))
    if footer := margins.footer(is_table=plan.layout != "baskets"):
        first = lines.count - len(footer)
        examples = [Example.of(lines[row], cells) for row, cells in enumerate(footer[:EXAMPLES], first)]
        sheet.strike(
            sheet.rows_among(slice(first, None)), "The line is a total or note below the data.", examples
        )
    return sheet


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


def _yeses(batch: Batch, options: ReadOptions) -> Batch:
    """Dropping the noes of a one-hot file here is what keeps memory in step with the yeses."""
    values = batch.texts.values
    return batch.only(batch.texts.each((marks(values) != 0).fill_null(True) & ~is_missing(values, options)))


def _item_texts(batch: Batch, plan: Plan) -> Coded:
    """Where the column matters, it is written before the value."""
    values, codes = batch.texts
    if plan.layout in ("baskets", "long"):
        return batch.texts.compact()
    columns, places, codes = number_pairs(batch.columns, codes)
    return Coded(pl.Series(columns).cast(pl.String) + " " + values[places], codes)


def _cells(rows: Int32s, texts: Coded, plan: Plan) -> Cells:
    if plan.layout in ("baskets", "long"):
        return Cells(rows, texts)
    columns, values = texts.values.str.splitn(" ", 2).struct.unnest()
    return Cells(rows, Coded(values, texts.codes), columns.cast(pl.Int32).to_numpy())
