"""Which layout a file has, judged from its header and first rows."""

from collections import Counter
from collections.abc import Sequence

from mining.formats.detect.head import Head
from mining.formats.detect.profile import (
    MANY_VALUES,
    NARROW,
    NEARLY_ALL,
    Profile,
    are_sets,
    repeats_within,
    shared_across,
)
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.options import Layout
from mining.formats.values.names import role_of, stem_of

SHARED_VALUES = "The same values turn up in several columns."
WHICH_LAYOUT = "How is the file laid out?"

_ENOUGH_ROWS = 20  # fewer say little about a column


def find_layout(head: Head, columns: list[Profile], has_key: bool, doubts: Doubts) -> Layout:
    """`columns` are those that may hold items."""
    columns = [column for column in columns if any(column.cells) or column.role == "item"]
    if head.names:
        return _with_header(head, columns, has_key, doubts)
    return _without_header(head, columns, doubts)


def ask_layout(doubts: Doubts, why: str, *choices: Layout) -> Layout:
    doubts.ask("layout", f"{why} {WHICH_LAYOUT}", choices)
    return choices[0]


def is_id(column: Profile, head: Head) -> bool:
    """Whether the column names the rows, and so holds no items."""
    if column.marks or column.dates or column.lists:
        return False
    if column.role in ("id", "transaction", "customer"):
        return column.unique or column.role == "transaction" or len(column.counts) > MANY_VALUES
    if not column.unique:
        return False
    if head.names[column.number : column.number + 1] == [""] or column.name == "#":
        return column.number == 0
    if column.numbers:
        return column.serial and len(column.cells) >= 5 and column.number in (0, len(head.columns) - 1)
    return column.serial or len(column.cells) >= _ENOUGH_ROWS


def holds_amounts(column: Profile) -> bool:
    """Marks, or quantities among zeros and blanks."""
    if not column.counts or column.marks:
        return True
    return column.numbers and (column.absent > 0 or len(column.cells) < _ENOUGH_ROWS)


def item_series(columns: Sequence[Profile]) -> list[Profile]:
    """The columns Item 1, Item 2 and so on."""
    stems = {column: stem_of(column.name) for column in columns}
    counted = Counter(stem for stem in stems.values() if stem and role_of(stem) == "item")
    return [column for column in columns if counted[stems[column] or ""] > 1]


def counts_items(column: Profile, head: Head) -> bool:
    """Whether the column gives the number of cells that follow it."""
    if not column.numbers or len(column.counts) < 2:
        return False
    following = (sum(map(bool, row[column.number + 1 :])) for row in head.rows)
    right = sum(
        cell.removesuffix(".0") == str(count) for cell, count in zip(column.cells, following, strict=True)
    )
    return right >= NEARLY_ALL * len(head.rows)


def _with_header(head: Head, columns: list[Profile], has_key: bool, doubts: Doubts) -> Layout:
    if head.is_ragged or len(head.columns) == 1:
        return "baskets"
    if all(column.counts.keys() <= {column.name} for column in columns) and any(c.counts for c in columns):
        return "baskets"
    roles = Counter(column.role for column in columns)
    series = item_series(columns)
    keyed = has_key or roles["transaction"] or roles["customer"] or roles["id"]
    named = [column for column in columns if column.role == "item"]
    if (
        named
        and not series
        and (keyed or roles["quantity"] or len(columns) <= 3)
        and not _mostly_marks(columns)
    ):
        return "long"

    rest = [column for column in columns if not is_id(column, head) and column.role not in ("date", "total")]
    if are_baskets(rest):
        is_even = not (series or any(column.counts.total() < len(column.cells) for column in rest))
        return ask_layout(doubts, SHARED_VALUES, "baskets", "table") if is_even else "baskets"
    telling = [c for c in rest if c.role != "customer" and (holds_amounts(c) or len(c.counts) > 1)]
    others = [column for column in telling if not holds_amounts(column)]
    amounts = [column for column in telling if holds_amounts(column)]
    sparse = all(column.marks for column in amounts) or sum(c.absent for c in amounts) >= 0.2 * len(amounts)
    if amounts and sparse and (len(amounts) > 1 or not keyed):
        row_names = len(others) == 1 and others[0].unique and not others[0].numbers
        if not others or row_names:
            return "one_hot"
    if series:
        return "baskets"
    if any(column.lists for column in rest):
        return "long"
    if _mostly_marks(rest):
        why = f"Most columns hold yes or no, but not {listed(column.name for column in others or rest[:1])}."
        return ask_layout(doubts, why, "one_hot", "table")
    return _long_or_table(head, columns, has_key, doubts)


