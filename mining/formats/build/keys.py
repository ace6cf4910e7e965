"""Which transaction each line belongs to, and the doubts about that which only the whole file can raise."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Mask, numbers_of
from mining.formats.build.facts import one_each
from mining.formats.build.ledger import Ledger
from mining.formats.detect.head import Head
from mining.formats.detect.plan import Plan
from mining.formats.detect.profile import LIST, Profile
from mining.formats.detect.roles import guess_role
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.errors import unreadable
from mining.formats.options import ReadOptions
from mining.formats.values.cells import Coded, as_text
from mining.formats.values.codes import Rows, number_distinct, rises, rows_where, taken
from mining.formats.values.numbers import is_unknown

NAMELESS = r"^line \d+$"  # the id of a transaction whose line has none
WHERE_THEY_BELONG = "Do they belong to the transaction above, or should they be left out?"
NO_ID = "The line has no transaction id."

_TIME_OF_DAY = r"[ T]?\d{1,2}:\d\d.*$"


class Numbering(NamedTuple):
    transaction_of_row: Int32s  # numbered by first appearance; any number for a row that is not kept
    transaction_count: int
    ids: pl.Series | None  # None if no column names the transactions after all


@dataclass(frozen=True)
class Keys:
    head: Head
    plan: Plan
    options: ReadOptions
    doubts: Doubts

    def without_gaps(self, ledger: Ledger) -> Ledger:
        """In the long layout, lines with no id are filled in from above, or struck out."""
        plan, fill_down, columns = self.plan, self.options.fill_down, ledger.grid.columns
        columns = columns | {key.number: _without_nulls(columns[key.number], key) for key in plan.keys}
        ledger = ledger.with_columns(columns)
        if plan.layout != "long":
            return ledger
        gaps = self._gaps(ledger)
        if gaps.any() and (fill_down or (fill_down is None and self._ask_to_fill(ledger, gaps))):
            own = {c.number for c in (plan.quantity, plan.label, *plan.rivals, *plan.items) if c}
            filled = {n: _filled_down(columns[n], gaps, ledger.kept) for n in columns.keys() - own}
            ledger = ledger.with_columns(filled)
            gaps = self._gaps(ledger)
        return ledger.without(gaps, "left_out", NO_ID)

    def with_whole_orders(self, ledger: Ledger, facts: Collection[int], filters: Collection[int]) -> Ledger:
        """What stands on only the first line of each order holds for all its lines, in these columns."""
        grid = ledger.grid
        if self.plan.layout != "long" or not (facts or filters):
            return ledger
        goes_on = ledger.kept.copy()
        goes_on[:1] = False
        for _, codes in self._columns(ledger):
            goes_on[1:] &= codes[1:] == codes[:-1]

        def spread(column: Coded) -> Coded:
            blank = column.values == "" if column.values.dtype == pl.String else column.values.is_null()
            if not blank.any() or (goes_on & ~column.each(blank)).any():
                return column
            return _from_above(column, goes_on, ~goes_on)

        return ledger.with_columns(
            {n: spread(grid.columns[n]) for n in filters}, {n: spread(grid.facts[n]) for n in facts}
        )

    def number(self, ledger: Ledger) -> Numbering:
        ids: pl.Series | None = None
        if self.plan.keys:
            numbers, ids = _number(self._columns(ledger), ledger.rows)
            if self.plan.layout == "long":
                self._doubt_long(ledger, numbers, len(ids))
            elif len(ids) < len(numbers):
                numbers, ids = self._with_shared_ids(ledger, numbers, ids)
        else:
            numbers = np.arange(np.count_nonzero(ledger.kept), dtype=np.int32)
        count = len(numbers) if ids is None else len(ids)
        if isinstance(ledger.rows, slice):
            return Numbering(numbers, count, ids)
        transaction_of_row = np.zeros(len(ledger.kept), np.int32)
        transaction_of_row[ledger.kept] = numbers
        return Numbering(transaction_of_row, count, ids)

    def _columns(self, ledger: Ledger) -> list[Coded]:
        return [ledger.grid.columns[column.number] for column in self.plan.keys]

    def _gaps(self, ledger: Ledger) -> Mask:
        gaps = reduce(np.logical_or, (key.each(key.values == "") for key in self._columns(ledger)))
        return gaps & ledger.kept if gaps.any() else gaps

    def _ask_to_fill(self, ledger: Ledger, gaps: Mask) -> bool:
        """Reports and merged cells give an order's id on its first line only."""
        line = ledger.first_line(gaps & ledger.grid.rows_among(ledger.grid.cells.rows))
        numbers, ids = _number(self._columns(ledger), rows_where(ledger.kept & ~gaps))
        if line is None or not len(ids) or np.count_nonzero(np.diff(numbers) == 0) > 0.05 * len(numbers):
            return False
        why = f"Some lines, such as line {line:,}, have an item and no transaction id."
        self.doubts.ask("fill_down", f"{why} {WHERE_THEY_BELONG}", ["true", "false"])
        return True

    def _with_shared_ids(
        self, ledger: Ledger, keyed: Int32s, ids: pl.Series
    ) -> tuple[Int32s, pl.Series | None]:
        """Where a line is a transaction, lines with the same id join, and those with none stay apart."""
        apart, nameless = np.arange(len(keyed), dtype=np.int32), self._gaps(ledger)[ledger.kept]
        name, is_guessed = self.plan.keys[0].name, not self.options.transaction_column
        shared = ids.gather(np.flatnonzero(np.bincount(keyed[~nameless]) > 1)[:1])
        if is_guessed and (self.plan.layout == "table" or not len(shared)):
            return apart, None
        if len(shared):
            why = f"The column {quoted(name)} has {quoted(shared[0])} on several lines."
            if self.plan.layout == "table":
                raise unreadable(
                    "repeated_id", f"{why} A table has one line a transaction.", "Try layout=long."
                )
            if is_guessed:
                self.doubts.ask(
                    "transaction_column", f"{why} Are they one transaction, or one each?", [name, ""]
                )
        used, numbers = number_distinct(np.where(nameless, len(ids) + apart, keyed))
        by_line = "line " + pl.Series(ledger.grid.lines[np.flatnonzero(ledger.kept)]).cast(pl.String)
        return numbers, pl.concat([ids, by_line]).gather(used)

    def _doubt_long(self, ledger: Ledger, numbers: Int32s, count: int) -> None:
        mark = self.plan.separator
        if mark and mark != LIST and self.options.item_separator is None and count < 0.9 * len(numbers):
            why = f"A transaction has several lines, and some cells hold {mark!r}."
            self.doubts.ask(
                "item_separator", f"{why} Does it separate items, or is it part of their names?", [mark, ""]
            )
        if not (self.options.transaction_column or self.doubts.asks("transaction_column")):
            self._doubt_restarts(ledger, numbers, count)

    def _doubt_restarts(self, ledger: Ledger, numbers: Int32s, count: int) -> None:
        """Receipt numbers often start again each day or in each shop."""
        key, splitting, restarts = self.plan.keys[0], [], False
        for column in dividers(self.head, self.plan):
            values, codes = ledger.grid.facts[column.number]
            values = values.dt.date() if values.dtype == pl.Datetime else values
            days = as_text(values).str.replace(_TIME_OF_DAY, "").replace("", None)
            places = Coded(days, taken(codes, ledger.rows))
            if one_each(numbers, places, count)[1].mean() > 0.05:
                splitting.append(column)
                # If they start again, the first number turns up on most days, or in most shops.
                where = taken(numbers_of(days), places.codes)
                pairs = np.unique((numbers.astype(np.int64) << 32 | where)[where >= 0])
                restarts |= 2 * np.bincount(pairs >> 32).max() > len(np.unique(pairs & 0xFFFFFFFF))
        restarts = restarts and key.role != "customer"
        lie_apart = splitting and np.count_nonzero(np.diff(numbers)) + 1 > 1.05 * count
        if restarts or lie_apart:
            choices = [self.head.name_of(key, *splitting), key.name][:: -1 if key.role == "customer" else 1]
            self.doubts.ask(
                "transaction_column",
                f"The same {quoted(key.name)} comes with different values of "
                f"{listed(column.name for column in splitting)}. Do they name a transaction together, or "
                "does it alone?",
                [*choices, *(column.name for column in splitting)],
                taken=key.name,
            )


