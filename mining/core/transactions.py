"""A dataset in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from mining.core.arrays import Int64s, Sets, offsets_of
from mining.core.catalogue import Catalogue
from mining.core.errors import InvalidParameterError


@dataclass(frozen=True, eq=False)
class Transactions:
    rows: Sets  # one set of item numbers a transaction
    catalogue: Catalogue
    ids: pl.Series | None = None  # the user's name for each transaction, as text; None numbers them from 1

    @classmethod
    def from_rows(cls, rows: Iterable[Iterable[object]]) -> Self:
        """One transaction a row. Items are taken as text, and an item repeated in a row counts once."""
        names: list[str] = []
        lengths = []
        for row in rows:
            if isinstance(row, str):
                raise InvalidParameterError(f"A row is a list of items, not a string such as {row[:50]!r}.")
            before = len(names)
            names.extend(map(str, row))
            lengths.append(len(names) - before)
        column = pl.Series(names, dtype=pl.String)
        labels = column.unique().sort()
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
        return 3 * sum(array.nbytes for array in self.rows)

    @cached_property
    def item_counts(self) -> Int64s:
        """How many transactions hold each item."""
        return np.bincount(self.rows.items, minlength=self.item_count)

    def highest_count(self, excluded: Sequence[int] = ()) -> int:
        return int(np.delete(self.item_counts, list(excluded)).max(initial=0))

    def without(self, items: Sequence[int]) -> Self:
        """The same transactions and catalogue, with these items taken out of every row."""
        if not items:
            return self
        stays = ~np.isin(self.rows.items, items)
        return replace(self, rows=Sets(offsets_of(stays)[self.rows.offsets], self.rows.items[stays]))
