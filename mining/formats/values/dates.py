"""Dates in their usual spellings, on one clock."""

import re
from typing import Literal

import polars as pl

from mining.formats.doubts import Doubts, quoted
from mining.formats.errors import unreadable
from mining.formats.options import ReadOptions
from mining.formats.values.cells import as_text

DateOrder = Literal["day_first", "month_first"]

_MONTHS = {
    name: number
    for number, names in enumerate(
        [
            "jan ene gen",
            "feb fév fev",
            "mar mär mrz",
            "apr avr abr",
            "may mai mag mei",
            "jun giu",
            "jul lug",
            "aug aoû ago",
            "sep set",
            "oct okt out ott",
            "nov",
            "dec dez déc dic",
        ],
        1,
    )
    for name in names.split()
}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-zäéû]*\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d{2})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_END = r"(?:$|[ t,_:])"
_SPELLINGS = [
    rf"^(?P<year>\d{{4}})[-/.年] ?(?P<month>\d{{1,2}})[-/.月] ?(?P<day>\d{{1,2}})[日.z]?{_END}",
    rf"^{_WEEKDAY}(?P<first>\d{{1,2}})[-/.] ?(?P<second>\d{{1,2}})[-/.] ?{_YEAR}{_END}",
    rf"^{_WEEKDAY}{_DAY}[-/ ]?(?:de |of )?{_MONTH}[-/, ]*(?:de )?{_YEAR}{_END}",
    rf"^{_WEEKDAY}{_MONTH}[-/ ]{_DAY}[-/, ]+(?:\d+:[\d:]+ (?:[a-z]+ )?)?{_YEAR}{_END}",
    rf"^(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}{_END}",
]
# These pass for dates only where a date is asked for.
_BARE_SPELLINGS = [
    rf"^(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d){_END}",
    r"^(?P<year>\d{4})[-/](?P<month>\d{1,2})$",
    rf"^{_MONTH}[- ](?P<year>\d{{4}})$",
]
_TIME = r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?(?P<half>[ap]\.?m)?"
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}$"  # read ten times as fast as the others
_OFFSET = (
    r"(?i):\d\d(?:[.,]\d+)? ?(?:[ap]m )?"
    r"(?P<zone>(?:utc|gmt)?(?P<sign>[-+])(?P<hours>[01][0-9]):?(?P<minutes>[0-9]{2})?|z|utc|gmt)$"
)
_SUMMER_TIME_CHANGES = {3, 4, 9, 10, 11}  # months
_SPREADSHEET_DAYS_TO_1970 = 25_569
_PARTS = ("year", "month", "day", "first", "second")

_any_spelling = re.compile("|".join(re.sub(r"\?P<\w+>", "?:", each) for each in _SPELLINGS), re.IGNORECASE)


def is_date(text: str) -> bool:
    return _any_spelling.match(text) is not None


def seconds_of_day(texts: pl.Series) -> pl.Series:
    """Null where a text holds no time."""
    hour, minute, second = (
        pl.col(name).cast(pl.Int64, strict=False) for name in ("hour", "minute", "second")
    )
    afternoon = pl.col("half").str.starts_with("p")
    hour = pl.when(afternoon.is_null()).then(hour).otherwise(hour % 12 + 12 * afternoon)
    parts = texts.str.to_lowercase().str.extract_groups(_TIME).struct.unnest()
    return parts.select(hour * 3600 + minute * 60 + second.fill_null(0)).to_series()


def parse_dates(texts: pl.Series, column: str, options: ReadOptions, doubts: Doubts) -> pl.Series:
    """Seconds since 1970, or null for what is no date."""
    if isinstance(texts.dtype, pl.Date | pl.Datetime):
        return texts.dt.epoch("s")
    texts = as_text(texts)
    usual = texts.str.replace("T", " ", literal=True).set(~texts.str.contains(_ISO), None)
    seconds = usual.str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False, cache=False).dt.epoch("s")
    others = (seconds.is_null() & texts.str.contains(r"\d")).arg_true()
    return seconds.scatter(others, _parse(texts[others], column, options, doubts)) if len(others) else seconds