def dividers(head: Head, plan: Plan) -> list[Profile]:
    """The columns of dates and places within which ids may start again."""
    if plan.layout != "long":
        return []
    dates = [each for column in head.columns if (each := guess_role(column, plan)) and each.role == "date"]
    dates = sorted((each for each in dates if each.column.dates), key=lambda each: each.rank)
    return [each.column for each in dates[:1]] + [c for c in head.columns if c.role == "place"][:2]


def _without_nulls(ids: Coded, column: Profile) -> Coded:
    """A database writes NULL for no id. Among ids that are words, `NA` may well be one."""
    are_null = is_unknown(ids.values) if column.coded else ids.values.is_in(["NULL", "null", "\\N"])
    return Coded(ids.values.set(are_null, ""), ids.codes).distinct() if are_null.any() else ids


def _number(keys: list[Coded], rows: Rows) -> tuple[Int32s, pl.Series]:
    ids, numbers = keys[0].values, taken(keys[0].codes, rows)
    if rises(numbers):  # as where each order's lines lie together
        ids, numbers = Coded(ids, numbers).compact()
    else:
        used, numbers = number_distinct(numbers)
        ids = ids.gather(used)
    for key in keys[1:]:
        pairs, numbers = number_distinct(numbers.astype(np.int64) << 32 | taken(key.codes, rows))
        ids = ids.gather(pairs >> 32) + " | " + key.values.gather(pairs & 0xFFFFFFFF)
    return numbers, ids


def _filled_down(column: Coded, gaps: Mask, kept: Mask) -> Coded:
    """In the rows with gaps, an empty cell takes the value of the kept row above."""
    inherits = gaps & column.each(column.values == "")
    return _from_above(column, inherits, kept & ~inherits)


def _from_above(column: Coded, takers: Mask, givers: Mask) -> Coded:
    rows = np.arange(len(takers), dtype=np.int32)
    above = np.maximum.accumulate(np.where(givers, rows, -1))
    return Coded(column.values, taken(column.codes, np.where(takers & (above >= 0), above, rows)))
