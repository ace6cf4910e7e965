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
    ids: pl.Series | None = (
        None  # the user's own name for each transaction, as text; None numbers them from 1
    )

    @classmethod
    def from_rows(cls, rows: Iterable[Iterable[object]]) -> Self:
        """One transaction a row. Items are taken as text, and an item repeated in a row counts once."""
        names: list[str] = []
        lengths = []
        for row in rows:
            if isinstance(row, str):
                raise InvalidParameterError(f"A row is a list of items, not a string such as {row[:50]!r}.")
            before = len(names)
            names.extend(set(map(str, row)))
            lengths.append(len(names) - before)
        column = pl.Series(names, dtype=pl.String)
        labels = column.unique().sort()
        cells = np.repeat(np.arange(len(lengths), dtype=np.int64) << 32, lengths)
        cells |= column.cast(pl.Enum(labels)).to_physical().to_numpy()
        cells.sort()
        return cls(
            Sets(offsets_of(np.array(lengths, np.int64)), cells.astype(np.int32)), Catalogue(labels, labels)
        )

    def __len__(self) -> int:
        return len(self.rows.offsets) - 1

    @property
    def item_count(self) -> int:
        return len(self.catalogue)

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
