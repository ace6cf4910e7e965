"""What looks wrong in the outcome of a reading.

The head of a file can mislead, so each reading is checked. A fault in what was only guessed becomes a
question, and the weights of all faults rank that question's choices.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow.compute as pc

from mining.core.transactions import Transactions
from mining.formats.build.keys import WHERE_THEY_BELONG
from mining.formats.detect.head import Head, heads_data
from mining.formats.detect.layouts import SHARED_VALUES, WHICH_LAYOUT, are_baskets, is_id, item_series
from mining.formats.detect.plan import WHICH_ITEMS, WHICH_KEYS, Plan
from mining.formats.detect.profile import (
    MANY_VALUES,
    NARROW,
    NEARLY_ALL,
    Profile,
    is_mark,
    pads,
    repeats_within,
)
from mining.formats.detect.roles import context_role
from mining.formats.doubts import listed, quoted
from mining.formats.options import Layout
from mining.formats.values.names import names_a_code

_MOST_LOST = 0.05
_FEW_ROWS = 4  # fewer lines, typed by hand, are taken as they stand
_FEW_ORDERS = 10  # so few may each be of one item
_ENOUGH_ROWS = 20
_FEW_VALUES = 5
_LONG_ODDS = 50
_DEBRIS = r"""^[\[({][^\])}]*$|^[^\[({]*[\])}]$|^[\[({]*u?['"].*['"][\])}]*$"""


class Fault(NamedTuple):
    weight: float
    parameter: str | None = None  # that can mend it; with none, the fault only counts in a ranking
    detail: str = ""
    choices: Sequence[str] = ()
    taken: str = ""  # the choice that this reading amounts to


@dataclass(frozen=True)
class Attempt:
    head: Head
    plan: Plan
    data: Transactions
    delimiter: str | None
    is_guessed: bool  # the layout
    line_count: int  # that gave items
    without_id: int  # lines that were lost
    without_item: int

    def faults(self) -> Iterator[Fault]:
        if self.head.header_line and heads_data(self.head):
            detail = f"Line {self.head.header_line} looks like the lines below it. Does it name the columns?"
            yield Fault(1, "header", detail, ["false", "true"], "true")
        yield from getattr(self, f"_of_{self.plan.layout}")()
        if self.plan.layout != "one_hot":
            yield from self._debris()

    def _layout(self, weight: float, why: str, *others: Layout) -> Fault:
        choices = (*others, self.plan.layout)
        return Fault(weight, "layout", f"{why} {WHICH_LAYOUT}", choices, self.plan.layout)

    def _debris(self) -> Iterator[Fault]:
        keys = self.data.catalogue.keys
        if self.plan.layout == "table":
            keys = keys.str.replace("^[^=]*=", "")
        marked = pc.match_substring_regex(keys.to_arrow(), _DEBRIS).to_numpy(zero_copy_only=False)
        if marked.any() and self.data.item_counts[marked].sum() > 0.3 * len(self.data.rows.items):
            labels = keys.filter(marked).head(100)
            marks = "".join(mark for mark in "[](){}'\"" if any(mark in label for label in labels))
            detail = (
                f"Labels such as {quoted(labels[0])} keep brackets or quotes. Should those be trimmed off?"
            )
            yield Fault(1, "trim", detail, [marks, ""])

    def _of_long(self) -> Iterator[Fault]:
        head, plan = self.head, self.plan
        (item,), key = plan.items, plan.keys[0]
        lines = self.line_count + self.without_id + self.without_item
        spare = [c for c in head.columns if c.counts and c not in (item, *plan.keys, plan.quantity)]
        spare = [c for c in spare if not (c.fractions or c.dates or c.marks or context_role(c.name))]
        others = [head.name_of(column) for column in sorted(spare, key=lambda column: column.absent)]

        def of_keys(weight: float, why: str, others: list[str]) -> Fault:
            own, detail = head.name_of(*plan.keys), f"{why} {WHICH_KEYS}"
            return Fault(weight, "transaction_column" if others else None, detail, [own, *others], own)

        def of_items(weight: float, why: str, is_asked: object) -> Fault:
            own, detail = head.name_of(item), f"{why} {WHICH_ITEMS}"
            return Fault(weight, "item_column" if is_asked else None, detail, [own, *others], own)

        if (lost := self.without_id) > max(_MOST_LOST * lines, 1):
            why = f"{lost:,} of {lines:,} lines have nothing in {quoted(key.name)}."
            if others and key.role != "transaction":
                yield of_keys(lost / lines, why, others)
            else:
                yield Fault(
                    lost / lines, "fill_down", f"{why} {WHERE_THEY_BELONG}", ["false", "true"], "false"
                )
        if (lost := self.without_item) > max(_MOST_LOST * lines, 1):
            yield of_items(
                lost / lines, f"{lost:,} of {lines:,} lines have nothing in {quoted(item.name)}.", others
            )
        if len(plan.keys) == 1 and not plan.separator and len(self.data) == self.line_count >= _FEW_ROWS:
            why = (
                f"No two lines share a value of {quoted(key.name)}, so each transaction would hold one item."
            )
            rest = [head.name_of(c) for c in head.columns if c not in (key, item)]
            rest = rest if self.line_count >= max(_FEW_ORDERS, NEARLY_ALL * lines) else []
            yield self._layout(0.5, why, "table") if rest and self.is_guessed else of_keys(0.5, why, rest)
        entries = len(self.data.rows.items)
        if not (key.role or [key] == head.order_lines[:1]):
            are_sets = entries >= max(0.98 * self.line_count, 2 * len(self.data))
            is_id_like = key.in_runs or (key.coded and (are_sets or len(head.columns) <= NARROW))
            if len(head.rows) < _ENOUGH_ROWS and len(head.columns) > 2 and not item.role:  # runs prove little
                is_id_like = is_id_like and key.coded and entries >= 1.5 * len(self.data)
            recur = item.role or self.data.item_count <= max(0.8 * entries, _ENOUGH_ROWS)
            if not (is_id_like and recur):
                yield Fault(1)  # nothing speaks for this key, or the items never come again
        if item.role is None and not plan.separator and entries < 0.75 * self.line_count:
            yield Fault(1 - entries / self.line_count)  # many lines would only say the same again
        is_dull = len(item.counts) <= _FEW_VALUES and len(head.rows) >= _ENOUGH_ROWS
        are_flags = item.marks or (item.digits and not names_a_code(item.name))
        if are_flags or (item.role is None and is_dull) or context_role(item.name):
            is_asked = are_flags and any(not column.digits for column in spare)
            yield of_items(1, f"The items in {quoted(item.name)} are flags or small numbers.", is_asked)

    def _names_columns(self, column: Profile) -> bool:
        """As where a line lists its items, and then has them again as flags."""
        return column.counts.keys() <= set(self.head.names) - {column.name}

    def _of_one_hot(self) -> Iterator[Fault]:
        head, plan = self.head, self.plan
        dropped = [
            column
            for column in plan.ignored
            if len(column.counts) > 1 and column not in plan.keys and column.number not in head.unused
            if not (is_id(column, head) or column.role in ("date", "total") or context_role(column.name))
            if not self._names_columns(column)
        ]
        if dropped:
            yield self._layout(1, f"No item would come from {listed(c.name for c in dropped)}.", "table")
        facts = [
            column
            for column in plan.items
            if column.counts and not column.marks and (len(head.rows) >= _FEW_ROWS or column.fractions)
            if column.absent <= _MOST_LOST or context_role(column.name)
        ]
        if facts and 2 * len(facts) >= len(plan.items):
            yield self._layout(1, f"{listed(c.name for c in facts)} would be in every transaction.", "table")
        elif facts:
            detail = (
                f"{listed(column.name for column in facts)} may be facts about a transaction, since they "
                "do not hold yes or no. Should they be left out, or are they items?"
            )
            yield Fault(0.4, "ignore_column", detail, [head.name_of(*facts), ""])

    def _of_table(self) -> Iterator[Fault]:
        columns = [column for column in self.plan.items if column.counts and not context_role(column.name)]
        flags = [column for column in columns if (column.marks or column.digits) and column.absent]
        is_sparse = sum(column.absent for column in flags) > 0.55 * len(flags)
        if len(flags) >= max(2, len(columns) / 2) and is_sparse and any(len(c.counts) > 1 for c in flags):
            yield self._layout(1.5, "The commonest items would be noes.", "one_hot")
        if any(len(column.counts) > MANY_VALUES and not column.numbers for column in columns):
            yield Fault(0.75)  # more like ids or items than an attribute
        others = [column for column in columns if column not in flags and not column.marks]
        if item_series(columns) or are_baskets(others) or (others and all(map(self._names_columns, others))):
            yield self._layout(1.5, SHARED_VALUES, "one_hot", "baskets")

    def _of_baskets(self) -> Iterator[Fault]:
        rows, columns = self.head.rows, [column for column in self.plan.items if column.counts]
        if len(rows) < _FEW_ROWS or len(columns) < 2:
            return
        counts, labels = self.data.item_counts, self.data.catalogue.labels
        are_words = labels.str.contains(r"[^\W\d]{2}").to_numpy()
        among_words = counts[are_words].sum() > 0.3 * counts.sum()
        for item in np.argsort(-counts, kind="stable")[:3].tolist():
            flag = labels[item]
            if counts[item] >= len(self.data) / 2 and (is_mark(flag) or re.fullmatch(r"\d", flag)):
                is_repeated = sum(row.count(flag) > 1 for row in rows) > len(rows) / 5
                if (is_repeated and not pads(flag, rows)) or (
                    among_words and not is_repeated and flag.isdigit()
                ):
                    yield self._layout(
                        2, f"One of the commonest items would be {quoted(flag)}.", "one_hot", "long", "table"
                    )
                    break
        is_even = all(map(_is_full, columns))
        homes = Counter(text for column in columns for text in column.counts)
        are_enough = len(rows) >= (2 * _FEW_ROWS if columns[0].grouped else _ENOUGH_ROWS)
        have_own = any(_has_own_values(column, homes) for column in columns)
        # Among baskets, a value that comes again is as likely to stand in any other column.
        kept_apart = sum(c.counts.total() - len(c.counts) for c in columns if _has_own_values(c, homes))
        differ = (
            len(set(map(_kind, columns))) > 1
            or (are_enough and have_own)
            or len(columns) ** kept_apart > _LONG_ODDS
            or repeats_within(rows) > 0.3
        )
        if is_even and differ and len(set(map(len, rows))) <= 2 and not _rise(columns):
            yield self._layout(2, "Each column seems to hold its own kind of value.", "long", "table")
        elif sum(column.fractions for column in columns) > len(columns) / 2:
            yield self._layout(2, "Most of the items would be measurements.", "table")
        everywhere = labels.filter(pl.Series(counts == len(self.data))).to_list()
        if self.delimiter != " " and len(rows) >= _ENOUGH_ROWS and len(everywhere) < min(3, len(labels) / 2):
            ends = Counter(cell for row in rows for cell in {*row[columns[0].number :][:1], *row[-1:]})
            for label in (label for label in everywhere if ends[label] == len(rows)):
                detail = f"{quoted(label)} is on every line. Does it mean no item, or is it one?"
                yield Fault(0.1, "missing", detail, [label, ""])


def _has_own_values(column: Profile, homes: Counter[str]) -> bool:
    return len(column.counts) > 1 and all(homes[text] == 1 for text in column.counts)


def _is_full(column: Profile) -> bool:
    """Among flags, digits and letters, a no is a value. Among labels it is padding."""
    are_letters = sum(len(cell) == 1 for cell in column.cells) >= NEARLY_ALL * len(column.cells)
    return column.absent <= 1 - NEARLY_ALL or column.marks or column.digits or are_letters


def _kind(column: Profile) -> str:
    if column.dates or column.times or column.fractions:
        return "measures"
    if column.digits and len(column.cells) >= 2 * _FEW_ROWS:
        return "digits"
    return "numbers" if column.numbers else "words"


def _rise(columns: list[Profile]) -> bool:
    """Whether each line lists whole numbers in rising order, as the files of the FIMI repository do."""
    lines = zip(*(column.cells for column in columns), strict=True)
    return all(
        all(map(str.isdigit, cells := list(filter(None, line))))
        and all((len(one), one) < (len(other), other) for one, other in pairwise(cells))
        for line in lines
    )
