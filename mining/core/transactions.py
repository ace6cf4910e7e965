"""A dataset in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Sets, numbers_of, offsets_of, sum_by_cell
from mining.core.catalogue import Catalogue
from mining.core.context import Context
from mining.core.errors import InvalidParameterError

_MARKS = {"True", "False", "0", "1", "0.0", "1.0"}


def _is_padding(item: object) -> bool:
    """NaN is not equal to itself, and pandas' NA does not know."""
    return item is None or str(item == item) != "True"


class Part(NamedTuple):
    """Where transactions that were picked from a dataset lie in it."""

    whole: "Transactions"
    rows: Int64s


@dataclass(frozen=True, eq=False)
class Transactions:
    rows: Sets  # one set of item numbers a transaction
    catalogue: Catalogue
    ids: pl.Series | None = None  # the user's name for each transaction, as text; None numbers them from 1
    context: Context = field(default_factory=Context)
    picked_from: Part | None = None

    @classmethod
    def from_rows(cls, rows: Iterable[Iterable[object]]) -> Self:
        """One transaction a row. Items are taken as text, and an item repeated in a row counts once.

        None and NaN, with which short rows are padded, are no items.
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
        return cls(Sets.from_pairs(owners, items, len(lengths), len(labels)), Catalogue(labels, labels))

    def __len__(self) -> int:
        return len(self.rows.offsets) - 1

    @property
    def item_count(self) -> int:
        return len(self.catalogue)

    @property
    def size_bytes(self) -> int:
        """About what it takes, with its ids and an index of its items."""
        return 3 * sum(array.nbytes for array in self.rows) + self.context.size_bytes

    @cached_property
    def item_counts(self) -> Int64s:
        """How many transactions hold each item."""
        return np.bincount(self.rows.items, minlength=self.item_count)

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
        cells, (whole, places) = self.rows.cells_of(rows), self.part
        sets = Sets(offsets_of(self.rows.offsets[1:][rows] - self.rows.offsets[rows]), self.rows.items[cells])
        context = self.context.select(rows, cells)
        return type(self)(sets, self.catalogue, self.ids_of(rows), context, Part(whole, places[rows]))

    def relabelled(self, catalogue: Catalogue, numbers: Int32s) -> Self:
        """With item i as item `numbers[i]` of another catalogue, or left out for -1. Amounts add up."""
        items = numbers[self.rows.items]
        stays = items >= 0
        owners, items = self.rows.owners()[stays], items[stays]
        rows, context = Sets.from_pairs(owners, items, len(self), len(catalogue)), self.context
        if (amounts := context.amounts) is not None:
            sums = sum_by_cell(rows, owners, items, amounts.to_numpy()[stays])
            context = replace(context, amounts=pl.Series(amounts.name, sums))
        return type(self)(rows, catalogue, self.ids, context, self.part)

    def highest_count(self, excluded: Sequence[int] = ()) -> int:
        return int(np.delete(self.item_counts, list(excluded)).max(initial=0))

    def without(self, items: Sequence[int]) -> Self:
        """The same transactions and catalogue, with these items taken out of every row."""
        if not items:
            return self
        stays = ~np.isin(self.rows.items, items)
        rows = Sets(offsets_of(stays)[self.rows.offsets], self.rows.items[stays])
        amounts = self.context.amounts
        context = self.context if amounts is None else replace(self.context, amounts=amounts.filter(stays))
        return replace(self, rows=rows, context=context, picked_from=self.part)
