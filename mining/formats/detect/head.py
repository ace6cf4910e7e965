"""The top of a file: what lies above the table, whether a header names its columns, and a sample of rows."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from mining.core.arrays import Int32s, Int64s
from mining.core.errors import InvalidParameterError
from mining.formats.containers.base import Container
from mining.formats.detect.header import FirstLine, has_form_of
from mining.formats.detect.profile import Profile, Row, find_order_lines, is_mark, is_number, profiles
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.errors import bad_option, unreadable
from mining.formats.limits import Limits
from mining.formats.options import ReadOptions
from mining.formats.request import Request
from mining.formats.values.cells import COMMENT, Batch, clean_all
from mining.formats.values.names import role_of

_SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 100_000
_FEWEST_SAMPLE_ROWS = 40
_MOST_TITLE_ROWS = 25
_PREAMBLE = re.compile(r"sep=.?$|```|#\s|#$|//", re.IGNORECASE)
_TITLE = re.compile(
    r": |\b(report|export(ed)?|data(set)?|generated|transactions|baskets|sales|(19|20)\d\d)\b", re.I
)
_ORANGE_TYPE = re.compile("[dcst]|discrete|continuous|string|time")
_ORANGE_UNUSED = ("i", "ignore", "m", "meta", "w", "weight")
_ORANGE_ROLE = re.compile(rf"(?:(?:c|class|{'|'.join(_ORANGE_UNUSED)}|\S+=\S+)(?: |$))*")
_UNIT = re.compile(r"[-\u2013—]|[(\[].*[)\]]")


@dataclass(frozen=True)
class Head:
    names: list[str]  # empty if there is no header
    header_line: int  # 0 if no line is the header
    first_line: int  # of the data
    rows: list[Row]  # the first rows of data that are not blank
    unused: frozenset[int] = frozenset()  # the columns that the file itself marks as holding no items

    @cached_property
    def columns(self) -> list[Profile]:
        return profiles(self.names, self.rows)

    @cached_property
    def order_lines(self) -> list[Profile]:
        return find_order_lines(self.columns)

    @property
    def is_ragged(self) -> bool:
        """Whether many rows are wider than the header."""
        wider = (len(row) > len(self.names) for row in self.rows)
        return len(self.columns) > len(self.names) and sum(wider) > 0.1 * len(self.rows)

    def find(self, name: str) -> Profile | None:
        """By exact name, then in any case, then by position."""
        wanted = clean_all([name])[0]
        for fold in (str, str.lower):
            if found := [column for column in self.columns if fold(column.name) == fold(wanted)]:
                if len(found) > 1:
                    positions = " and ".join(str(column.number + 1) for column in found[:5])
                    cause = f"Columns {positions} are all named {quoted(name)}. Give a position instead."
                    raise InvalidParameterError(
                        cause, reason="ambiguous_column", cause=cause, column=name[:200]
                    )
                return found[0]
        return next((column for column in self.columns if str(column.number + 1) == wanted), None)

    def name_of(self, *columns: Profile) -> str:
        """What `several` knows them by."""
        names = [
            column.name
            if self._name_counts[column.name.lower()] == 1 and (len(columns) == 1 or "," not in column.name)
            else str(column.number + 1)
            for column in columns
        ]
        return ",".join(names)

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(column.name.lower() for column in self.columns)

    def several(self, names: list[str], parameter: str) -> list[Profile]:
        """One value may list several columns, with commas between them."""
        found = []
        for name in filter(None, names):
            parts = [name] if self.find(name) or not all(map(self.find, name.split(","))) else name.split(",")
            found += [self.column(part, parameter) for part in parts]
        return list(dict.fromkeys(found))

    def column(self, name: str, parameter: str) -> Profile:
        if found := self.find(name):
            return found
        names = [column.name for column in self.columns]
        has = f"Its columns are {listed(names)}" if self.names else f"Its columns are 1 to {len(names)}"
        cause, advice = (
            f"The file has no column {quoted(name)}. {has}.",
            "No `header` was found." * (not self.names),
        )
        raise bad_option(parameter, "unknown_column", cause, advice, column=name[:200], choices=names[:20])


def read_head(container: Container, request: Request) -> Head:
    options, doubts = request.options, request.doubts
    lines, rows = _sample(container, options.skip_lines or 0, request.limits)
    if options.skip_lines is None and container.names is None:
        table = _below_titles(lines, rows, doubts)
        lines, rows = lines[table], rows[table]
    if not rows:
        raise unreadable("empty_file", "The file holds no data.")
    if container.names is not None:
        return Head(clean_all(container.names), 0, 1, rows)
    if options.header is not False and (orange := _orange(lines, rows)):
        return orange
    if (position := _find_header(lines, rows, options, doubts)) is None:
        return Head([], 0, lines[0], rows)
    names, first_line = rows[position], lines[position] + 1
    body = [row for row in rows[position + 1 :] if row != names]
    if not body:
        cause = f"The file has a header ({listed(filter(None, names))}) and no data."
        raise unreadable("header_only", cause, "If that line is data, set header=false.")
    if _is_units(body[0], body[1:]):
        first_line = lines[rows.index(body.pop(0), position)] + 1
    if len(body) > 1 and all(len(row) == len(names) + 1 for row in body) and _has_row_names(names, body):
        names = ["", *names]
    return Head(names, lines[position], first_line, body)


def _orange(lines: list[int], rows: list[Row]) -> Head | None:
    """Orange puts a line of types and a line of roles, which may be blank, under the names."""
    if len(rows) < 3 or lines[1] != lines[0] + 1:
        return None
    names, types, *body = rows
    roles = body.pop(0) if lines[2] == lines[1] + 1 else []
    named = list(filter(_ORANGE_TYPE.fullmatch, types))
    are_types = all(cell in named or " " in cell for cell in types if cell) and (named or any(roles))
    fits = body and body[0] != types and 1 < len(types) <= len(names)
    if not (fits and are_types and all(map(_ORANGE_ROLE.fullmatch, roles))):
        return None
    unused = (number for number, role in enumerate(roles) if role.split(" ")[0] in _ORANGE_UNUSED)
    return Head(names, lines[0], lines[1] + 2, body, frozenset(unused))


def heads_data(head: Head) -> bool:
    """Whether most of the header's cells look like the values below them."""
    pairs = [(name, c) for name, c in zip(head.names, head.columns, strict=False) if name and not c.marks]
    alike = sum(
        (name in column.counts and len(column.counts) > 1)
        or (has_form_of(name, column) and not column.absent)
        for name, column in pairs
    )
    return alike > len(head.names) / 2


