"""The top of a file: what lies above the table, whether a header names its columns, and a sample of rows."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from mining.core.arrays import offsets_of
from mining.core.errors import InvalidParameterError
from mining.formats.containers.base import Container
from mining.formats.detect.profile import (
    Profile,
    Row,
    find_order_lines,
    is_mark,
    is_number,
    profiles,
    repeats_within,
    shared_across,
)
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.errors import bad_option, unreadable
from mining.formats.limits import Limits
from mining.formats.options import ReadOptions
from mining.formats.request import Request
from mining.formats.values.cells import COMMENT, clean_all
from mining.formats.values.dates import is_date
from mining.formats.values.names import role_of, stem_of

_SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 100_000
_FEWEST_SAMPLE_ROWS = 40
_MOST_TITLE_ROWS = 25
_PREAMBLE = re.compile(r"sep=.?$|```|#\s|#$|//", re.IGNORECASE)
_TITLE = re.compile(
    r": |\b(report|export(ed)?|data(set)?|generated|transactions|baskets|sales|(19|20)\d\d)\b", re.I
)
_COLUMN_STEMS = {"v", "x", "col", "column", "field", "unnamed", "var"}
_ORANGE_TYPE = re.compile("[dcst]|discrete|continuous|string|time")
_ORANGE_UNUSED = ("i", "ignore", "m", "meta", "w", "weight")
_ORANGE_ROLE = re.compile(rf"(?:(?:c|class|{'|'.join(_ORANGE_UNUSED)}|\S+=\S+)(?: |$))*")
_UNIT = re.compile(r"[-\u2013—]|[(\[].*[)\]]")


class Line(NamedTuple):
    number: int
    cells: Row

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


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
    lines = _sample(container, options.skip_lines or 0, request.limits)
    if options.skip_lines is None and container.names is None:
        lines = _below_titles(lines, doubts)
    if not lines:
        raise unreadable("empty_file", "The file holds no data.")
    if container.names is not None:
        return Head(clean_all(container.names), 0, 1, [line.cells for line in lines])
    if options.header is not False and (orange := _orange(lines)):
        return orange
    position = _find_header(lines, options, doubts)
    if position is None:
        return Head([], 0, lines[0].number, [line.cells for line in lines])
    header, *body = lines[position:]
    body = [line for line in body if line.cells != header.cells]
    if not body:
        raise unreadable(
            "header_only",
            f"The file has a header ({listed(header.filled)}) and no data.",
            "If that line is data, set header=false.",
        )
    first_line = header.number + 1
    if _is_units(body[0].cells, [line.cells for line in body[1:]]):
        first_line = body.pop(0).number + 1
    rows = [line.cells for line in body]
    names = header.cells
    if len(rows) > 1 and all(len(row) == len(names) + 1 for row in rows) and _has_row_names(names, rows):
        names = ["", *names]
    return Head(names, header.number, first_line, rows)


def _orange(lines: list[Line]) -> Head | None:
    """Orange puts a line of types and a line of roles, which may be blank, under the names."""
    if len(lines) < 3 or lines[1].number != lines[0].number + 1:
        return None
    header, types, *body = lines
    roles = body.pop(0).cells if body[0].number == types.number + 1 else []
    named = [cell for cell in types.cells if _ORANGE_TYPE.fullmatch(cell)]
    are_types = all(cell in named or " " in cell for cell in types.filled) and (named or any(roles))
    if not (body and are_types and len(types.cells) > 1 and all(map(_ORANGE_ROLE.fullmatch, roles))):
        return None
    if len(header.cells) < len(types.cells) or (body[0].cells == types.cells):
        return None
    unused = [number for number, role in enumerate(roles) if role.split(" ")[0] in _ORANGE_UNUSED]
    return Head(
        header.cells, header.number, types.number + 2, [line.cells for line in body], frozenset(unused)
    )


def heads_data(head: Head) -> bool:
    """Whether most of the header's cells look like the values below them."""
    pairs = [(name, c) for name, c in zip(head.names, head.columns, strict=False) if name and not c.marks]
    alike = sum(
        (name in column.counts and len(column.counts) > 1)
        or (_has_form_of(name, column) and not column.absent)
        for name, column in pairs
    )
    return alike > len(head.names) / 2


