"""What a further file adds to a dataset. Nothing that the dataset already holds counts twice."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from mining.core.catalogue import Catalogue, as_typed_loosely
from mining.core.context import Context
from mining.core.transactions import Transactions
from mining.formats.build.figures import VALUES_LISTED, context_names, lengths_of, top_items
from mining.formats.build.keys import NAMELESS
from mining.formats.build.labels import ask_about_case, only_items
from mining.formats.containers import Source, open_container
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.errors import bad_option
from mining.formats.limits import Limits
from mining.formats.options import ReadOptions
from mining.formats.pieces import Addition, commonest_items, digests_of
from mining.formats.reader import Reader, ambiguous
from mining.formats.report import COLUMNS_LISTED, Appended, Reading, Report
from mining.formats.request import Request
from mining.formats.values.names import names_a_code, role_of
from mining.pieces.history import DAY, LENGTH, History, Index, Summary, concatenated, customers_of, totals
from mining.pieces.overlap import Overlap

_DAY_MILLISECONDS = 86_400_000
_MOST_CLASHES = 0.3  # of a file's transactions; with more, its ids have started again


def options_to_append(options: ReadOptions, old: Report) -> ReadOptions:
    """Beyond what `like` brings, these keep a small file from being judged otherwise than the first was."""
    earlier, roles, fixed = old.options, old.context, dict[str, object](where=old.options.where)
    if old.file.container in ("text", "workbook"):
        fixed["header"] = old.file.header
    if "context" in old.model_fields_set and earlier.layout in ("long", "baskets"):
        fixed["item_separator"] = earlier.item_separator or ""  # 0.1.0 did not record cells that are lists
    fixed["transaction_column"] = earlier.transaction_column or [""]
    if earlier.layout == "table" and old.file.header and not earlier.column:
        others = {*earlier.ignore_column, *earlier.transaction_column}
        names = [name or f"column {number}" for number, name in enumerate(old.file.columns, 1)]
        if len(set(map(str.lower, names))) == len(names) < COLUMNS_LISTED:
            fixed["column"] = [name for name in names if name not in others]
    for role in "customer", "date", "amount":
        fixed |= {} if getattr(roles, role) else {f"{role}_column": ""}
    fixed |= {} if roles.segments else {"segment_column": [""]}
    fixed |= {} if roles.categories else {"category_column": [""]}
    return ReadOptions.model_validate(fixed | options.model_dump(exclude_defaults=True))


def read_addition(
    source: Source,
    options: ReadOptions,
    limits: Limits,
    old: Report,
    item_table: Source | None,
    load_history: Callable[[], History],
) -> Addition:
    data, layout, report = _read(source, options_to_append(options, old), limits, old, item_table)
    if layout != old.options.layout:
        cause = f"That dataset's layout is {old.options.layout}, not {layout}."
        raise bad_option("append_to", "other_layout", cause)
    history, read = load_history(), len(data)
    outline, before = history.outline, history.summary
    count = int(_tallied(before.tally, LENGTH)["count"].sum())
    data = _in_the_terms_of(outline, before, data, report)
    if len(digests := digests_of(data)) and history.knows("digests", digests).any():
        data = replace(data.select(np.arange(0)), ids=None if data.ids is None else data.ids.clear())
    overlap = Overlap(history, data, None if data.ids is None else ~data.ids.str.contains(NAMELESS))
    _refuse_restarted_ids(overlap, data, count, report)
    piece, counts, tally, gained = overlap.remainder(count)

    used = np.flatnonzero(piece.data.item_counts)
    items, numbers = only_items(data.catalogue, used), np.zeros(data.item_count, np.int32)
    numbers[used] = np.arange(len(used))
    rows = piece.data.rows._replace(items=numbers[piece.data.rows.items])
    piece = piece._replace(data=replace(piece.data, rows=rows, catalogue=items, picked_from=None))
    if len(customers := customers_of(gained)):
        customers = customers[~history.knows("customers", customers)]
    own = Index(Summary(items, counts[used], tally), customers, digests)

    whole, added = concatenated([before, own.summary]), int((piece.places >= count).sum())
    item_count, catalogue, counts = commonest_items(whole.items, whole.counts)
    limits.check("many_items", item_count)
    appended = Appended(added=added, continued=len(piece.data) - added, repeated=read - len(piece.data))
    notes = [f"{appended.repeated:,} of its transactions had been read before, and count once."]
    figures = _figures(totals(whole.tally), data.context, catalogue, old, len(customers)) | {
        "top_items": top_items(catalogue, counts, count + added),
        "bin_edges": old.bin_edges | report.bin_edges,
        "appended": appended,
        "notes": report.notes + notes * bool(appended.repeated),
    }
    return Addition(piece, own, count + added, item_count, report.model_copy(update=figures))


def _tallied(tally: pl.DataFrame, column: int) -> pl.DataFrame:
    return tally.filter(tally["column"] == column)


def _figures(
    tally: pl.DataFrame, context: Context, catalogue: Catalogue, old: Report, new_customers: int
) -> dict[str, object]:
    """The whole's lengths and context, from its tally."""
    lengths, known = _tallied(tally, LENGTH), old.context.customer_count
    days: Any = _tallied(tally, DAY)["value"].cast(pl.Int32).cast(pl.Date)
    named = context_names(context, catalogue)
    facts = {
        "customer_count": None if known is None else known + new_customers,
        "first_date": days.min(),
        "last_date": days.max(),
        "segment_values": {
            name: _tallied(tally, number)["value"].head(VALUES_LISTED).to_list()
            for number, name in enumerate(named.segments)
        },
    }
    histogram = np.bincount(lengths["value"].cast(int), lengths["count"]).astype(np.int64)
    return {"lengths": lengths_of(histogram), "context": named.model_copy(update=facts)}


