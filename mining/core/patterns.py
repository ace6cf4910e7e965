"""The result of any kind of job."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from mining.core.catalogue import Catalogue
from mining.core.measures import derived_columns

_ROWS_LABELLED_AT_ONCE = 16_384


@dataclass(frozen=True, eq=False)
class Patterns:
    """Rows in their default order, as columns."""

    frame: pl.DataFrame  # only what must be stored; every list column holds sorted item numbers
    catalogue: Catalogue
    transaction_count: int
    details: dict[str, Any] = field(default_factory=dict)  # what the kind adds to the summary; JSON-ready

    def __len__(self) -> int:
        return self.frame.height

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for rows in self.frame.iter_slices(_ROWS_LABELLED_AT_ONCE):
            yield from self.present(rows).iter_rows(named=True)

    def __repr__(self) -> str:
        return f"Patterns, {len(self):,} rows, starting with {self.present(self.frame.head(10))}"

    @property
    def summary(self) -> dict[str, Any]:
        return {"result_count": len(self), "transaction_count": self.transaction_count, **self.details}

    def to_polars(self) -> pl.DataFrame:
        return self.present(self.frame)

    def present(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Stored rows as users see them: with labels and measures."""
        labelled = [self.catalogue.label(column) for column in rows if column.dtype == pl.List]
        return rows.with_columns(*labelled, **derived_columns(rows.columns, self.transaction_count))
