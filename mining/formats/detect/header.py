"""Whether a line names the columns below it."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest

from mining.formats.detect.profile import (
    Profile,
    Row,
    is_mark,
    is_number,
    profiles,
    repeats_within,
    shared_across,
)
from mining.formats.values.dates import is_date
from mining.formats.values.names import role_of, stem_of

_COLUMN_STEMS = {"v", "x", "col", "column", "field", "unnamed", "var"}


@dataclass
class FirstLine:
    cells: Row
    below: list[Row]

    def __post_init__(self) -> None:
        self.names = list(filter(None, self.cells))
        self.body = [row for row in self.below if row != self.cells]  # joined exports repeat their header
        self._values = set(chain.from_iterable(self.body))

    @cached_property
    def _columns(self) -> list[Profile]:
        return profiles([], self.body)

    @cached_property
    def is_header(self) -> bool:
        """Beyond doubt."""
        body = self.body
        if self._has_known_names() or self._counts_columns() or self._heads_its_own_names():
            return True
        if not body or sum(len(row) > len(self.cells) + 1 for row in body) > 0.1 * len(self.below):
            return False
        if self._heads_marks():
            return True
        if self.is_like_data:
            return False
        columns = self._columns
        typed = sum(map(_is_typed, columns))
        if typed and (len(body) > 1 or typed == len(columns)):
            return True
        coded = sum(column.share(lambda text: text[0].isdigit()) == 1 for column in columns)
        if coded == len(columns) > 1 and not any(name[0].isdigit() for name in self.names):
            return True
        words = shared_across(columns) < 0.2 or repeats_within(body) > 0.5
        return len(body) >= 8 and words and self.is_even and self.stands_apart

    @cached_property
    def is_like_data(self) -> bool:
        """Whether the line's cells come again below, or have the form of the cells under them."""
        names, few = self.names, len(self.names) / 5
        if len(self.body) < 0.9 * len(self.below):
            return True
        if sum(name in self._values for name in names) > few * (len(self.body) >= 5):
            return True
        pairs = zip(self.cells, self._columns, strict=False)
        return sum(has_form_of(name, column) for name, column in pairs if name) > few * (len(names) > 5)

    @cached_property
    def is_even(self) -> bool:
        filled = sum(len(row) - row.count("") for row in self.body)
        fitting = sum(len(row) <= len(self.cells) for row in self.body)
        return filled >= 0.8 * len(self.names) * len(self.body) and fitting >= 0.9 * len(self.body)

    @property
    def stands_apart(self) -> bool:
        """Whether the line is as wide as any, and alone in sharing no value with another."""
        body, seen = self.body, Counter(cell for row in self.body for cell in set(row))
        loners = sum(all(seen[cell] == 1 for cell in row if cell) for row in body)
        # Good and Turing's estimate of the chance that a further cell holds a new value.
        novelty = (sum(count == 1 for count in seen.values()) + 1) / (seen.total() + 1)
        return (
            len(self.cells) == max(map(len, body), default=0) > 1
            and any(len(name) > 1 for name in self.names)
            and self._values.isdisjoint(self.names)
            and loners <= 0.02 * len(body) + self.is_even
            and (len(body) >= (3 if self.is_even else 20) or novelty ** len(self.cells) < 0.002)
        )

    def _has_known_names(self) -> bool:
        names, body = self.names, self.body
        if not self._values.isdisjoint(names):
            return False
        fits = bool(body) and max(map(len, body)) <= len(self.cells)
        stems = Counter(stem for name in names if (stem := stem_of(name)) is not None)
        if stems and not any(stem_of(value) in stems for value in self._values if not value.isdigit()):
            stem, count = stems.most_common(1)[0]
            if count > 1 and stem and (stem in _COLUMN_STEMS or role_of(stem) == "item"):
                return bool(body) or bool(re.match(r"[A-Z][a-z]+ ", names[-1]))
            if count > 2 and len(body) > 2 and names[-1].endswith(str(count)) and fits:
                return True
        known = sum(role_of(name) is not None or name.lower() == "values" for name in names)
        if not body and role_of(names[0]) in ("id", "transaction"):
            return True
        return known == len(names) or known >= 2 or (known == 1 and fits and self.is_even)

    def _counts_columns(self) -> bool:
        """0, 1, 2 over words or other numbers, as pandas writes for columns with no names."""
        names, below = self.cells[self.cells[0] == "" :], self.below
        if len(names) < 2 or names not in ([str(n + start) for n in range(len(names))] for start in (0, 1)):
            return False
        cells = [cell for row in below for cell in row[1:] if cell]
        fits = len(below) >= 4 and len(self.cells) >= max(map(len, below))
        is_apart = names[0] == "0" and fits and set(names).isdisjoint(cells)
        return is_apart or sum(map(is_number, cells)) < len(cells) / 2

    def _heads_its_own_names(self) -> bool:
        """Each column holds its own name or nothing, which leaves gaps that no list of baskets has."""
        below = self.below
        pairs = chain.from_iterable(zip_longest(self.cells, row, fillvalue="") for row in below)
        has_gaps = len(below) >= 8 and sum("" in row for row in below) > len(below) / 2
        return has_gaps and all(cell in ("", name) for name, cell in pairs)

    def _heads_marks(self) -> bool:
        """Names over columns of yes and no. Such names may well be numbers."""
        if len(self.body) < len(self.below) or len(set(self.cells)) < len(self.names):
            return False
        named = [(name, c) for name, c in zip(self.cells, self._columns, strict=False) if name and c.counts]
        marked = [(name, column) for name, column in named if column.marks]
        unlike, are_enough = sum(not is_mark(name) for name, _ in marked), len(self.body) >= 4
        letters = any(len(text) == 1 and text.isalpha() for _, column in marked for text in column.counts)
        are_flags = all(len(column.counts) > 1 and "" not in column.cells for _, column in marked)
        return (are_flags and unlike == len(marked) > 1 and are_enough and not letters) or (
            len(marked) >= max(len(named) - 1, 2)
            and unlike >= max(len(marked) - 2, len(marked) / 2)
            and (are_enough or not letters)
        )


def _is_typed(column: Profile) -> bool:
    are_ids = column.numbered and column.unique and len(column.cells) >= 5
    return column.dates or column.numbers or are_ids or (column.marks and len(column.cells) >= 4)


def has_form_of(cell: str, column: Profile) -> bool:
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
