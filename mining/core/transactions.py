"""A dataset in memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Floats, Int32s, Int64s, Sets, numbers_of, offsets_of, sum_by_cell
from mining.core.catalogue import Catalogue
from mining.core.context import Context, Lazy, WithLazyFields
from mining.core.dummies import find_families, with_attributes
from mining.core.errors import InvalidParameterError

_MARKS = {"True", "False", "0", "1", "0.0", "1.0"}
_ENTRIES_AT_ONCE = 2**18  # what is worked out for each entry then fits in the processor's cache


def in_batches(offsets: Int64s) -> Iterator[tuple[slice, slice]]:
    """Consecutive sets with these offsets, and their entries, a bounded number at a time."""
    cuts = np.searchsorted(offsets, range(_ENTRIES_AT_ONCE, offsets[-1], _ENTRIES_AT_ONCE))
    for first, end in pairwise([0, *cuts.tolist(), len(offsets) - 1]):
        yield slice(first, end), slice(offsets[first], offsets[end])


def stretch(sets: Sets, numbers: slice) -> Sets:
    """Consecutive sets, without copying their items."""
    offsets = sets.offsets[numbers.start : numbers.stop + 1]
    return Sets(offsets - offsets[0], sets.items[offsets[0] : offsets[-1]])


def _is_padding(item: object) -> bool:
    """NaN is not equal to itself, and pandas' NA does not know."""
    return item is None or str(item == item) != "True"


class Part(NamedTuple):
    """Where transactions that were picked from a dataset lie in it."""

    whole: "Transactions"
    rows: Int64s


