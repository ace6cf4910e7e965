"""The catalogue of a dataset that has grown, and such a dataset in memory."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from mining.core.arrays import Int64s, Mask, numbers_of
from mining.core.catalogue import Catalogue, as_typed_loosely
from mining.core.transactions import Transactions
from mining.formats.build.figures import TOP_ITEMS
from mining.formats.build.keys import NAMELESS
from mining.formats.build.labels import only_items, told_apart, usual_places
from mining.formats.report import Report
from mining.pieces import history, joining
from mining.pieces.history import Hashed, Hashes, Index, Summary
from mining.pieces.piece import Piece


class Addition(NamedTuple):
    piece: Piece
    own: Index
    transaction_count: int  # of the whole, as are the items and the report's figures
    item_count: int
    report: Report


def join_items(items: Catalogue, counts: Int64s) -> tuple[Catalogue, Int64s]:
    """Where pieces disagree on an item's label or category, the one with most transactions counts."""
    numbers = numbers_of(items.keys)
    some_row = np.zeros(numbers.max() + 1, np.int64)
    some_row[numbers] = np.arange(len(numbers))

    def usual(texts: pl.Series) -> pl.Series:
        """A blank, or a label that is only the key, gives way to any other."""
        chosen, disputed = texts[some_row], np.zeros(len(some_row), bool)
        disputed[numbers[chosen[numbers].ne_missing(texts).to_numpy()]] = True
        if not len(rows := np.flatnonzero(disputed[numbers])):
            return chosen
        votes = texts[rows]
        is_key = as_typed_loosely(pl.lit(votes)) == as_typed_loosely(pl.lit(items.keys[rows]))
        is_weak = pl.select(is_key).to_series() if texts is items.labels else votes.is_null()
        places = usual_places(numbers[rows], votes, counts[rows] / np.where(is_weak, 2**40, 1))
        return chosen.scatter(np.flatnonzero(disputed), votes[places])

    keys, labels = items.keys[some_row], usual(items.labels)
    if not labels.equals(keys):
        # Two items may have one name in two pieces, and one of them may bear its key already.
        names = labels.str.strip_suffix(" (" + keys + ")")
        labels = told_apart(keys, names).zip_with(names == labels, labels)
    attributes = None if items.attributes is None else usual(items.attributes)
    joined = Catalogue(labels, keys, attributes, tuple(map(usual, items.categories)))
    order = labels.arg_sort().to_numpy()
    return only_items(joined, order), np.bincount(numbers, counts).astype(np.int64)[order]


def commonest_items(items: Catalogue, counts: Int64s) -> tuple[int, Catalogue, Int64s]:
    """How many items `join_items` would give, and the commonest of them, among some others."""
    numbers = numbers_of(items.keys)
    totals = np.bincount(numbers, counts)
    is_needed = totals >= np.sort(totals)[-TOP_ITEMS:][0]
    if len(top := np.flatnonzero(is_needed[numbers])) > len(numbers) // 100:
        return len(totals), *join_items(items, counts)
    if not items.labels.equals(items.keys):  # a label depends on the items that it must be told apart from
        names = items.labels[top].str.strip_suffix(" (" + items.keys[top] + ")").unique()
        is_near = items.labels.str.to_lowercase().str.contains_any(names.str.to_lowercase().to_list())
        is_needed[numbers[(is_near | items.keys.is_in(names.implode())).to_numpy()]] = True
    rows = np.flatnonzero(is_needed[numbers])
    return len(totals), *join_items(only_items(items, rows), counts[rows])


def digests_of(data: Transactions) -> Hashes:
    """Transactions with no id are known again only as part of the same file."""
    is_named = data.ids is not None and not data.ids.str.contains(NAMELESS).any()
    return np.empty(0, np.uint64) if is_named else history.digest_of(data)


def first_index(data: Transactions) -> Index:
    summary = Summary(data.catalogue, data.item_counts, history.tally_of(data.rows.lengths, data.context))
    return Index(summary, history.customers_of(data.context), digests_of(data))


class Pieces:
    """A `History` in memory."""

    def __init__(self, first: Transactions) -> None:
        """`first` may be what `joined` gave, which then stands for its pieces."""
        self.outline, later = _joined_from.get(first, (first, ()))
        self.later = list(later)

    @cached_property
    def _first_index(self) -> Index:
        return first_index(self.outline)

    def _indexes(self) -> list[Index]:
        return [self._first_index, *(each.own for each in self.later)]

    def _pieces(self) -> list[Piece]:
        return [Piece.first(self.outline), *(each.piece for each in self.later)]

    @property
    def summary(self) -> Summary:
        return history.concatenated([each.summary for each in self._indexes()])

    def knows(self, kind: Hashed, hashes: Hashes) -> Mask:
        return np.isin(hashes, np.concatenate([getattr(each, kind) for each in self._indexes()]))

    def batches_with(self, _: pl.Series) -> Iterable[tuple[int, Piece]]:
        return enumerate(self._pieces())

    def joined(self) -> Transactions:
        if not self.later:
            return self.outline
        catalogue, counts = join_items(*self.summary[:2])
        outline, count = replace(self.outline, catalogue=catalogue), self.later[-1].transaction_count
        whole = joining.join(outline, count, counts, [partial(list, [each]) for each in self._pieces()])
        _joined_from[whole] = self.outline, tuple(self.later)
        return whole


_joined_from: WeakKeyDictionary[Transactions, tuple[Transactions, tuple[Addition, ...]]] = WeakKeyDictionary()
