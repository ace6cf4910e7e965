"""What a further file adds to a dataset. Nothing that the dataset already holds counts twice."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.catalogue import as_typed_loosely
from mining.core.context import Context
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.formats.build.figures import context_facts, lengths_of, top_items
from mining.formats.build.keys import NAMELESS
from mining.formats.build.labels import ask_about_case, check_item_count, only_items
from mining.formats.choices import label_of
from mining.formats.containers import Source, open_container
from mining.formats.doubts import Doubts, listed, quoted
from mining.formats.options import Limits, ReadOptions
from mining.formats.pieces import JoinedItems, Piece, join_facts, join_items
from mining.formats.reader import Reader, ambiguous
from mining.formats.report import COLUMNS_LISTED, Appended, Reading, Report
from mining.formats.values.names import names_a_code, role_of

_DAY_MILLISECONDS = 86_400_000
_MOST_CLASHES = 0.3  # of a file's transactions; with more, its ids have started again


class Addition(NamedTuple):
    piece: Piece
    items: JoinedItems  # of the whole
    transaction_count: int
    report: Report  # its lines are the new file's, and its figures are the whole's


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
    load_pieces: Callable[[], Sequence[Piece]],
) -> Addition:
    data, layout, report = _read(source, options_to_append(options, old), limits, old, item_table)
    if layout != old.options.layout:
        raise InvalidParameterError(
            f"append_to: that dataset's layout is {old.options.layout}, not {layout}."
        )
    pieces = list(load_pieces())
    ids, facts = join_facts(pieces)
    data = _in_the_terms_of(pieces, facts, data, report)
    count = max(int(piece.places.max(initial=-1)) for piece in pieces) + 1
    places = _places(pieces, ids, data, count)

    is_held, is_repeat = _held(pieces, data, places, count)
    _refuse_restarted_ids(facts, data, places, count, is_repeat, report)
    owners = data.rows.owners()
    stays = ~(is_held & is_repeat[owners])
    counts = np.bincount(data.rows.items[~is_held], minlength=data.item_count)
    lengths = np.zeros(max(count, int(places.max()) + 1), np.int64)
    for each in pieces:
        lengths[each.places] += each.gains
    gains = np.bincount(owners[~is_held], minlength=len(data))
    lengths[places] += gains
    piece = _only(Piece(data, places, gains, counts), stays, (places >= count) | (data.rows.sums(stays) > 0))

    pieces.append(piece)
    items = join_items([each.data.catalogue for each in pieces], [each.counts for each in pieces])
    check_item_count(len(items.catalogue), limits)
    amounts = pieces[0].data.context.amounts
    added = len(lengths) - count
    appended = Appended(added=added, continued=len(piece.data) - added, repeated=len(data) - len(piece.data))
    notes = [f"{appended.repeated:,} of its transactions had been read before, and count once."]
    figures = {
        "lengths": lengths_of(np.bincount(lengths)),
        "top_items": top_items(items.catalogue, items.counts, len(lengths)),
        "context": context_facts(replace(join_facts(pieces)[1], amounts=amounts), items.catalogue),
        "bin_edges": old.bin_edges | report.bin_edges,
        "appended": appended,
        "notes": report.notes + notes * bool(appended.repeated),
    }
    return Addition(piece, items, len(lengths), report.model_copy(update=figures))


def _read(source: Source, options: ReadOptions, limits: Limits, old: Report, table: Source | None) -> Reading:
    """A few short baskets may show no delimiter, or spaces that are part of a name."""
    usual = old.file.delimiter
    if usual is not None and options.delimiter is None and old.options.layout == "baskets":
        with open_container(source, options.following(old.options), limits, Doubts()) as container:
            is_split = any(batch.columns.any() for batch in islice(container.batches(), 1))
        if container.delimiter is not None and not (
            is_split and container.delimiter.strip(" ") and usual.strip(" ")
        ):
            options = options.model_copy(update={"delimiter": usual or "none"})
    return Reader(source, options, limits, old, table).read()


def _in_the_terms_of(pieces: list[Piece], facts: Context, data: Transactions, report: Report) -> Transactions:
    """With the old dataset's columns of context, and its spellings of keys and segments."""
    first, context, catalogue, options = pieces[0].data, data.context, data.catalogue, report.options
    ours = first.ids, facts.customers, facts.dates, first.context.amounts
    theirs = data.ids, context.customers, context.dates, context.amounts
    lacking = [
        old.name or "id" for old, new in zip(ours, theirs, strict=True) if old is not None and new is None
    ]
    lacking += [each.name for each in facts.segments] * (len(facts.segments) != len(context.segments))
    if lacking:
        raise InvalidParameterError(
            f"append_to: that dataset keeps {listed(lacking)}, which this file does not give. "
            + " ".join(report.notes)
        )
    ids, customers, dates, amounts = (
        None if old is None or new is None else new.alias(old.name)
        for old, new in zip(ours, theirs, strict=True)
    )
    keys = pl.concat([piece.data.catalogue.keys for piece in pieces])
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
    categories = (spelled(given.get(old.name.lower(), blank), old) for old in first.catalogue.categories)
    catalogue = replace(catalogue, keys=spelled(catalogue.keys, keys), categories=tuple(categories))
    segments = tuple(map(spelled, context.segments, facts.segments))
    return Transactions(data.rows, catalogue, ids, Context(customers, dates, segments, amounts))