@dataclass(frozen=True, eq=False)
class Transactions(WithLazyFields):
    rows: Sets  # one set of item numbers a transaction
    catalogue: Catalogue
    ids: Lazy[pl.Series | None] = Lazy(None)  # noqa: RUF009 - as text; None numbers the transactions from 1
    context: Context = field(default_factory=Context)
    picked_from: Part | None = None

    @classmethod
    def from_rows(cls, rows: Iterable[Iterable[object]]) -> Self:
        """One transaction a row. Items are taken as text, and an item repeated in a row counts once.

        None and NaN, with which short rows are padded, are no items. Rows of a dummy-coded table, such
        as `["colour_red", "size_small"]`, get their attributes back, as they do in the reader.
        """
        if hasattr(rows, "columns"):
            raise InvalidParameterError(
                "from_rows takes lists of items, not a frame. Pass the frame itself to the function that you "
                "want, or to mining.formats.read."
            )
        names: list[str] = []
        lengths = []
        for row in rows:
            if isinstance(row, str):
                raise InvalidParameterError(f"A row is a list of items, not a string such as {row[:50]!r}.")
            before = len(names)
            names.extend(str(item) for item in row if not _is_padding(item))
            lengths.append(len(names) - before)
        column = pl.Series(names, dtype=pl.String)
        labels = column.unique().sort()
        if set(labels.head(7)) <= _MARKS and len(set(lengths)) == 1 and lengths[0] > len(labels):
            raise InvalidParameterError(
                "These rows are flags, one for each item, and not lists of items. Put them in a frame whose "
                "columns are named after the items, and pass that."
            )
        owners = np.repeat(np.arange(len(lengths)), lengths)
        items = column.cast(pl.Enum(labels)).to_physical().to_numpy()
        data = cls(Sets.from_pairs(owners, items, len(lengths), len(labels)), Catalogue(labels, labels))
        return data.as_table(data.dummy_families())

    def dummy_families(self) -> list[str]:
        return find_families(self.rows, self.catalogue, self.item_counts)

    def as_table(self, families: Sequence[str]) -> Self:
        """With the attributes that these families of dummy-coded items stand for, if there are any."""
        return replace(self, catalogue=with_attributes(self.catalogue, families)) if families else self

    def __len__(self) -> int:
        return len(self.rows.offsets) - 1

    @property
    def item_count(self) -> int:
        return len(self.catalogue)

    @cached_property
    def item_counts(self) -> Int64s:
        """How many transactions hold each item."""
        counts, step = np.zeros(self.item_count, np.int64), max(_ENTRIES_AT_ONCE, self.item_count)
        for start in range(0, len(self.rows.items), step):
            counts += np.bincount(self.rows.items[start : start + step], minlength=self.item_count)
        return counts

    def knowing(self, item_counts: Int64s) -> Self:
        """Spares a pass over the rows."""
        vars(self)["item_counts"] = item_counts
        return self

    @cached_property
    def customer_numbers(self) -> Int32s:
        """For each transaction, its customer from 0. One that is nobody's has a number of its own."""
        if self.context.customers is None:
            return np.arange(len(self), dtype=np.int32)
        numbers = numbers_of(self.context.customers)
        nobody = np.flatnonzero(numbers < 0)
        numbers[nobody] = numbers.max(initial=-1) + 1 + np.arange(len(nobody))
        return numbers

    @property
    def part(self) -> Part:
        return self.picked_from or Part(self, np.arange(len(self)))

    def ids_of(self, rows: Int64s) -> pl.Series:
        return pl.Series("id", rows + 1).cast(pl.String) if self.ids is None else self.ids.gather(rows)

    def select(self, rows: Int64s) -> Self:
        """These transactions, with their ids and context, and the same catalogue."""
        offsets = offsets_of(self.rows.offsets[1:][rows] - self.rows.offsets[rows])

        def taken(values: NDArray[Any]) -> NDArray[Any]:
            chosen = np.empty(offsets[-1], values.dtype)
            for some, cells in in_batches(offsets):
                chosen[cells] = values[self.rows.cells_of(rows[some])]
            return chosen

        whole, places = self.picked_from or (self, None)
        return type(self)(
            Sets(offsets, taken(self.rows.items)),
            self.catalogue,
            lambda: self.ids_of(rows),
            self.context.select(rows).with_amounts(self.context, taken),
            Part(whole, np.array(rows, np.int64) if places is None else places[rows]),
        )

    def relabelled(self, catalogue: Catalogue, numbers: Int32s) -> Self:
        """With item i as item `numbers[i]` of another catalogue, or left out for -1. Amounts add up."""

        def pairs() -> Iterator[tuple[slice, slice, Any, Int32s, Int32s]]:
            for some, cells in in_batches(self.rows.offsets):
                old = stretch(self.rows, some)
                stays = (items := numbers[old.items]) >= 0
                yield some, cells, stays, old.owners()[stays], items[stays]

        offsets, room = np.zeros(len(self) + 1, np.int64), np.empty(len(self.rows.items), np.int32)
        for some, _, _, owners, items in pairs():
            new, used = (
                Sets.from_pairs(owners, items, some.stop - some.start, len(catalogue)),
                offsets[some.start],
            )
            offsets[some.start : some.stop + 1] = used + new.offsets
            room[used : used + len(new.items)] = new.items
        rows = Sets(offsets, room[: offsets[-1]])

        def summed(amounts: Floats) -> Floats:
            sums = np.empty(len(rows.items))
            for some, cells, stays, owners, items in pairs():
                new = sum_by_cell(stretch(rows, some), owners, items, amounts[cells][stays])
                sums[offsets[some.start] : offsets[some.stop]] = new
            return sums

        context = self.context.with_amounts(self.context, summed)
        return type(self)(rows, catalogue, lambda: self.ids, context, self.part)

    def highest_count(self, excluded: Sequence[int] = ()) -> int:
        return int(np.delete(self.item_counts, list(excluded)).max(initial=0))

    def without(self, items: Sequence[int]) -> Self:
        """The same transactions and catalogue, with these items taken out of every row."""
        if not items:
            return self
        is_kept = np.ones(self.item_count, np.bool_)
        is_kept[list(items)] = False
        stays, lengths = np.empty(len(self.rows.items), np.bool_), np.empty(len(self), np.int64)
        for some, cells in in_batches(self.rows.offsets):
            stays[cells] = is_kept[self.rows.items[cells]]
            lengths[some] = stretch(self.rows, some).sums(stays[cells])
        rows = Sets(offsets_of(lengths), self.rows.items[stays])
        context = self.context.with_amounts(self.context, lambda amounts: amounts[stays])
        return type(self)(rows, self.catalogue, lambda: self.ids, context, self.part)
