"""Rows of a result that need not all be in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from mining.measures import derived_columns
from mining.patterns import Patterns
from mining.results.columns import item_columns

PART_ROWS = 65_536  # hides the cost of each call, and is still only a few megabytes


@dataclass(frozen=True)
class Rows:
    empty: Patterns  # their columns and labels
    count: int
    stored: Callable[[], Iterable[pl.DataFrame]]  # their stored columns, in parts of at most PART_ROWS

    @property
    def item_columns(self) -> list[str]:
        return item_columns(self.empty.frame)

    @property
    def header(self) -> pl.DataFrame:
        """A part with no rows."""
        return self._measured(self.empty.frame)

    def parts(self) -> Iterator[pl.DataFrame]:
        """With their measures, infinite ones as null. Items are still numbers."""
        return map(self._measured, self.stored())

    def _measured(self, part: pl.DataFrame) -> pl.DataFrame:
        measured = part.with_columns(**derived_columns(part.columns, self.empty.transaction_count))
        return measured.with_columns(pl.when(cs.float().is_finite()).then(cs.float()))
