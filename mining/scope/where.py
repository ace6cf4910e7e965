"""A job's `where`: the reader's conditions, on the context of transactions."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import polars as pl

from mining.core.arrays import Mask, numbers_of
from mining.core.context import find_column
from mining.core.errors import InvalidParameterError, MissingContextError
from mining.core.transactions import Transactions
from mining.formats.build.conditions import Condition, alternatives, answer, split_condition
from mining.formats.detect.profile import Profile
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.options import ReadOptions
from mining.formats.values.names import role_of

_VALUES_PROFILED = 1000
_SPELLINGS_COMPARED = 20_000  # keeps a "did you mean" under a second


def _column(data: Transactions, name: str) -> pl.Series | None:
    """A column of the file wins over a name of ours."""
    context = data.context
    own = [each for each in (*context.segments, context.customers, context.dates) if each is not None]
    if (column := find_column(own, name)) is not None:
        return column
    match name.strip().lower():
        case "length":
            return pl.Series("length", data.rows.lengths)
        case "customer":
            return context.customers
        case "date":
            return context.dates
        case "month" if context.dates is not None:
            return context.dates.dt.month().alias("month")
    return None


def _no_such_column(data: Transactions, name: str, parameter: str) -> InvalidParameterError:
    context, plain = data.context, name.strip().lower()
    if plain == "customer":
        return MissingContextError(parameter, "customer")
    if context.dates is None and (plain == "month" or role_of(name) == "date"):
        return MissingContextError(parameter, "date")
    if not context.segments:
        return MissingContextError(parameter, "segment", column=name)
    known = [each for each in ("date", "month", "customer", "length") if _column(data, each) is not None]
    names = [*known, *(segment.name for segment in context.segments)]
    return InvalidParameterError(
        f"{parameter}: {quoted(name)} is not one of this dataset's {listed(names)}.",
        reason="unknown_column",
        parameters=[parameter],
        column=name[:200],
        choices=names,
    )


def meeting(data: Transactions, texts: Sequence[str], parameter: str = "where") -> Mask:
    """The transactions that meet all the conditions, except that several `=` on a column are alternatives."""
    columns: dict[str, tuple[Profile, pl.Series, pl.Series]] = {}
    conditions = []
    for text in texts:
        name, sign, value = split_condition(text, lambda name: _column(data, name) is not None)
        if (column := _column(data, name)) is None:
            raise _no_such_column(data, name, parameter)
        if column.dtype.is_integer():
            value = _whole_number(column.name, value, parameter)
        if column.name not in columns:
            columns[column.name] = _described(column)
        conditions.append(Condition(text, columns[column.name][0], sign, value))
    kept = np.ones(len(data), np.bool_)
    for group in alternatives(conditions):
        _, values, places = columns[group[0].column.name]
        answers = [_passing(each, values, parameter) for each in group]
        for condition, passing in zip(group, answers, strict=True):
            if len(data) and not (passing == (condition.operator == "=")).any():
                _check_value(data.part.whole, condition, parameter)
        kept &= np.logical_or.reduce(answers)[places.to_numpy()]
    return kept


def _check_value(whole: Transactions, condition: Condition, parameter: str) -> None:
    """A misspelt value would leave its store out of a list, or keep it in despite `!=`."""
    column, value = _column(whole, condition.column.name), condition.value
    if column is None or column.dtype.is_temporal() or column.dtype.is_integer():
        return
    if not value or condition.operator not in ("=", "!="):
        return
    profile, values, _ = _described(column)
    if _passing(condition._replace(column=profile, operator="="), values, parameter).any():
        return
    spellings = {each.lower(): each for each in values.head(_SPELLINGS_COMPARED) if each}
    near = [spellings[each] for each in get_close_matches(value[:200].lower(), spellings)]
    hint = (
        f"Did you mean {' or '.join(map(quoted, near))}?"
        if near
        else f"It has {listed([*spellings.values()])}."
    )
    raise InvalidParameterError(
        f"{parameter}: the column {quoted(column.name)} has no value {quoted(value)}. {hint}",
        reason="unknown_value",
        parameters=[parameter],
        column=column.name,
        value=value[:200],
        choices=near,
    )


def _whole_number(name: str, value: str, parameter: str) -> str:
    number = int(value) if re.fullmatch(r"[0-9]{1,9}", value) else -1
    if name == "month" and not 1 <= number <= 12:
        raise InvalidParameterError(
            f"{parameter}: month is a number from 1 to 12. For a month of one year, give date=2025-12.",
            reason="not_a_month",
            parameters=[parameter],
            value=value[:200],
        )
    if number < 0:
        raise InvalidParameterError(
            f"{parameter}: {name} is a whole number, not {quoted(value)}.",
            reason="not_a_number",
            parameters=[parameter],
            value=value[:200],
        )
    return str(number)


def _described(column: pl.Series) -> tuple[Profile, pl.Series, pl.Series]:
    """What it looks like, its values, and the place of each transaction's among them."""
    if column.dtype.is_temporal():
        return Profile(0, column.name, []), column, pl.int_range(len(column), eager=True)
    if not column.dtype.is_integer() or column.has_nulls():  # numbers are told apart much faster than text
        column = column.cast(pl.String).fill_null("")
    values = column.unique(maintain_order=True).cast(pl.String)
    profile = Profile(0, column.name, values.head(_VALUES_PROFILED).to_list())
    return profile, values, pl.Series(numbers_of(column))


def _passing(condition: Condition, values: pl.Series, parameter: str) -> Mask:
    doubts, name = Doubts(), condition.column.name
    passing, unread, kind = answer(condition, values, ReadOptions(), doubts)
    if doubts.questions:
        raise InvalidParameterError(
            f"{parameter}: {quoted(condition.text)} can be read in two ways. "
            "Write a date as 2025-01-31, and a number as 1234.5.",
            reason="ambiguous_condition",
            parameters=[parameter],
            value=condition.text[:200],
        )
    if unread is not None and unread.any():
        raise InvalidParameterError(
            f"{parameter}: the column {quoted(name)} has {quoted(values.filter(unread)[0])}, which is not a "
            f"{kind}, so {quoted(condition.text)} cannot be checked.",
            reason="incomparable_column",
            parameters=[parameter],
            column=name,
            value=values.filter(unread)[0][:200],
            expected=kind,
        )
    return passing.to_numpy()
