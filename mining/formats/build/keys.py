"""Which transaction each line belongs to, and the doubts about that which only the whole file can raise."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Mask, numbers_of
from mining.formats.build.facts import one_each
from mining.formats.build.sheet import Sheet
from mining.formats.detect.head import Head
from mining.formats.detect.plan import Plan
from mining.formats.detect.profile import LIST, Profile
from mining.formats.detect.roles import guess_role
from mining.formats.doubts import listed, quoted
from mining.formats.errors import unreadable
from mining.formats.values.cells import Coded, as_text
from mining.formats.values.codes import Rows, number_distinct, number_pairs, rises, rows_where, taken
from mining.formats.values.numbers import is_unknown

NAMELESS = r"^line \d+$"  # the id of a transaction whose line has none
WHERE_THEY_BELONG = "Do they belong to the transaction above, or should they be left out?"

_TIME_OF_DAY = r"[ T]?\d{1,2}:\d\d.*$"


def strike_gaps(sheet: Sheet) -> int:
    """In the long layout, lines with no id are filled in from above, or struck out and counted."""
    plan, fill_down, columns = sheet.plan, sheet.options.fill_down, sheet.columns
    columns |= {key.number: _without_nulls(columns[key.number], key) for key in plan.keys}
    if plan.layout != "long" or not (gaps := _gaps(sheet)).any():
        return 0
    if fill_down or (fill_down is None and _ask_to_fill(sheet, gaps)):
        for number in columns.keys() - {
            c.number for c in (plan.quantity, plan.label, *plan.rivals, *plan.items) if c
        }:
            takers = gaps & columns[number].each(columns[number].values == "")
            columns[number] = _from_above(columns[number], takers, sheet.kept & ~takers)
    return sheet.strike(_gaps(sheet), "The line has no transaction id.")


def fill_orders(sheet: Sheet, facts: Collection[int], filters: Collection[int]) -> None:
    """What stands on only the first line of each order holds for all its lines, in these columns."""
    if sheet.plan.layout != "long" or not (facts or filters):
        return
    goes_on = sheet.kept.copy()
    goes_on[:1] = False
    for _, codes in _keys(sheet):
        goes_on[1:] &= codes[1:] == codes[:-1]
    for columns, numbers in (sheet.columns, filters), (sheet.facts, facts):
        for number in numbers:
            values, _ = column = columns[number]
            blank = values == "" if values.dtype == pl.String else values.is_null()
            if blank.any() and not (goes_on & ~column.each(blank)).any():
                columns[number] = _from_above(column, goes_on, ~goes_on)


def number_transactions(sheet: Sheet) -> tuple[Int32s, pl.Series | None]:
    """Each kept row's transaction, numbered by first appearance, and their ids if a column names them."""
    if sheet.plan.keys:
        numbers, ids = _number(_keys(sheet), sheet.rows)
        if sheet.plan.layout == "long":
            _doubt_long(sheet, numbers, len(ids))
        if sheet.plan.layout == "long" or len(ids) == len(numbers):
            return numbers, ids
        if joined := _with_shared_ids(sheet, numbers, ids):
            return joined
        sheet.plan = replace(sheet.plan, keys=[])
    return np.arange(np.count_nonzero(sheet.kept), dtype=np.int32), None


def _keys(sheet: Sheet) -> list[Coded]:
    return [sheet.columns[column.number] for column in sheet.plan.keys]


def _gaps(sheet: Sheet) -> Mask:
    gaps = reduce(np.logical_or, (key.each(key.values == "") for key in _keys(sheet)))
    return gaps & sheet.kept if gaps.any() else gaps


