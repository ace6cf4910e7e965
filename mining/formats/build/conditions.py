"""The conditions of `where`, on a column's text, number or date. The reader and jobs both use them."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from mining.formats.detect.profile import Profile, is_number
from mining.formats.doubts import Doubts, quoted
from mining.formats.errors import bad_option
from mining.formats.options import ReadOptions
from mining.formats.values.cells import clean_all
from mining.formats.values.dates import has_offsets, is_date, parse_dates, seconds_of_day
from mining.formats.values.numbers import is_unknown, parse_numbers, units

_OPERATOR = re.compile(r"[!<>=]=|<>|[<>=]")
_SYNONYMS = {"==": "=", "<>": "!="}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EXACT_DIGITS = 15  # a float holds no more, so longer ids are compared as text


class Condition(NamedTuple):
    text: str
    column: Profile
    operator: str
    value: str


class Answers(NamedTuple):
    """One of each for every value of the column."""

    passing: pl.Series
    unread: pl.Series | None = None  # neither blank nor of the `kind` that the condition compares
    kind: str = "text"


def split_condition(text: str, is_column: Callable[[str], object]) -> tuple[str, str, str]:
    """The column's name, the operator and the value."""
    found = list(_OPERATOR.finditer(text))
    if not found:
        raise bad_option(
            "where",
            "invalid_condition",
            f"{quoted(text)} needs a column, one of = != < <= > >=, and a value, as in 'Store!=North'.",
        )
    # A column's own name may hold one of the signs.
    sign = next((each for each in found[:10] if is_column(text[: each.start()])), found[0])
    value = re.sub(r"""^(["'])(.*)\1$""", r"\2", clean_all([text[sign.end() :]])[0])
    return text[: sign.start()], _SYNONYMS.get(sign[0], sign[0]), value


def alternatives(conditions: Sequence[Condition]) -> list[list[Condition]]:
    """One condition of each list must hold: several `=` on one column are alternatives."""
    groups: dict[object, list[Condition]] = {}
    for condition in conditions:
        groups.setdefault(condition.column if condition.operator == "=" else condition, []).append(condition)
    return list(groups.values())


def answer(condition: Condition, texts: pl.Series, options: ReadOptions, doubts: Doubts) -> Answers:
    """In place of texts, a column may come as dates that are already read."""
    _, profile, sign, value = condition
    is_ordering, seconds = sign in _ORDERINGS, texts.dt.epoch("s") if texts.dtype.is_temporal() else None
    if re.fullmatch(r"\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?", value, re.IGNORECASE):
        if seconds is None and has_offsets(texts):
            seconds = parse_dates(texts, profile.name, options, doubts)
        kind, cells = "time", seconds_of_day(texts) if seconds is None else seconds % 86_400
        low = high = seconds_of_day(pl.Series([value])).item()
        high += 59 * (value.count(":") == 1)
    elif seconds is not None:
        if not value and not is_ordering:
            return Answers(seconds.is_null() == (sign == "="))
        kind, cells, (low, high) = "date", seconds, _span(condition, options, doubts)
    elif is_date(value) or re.fullmatch(r"\d{4}-\d\d?", value) or (profile.dates and value[:1].isdigit()):
        kind, cells = "date", parse_dates(texts, profile.name, options, doubts)
        low, high = _span(condition, options, doubts)
    elif is_number(value) and _compares_numbers(condition, texts):
        kind, cells = "number", parse_numbers(texts, profile.name, options.decimal, doubts)
        # People type 2.5 whatever the file's mark is, but 1.000 is as they said.
        may_be_thousands = options.decimal and re.search(r"(?<!\d)[1-9]\d{0,2}\.\d{3}(?!\d)", value)
        mark = options.decimal if "," in value or may_be_thousands else "point"
        low = high = parse_numbers(pl.Series([value]), profile.name, mark, doubts).item()
    elif is_ordering:
        raise bad_option(
            "where",
            "invalid_condition",
            f"{sign} compares numbers, dates and times, and {quoted(value)} is none.",
        )
    else:
        equal = texts.str.to_lowercase() == str(pl.Series([value]).str.to_lowercase().item())
        if value and not equal.any():
            doubts.note(f"No line has {quoted(value)} in the column {quoted(profile.name)}.")
        return Answers(equal if sign == "=" else ~equal)
    if low is None:
        raise bad_option("where", "invalid_condition", f"{quoted(value)} is not a {kind}.")
    if not is_ordering and kind == "number":
        return Answers(cells.is_between(low, low).fill_null(False) == (sign == "="))
    unread = cells.is_null() & ~is_unknown(texts) if seconds is None else None
    if is_ordering:
        passing = _ORDERINGS[sign](cells, low if sign in ("<", ">=") else high).fill_null(False)
    else:
        passing = cells.is_between(low, high).fill_null(False) == (sign == "=")
    return Answers(passing, unread, kind)


def _compares_numbers(condition: Condition, texts: pl.Series) -> bool:
    """Codes, and amounts in different units, can only be equal as text."""
    _, profile, sign, value = condition
    found = sorted(units(texts) | units(pl.Series([value])))
    if sign not in _ORDERINGS:
        return bool(profile.numbers) and len(found) < 2 and not re.match(rf"0\d|\d{{{_EXACT_DIGITS}}}", value)
    if len(found) > 1:
        raise bad_option(
            "where",
            "mixed_units",
            f"{quoted(condition.text)} would compare amounts in {quoted(found[0])} with amounts in "
            f"{quoted(found[1])}. Put the column {quoted(profile.name)} and the value in one unit.",
        )
    return True


def _span(condition: Condition, options: ReadOptions, doubts: Doubts) -> tuple[int | None, int | None]:
    """The first and last second of the year, month, day or minute that the value names."""
    value = condition.value
    if re.fullmatch(r"\d{4}", value):
        value, length = f"{value}-01", "1y"
    elif not is_date(value) and not value.isdigit():
        length = "1mo"
    else:
        length = ("1d", "1m", "1s")[min(value.count(":"), 2)]
    start = parse_dates(pl.Series([value]), condition.column.name, options, doubts)
    end = (start * 1000).cast(pl.Datetime("ms")).dt.offset_by(length).dt.epoch("s") - 1
    return start.item(), end.item()
