"""How much each line came to.

A column's name only makes it a candidate. Its values show whether it is a line's total, a unit price, or an
order's total that is repeated on each line and must never be added up.
"""

import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int32s
from mining.formats.build.entries import Entries
from mining.formats.build.facts import Facts, UnfitColumnError
from mining.formats.detect.roles import Candidate
from mining.formats.doubts import listed, quoted
from mining.formats.values.cells import Coded, as_text
from mining.formats.values.codes import Rows, taken
from mining.formats.values.numbers import parse_numbers, units

_LEADING_CURRENCY = r"^([-(]?)(?:([A-Z]{3}|Rs|Rp|kr)\.?|[A-Z]{1,2}(\$)) ?(-?[\d.,' ]+)(\)?)$"
_NO_CURRENCY = re.compile(r"%|°.*|k?g|m?l|lbs?|oz|pcs?|x|[cmk]?m|stk?|ea|units?")
_LINES_JUDGED = 50_000
_MOSTLY = 0.8
_MOST_BLANK = 0.2
_FEW_UNITS = 20  # whole numbers that are mostly below this may be counts, whatever the column is called


class Money(NamedTuple):
    option: str  # that names the column: `amount_column` or `price_column`
    name: str
    amounts: Floats  # for each line


def find_amounts(facts: Facts, rows: Rows, entries: Entries) -> tuple[pl.Series | None, str]:
    """One for each entry, and the option that names their column. `rows` has each mention's row."""

    def agree(one: Money, other: Money) -> bool:
        return bool(np.allclose(one.amounts, other.amounts, rtol=0, atol=0.011))

    candidates = facts.roles.of("amount", "price")
    is_one_a_line = candidates and (isinstance(rows, slice) or (rows[1:] > rows[:-1]).all())
    lines = replace(facts, rows=rows, transactions=entries.transactions)
    first_items = entries.items_at(slice(_LINES_JUDGED)) if is_one_a_line else None
    money = lines.likeliest(candidates, partial(_money, lines, first_items), agree)
    if money is None:
        return None, "amount_column"
    return pl.Series(money.name, entries.sums(money.amounts)), money.option


def _money(facts: Facts, items: Int32s | None, candidate: Candidate) -> Money | None:
    """`items` are those of the first lines."""
    if items is None:
        raise UnfitColumnError("is for a whole transaction, and does not say what each item came to")
    column, is_guessed = facts.column(candidate.column), candidate.warrant == "guessed"
    if column.values.dtype == pl.String:
        column = Coded(column.values.str.replace(_LEADING_CURRENCY, "$1$4 $2$3$5"), column.codes)
    if is_guessed and facts.is_blank(column.values).all():
        return None
    has_currency = _check_currency(facts, candidate, column.values)
    values = _numbers(facts, candidate, column)
    blank = np.isnan(values)
    if candidate.warrant != "inherited":
        _refuse_order_totals(facts, candidate, values)
    if is_guessed and blank.mean() > _MOST_BLANK:
        raise UnfitColumnError(f"is blank on {blank.sum():,} lines")

    is_price, quantities = candidate.role == "price", _quantities(facts, candidate)
    if is_guessed and quantities is not None:
        is_price = _is_unit_price(items, values, quantities, is_price)
    elif is_guessed and is_price and facts.roles.maybe_quantity:
        name = quoted(facts.roles.maybe_quantity.name)
        raise UnfitColumnError(f"may have to be multiplied by {name}. If so, name that as the quantity")
    may_count = is_guessed and candidate.role == "amount" and not has_currency and quantities is None
    if may_count and not np.nansum(values % 1) and np.nanmedian(values) < _FEW_UNITS:
        raise UnfitColumnError("holds small whole numbers, which may be quantities")
    if blank.any():
        facts.note(candidate, f"is blank on {blank.sum():,} lines, which count as 0")
        values[blank] = 0
    if quantities is not None:
        if is_price:
            values *= quantities
        returned = np.flatnonzero(quantities < 0)  # exports differ in the sign that they give a refund
        values[returned] = -np.abs(values[returned])
    return Money("price_column" if is_price else "amount_column", candidate.column.name, values)