def _sample(container: Container, skip: int, limits: Limits) -> tuple[list[int], list[Row]]:
    """The first rows that are not blank, and the line of each."""
    lines, rows, cells, widest = list[int](), list[Row](), 0, 0
    for batch in container.batches():
        if container.delimiter != " ":
            limits.check("many_columns", batch.columns.max(initial=0) + 1)
        batch = batch.only((batch.columns != COMMENT) & (batch.lines[batch.rows] > skip)).cleaned()
        limits.check("many_lines", batch.lines[-1])
        widths = np.zeros(len(batch.lines), np.int32)
        np.maximum.at(widths, batch.rows, batch.columns + 1)
        chosen = np.flatnonzero(widths >= (container.names is None))[: _SAMPLE_ROWS - len(rows)]
        fitting = widths[chosen].cumsum().searchsorted(_SAMPLE_CELLS - cells) + 1
        chosen = chosen[: max(fitting, _FEWEST_SAMPLE_ROWS - len(rows))]
        # Profiles are as wide as the widest row, so one very long basket must not bring 1,000 short ones.
        areas = np.maximum.accumulate(widths[chosen].clip(widest)) * (np.arange(len(chosen)) + len(rows) + 1)
        affordable = max(int(areas.searchsorted(10 * _SAMPLE_CELLS)), 5 - len(rows))
        is_cut, chosen = affordable < len(chosen), chosen[:affordable]
        if len(chosen):
            rows += _rows_of(batch, chosen, widths[chosen])
            lines += batch.lines[chosen].tolist()
            cells, widest = cells + widths[chosen].sum(), max(widest, widths[chosen].max())
        if is_cut or len(rows) >= (_FEWEST_SAMPLE_ROWS if cells >= _SAMPLE_CELLS else _SAMPLE_ROWS / 2):
            break
    return lines, rows


def _rows_of(batch: Batch, chosen: Int64s, widths: Int32s) -> list[Row]:
    """All rows that have a cell, up to the last of these, must be among them."""
    top = batch.only(batch.rows <= chosen[-1])
    grid, (values, codes) = np.full((len(chosen), widths.max()), "", object), top.texts.compact()
    grid[chosen.searchsorted(top.rows), top.columns] = values.to_numpy()[codes]
    rows: list[Row] = grid.tolist()
    short = np.flatnonzero(widths < grid.shape[1])
    for row, width in zip(short.tolist(), widths[short].tolist(), strict=True):
        del rows[row][width:]
    return rows


