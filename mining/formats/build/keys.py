"""Which transaction each line belongs to, and the doubts about that which only the whole file can raise."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Mask, numbers_of
from mining.formats.build.facts import one_each
from mining.formats.build.ledger import Ledger
from mining.formats.detect.head import Head
from mining.formats.detect.layouts import ask_layout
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
NO_ID = "The line has no transaction id."

_FEW_LINES = 10  # so few may each be an order of one item
_TIME_OF_DAY = r"[ T]?\d{1,2}:\d\d.*$"


class Numbering(NamedTuple):
    transaction_of_row: Int32s  # numbered by first appearance; any number for a row that is not kept
    transaction_count: int
    ids: pl.Series | None  # None if no column names the transactions after all


class Keys:
    def __init__(self, ledger: Ledger, head: Head, plan: Plan, options: ReadOptions, doubts: Doubts) -> None:
        self._grid, self._head, self._plan, self._ledger, self._doubts = (
            ledger.grid,
            head,
            plan,
            ledger,
            doubts,
        )
        self._fill_down = options.fill_down
        self._is_guessed = not options.transaction_column
        self._is_layout_guessed = options.layout == "auto" and not options.item_column
        self._is_separator_guessed = options.item_separator is None

    def without_gaps(self) -> Ledger:
        """In the long layout, lines with no id are filled in from above, or struck out."""
        plan = self._plan
        blanked = {key.number: _without_nulls(self._grid.columns[key.number], key) for key in plan.keys}
        grid = self._grid = replace(self._grid, columns=self._grid.columns | blanked)
        ledger = replace(self._ledger, grid=grid)
        if plan.layout != "long":
            return ledger
        gaps = _gaps(self._columns(), ledger.kept)
        if gaps.any() and (self._fill_down or (self._fill_down is None and self._ask_to_fill(gaps))):
            shared = grid.columns.keys() - {
                c.number for c in (plan.quantity, plan.label, *plan.rivals, *plan.items) if c
            }
            columns = grid.columns | {n: _filled_down(grid.columns[n], gaps, ledger.kept) for n in shared}
            ledger = replace(ledger, grid=replace(grid, columns=columns))
            gaps = _gaps([columns[column.number] for column in plan.keys], ledger.kept)
        return ledger.without(gaps, "left_out", NO_ID)

    def with_whole_orders(self, facts: Collection[int], filters: Collection[int]) -> Ledger:
        """What stands on only the first line of each order holds for all its lines, in these columns."""
        grid, kept = self._grid, self._ledger.kept
        if self._plan.layout != "long" or not (facts or filters):
            return self._ledger
        goes_on = np.zeros(len(kept), bool)
        goes_on[1:] = np.logical_and.reduce([key.codes[1:] == key.codes[:-1] for key in self._columns()])
        goes_on &= kept

        def spread(column: Coded) -> Coded:
            blank = column.values == "" if column.values.dtype == pl.String else column.values.is_null()
            if not blank.any() or (goes_on & ~column.each(blank)).any():
                return column
            firsts = np.maximum.accumulate(np.where(goes_on, 0, np.arange(len(kept), dtype=np.int32)))
            return Coded(column.values, taken(column.codes, firsts))

        columns = grid.columns | {number: spread(grid.columns[number]) for number in filters}
        beside = grid.facts | {number: spread(grid.facts[number]) for number in facts}
        return replace(self._ledger, grid=replace(grid, columns=columns, facts=beside))

    def number(self) -> Numbering:
        plan, kept = self._plan, self._ledger.rows
        ids: pl.Series | None
        if plan.keys:
            numbers, ids = _number(self._columns(), kept)
            if plan.layout == "long":
                self._doubt_long(numbers, ids)
            elif len(ids) < len(numbers):
                numbers, ids = self._with_shared_ids(numbers, ids)
        else:
            numbers, ids = np.arange(np.count_nonzero(self._ledger.kept), dtype=np.int32), None
        count = len(numbers) if ids is None else len(ids)
        if isinstance(kept, slice):
            return Numbering(numbers, count, ids)
        transaction_of_row = np.zeros(len(self._grid), np.int32)
        transaction_of_row[self._ledger.kept] = numbers
        return Numbering(transaction_of_row, count, ids)

    def _columns(self) -> list[Coded]:
        return [self._grid.columns[column.number] for column in self._plan.keys]

    def _ask_to_fill(self, gaps: Mask) -> bool:
        """Reports and merged cells give an order's id on its first line only."""
        line = self._ledger.first_line(gaps & self._grid.rows_among(self._grid.cells.rows))
        numbers, ids = _number(self._columns(), rows_where(self._ledger.kept & ~gaps))
        if line is None or not len(ids) or np.count_nonzero(np.diff(numbers) == 0) > 0.05 * len(numbers):
            return False
        self._doubts.ask(
            "fill_down",
            f"Some lines, such as line {line:,}, have an item and no transaction id. Do they belong to the "
            "transaction above, or should they be left out?",
            ["true", "false"],
        )
        return True

    def _with_shared_ids(self, keyed: Int32s, ids: pl.Series) -> tuple[Int32s, pl.Series | None]:
        """Where a line is a transaction, lines with the same id join, and those with none stay apart."""
        apart = np.arange(len(keyed), dtype=np.int32), None
        name = self._plan.keys[0].name
        nameless = _gaps(self._columns(), self._ledger.kept)[self._ledger.kept]
        shared = ids.gather(np.flatnonzero(np.bincount(keyed[~nameless]) > 1)[:1])
        if self._is_guessed and (self._plan.layout == "table" or not len(shared)):
            return apart
        if len(shared):
            doubt = f"The column {quoted(name)} has {quoted(shared[0])} on several lines."
            if self._plan.layout == "table":
                raise unreadable(
                    "repeated_id", f"{doubt} A table has one line a transaction.", "Try layout=long."
                )
            if self._is_guessed:
                self._doubts.ask(
                    "transaction_column",
                    f"{doubt} Are they one transaction, or one each?",
                    [name, ""],
                )
        used, numbers = number_distinct(np.where(nameless, len(ids) + apart[0], keyed))
        by_line = "line " + pl.Series(self._grid.lines[np.flatnonzero(self._ledger.kept)]).cast(pl.String)
        return numbers, pl.concat([ids, by_line]).gather(used)

    def _doubt_long(self, numbers: Int32s, ids: pl.Series) -> None:
        plan, columns = self._plan, self._head.columns
        name = plan.keys[0].name
        if len(ids) == len(numbers) >= _FEW_LINES and not plan.separator and self._is_guessed:
            why = f"No two lines share a value of {quoted(name)}, so each transaction would hold one item."
            if len(columns) > 2 and self._is_layout_guessed:
                ask_layout(self._doubts, why, "table", "long")
            elif len(columns) > 2:
                detail = f"{why} Which column, or which columns together, name a transaction?"
                others = [column.name for column in columns if column not in (*plan.keys, *plan.items)]
                self._doubts.ask("transaction_column", detail, [*others, name])
        if (
            plan.separator not in (None, LIST)
            and self._is_separator_guessed
            and len(ids) < 0.9 * len(numbers)
        ):
            self._doubts.ask(
                "item_separator",
                f"A transaction has several lines, and some cells hold {plan.separator!r}. Does it separate "
                "items, or is it part of their names?",
                [str(plan.separator), ""],
            )
        if self._is_guessed and not self._doubts.asks("transaction_column"):
            self._doubt_restarts(numbers, len(ids))

    def _doubt_restarts(self, numbers: Int32s, count: int) -> None:
        """Receipt numbers often start again each day or in each shop."""
        key, splitting, restarts = self._plan.keys[0], [], False
        for column in dividers(self._head, self._plan):
            values, codes = self._grid.facts[column.number]
            values = values.dt.date() if values.dtype == pl.Datetime else values
            days = as_text(values).str.replace(_TIME_OF_DAY, "").replace("", None)
            places = Coded(days, taken(codes, self._ledger.rows))
            if one_each(numbers, places, count)[1].mean() > 0.05:
                splitting.append(column)
                # If they start again, the first number turns up on most days, or in most shops.
                where = taken(numbers_of(days), places.codes)
                pairs = np.unique((numbers.astype(np.int64) << 32 | where)[where >= 0])
                restarts |= 2 * np.bincount(pairs >> 32).max() > len(np.unique(pairs & 0xFFFFFFFF))
        restarts = restarts and key.role != "customer"
        lie_apart = splitting and np.count_nonzero(np.diff(numbers)) + 1 > 1.05 * count
        if restarts or lie_apart:
            choices = [self._head.name_of(key, *splitting), key.name][:: -1 if key.role == "customer" else 1]
            self._doubts.ask(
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


def _gaps(keys: list[Coded], kept: Mask) -> Mask:
    gaps = reduce(np.logical_or, (key.each(key.values == "") for key in keys))
    return gaps & kept if gaps.any() else gaps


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
    rows = np.arange(len(gaps), dtype=np.int32)
    inherits = gaps & column.each(column.values == "")
    above = np.maximum.accumulate(np.where(kept & ~inherits, rows, -1))
    return Coded(column.values, column.codes[np.where(inherits & (above >= 0), above, rows)])