def _mostly_marks(columns: list[Profile]) -> bool:
    """With noes written out. A column of only yeses and gaps reads the same as part of a table."""
    marked = [c for c in columns if c.marks or (c.absent >= 0.5 and c.numbers and not c.fractions)]
    return len(marked) >= max(2, 0.6 * len(columns)) and any(len(column.counts) > 1 for column in marked)


def are_baskets(columns: list[Profile]) -> bool:
    """The columns draw on one stock of values, and a row takes each at most once, from the left."""
    are_numbers = all(column.numbers for column in columns)
    columns = [column for column in columns if are_numbers or not column.numbers or column.absent]
    if len(columns) < 2 or all(column.marks or column.fractions for column in columns):
        return False
    if (shared := shared_across(columns)) < 0.5:
        return False
    rows = list(zip(*([cell if cell in c.counts else "" for cell in c.cells] for c in columns), strict=True))
    short = [row for row in rows if "" in row]
    is_ragged = len(short) >= len(rows) / 10
    return (
        (is_ragged or shared >= NEARLY_ALL)
        and repeats_within(rows) < (0.02 if are_numbers else 0.2 if is_ragged else 0.1)
        and sum(not any(row[row.index("") :]) for row in short) >= NEARLY_ALL * len(short)
        and (is_ragged or not are_numbers or len(rows) >= _ENOUGH_ROWS or _rows_are_sets(rows))
    )


def _rows_are_sets(rows: list[tuple[str, ...]]) -> bool:
    return are_sets([n for n, row in enumerate(rows) for _ in row], [cell for row in rows for cell in row])


def _long_or_table(head: Head, columns: list[Profile], has_key: bool, doubts: Doubts) -> Layout:
    repeating = [column for column in columns if column.counts and not column.unique and not column.marks]
    named = [column for column in repeating if column.role in ("transaction", "customer", "id")]
    others = [column for column in columns if column.role is None and not column.fractions]
    if (has_key or named) and len(others) == 1 and len(columns) <= NARROW:
        return "long"
    suspects = (
        named
        or [
            c
            for c in repeating
            if c.grouped and (c.numbered or len(columns) < NARROW or len(c.cells) >= _ENOUGH_ROWS)
        ]
        or [column for column in head.order_lines if column in columns]
        or [c for c in repeating if len(c.counts) > MANY_VALUES and not (c.numbers or c.dates)]
        or [column for column in repeating if column.numbered and len(columns) == 2]
    )
    if suspects and any(not column.fractions for column in columns if column is not suspects[0]):
        why = f"The column {quoted(suspects[0].name)} may hold transaction ids or items."
        return ask_layout(doubts, why, "long", "table")
    return "table"


def _without_header(head: Head, columns: list[Profile], doubts: Doubts) -> Layout:
    rows = head.rows
    even = sum(len(row) - row.count("") >= len(columns) for row in rows) >= NEARLY_ALL * len(rows)
    if len(columns) < 2 or not even:
        return "baskets"
    if len(rows) > 2 and all(column.marks for column in columns[1:]) and repeats_within(rows) > 0.5:
        return "one_hot"
    first, second, *more = columns
    are_pairs = first.numbered and not (more or first.unique or counts_items(first, head))
    are_apart = first.counts.keys().isdisjoint(second.counts)
    is_plain = len(rows) >= 8 or len(set(map(tuple, rows))) == len(rows) >= 3
    if are_pairs and (len(rows) >= _ENOUGH_ROWS or (are_apart and is_plain)):
        return ask_layout(
            doubts, "The file has no header, and two cells on each line.", "long", "baskets", "table"
        )
    return "baskets"