def _below_titles(lines: list[int], rows: list[Row], doubts: Doubts) -> slice:
    """The rows without what is plainly no data. Other titles show themselves by standing above a header."""
    start, end = 0, len(rows) - (rows[-1:] == [["```"]])
    while (
        start < end
        and _PREAMBLE.match(" ".join(filter(None, rows[start])))
        and not _is_wide(rows[start], rows[start:])
    ):
        start += 1
    lines, rows, whole = lines[start:end], rows[start:end], slice(start, end)
    gaps = [place for place, (line, after) in enumerate(pairwise(lines), 1) if after > line + 1]
    if not gaps or gaps[0] > _MOST_TITLE_ROWS or len(gaps) >= len(rows) / 2:
        return whole
    top, body = [list(filter(None, row)) for row in rows[: gaps[0]]], rows[gaps[0] :]
    seen, below = Counter(filter(None, chain(*rows))), slice(start + len(top), end)
    if any(seen[cell] > 1 for cell in chain(*top)):
        return whole
    numeric = all(map(is_number, filter(None, chain(*body))))
    if numeric and not any(is_number(row[0]) for row in top) and not _is_wide(rows[len(top) - 1], body):
        return below
    if all(len(row) <= 2 for row in top) and any(_is_title(row[0]) for row in top):
        return below
    alone = len(top) == len(top[0]) == 1 and " " in top[0][0] and len(body) >= 20
    if (
        alone
        and sum(n == 1 for n in seen.values()) < 0.05 * seen.total()
        and _header_at(rows, _first_full(rows)) is None
    ):
        doubts.ask("skip_lines", f"Is {quoted(top[0][0])} a title or a transaction?", [str(lines[0]), "0"])
        return below
    return whole


def _is_title(text: str) -> bool:
    return text.endswith(":") or (" " in text and _TITLE.search(text) is not None)


def _is_wide(row: Row, rows: list[Row]) -> bool:
    """Whether it fills the table's width, as the header `#,order,item` does and a comment does not."""
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return len(row) == width > 1 and count >= 0.8 * len(rows) and " " not in row[0][:2]


def _find_header(lines: list[int], rows: list[Row], options: ReadOptions, doubts: Doubts) -> int | None:
    if options.header is False:
        return None
    named = [*options.transaction_column, options.item_column, *options.column, *options.ignore_column]
    wanted = {name.lower() for name in clean_all([name for name in named if name]) if not name.isdigit()}
    for position, row in enumerate(rows[: _MOST_TITLE_ROWS if options.skip_lines is None else 1]):
        if wanted and wanted <= set(map(str.lower, row)):
            return position
    position = _first_full(rows) if options.skip_lines is None else 0
    if (certain := _header_at(rows, position)) is not None:
        return certain
    first = FirstLine(rows[position], rows[position + 1 :])
    if options.header:
        return position if first.is_even else 0
    if (
        options.layout == "baskets"
        or first.is_like_data
        or (options.layout == "auto" and not first.stands_apart)
    ):
        return None
    if options.layout in ("auto", "long"):
        detail = f"Does line {lines[position]} ({listed(first.names)}) name the columns?"
        doubts.ask("header", detail, ["true", "false"])
    return position


def _header_at(rows: list[Row], first_full: int) -> int | None:
    """The row that is beyond doubt a header, if any."""
    return next(
        (n for n in dict.fromkeys([first_full, 0]) if FirstLine(rows[n], rows[n + 1 :]).is_header), None
    )


def _first_full(rows: list[Row]) -> int:
    """The first row about as full as the table, if only short ones precede it."""
    sizes = [len(row) - row.count("") for row in rows]
    full = sorted(sizes)[len(sizes) * 9 // 10]
    short = max(min(2, full - 1), full // 2)
    return next((position for position, size in enumerate(sizes[:_MOST_TITLE_ROWS]) if size > short), 0)


def _is_units(row: Row, below: list[Row]) -> bool:
    """A second header line such as `-, , kg, $`: words over the numbers, and nothing over the words."""
    pairs = [(cell, column) for cell, column in zip(row, profiles([], below[:50]), strict=False) if cell]
    has_numbers = len(below) > 1 and any(column.numbers for _, column in pairs)
    return has_numbers and all(cell not in column.cells and _is_unit(cell, column) for cell, column in pairs)


def _is_unit(cell: str, column: Profile) -> bool:
    is_word = not (is_mark(cell) or re.search(r"\d|^(\?|NA)$", cell))
    return bool(_UNIT.fullmatch(cell)) or (is_word and (column.numbers or column.dates))


def _has_row_names(names: Row, rows: list[Row]) -> bool:
    """R writes no name over its column of row names."""
    return len(names) > 1 and role_of(names[0]) not in ("id", "transaction") and profiles([], rows)[0].unique
