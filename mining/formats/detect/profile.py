"""What the first rows of a column look like."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, filterfalse, groupby, pairwise, zip_longest
from math import sqrt

from mining.formats.values.dates import is_date
from mining.formats.values.lists import is_list
from mining.formats.values.names import Role, role_of, stem_of
from mining.formats.values.numbers import NO, UNKNOWN, YES, number_parts

Row = list[str]  # clean cells, without the empty ones at the end

NEARLY_ALL = 0.9  # leaves room for a few dirty cells, which the full reading then names
LIST = "list"  # the separator of cells written as ["a", "b"]
MANY_VALUES = 50  # more than an attribute has
NARROW = 4  # columns

_FEW_VALUES = 10
_LINES_AN_ORDER = 15  # on average; few shops have more
_MOST_TRIED = 8  # columns, as ids and as items
_BEYOND_CHANCE = 1.5  # three standard deviations, for the square root of a count
_TIME = re.compile(r"\d\d?:\d\d\b")
_UNIX_TIME = re.compile(r"(?:[7-9]|1\d)\d{8}(?:\d{3}|\.\d+)?")
_WHOLE = re.compile(r"-*\d+-*(?:\.0)?")
_NO = re.compile(rf"[0.,]+(?:e[-+]?\d+)?|{'|'.join(NO)}", re.IGNORECASE)
_LETTER_MARKS = ({"t", "f"}, {"y", "n"}, {"x"})


def is_number(text: str) -> bool:
    """Codes such as 007 and 12A are not."""
    if text.isdecimal():
        return text[0] != "0" or len(text) == 1
    parts = number_parts(text)
    if parts is None or (text[0] == "0" and text[1:2].isdigit()):
        return False
    return not (parts["unit"] and parts["unit"].isalpha() and " " not in text)


def is_mark(text: str) -> bool:
    word = text.lower().removesuffix(".0")
    return word in YES or word in NO


@dataclass(frozen=True, eq=False)
class Profile:
    number: int
    name: str
    cells: Sequence[str]

    @cached_property
    def counts(self) -> Counter[str]:
        """The values that say something."""
        counts = Counter(self.cells)
        for text in [text for text in counts if text.lower() in UNKNOWN]:
            del counts[text]
        return counts

    def share(self, test: Callable[[str], object]) -> float:
        return sum(map(self.counts.__getitem__, filter(test, self.counts))) / max(self.counts.total(), 1)

    def nearly_all(self, test: Callable[[str], object]) -> bool:
        """Stops as soon as too many have failed."""
        total = passing = self.counts.total()
        for text in filterfalse(test, self.counts):
            if (passing := passing - self.counts[text]) / total < NEARLY_ALL:
                return False
        return total > 0

    @cached_property
    def role(self) -> Role | None:
        """A product may be called Basket, so a name says nothing about a column of marks."""
        if self.dates:
            return "date"
        role = role_of(self.name)
        if role == "total" and not self.numbers:
            return None
        if role == "transaction" and self.lists:  # a column called Basket may hold the basket itself
            return "item"
        return None if self.marks and role != "quantity" and self.absent and len(self.cells) >= 8 else role

    @cached_property
    def numbers(self) -> bool:
        return self.nearly_all(is_number)

    @cached_property
    def fractions(self) -> bool:
        return self.numbers and not self.nearly_all(_WHOLE.fullmatch)

    @cached_property
    def dates(self) -> bool:
        return self.nearly_all(lambda text: is_date(text) or _TIME.match(text))

    @cached_property
    def times(self) -> bool:
        """Unix times of these decades, in seconds or milliseconds."""
        return self.nearly_all(_UNIX_TIME.fullmatch)

    @cached_property
    def digits(self) -> bool:
        """Single digits, as ratings and small counts are."""
        return self.nearly_all(re.compile(r"\d(\.[05])?").fullmatch)

    @cached_property
    def coded(self) -> bool:
        """Has a digit in each value, as ids do."""
        return not (self.dates or self.marks) and self.nearly_all(re.compile(r"\d").search)

    @cached_property
    def marks(self) -> bool:
        """Yes or no, in any spelling. Single letters must be a pair that means so."""
        if not self.nearly_all(is_mark):
            return False
        letters = {text.lower() for text in self.counts if len(text) == 1 and text.isalpha()}
        return any(letters <= pair for pair in _LETTER_MARKS)

    @cached_property
    def absent(self) -> float:
        """The share of cells that a one-hot reading takes for no."""
        yeses = sum(map(self.counts.__getitem__, filterfalse(_NO.fullmatch, self.counts)))
        return 1 - yeses / max(len(self.cells), 1)

    @cached_property
    def unique(self) -> bool:
        return len(self.counts) == self.counts.total() >= NEARLY_ALL * len(self.cells)

    @cached_property
    def numbered(self) -> bool:
        """All are whole numbers, after the same prefix or none."""
        stems = {stem_of(text.removesuffix(".0")) for text in self.counts}
        return len(stems) == 1 and None not in stems

    @cached_property
    def serial(self) -> bool:
        """Counts up by one, as 7, 8, 9 and T7, T8, T9 do."""
        if not (self.unique and self.numbered):
            return False
        steps = [after - before for before, after in pairwise(self._whole_numbers)]
        return bool(steps) and steps.count(1) >= NEARLY_ALL * len(steps)

    @cached_property
    def spread_evenly(self) -> bool:
        """Numbered as by a counter: measurements crowd around their middle, or near zero."""
        if not self.numbered:
            return False
        numbers = sorted(self._whole_numbers)
        low, span = numbers[0], numbers[-1] - numbers[0]
        return all(abs(numbers[len(numbers) * n // 5] - low - span * n / 5) < span / 12 for n in range(1, 5))

    @property
    def _whole_numbers(self) -> list[int]:
        return [int("".join(filter(str.isdecimal, text.removesuffix(".0")))[-18:]) for text in self.counts]

    @cached_property
    def in_runs(self) -> bool:
        """Equal values lie together in short runs, as the ids of an order export do."""
        runs = sum(1 for text, _ in groupby(self.cells) if text in self.counts)
        is_plain = not (self.marks or self.fractions or self.dates)
        return is_plain and max(3, len(self.cells) / 40) <= runs <= 1.1 * len(self.counts)

    @cached_property
    def grouped(self) -> bool:
        """As `in_runs`, with many of the runs longer than one."""
        return self.in_runs and len(self.counts) <= 0.85 * self.counts.total()

    @cached_property
    def separator(self) -> str | None:
        """What the cells would be split at, if they list items."""
        if self.nearly_all(is_list):
            return LIST
        best = max("|;,", key=self.holding)
        return best if self.holding(best) and not (self.numbers and role_of(self.name) != "item") else None

    def holding(self, mark: str) -> float:
        return self.share(lambda text: mark in text) if mark in "\n".join(self.counts) else 0

    def recombines(self, separator: str) -> float:
        """The share of parts that also turn up in other cells, as items do and the words of a name do not."""
        lists = [{part.strip() for part in text.split(separator)} - {""} for text in self.counts]
        seen = Counter(part for parts in lists for part in parts)
        listed = [part for parts in lists if len(parts) > 1 for part in parts]
        return sum(seen[part] > 1 for part in listed) / max(len(listed), 1)

    @cached_property
    def lists(self) -> bool:
        mark = self.separator
        if mark is None or mark == LIST:
            return mark == LIST
        return not self.dates and self.holding(mark) >= 0.3 and self.recombines(mark) >= 0.6


def profiles(names: Sequence[str], rows: Sequence[Row]) -> list[Profile]:
    """One a column, up to the widest row. A column with no name is named by its position."""
    columns = zip_longest(names, *rows, fillvalue="")
    return [
        Profile(number, name or f"column {number + 1}", cells)
        for number, (name, *cells) in enumerate(columns)
    ]


def repeats_within(rows: Sequence[Sequence[str]]) -> float:
    """The share of rows that hold a value twice. Baskets seldom do; tables of answers and codes often do."""
    unknown = {cell for cell in set(chain(*rows)) if len(cell) != 1 and cell.lower() in UNKNOWN}
    filled = [list(filterfalse(unknown.__contains__, row)) for row in rows] if unknown else rows
    return sum(len(set(row)) < len(row) for row in filled) / max(len(filled), 1)


def pads(cell: str, rows: Sequence[Row]) -> bool:
    """Whether nothing else ever follows it in a row."""
    return all(set(row[row.index(cell) :]) == {cell} for row in rows if cell in row)


def shared_across(columns: Sequence[Profile]) -> float:
    """The share of cells whose value also turns up in another column."""
    homes = Counter(text for column in columns for text in column.counts)
    shared = sum(n for column in columns for text, n in column.counts.items() if homes[text] > 1)
    return shared / max(sum(column.counts.total() for column in columns), 1)


def all_differ(values: Iterable[Hashable]) -> bool:
    """Stops at the first that comes again."""
    places: dict[Hashable, int] = {}
    return all(places.setdefault(value, place) == place for place, value in enumerate(values))


def equal_pairs(values: Iterable[Hashable]) -> int:
    return sum(count * (count - 1) for count in Counter(values).values()) // 2


def are_sets(owners: Sequence[Hashable], values: Sequence[str]) -> bool:
    """Whether an owner has a value twice less often than chance would have it, as a basket has an item."""
    expected = equal_pairs(owners) * equal_pairs(values) / max(len(values) * (len(values) - 1) / 2, 1)
    return sqrt(expected) - sqrt(equal_pairs(zip(owners, values, strict=True))) > _BEYOND_CHANCE


def find_order_lines(columns: Sequence[Profile]) -> list[Profile]:
    """The ids and the items, if the values show them whatever the columns are called and the lines' order."""
    plain = [c for c in columns if len(c.counts) >= 4 and not (c.fractions or c.dates or c.times or c.serial)]
    keys = [c for c in plain if c.coded and len(c.counts) >= len(c.cells) / _LINES_AN_ORDER]
    items = [column for column in plain if not column.unique][:_MOST_TRIED]
    for key in sorted(keys[:_MOST_TRIED], key=lambda column: max(column.counts.values())):
        meetings = equal_pairs(key.cells)
        twice = {c: equal_pairs(zip(key.cells, c.cells, strict=True)) for c in items if c is not key}
        # The lines of a large file seldom meet in its first rows, which then show only what ids are like.
        is_thin = len(key.counts) > 2 * MANY_VALUES and key.spread_evenly
        has_facts = any(_follows(column, key) for column in columns) if meetings > 2 else key.number == 0
        is_thin &= (len(columns) <= NARROW or has_facts) and not (key.unique and key.role)
        for item in sorted(twice, key=lambda column: (twice[column] > meetings / 2, -len(column.counts))):
            is_grid = len(key.counts) * len(item.counts) <= len(key.cells)
            is_varied = len(item.counts) > _FEW_VALUES and twice[item] <= meetings / 5
            if not is_grid and (are_sets(key.cells, item.cells) or (is_thin and is_varied)):
                return (
                    [item, key] if item.grouped and item.coded and item.number < key.number else [key, item]
                )
    return []


def _follows(column: Profile, key: Profile) -> bool:
    """As the date or the customer of an order is the same on all its lines."""
    is_varied = column is not key and len(column.counts) > _FEW_VALUES
    return is_varied and len(set(zip(key.cells, column.cells, strict=True))) == len(set(key.cells))
