"""Who, when and where: one value a transaction. And of what kind: one value an item."""

import re
from functools import partial

import numpy as np
import polars as pl

from mining.core.arrays import numbers_of
from mining.core.catalogue import as_typed_loosely
from mining.core.context import DATE
from mining.formats.build.entries import Entries
from mining.formats.build.facts import FEW, Facts, UnfitColumnError, one_each
from mining.formats.build.labels import commonest, usual_places
from mining.formats.build.mentions import is_missing
from mining.formats.detect.roles import Candidate
from mining.formats.doubts import quoted
from mining.formats.options import ReadOptions
from mining.formats.values.cells import Coded, as_text
from mining.formats.values.codes import EVERY, Rows, counts_of, number_distinct, taken
from mining.formats.values.dates import parse_dates, seconds_of_day
from mining.formats.values.names import names_a_code
from mining.formats.values.numbers import is_unknown

_NOBODY = (
    r"(?i)^(?:0+|-1|n/?a|\(?(?:guest|gast|anon|anonym(?:ous|e|o)?|unknown|unregistered|walk[ -]?in|cash|"
    r"non[ -]?member|not (?:set|available|provided)|no (?:customer|name|card)|blank|none|undefined|"
    r"laufkund(?:e|schaft)|invit(?:é|ado)|consumidor final)(?: (?:customer|user|checkout|sale|client))?\)?)$"
)
_KIND_OF_CUSTOMER = (
    r"(?i)^(?:member|normal|new|returning|existing|regular|retail|wholesale|business|consumer|corporate|vip|"
    r"b2[bc]|male|female|yes|no|y|n|true|false)$"
)
_DAY_SECONDS = 86_400
_REAL_SECONDS = -(2**34), 2**35  # the years 1425 to 3058; databases write 0001 or 9999 for no date
_MANY_TRANSACTIONS = 100  # for each value: more than a person has, if there are only a handful of values
_HANDFUL = 5
_MANY_VALUES = 1000
_MOST_TORN_ITEMS = 0.2  # products are moved between categories, but most stay


def find_customers(facts: Facts) -> pl.Series | None:
    def agree(one: pl.Series, other: pl.Series) -> bool:
        return np.array_equal(numbers_of(one), numbers_of(other))

    return facts.likeliest(facts.roles.of("customer"), partial(_customers, facts), agree)


def _customers(facts: Facts, candidate: Candidate) -> pl.Series | None:
    values, codes = facts.column(candidate.column)
    values = as_text(values).str.replace(r"^(-?\d+)\.0$", "$1")  # as pandas writes ids that have gaps
    if (mailed := values.str.contains("@", literal=True)).any():
        values = values.str.to_lowercase().zip_with(mailed, values)
    values = values.set(facts.is_blank(values) | values.str.contains(_NOBODY), None)
    customers = _per_transaction(facts, candidate, Coded(values, codes))
    if customers is None:
        return None
    known = customers.drop_nulls()
    if known.str.contains("^9{4,}$").any() and re.fullmatch("9{4,}", usual := str(known.mode().max())):
        customers = customers.replace(usual, None)
    if candidate.warrant == "guessed" and not names_a_code(candidate.column.name):
        kinds = known.unique().sort()
        is_crowded = len(kinds) <= _HANDFUL and len(known) > _MANY_TRANSACTIONS * len(kinds)
        if is_crowded or candidate.column.marks or kinds.str.contains(_KIND_OF_CUSTOMER).all():
            raise UnfitColumnError(f"seems to hold kinds of customer, such as {quoted(kinds[0])}")
    return customers


def find_segments(facts: Facts) -> tuple[pl.Series, ...]:
    def read(candidate: Candidate) -> pl.Series | None:
        values = _per_transaction(
            facts, candidate, one_spelling(facts.column(candidate.column), facts.sheet.options)
        )
        is_varied = values is not None and values.n_unique() > max(_MANY_VALUES, len(values) / 2)
        if is_varied and candidate.warrant == "guessed":
            raise UnfitColumnError("has another value for nearly every transaction")
        return values

    return tuple(values for _, values in facts.each_fit(facts.roles.of("segment"), read))


