"""A dataset that has grown is a list of pieces, each with its own catalogue. Items are matched by key."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Sets, numbers_of, offsets_of
from mining.core.catalogue import Catalogue, as_typed_loosely
from mining.core.context import Context
from mining.core.transactions import Transactions
from mining.formats.build.entries import Entries
from mining.formats.build.labels import told_apart


class Piece(NamedTuple):
    data: Transactions
    # For each transaction, its place in the whole. It is an earlier piece's if an order spans two files.
    places: Int64s
    gains: Int64s  # for each transaction, the items that it holds only thanks to this piece
    counts: Int64s  # for each item, the transactions that hold it only thanks to this piece

    @classmethod
    def first(cls, data: Transactions) -> "Piece":
        return cls(data, np.arange(len(data)), data.rows.lengths, data.item_counts)


class JoinedItems(NamedTuple):
    catalogue: Catalogue
    counts: Int64s
    numbers: list[Int32s]  # for each item of each piece, its number in the whole


def join_items(catalogues: Sequence[Catalogue], counts: Sequence[Int64s]) -> JoinedItems:
    """Where pieces disagree on an item's label or category, the one with most transactions counts."""
    keys, weights = pl.concat([each.keys for each in catalogues], rechunk=True), np.concatenate(counts)
    items = numbers_of(keys)
    some_row = np.zeros(items.max() + 1, np.int64)
    some_row[items] = np.arange(len(items))

    def usual(columns: Sequence[pl.Series], is_weak: pl.Expr) -> pl.Series:
        texts = pl.concat(columns, rechunk=True)
        chosen = texts.gather(some_row)
        disputed = np.zeros(len(some_row), bool)
        disputed[items[chosen.gather(items).ne_missing(texts).to_numpy()]] = True
        if not disputed.any():
            return chosen
        votes = pl.DataFrame({"item": items, "key": keys, "text": texts, "count": weights}).filter(
            disputed[items]
        )
        votes = votes.group_by("item", "key", "text").sum()
        votes = votes.sort(is_weak, -pl.col("count"), "text").unique("item", keep="first")
        return chosen.scatter(votes["item"], votes["text"])

    text, first, distinct = pl.col("text"), catalogues[0], keys.gather(some_row)
    labels = usual(
        [each.labels for each in catalogues], as_typed_loosely(text) == as_typed_loosely(pl.col("key"))
    )
    if not labels.equals(distinct):
        # Two items may have one name in two pieces, and one of them may bear its key already.
        names = labels.str.strip_suffix(" (" + distinct + ")")
        labels = told_apart(distinct, names).zip_with(names == labels, labels)
    order = labels.arg_sort().to_numpy()
    attributes = [each.attributes for each in catalogues if each.attributes is not None]
    catalogue = Catalogue(
        labels.gather(order),
        distinct.gather(order),
        usual(attributes, text.is_null()).gather(order) if attributes else None,
        tuple(
            usual([each.categories[number] for each in catalogues], text.is_null()).gather(order)
            for number in range(len(first.categories))
        ),
    )
    rank = np.zeros(len(order), np.int32)
    rank[order] = np.arange(len(order))
    numbers = rank[items]
    totals = np.bincount(numbers, weights, len(order)).astype(np.int64)
    return JoinedItems(
        catalogue, totals, np.split(numbers, offsets_of(np.array(list(map(len, catalogues))))[1:-1])
    )


def join_facts(pieces: Sequence[Piece]) -> tuple[pl.Series | None, Context]:
    """The ids, and the context without amounts. An order in two pieces takes its earliest date."""
    places = np.concatenate([piece.places for piece in pieces])
    is_new = places > np.maximum.accumulate(np.concatenate([[-1], places[:-1]]))

    def joined(columns: Sequence[pl.Series | None]) -> pl.Series | None:
        if columns[0] is None:
            return None
        values = pl.concat([column for column in columns if column is not None], rechunk=True)
        if is_new.all():
            return values
        later = pl.DataFrame({"place": places, "value": values}).filter(np.isin(places, places[~is_new]))
        value = pl.col("value")
        later = later.group_by("place").agg(
            value.min() if values.dtype.is_temporal() else value.drop_nulls().first()
        )
        return values.filter(is_new).scatter(later["place"], later["value"])

    contexts = [piece.data.context for piece in pieces]
    segments = map(joined, zip(*(each.segments for each in contexts), strict=True))
    context = Context(
        joined([each.customers for each in contexts]),
        joined([each.dates for each in contexts]),
        tuple(segment for segment in segments if segment is not None),
    )
    return joined([piece.data.ids for piece in pieces]), context


def join(pieces: Sequence[Piece], items: JoinedItems | None = None) -> Transactions:
    """`items` saves the work of `join_items`, if that has been done."""
    if len(pieces) == 1:
        return pieces[0].data
    items = items or join_items(
        [piece.data.catalogue for piece in pieces], [piece.counts for piece in pieces]
    )
    entries = Entries(
        np.concatenate([np.repeat(p.places.astype(np.int32), p.data.rows.lengths) for p in pieces]),
        np.concatenate(
            [numbers.take(p.data.rows.items) for p, numbers in zip(pieces, items.numbers, strict=True)]
        ),
    )
    ids, context = join_facts(pieces)
    if amounts := [each for piece in pieces if (each := piece.data.context.amounts) is not None]:
        context = replace(
            context, amounts=pl.Series(amounts[0].name, entries.sums(pl.concat(amounts).to_numpy()))
        )
    count = max(int(piece.places.max(initial=-1)) for piece in pieces) + 1
    rows = Sets.from_pairs(entries.transactions, entries.items, count, len(items.catalogue))
    return Transactions(rows, items.catalogue, ids, context)
