"""From cells to mentions of items. This is the only step that differs from layout to layout."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, offsets_of
from mining.formats.build.sheet import Cells, Sheet
from mining.formats.build.tables import column_values
from mining.formats.detect.profile import LIST
from mining.formats.errors import UnreadableInputError
from mining.formats.options import ReadOptions
from mining.formats.values.cells import Coded, clean, clean_all
from mining.formats.values.codes import Rows, counts_of, rows_at, taken
from mining.formats.values.lists import parse_lists
from mining.formats.values.numbers import marks


@dataclass
class Mentions:
    """Mention i is of `names.values[names.codes[i]]`, in row `rows[i]`. The values may repeat."""

    rows: Rows
    names: Coded
    attributes: pl.Series | None = None  # for a table, each value's column
    empty_rows: Int32s = field(default_factory=lambda: np.empty(0, np.int32))  # those that say `[]`
    missing_count: int = 0
    bin_edges: dict[str, list[float]] = field(default_factory=dict)


def is_missing(texts: pl.Series, options: ReadOptions) -> pl.Series:
    if not options.missing:
        return pl.Series(np.zeros(len(texts), bool))
    missing = pl.Series(clean_all(options.missing), dtype=pl.String)
    if options.case == "keep":
        return texts.is_in(missing.to_list())
    return texts.str.to_lowercase().is_in(missing.str.to_lowercase().to_list())


def find_mentions(sheet: Sheet, edges: Mapping[str, list[float]]) -> Mentions:
    """`edges` are bins to use again."""
    plan, cells = sheet.plan, sheet.cells
    cells = cells if isinstance(sheet.rows, slice) else cells.only(taken(sheet.kept, cells.rows))
    if plan.layout == "one_hot":
        return _from_marks(cells, sheet)
    empty_rows = np.empty(0, np.int32)
    if plan.separator and not sheet.is_split:
        cells, empty_rows = _split(cells, plan.separator)
    if sheet.options.trim:
        texts = Coded(cells.texts.values.str.strip_chars(f"{sheet.options.trim} "), cells.texts.codes)
        cells = cells._replace(texts=texts).without(texts.values == "")
    count = len(cells.texts.codes)
    cells = cells.without(is_missing(cells.texts.values, sheet.options)) if sheet.options.missing else cells
    mentions = (
        _from_table(cells, sheet, edges) if plan.layout == "table" else Mentions(cells.rows, cells.texts)
    )
    mentions.empty_rows = empty_rows
    mentions.missing_count += count - len(cells.texts.codes)
    return mentions


def _split(cells: Cells, separator: str) -> tuple[Cells, Int32s]:
    values, codes = cells.texts
    lists = parse_lists(values) if separator == LIST else values.str.split(separator.strip() or " ")
    lengths = lists.list.len().to_numpy().astype(np.int64)
    parts = Coded.of(pl.Series(lists.rechunk().to_arrow().flatten(), dtype=pl.String))
    sizes = lengths[codes]
    starts = offsets_of(sizes)
    positions = np.arange(starts[-1]) + np.repeat(offsets_of(lengths)[codes] - starts[:-1], sizes)
    texts = Coded(clean(parts.values), parts.codes[positions])
    rows = rows_at(cells.rows, np.arange(len(codes), dtype=np.int32))
    split = Cells(np.repeat(rows, sizes), texts)
    return split.without(texts.values == ""), rows[sizes == 0]


def _refuse_value(cells: Cells, value: int, sheet: Sheet, problem: str) -> UnreadableInputError:
    row = rows_at(cells.rows, np.flatnonzero(cells.texts.codes == value)).min()
    advice = "Correct it, list it in `missing`, or leave the column out with `ignore_column`."
    column = sheet.head.columns[cells.columns[value]].name
    return sheet.bad_cell(row, column, cells.texts.values[value], f"{problem}.", advice)


def _from_marks(cells: Cells, sheet: Sheet) -> Mentions:
    signs, columns = marks(cells.texts.values), cells.columns
    if len(unread := cells.texts.codes[cells.texts.each(signs.is_null())]):
        raise _refuse_value(cells, int(unread[0]), sheet, "which is neither a number nor a yes or no")
    negative = cells.texts.each(signs < 0)
    if negative.any():
        sheet.doubts.note(f"{negative.sum():,} cells hold negative numbers, which count as no.")
    cells = cells.only(~negative)
    names = pl.Series([column.name for column in sheet.head.columns], dtype=pl.String)
    return Mentions(cells.rows, Coded(names, taken(columns, cells.texts.codes)))


def _from_table(cells: Cells, sheet: Sheet, edges: Mapping[str, list[float]]) -> Mentions:
    counts = counts_of(cells.texts.codes, len(cells.columns))
    used = np.flatnonzero(counts)
    used = used[np.argsort(cells.columns[used], kind="stable")]
    numbers, starts = np.unique(cells.columns[used], return_index=True)
    edges = {name.lower(): cuts for name, cuts in edges.items()}
    bin_edges = {}
    texts, attributes, seen = [pl.Series([None], dtype=pl.String)], [""], set()
    for number, positions in zip(numbers.tolist(), np.split(used, starts[1:]), strict=False):
        name = sheet.head.columns[number].name
        name = f"{name} ({number + 1})" if name.lower() in seen else name
        seen.add(name.lower())
        column = cells.texts.values[positions]
        values = column_values(name, column, counts[positions], edges.get(name.lower()), sheet)
        if values.stray is not None:
            raise _refuse_value(cells, int(positions[values.stray]), sheet, "whose other values are numbers")
        if values.edges is not None:
            bin_edges[name] = values.edges
        texts.append(values.texts)
        attributes += [name] * len(positions)
    renumbered = np.zeros(len(counts), np.int32)
    renumbered[used] = np.arange(1, len(used) + 1)
    names = Coded(pl.concat(texts), taken(renumbered, cells.texts.codes))
    rows, present, _ = Cells(cells.rows, names).without(names.values.is_null())
    missing = len(names.codes) - len(present.codes)
    return Mentions(rows, present, pl.Series(attributes), missing_count=missing, bin_edges=bin_edges)