def _sample(container: Container, skip: int, limits: Limits) -> list[Line]:
    sample: list[Line] = []
    cells = 0
    for batch in container.batches():
        if container.delimiter != " ":
            limits.check("many_columns", batch.columns.max(initial=0) + 1)
        batch = batch.only((batch.columns != COMMENT) & (batch.lines[batch.rows] > skip)).cleaned()
        limits.check("many_lines", batch.lines[-1])
        widths = np.zeros(len(batch.lines), np.int32)
        np.maximum.at(widths, batch.rows, batch.columns + 1)
        chosen = np.flatnonzero(widths >= (container.names is None))[: _SAMPLE_ROWS - len(sample)]
        fitting = np.searchsorted(np.cumsum(widths[chosen]), _SAMPLE_CELLS - cells) + 1
        chosen = chosen[: max(fitting, _FEWEST_SAMPLE_ROWS - len(sample))]
        if not len(chosen):
            continue
        top, starts = batch.only(batch.rows <= chosen[-1]), offsets_of(widths[: chosen[-1] + 1])
        texts = np.full(starts[-1], "", object)
        texts[starts[top.rows] + top.columns] = top.texts.values.gather(top.texts.codes).to_numpy()
        rows = map(
            texts.tolist().__getitem__, map(slice, starts[chosen].tolist(), starts[chosen + 1].tolist())
        )
        sample += map(Line, batch.lines[chosen].tolist(), rows)
        cells += len(texts)
        if len(sample) >= _SAMPLE_ROWS / 2 or (cells >= _SAMPLE_CELLS and len(sample) >= _FEWEST_SAMPLE_ROWS):
            break
    # Profiles are as wide as the widest row, so one very long basket must not bring a thousand short ones.
    areas = np.maximum.accumulate([len(line.cells) for line in sample] or [0]) * np.arange(1, len(sample) + 1)
    return sample[: max(int(np.searchsorted(areas, 10 * _SAMPLE_CELLS)), 5)]


def _below_titles(lines: list[Line], doubts: Doubts) -> list[Line]:
    """Drop what is plainly no data. Other titles show themselves by standing above a header."""
    while lines and _PREAMBLE.match(" ".join(lines[0].filled)) and not _is_wide(lines[0], lines):
        lines = lines[1:]
    if lines and lines[-1].cells == ["```"]:
        lines = lines[:-1]
    gaps = [i for i, (a, b) in enumerate(pairwise(lines), 1) if b.number > a.number + 1]
    seen = Counter(cell for line in lines for cell in line.filled)
    top = lines[: gaps[0]] if gaps and gaps[0] <= _MOST_TITLE_ROWS and len(gaps) < len(lines) / 2 else []
    body = lines[len(top) :]
    if not top or any(seen[cell] > 1 for line in top for cell in line.filled):
        return lines
    numeric = all(is_number(cell) for line in body for cell in line.filled)
    if numeric and not any(is_number(line.filled[0]) for line in top) and not _is_wide(top[-1], body):
        return body
    if all(len(line.filled) <= 2 for line in top) and any(_is_title(line.filled[0]) for line in top):
        return body
    alone = len(top) == len(top[0].filled) == 1 and " " in top[0].filled[0] and len(body) >= 20
    if alone and sum(n == 1 for n in seen.values()) < 0.05 * seen.total() and _header_at(lines, None) is None:
        doubts.ask(
            "skip_lines",
            f"Is {quoted(top[0].filled[0])} a title or a transaction?",
            [str(top[0].number), "0"],
        )
        return body
    return lines


def _is_title(text: str) -> bool:
    return text.endswith(":") or (" " in text and _TITLE.search(text) is not None)


def _is_wide(line: Line, lines: list[Line]) -> bool:
    """Whether it fills the table's width, as the header `#,order,item` does and a comment does not."""
    usual = Counter(len(other.cells) for other in lines).most_common(1)[0]
    return len(line.cells) == usual[0] > 1 and usual[1] >= 0.8 * len(lines) and " " not in line.cells[0][:2]