def _ask_about_case(old: pl.Series, new: pl.Series, options: ReadOptions) -> None:
    doubts = Doubts()
    near = old.filter(old.str.to_lowercase().is_in(new.str.to_lowercase().implode()))
    ask_about_case(pl.concat([near, new]), names_a_code(options.item_column or ""), doubts)
    for question in doubts.questions:
        labels = [label_of(question.parameter, choice) for choice in question.choices]
        raise ambiguous([question.model_copy(update={"labels": labels, "outcomes": [None] * len(labels)})])


def _places(pieces: list[Piece], ids: pl.Series | None, data: Transactions, count: int) -> Int64s:
    """Each transaction's place in the whole. Those with no id are known only as part of the same file."""
    places = np.full(len(data), -1)
    for piece in pieces:
        if _are_the_same(piece.data, data):
            return piece.places
    if ids is not None and data.ids is not None:
        named = data.ids.to_frame("id").with_row_index("row").filter(~data.ids.str.contains(NAMELESS))
        known = ids.to_frame("id").with_row_index("place").join(named, on="id")
        places[known["row"].to_numpy()] = known["place"].to_numpy()
    fresh = np.flatnonzero(places < 0)
    places[fresh] = count + np.arange(len(fresh))
    return places


def _are_the_same(one: Transactions, other: Transactions) -> bool:
    def columns(data: Transactions) -> list[pl.Series]:
        context = data.context
        optional = data.ids, context.customers, context.dates
        return [
            data.catalogue.keys.gather(data.rows.items),
            *context.segments,
            *(c for c in optional if c is not None),
        ]

    return np.array_equal(one.rows.offsets, other.rows.offsets) and all(
        map(pl.Series.equals, columns(one), columns(other))
    )


def _cells(data: Transactions, places: Int64s, rows: Int64s) -> pl.DataFrame:
    cells, amounts = data.rows.cells_of(rows), data.context.amounts
    return pl.DataFrame(
        {
            "cell": cells,
            "place": np.repeat(places[rows], data.rows.lengths[rows]),
            "key": data.catalogue.keys.gather(data.rows.items[cells]),
            "amount": np.zeros(len(cells)) if amounts is None else amounts.gather(cells),
        }
    )


def _held(pieces: list[Piece], data: Transactions, places: Int64s, count: int) -> tuple[Mask, Mask]:
    """Which entries the dataset holds already, and which transactions are sent again.

    An order is sent again if one of its two versions lies within the other, amounts included. Otherwise the
    new lines go on from the old ones, and amounts add up as they do in one file.
    """
    is_held, is_repeat = np.zeros(len(data.rows.items), bool), places < count
    if not len(rows := np.flatnonzero(is_repeat)):
        return is_held, is_repeat
    is_met = np.zeros(count, bool)
    is_met[places[rows]] = True
    parts = [
        _cells(piece.data, piece.places, met).with_columns(piece=number)
        for number, piece in enumerate(pieces)
        if len(met := np.flatnonzero(is_met[piece.places]))
    ]
    old, new = pl.concat(parts), _cells(data, places, rows)
    whole = old.group_by("place", "key").agg(pl.col("amount").sum())
    is_held[new.join(whole, on=["place", "key"])["cell"].to_numpy()] = True

    # An order that spans two files may come again as either part, or whole.
    old = pl.concat([old.drop("cell"), whole.with_columns(piece=-1)]).with_columns(
        size=pl.len().over("place", "piece")
    )
    pairs = new.with_columns(size=pl.len().over("place")).join(old, on=["place", "key"])
    alike = pairs.filter((pl.col("amount") - pl.col("amount_right")).abs() < 1e-6).group_by("place", "piece")
    is_within = (pl.len() == pl.first("size")) | (
        (pl.len() == pl.first("size_right")) & (pl.first("piece") < 0)
    )
    again = alike.agg(is_within=is_within).filter("is_within")["place"].to_numpy()
    return is_held, is_repeat & (np.isin(places, again) | (data.rows.lengths == 0))


def _refuse_restarted_ids(
    facts: Context, data: Transactions, places: Int64s, count: int, is_repeat: Mask, report: Report
) -> None:
    rows, options, new = np.flatnonzero(places < count), report.options, data.context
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
                old, own = old.gather(places[rows]), own.gather(rows)
                differ = (
                    (old - own).dt.total_milliseconds().abs() >= _DAY_MILLISECONDS
                    if old.dtype.is_temporal()
                    else old != own
                )
                clashes |= differ.fill_null(False).to_numpy()
        if options.layout != "long" or options.item_separator:  # a line is a whole transaction
            clashes |= ~is_repeat[rows]
    if clashes.sum() > max(1, _MOST_CLASHES * min(count, len(data))):
        raise InvalidParameterError(
            f"append_to: {clashes.sum():,} ids, such as {quoted(data.ids[int(rows[clashes][0])])}, name "
            "other transactions in that dataset, so they seem to start again in each file. Read the first "
            "file anew, with the date or store as a further transaction_column, or with an empty one if a "
            "line is a transaction."
        )


def _only(piece: Piece, cells: Mask, rows: Mask) -> Piece:
    """With only these entries and transactions, and the items that they hold."""
    data, catalogue = piece.data, piece.data.catalogue
    used = np.flatnonzero(np.bincount(data.rows.items[cells], minlength=len(catalogue)))
    kept = np.flatnonzero(rows)
    items: Int32s = np.searchsorted(used, data.rows.items[cells]).astype(np.int32)
    part = Transactions(
        Sets(offsets_of(data.rows.sums(cells)[kept]), items),
        only_items(catalogue, used),
        None if data.ids is None else data.ids.gather(kept),
        data.context.select(kept, np.flatnonzero(cells)),
    )
    return Piece(part, piece.places[kept], piece.gains[kept], piece.counts[used])
