"""Rows of a result that need not all be in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import polars as pl
import polars.selectors as cs

from mining.core.control import available_cores
from mining.core.measures import derived_columns
from mining.core.patterns import Patterns
from mining.core.pipeline import map_ahead

PART_ROWS = 65_536  # hides the cost of each call, and is still only a few megabytes
_THREADS = 4  # enough to fill a fast network

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Rows:
    empty: Patterns  # their columns and labels
    count: int
    stored: Callable[[], Iterable[pl.DataFrame]]  # their stored columns, in parts of at most PART_ROWS

    @property
    def item_columns(self) -> list[str]:
        return self.empty.item_columns

    @property
    def header(self) -> pl.DataFrame:
        """A part with no rows."""
        return self._measured(self.empty.frame)

    def map(self, work: Callable[[pl.DataFrame], Outcome]) -> Iterator[Outcome]:
        """Work on each part in order. It has its measures, infinite ones as null; items are still numbers."""
        threads = min(available_cores(), _THREADS)
        return map_ahead(lambda part: work(self._measured(part)), self.stored(), threads, threads)

    def _measured(self, part: pl.DataFrame) -> pl.DataFrame:
        measured = part.with_columns(**derived_columns(part.columns, self.empty.transaction_count))
        return measured.with_columns(pl.when(cs.float().is_finite()).then(cs.float()))