def _find_header(lines: list[Line], options: ReadOptions, doubts: Doubts) -> int | None:
    if options.header is False:
        return None
    named = [*options.transaction_column, options.item_column, *options.column, *options.ignore_column]
    wanted = {name.lower() for name in clean_all([name for name in named if name]) if not name.isdigit()}
    reach = _MOST_TITLE_ROWS if options.skip_lines is None else 1
    for position, line in enumerate(lines[:reach]):
        if wanted and wanted <= {cell.lower() for cell in line.cells}:
            return position
    if (certain := _header_at(lines, options.skip_lines)) is not None:
        return certain
    position = _first_full(lines) if options.skip_lines is None else 0
    first, body = lines[position].cells, [line.cells for line in lines[position + 1 :]]
    if options.header:
        return position if _is_even(first, body) else 0
    if options.layout in ("one_hot", "table"):
        return None if _is_like_data(first, body) else position
    if options.layout == "baskets" or _is_like_data(first, body):
        return None
    if options.layout == "long" or _stands_apart(first, body):
        doubts.ask(
            "header",
            f"Does line {lines[position].number} ({listed(filter(None, first))}) name the columns?",
            ["true", "false"],
        )
        return position
    return None


def _header_at(lines: list[Line], skip_lines: int | None) -> int | None:
    """The line that is beyond doubt a header, if any."""
    for position in dict.fromkeys([_first_full(lines) if skip_lines is None else 0, 0]):
        if _is_header(lines[position].cells, [line.cells for line in lines[position + 1 :]]):
            return position
    return None