def _ask_to_fill(sheet: Sheet, gaps: Mask) -> bool:
    """Reports and merged cells give an order's id on its first line only."""
    row = sheet.first_kept(gaps & sheet.rows_among(sheet.cells.rows))
    numbers, ids = _number(_keys(sheet), rows_where(sheet.kept & ~gaps))
    if row is None or not len(ids) or np.count_nonzero(np.diff(numbers) == 0) > 0.05 * len(numbers):
        return False
    why = f"Some lines, such as line {sheet.lines[row]:,}, have an item and no transaction id."
    sheet.doubts.ask("fill_down", f"{why} {WHERE_THEY_BELONG}", ["true", "false"])
    return True


def _with_shared_ids(sheet: Sheet, keyed: Int32s, ids: pl.Series) -> tuple[Int32s, pl.Series] | None:
    """Where a line is a transaction, lines with the same id join, and those with none stay apart."""
    nameless, name = _gaps(sheet)[sheet.kept], sheet.plan.keys[0].name
    is_guessed, is_table = not sheet.options.transaction_column, sheet.plan.layout == "table"
    shared = ids[np.flatnonzero(np.bincount(keyed[~nameless]) > 1)[:1]]
    if is_guessed and (is_table or not len(shared)):
        return None
    if len(shared):
        why = f"The column {quoted(name)} has {quoted(shared[0])} on several lines."
        if is_table:
            raise unreadable("repeated_id", f"{why} A table has one line a transaction.", "Try layout=long.")
        if is_guessed:
            sheet.doubts.ask(
                "transaction_column", f"{why} Are they one transaction, or one each?", [name, ""]
            )
    used, numbers = number_distinct(np.where(nameless, len(ids) + np.arange(len(keyed)), keyed))
    by_line = "line " + pl.Series(sheet.lines[np.flatnonzero(sheet.kept)]).cast(pl.String)
    return numbers, pl.concat([ids, by_line])[used]


def _doubt_long(sheet: Sheet, numbers: Int32s, count: int) -> None:
    mark, options, doubts = sheet.plan.separator, sheet.options, sheet.doubts
    if mark and mark != LIST and options.item_separator is None and count < 0.9 * len(numbers):
        why = f"A transaction has several lines, and some cells hold {mark!r}."
        doubts.ask(
            "item_separator", f"{why} Does it separate items, or is it part of their names?", [mark, ""]
        )
    if not (options.transaction_column or doubts.asks("transaction_column")):
        _doubt_restarts(sheet, numbers, count)


def _doubt_restarts(sheet: Sheet, numbers: Int32s, count: int) -> None:
    """Receipt numbers often start again each day or in each shop."""
    key, splitting, restarts = sheet.plan.keys[0], [], False
    for column in dividers(sheet.head, sheet.plan):
        values, codes = sheet.facts[column.number]
        values = values.dt.date() if values.dtype == pl.Datetime else values
        days = as_text(values).str.replace(_TIME_OF_DAY, "").replace("", None)
        places = Coded(days, taken(codes, sheet.rows))
        if one_each(numbers, places, count)[1].mean() > 0.05:
            splitting.append(column)
            # If they start again, the first number turns up on most days, or in most shops.
            where = taken(numbers_of(days), places.codes)
            owners, seen, _ = number_pairs(numbers[where >= 0], where[where >= 0])
            restarts |= 2 * np.bincount(owners).max() > len(np.unique(seen))
    restarts = restarts and key.role != "customer"
    lie_apart = splitting and np.count_nonzero(np.diff(numbers)) + 1 > 1.05 * count
    if restarts or lie_apart:
        choices = [sheet.head.name_of(key, *splitting), key.name][:: -1 if key.role == "customer" else 1]
        sheet.doubts.ask(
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
        ids = ids[used]
    for key in keys[1:]:
        earlier, places, numbers = number_pairs(numbers, taken(key.codes, rows))
        ids = ids[earlier] + " | " + key.values[places]
    return numbers, ids


def _from_above(column: Coded, takers: Mask, givers: Mask) -> Coded:
    rows = np.arange(len(takers), dtype=np.int32)
    above = np.maximum.accumulate(np.where(givers, rows, -1))
    return Coded(column.values, taken(column.codes, np.where(takers & (above >= 0), above, rows)))