def _read(source: Source, options: ReadOptions, limits: Limits, old: Report, table: Source | None) -> Reading:
    """A few short baskets may show no delimiter, or spaces that are part of a name."""
    usual = old.file.delimiter
    if usual is not None and options.delimiter is None and old.options.layout == "baskets":
        with open_container(source, Request(options.following(old.options), limits)) as container:
            is_split = any(batch.columns.any() for batch in islice(container.batches(), 1))
        if container.delimiter is not None and not (
            is_split and container.delimiter.strip(" ") and usual.strip(" ")
        ):
            options = options.model_copy(update={"delimiter": usual or "none"})
    return Reader(source, options, limits, old, table).read()


def _in_the_terms_of(
    first: Transactions, summary: Summary, data: Transactions, report: Report
) -> Transactions:
    """With the old dataset's columns of context, and its spellings of keys and segments."""
    facts, context, catalogue, options = first.context, data.context, data.catalogue, report.options
    ours = first.ids, facts.customers, facts.dates, facts.amounts
    theirs = data.ids, context.customers, context.dates, context.amounts
    lacking = [
        old.name or "id" for old, new in zip(ours, theirs, strict=True) if old is not None and new is None
    ]
    lacking += [each.name for each in facts.segments] * (len(facts.segments) != len(context.segments))
    if lacking:
        cause = f"That dataset keeps {listed(lacking)}, which this file does not give."
        raise bad_option("append_to", "lacking_context", cause, " ".join(report.notes))
    ids, customers, dates, amounts = (
        None if old is None or new is None else new.alias(old.name)
        for old, new in zip(ours, theirs, strict=True)
    )
    keys = summary.items.keys
    if options.case is None and catalogue.keys.str.contains(r"\D").any():
        _ask_about_case(keys, catalogue.keys, options)

    def spelled(new: pl.Series, old: pl.Series) -> pl.Series:
        """What the old dataset lacks as it stands takes the spelling that it has there."""
        fresh = new.filter(new.str.contains(r"\D")).unique()  # digits have only one spelling
        if (
            options.case == "keep"
            or not len(fresh)
            or not len(fresh := fresh.filter(~fresh.is_in(old.implode())))
        ):
            return new.alias(old.name)
        sides = (
            each.to_frame("text").with_columns(loose=as_typed_loosely(pl.col("text")))
            for each in (fresh, old.unique())
        )
        pairs = next(sides).join(next(sides), on="loose").unique("text")
        return new.replace(pairs["text"], pairs["text_right"]).alias(old.name)

    given = {each.name.lower(): each for each in catalogue.categories}
    blank = pl.repeat(None, len(catalogue), dtype=pl.String, eager=True)
    categories = (spelled(given.get(old.name.lower(), blank), old) for old in summary.items.categories)
    catalogue = replace(catalogue, keys=spelled(catalogue.keys, keys), categories=tuple(categories))
    known = (_tallied(summary.tally, n)["value"].alias(each.name) for n, each in enumerate(facts.segments))
    segments = tuple(map(spelled, context.segments, known))
    return Transactions(data.rows, catalogue, ids, Context(customers, dates, segments, amounts))


def _ask_about_case(old: pl.Series, new: pl.Series, options: ReadOptions) -> None:
    doubts = Doubts()
    near = old.filter(old.str.to_lowercase().is_in(new.str.to_lowercase().implode()))
    ask_about_case(pl.concat([near, new]), names_a_code(options.item_column or ""), doubts)
    if doubts.questions:
        raise ambiguous(doubts.questions)


def _refuse_restarted_ids(overlap: Overlap, data: Transactions, count: int, report: Report) -> None:
    rows, options, facts, new = overlap.rows, report.options, overlap.context, data.context
    if data.ids is None or not len(rows):
        return
    clashes = np.zeros(len(rows), bool)
    if not any(role_of(name) == "customer" for name in options.transaction_column):
        for old, own in zip(
            (facts.customers, facts.dates, *facts.segments),
            (new.customers, new.dates, *new.segments),
            strict=True,
        ):
            if old is not None and own is not None:
                old, own = old[rows], own[rows]
                differ = (
                    (old - own).dt.total_milliseconds().abs() >= _DAY_MILLISECONDS
                    if old.dtype.is_temporal()
                    else old != own
                )
                clashes |= differ.fill_null(False).to_numpy()
        if options.layout != "long" or options.item_separator:  # a line is a whole transaction
            clashes |= ~overlap.is_repeat[rows]
    if clashes.sum() > max(1, _MOST_CLASHES * min(count, len(data))):
        raise bad_option(
            "append_to",
            "restarted_ids",
            f"{clashes.sum():,} ids, such as {quoted(data.ids[int(rows[clashes][0])])}, name other "
            "transactions in that dataset, so they seem to start again in each file.",
            "Read the first file anew, with the date or store as a further `transaction_column`, or with an "
            "empty one if a line is a transaction.",
        )