def _parse(texts: pl.Series, column: str, options: ReadOptions, doubts: Doubts) -> pl.Series:
    parts = _parts(texts.str.to_lowercase())
    order = options.date_order or _find_order(texts, parts, column, doubts)
    day, month = ("first", "second") if order == "day_first" else ("second", "first")
    year = pl.col("year")
    year = pl.when(year >= 100).then(year).when(year < 69).then(year + 2000).otherwise(year + 1900)
    written = pl.format("{}-{}-{}", year, pl.coalesce("month", month), pl.coalesce("day", day, 1))
    days = parts.select(written.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)).to_series()
    seconds = days * 86_400 + seconds_of_day(texts).fill_null(0)
    return _on_one_clock(seconds, texts, column, options, doubts).fill_null(_from_counts(texts))


def has_offsets(texts: pl.Series) -> bool:
    return bool((texts.str.contains(_OFFSET) & texts.str.contains(r"\d{4}")).any())


def _on_one_clock(
    seconds: pl.Series, texts: pl.Series, column: str, options: ReadOptions, doubts: Doubts
) -> pl.Series:
    """Times stay as written if they are all of one place. Otherwise they go to `time_zone`, or to UTC."""
    if not has_offsets(texts):
        return seconds
    hours, minutes = (pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hours", "minutes"))
    offset = (hours * 3600 + minutes * 60) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    parts = texts.str.extract_groups(_OFFSET).struct.unnest()
    offsets = parts.select(pl.when(pl.col("zone").is_not_null()).then(offset)).to_series()
    zone = options.time_zone or doubts.found.get("time_zone")
    if not zone:
        months = (
            pl.DataFrame({"month": pl.from_epoch(seconds).dt.month(), "offset": offsets})
            .drop_nulls()
            .unique()
        )
        found = sorted(set(months["offset"]))
        if len(found) < 2:
            return seconds
        mixed = set(months.filter(pl.col("month").is_duplicated())["month"])
        if found[-1] - found[0] == 3600 and mixed <= _SUMMER_TIME_CHANGES:
            doubts.note(
                f"The offsets in {quoted(column)} are summer's and winter's, so its clock is local time."
            )
            return seconds
        zone = doubts.found["time_zone"] = "UTC"
        doubts.note(
            f"The times in {quoted(column)} have several offsets, so all are put on UTC. "
            "Choose a time zone for another clock."
        )
    moments = pl.from_epoch(seconds - offsets).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return moments.dt.replace_time_zone(None).dt.epoch("s").fill_null(seconds)


def _parts(texts: pl.Series) -> pl.DataFrame:
    parts = pl.DataFrame({name: pl.repeat(None, len(texts), dtype=pl.Int32, eager=True) for name in _PARTS})
    for spelling in _SPELLINGS + _BARE_SPELLINGS:
        if not parts["year"].has_nulls():
            break
        found = texts.set(parts["year"].is_not_null(), None).str.extract_groups(spelling).struct.unnest()
        months = {name: str(number) for name, number in _MONTHS.items()}
        parts = parts.with_columns(
            pl.col(part.name).fill_null(part.replace(months).cast(pl.Int32, strict=False)) for part in found
        )
    return parts


def _find_order(texts: pl.Series, parts: pl.DataFrame, column: str, doubts: Doubts) -> DateOrder:
    day_first, month_first = (texts.filter(parts[name] > 12) for name in ("first", "second"))
    if len(day_first) and len(month_first):
        raise unreadable(
            "mixed_dates",
            f"The column {quoted(column)} has dates with the day first, such as {quoted(day_first[0])}, and "
            f"with the month first, such as {quoted(month_first[0])}. Write them all one way.",
        )
    swappable = texts.filter(parts["first"] != parts["second"])
    if len(swappable) and not len(day_first) and not len(month_first):
        doubts.ask(
            "date_order",
            f"For the column {quoted(column)}, does {quoted(swappable[0])} start with the day or the month?",
            ["day_first", "month_first"],
        )
    order: DateOrder = "month_first" if len(month_first) else "day_first"
    if len(day_first) or len(month_first):
        doubts.found["date_order"] = order
    return order


def _from_counts(texts: pl.Series) -> pl.Series:
    """A spreadsheet's count of days, or a Unix time in seconds or milliseconds: their ranges do not meet."""
    count = pl.first().str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = (
        pl.when(count.is_between(10_000, 80_000))
        .then(((count - _SPREADSHEET_DAYS_TO_1970) * 86_400).round())
        .when(count.is_between(3e8, 5e9))
        .then(count)
        .when(count.is_between(3e11, 5e12))
        .then(count / 1000)
    )
    return texts.to_frame().select(seconds.cast(pl.Int64)).to_series()