def one_spelling(column: Coded, options: ReadOptions) -> Coded:
    """With null for blanks, and each value in its commonest spelling. `NA` may well be a region."""
    values = as_text(column.values)
    values = values.set((is_unknown(values) & (values != "NA")) | is_missing(values, options), None)
    groups = numbers_of(pl.select(as_typed_loosely(pl.lit(values))).to_series())
    if options.case != "keep" and groups.max(initial=-1) + 1 < values.drop_nulls().n_unique():
        groups = number_distinct(groups)[1]
        values = values[usual_places(groups, values, counts_of(column.codes, len(values)))[groups]]
    return Coded(values, column.codes)


def _per_transaction(facts: Facts, candidate: Candidate, column: Coded) -> pl.Series | None:
    """Null where a transaction's lines are all blank, or disagree."""
    found, torn = one_each(facts.transactions, column, facts.transaction_count)
    if torn.any():
        line = facts.line(torn[facts.transactions].argmax())
        fault = f"has several values within a transaction, as in the one on line {line:,}"
        if candidate.warrant != "inherited" and _is_many(facts, int(torn.sum())):
            raise UnfitColumnError(fault)
        facts.note(candidate, f"{fault}. Such transactions ({torn.sum():,}) count as blank")
        found = found.set(pl.Series(torn), None)
    return found.alias(candidate.column.name) if found.count() or candidate.warrant != "guessed" else None


def _is_many(facts: Facts, transactions: int) -> bool:
    """Of those with several lines, since no other can disagree with itself."""
    return bool(transactions > FEW * np.count_nonzero(np.bincount(facts.transactions) > 1))


def find_dates(facts: Facts) -> pl.Series | None:
    def agree(one: pl.Series, other: pl.Series) -> bool:
        return bool((one.dt.date() == other.dt.date()).all())

    return facts.likeliest(facts.roles.of("date"), partial(_dates, facts), agree)


def _dates(facts: Facts, candidate: Candidate) -> pl.Series | None:
    """A transaction's date is that of its earliest line."""
    column, name = facts.column(candidate.column), candidate.column.name
    read = facts.parse(
        candidate, column, partial(parse_dates, column.values, name, facts.sheet.options), "date"
    )
    read = read.set(~read.is_between(*_REAL_SECONDS).fill_null(True), None)
    never = np.iinfo(np.int64).max
    seconds, owners = taken(read.fill_null(never).to_numpy(), column.codes), facts.transactions
    if facts.roles.time and not (read % _DAY_SECONDS).sum():
        times, codes = facts.column(facts.roles.time)
        seconds += np.where(
            seconds == never, 0, seconds_of_day(as_text(times)).fill_null(0).to_numpy()[codes]
        )
    first = np.full(facts.transaction_count, never)
    np.minimum.at(first, owners, seconds)
    late = np.flatnonzero(seconds - _DAY_SECONDS >= taken(first, owners))
    if len(late := late[seconds[late] != never]):
        fault = f"has several days within a transaction, as on line {facts.line(late[0]):,}"
        if candidate.warrant == "guessed" and _is_many(facts, len(np.unique(owners[late]))):
            raise UnfitColumnError(fault)
        facts.note(candidate, f"{fault}. The earliest counts")
    if candidate.warrant == "guessed" and first.min() == never:
        return None
    return (pl.Series(name, first).replace(never, None) * 1000).cast(DATE)


def find_categories(facts: Facts, rows: Rows, entries: Entries, item_count: int) -> tuple[pl.Series, ...]:
    """Each item's commonest value. `rows` has each mention's row."""

    def read(candidate: Candidate) -> pl.Series | None:
        items = entries.items_at(EVERY)
        if len(items) > len(facts.transactions):
            raise UnfitColumnError(
                "stands beside several items on one line. Give categories in a product list"
            )
        values, codes = facts.sheet.facts[candidate.column.number]
        column = one_spelling(Coded(values, taken(codes, rows)), facts.sheet.options)
        found, torn = one_each(items, column, item_count)
        if candidate.warrant == "guessed":
            if not found.count():
                return None
            if torn.sum() > _MOST_TORN_ITEMS * np.count_nonzero(np.bincount(items) > 1):
                raise UnfitColumnError(f"has several values for {torn.sum():,} of the items")
        if torn.any():
            facts.note(candidate, f"has several values for {torn.sum():,} of the items. The commonest counts")
            found = commonest(items, column)
        return found.alias(candidate.column.name)

    return tuple(values for _, values in facts.each_fit(facts.roles.of("category"), read))