def _numbers(facts: Facts, candidate: Candidate, column: Coded) -> Floats:
    parser = partial(parse_numbers, column.values, candidate.column.name, facts.sheet.options.decimal)
    return taken(facts.parse(candidate, column, parser, "number").to_numpy(), column.codes)


def _quantities(facts: Facts, money: Candidate) -> Floats | None:
    """A line with no quantity stands for one unit."""
    if (column := facts.roles.quantity) is None:
        return None
    try:
        quantities = _numbers(facts, money._replace(column=column), facts.column(column))
    except UnfitColumnError as reason:
        if money.role == "amount":
            return None
        raise UnfitColumnError(f"must be multiplied by {quoted(column.name)}, which {reason}") from None
    quantities[np.isnan(quantities)] = 1
    return quantities


def _check_currency(facts: Facts, candidate: Candidate, values: pl.Series) -> bool:
    """Whether the values name their currency. Amounts in several cannot be added."""
    found = sorted(units(values)) if values.dtype == pl.String else []
    if candidate.warrant == "guessed" and any(map(_NO_CURRENCY.fullmatch, found)):
        raise UnfitColumnError(f"is in {listed(found)}, and so is no money")
    for other in facts.roles.of("currency") if len(found) < 2 else ():
        names, codes = facts.column(other.column)
        names = as_text(names)[np.flatnonzero(np.bincount(codes))].str.to_uppercase()
        if (
            len(used := sorted(set(names.filter(~facts.is_blank(names))))) > 1
            and candidate.warrant != "named"
        ):
            raise UnfitColumnError(f"is in several currencies ({listed(used)}). Keep the lines of one")
    if len(found) > 1:
        raise UnfitColumnError(f"is in several currencies ({listed(found)})")
    return bool(found)


def _refuse_order_totals(facts: Facts, candidate: Candidate, values: Floats) -> None:
    """An order's total is the same on all of its lines, or stands on only one of them."""
    owners = facts.transactions
    if len(owners) > _LINES_JUDGED:  # whole transactions from all over the file, whatever its order
        judged = np.flatnonzero(owners % (len(owners) // _LINES_JUDGED) == 0)
        owners, values = owners[judged], values[judged]
    known = values[~np.isnan(values)]
    if len(known) and known.min() == known.max() and (candidate.role == "price" or owners.max() > 0):
        return  # everything costs the same
    low, high = np.full((2, facts.transaction_count), np.nan)
    np.fmin.at(low, owners, values)
    np.fmax.at(high, owners, values)
    several = (np.bincount(owners, minlength=len(low)) > 1) & ~np.isnan(low)
    fewest = 3 if candidate.role == "price" else 1 + (candidate.warrant == "named")  # prices do coincide
    if several.sum() >= fewest and (low == high)[several].mean() >= _MOSTLY:
        raise UnfitColumnError(
            "has one value for all the lines of a transaction, so it is an order's total and not a line's"
        )


def _is_unit_price(items: Int32s, values: Floats, quantities: Floats, by_name: bool) -> bool:
    """Where an item is bought in another quantity, its price stays and its line's total follows."""
    values, quantities = values[: len(items)], quantities[: len(items)]
    some_line = np.zeros(items.max() + 1, np.int64)
    some_line[items] = np.arange(len(items))
    value, quantity = np.abs(values[some_line[items]]), np.abs(quantities[some_line[items]])
    values, quantities = np.abs(values), np.abs(quantities)
    telling = (quantities != quantity) & (values > 0) & (quantities * quantity > 0)
    stays = np.count_nonzero(telling & (values == value))
    follows = np.count_nonzero(telling & np.isclose(values * quantity, value * quantities, rtol=0.005))
    if by_name:
        return not follows > max(4 * stays, telling.sum() / 4)
    return bool(stays > max(4 * follows, telling.sum() / 2, 2))