def _first_full(lines: list[Line]) -> int:
    """The first line about as full as the table, if only short lines precede it."""
    sizes = [len(line.filled) for line in lines]
    full = sorted(sizes)[len(sizes) * 9 // 10]
    short = max(min(2, full - 1), full // 2)
    return next((position for position, size in enumerate(sizes[:_MOST_TITLE_ROWS]) if size > short), 0)


def _is_header(first: Row, body: list[Row]) -> bool:
    names = set(first) - {""}
    others = [row for row in body if row != first]
    values = {cell for row in others for cell in row}
    if names.isdisjoint(values) and _has_known_names(first, others, values):
        return True
    if _counts_columns(first, body) or _heads_its_own_names(first, body):
        return True
    if not others or sum(len(row) > len(first) + 1 for row in body) > 0.1 * len(body):
        return False
    columns = profiles([], others)
    if _heads_marks(first, columns, body):
        return True
    if _is_like_data(first, body):
        return False
    typed = [column for column in columns if _is_typed(column)]
    if typed and (len(others) > 1 or len(typed) == len(columns)):
        return True
    coded = sum(column.share(lambda text: text[0].isdigit()) == 1 for column in columns)
    if coded == len(columns) > 1 and not any(name[0].isdigit() for name in names):
        return True
    words = shared_across(columns) < 0.2 or repeats_within(others) > 0.5
    return len(others) >= 8 and words and _is_even(first, others) and _stands_apart(first, others)


def _has_known_names(first: Row, body: list[Row], values: set[str]) -> bool:
    names = [name for name in first if name]
    stems = Counter(stem for name in names if (stem := stem_of(name)) is not None)
    if stems and not any(stem_of(value) in stems for value in values if not value.isdigit()):
        stem, count = stems.most_common(1)[0]
        if count > 1 and stem and (stem in _COLUMN_STEMS or role_of(stem) == "item"):
            return bool(body) or bool(re.match(r"[A-Z][a-z]+ ", names[-1]))
        if (
            count > 2
            and len(body) > 2
            and names[-1].endswith(str(count))
            and max(map(len, body)) <= len(first)
        ):
            return True
    known = sum(role_of(name) is not None or name.lower() == "values" for name in names)
    if not body and role_of(names[0]) in ("id", "transaction"):
        return True
    fits = bool(body) and all(len(row) <= len(first) for row in body)
    return known == len(names) or known >= 2 or (known == 1 and fits and _is_even(first, body))


def _counts_columns(first: Row, body: list[Row]) -> bool:
    """0, 1, 2 over words or other numbers, as pandas writes for columns with no names."""
    names = first[first[0] == "" :]
    if len(names) < 2 or names not in ([str(n + start) for n in range(len(names))] for start in (0, 1)):
        return False
    cells = [cell for row in body for cell in row[1:] if cell]
    is_apart = (
        names[0] == "0" and len(body) >= 4 and len(first) >= max(map(len, body)) and not {*names} & {*cells}
    )
    return is_apart or sum(map(is_number, cells)) < len(cells) / 2


def _heads_its_own_names(first: Row, body: list[Row]) -> bool:
    """Each column holds its own name or nothing, which leaves gaps that no list of baskets has."""
    return (
        len(body) >= 8
        and sum("" in row for row in body) > len(body) / 2
        and all(cell in ("", name) for row in body for name, cell in zip_longest(first, row, fillvalue=""))
    )


def _heads_marks(first: Row, columns: list[Profile], body: list[Row]) -> bool:
    """Names over columns of yes and no. Such names may well be numbers."""
    if first in body or len(set(first)) < len(first) - first.count(""):
        return False
    named = [(name, column) for name, column in zip(first, columns, strict=False) if name and column.counts]
    marked = [(name, column) for name, column in named if column.marks]
    unlike = sum(not is_mark(name) for name, _ in marked)
    letters = any(len(text) == 1 and text.isalpha() for _, column in marked for text in column.counts)
    are_flags = all(len(column.counts) > 1 and "" not in column.cells for _, column in marked)
    return (are_flags and unlike == len(marked) > 1 and len(body) >= 4 and not letters) or (
        len(marked) >= max(len(named) - 1, 2)
        and unlike >= max(len(marked) - 2, len(marked) / 2)
        and (len(body) >= 4 or not letters)
    )


def _is_typed(column: Profile) -> bool:
    are_ids = column.numbered and column.unique and len(column.cells) >= 5
    return column.dates or column.numbers or are_ids or (column.marks and len(column.cells) >= 4)


def _has_form_of(cell: str, column: Profile) -> bool:
    stem = stem_of(cell)
    return (
        (column.numbers and (cell[0].isdigit() or is_number(cell)))
        or (column.dates and (cell[0].isdigit() or is_date(cell)))
        or (stem is not None and column.share(lambda text: stem_of(text) == stem) > 0.5)
        or (
            column.coded
            and bool(re.search(r"\d", cell))
            and column.share(lambda text: text[:3] == cell[:3]) > 0.5
        )
    )


def _is_like_data(first: Row, body: list[Row]) -> bool:
    """Whether the line's cells come again below, or have the form of the cells under them."""
    names = [name for name in first if name]
    others = [row for row in body if row != first]
    if len(others) < 0.9 * len(body):
        return True
    values = {cell for row in others for cell in row}
    if sum(name in values for name in names) > len(names) / 5 * (len(others) >= 5):
        return True
    columns = profiles([], others)
    alike = sum(_has_form_of(name, column) for name, column in zip(first, columns, strict=False) if name)
    return alike > len(names) / 5 * (len(names) > 5)


def _is_even(first: Row, body: list[Row]) -> bool:
    filled = sum(len(row) - row.count("") for row in body)
    fitting = sum(len(row) <= len(first) for row in body)
    return filled >= 0.8 * (len(first) - first.count("")) * len(body) and fitting >= 0.9 * len(body)


def _stands_apart(first: Row, body: list[Row]) -> bool:
    """Whether the line is as wide as any, and alone in sharing no value with another."""
    seen = Counter(cell for row in body for cell in set(row))
    loners = sum(all(seen[cell] == 1 for cell in row if cell) for row in body)
    # Good and Turing's estimate of the chance that a further cell holds a new value.
    novelty = (sum(count == 1 for count in seen.values()) + 1) / (seen.total() + 1)
    return (
        len(first) == max(map(len, body), default=0) > 1
        and any(len(name) > 1 for name in first)
        and not any(seen[name] for name in first if name)
        and loners <= 0.02 * len(body) + _is_even(first, body)
        and (len(body) >= (3 if _is_even(first, body) else 20) or novelty ** len(first) < 0.002)
    )


def _is_units(row: Row, below: list[Row]) -> bool:
    """A second header line such as `-, , kg, $`: words over the numbers, and nothing over the words."""
    pairs = [(cell, column) for cell, column in zip(row, profiles([], below[:50]), strict=False) if cell]
    return (
        len(below) > 1
        and any(column.numbers for _, column in pairs)
        and not any(cell in column.cells for cell, column in pairs)
        and all(
            _UNIT.fullmatch(cell)
            or (
                (column.numbers or column.dates)
                and not is_mark(cell)
                and not re.search(r"\d|^(\?|NA)$", cell)
            )
            for cell, column in pairs
        )
    )


def _has_row_names(names: Row, rows: list[Row]) -> bool:
    """R writes no name over its column of row names."""
    return len(names) > 1 and role_of(names[0]) not in ("id", "transaction") and profiles([], rows)[0].unique
