"""Who, when, where and how much."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl
from numpy.typing import NDArray

from mining.core.errors import InvalidParameterError, MissingContextError

DATE = pl.Datetime("ms")


@dataclass(frozen=True, eq=False)
class Context:
    """Each series bears the name of its column in the file. Items' categories are in the catalogue."""

    customers: pl.Series | None = None  # text, one a transaction; null is nobody in particular
    dates: pl.Series | None = None  # `DATE`, one a transaction; null if unknown
    segments: tuple[pl.Series, ...] = ()  # text, one a transaction; null if blank
    amounts: pl.Series | None = None  # Float64, one for each item of each transaction, as in `rows.items`

    def select(self, rows: NDArray[Any], cells: NDArray[Any]) -> Self:
        """For the transactions at these places, whose items are at those."""
        return type(self)(
            None if self.customers is None else self.customers.gather(rows),
            None if self.dates is None else self.dates.gather(rows),
            tuple(segment.gather(rows) for segment in self.segments),
            None if self.amounts is None else self.amounts.gather(cells),
        )

    @property
    def size_bytes(self) -> int:
        columns = self.customers, self.dates, *self.segments, self.amounts
        return sum(int(column.estimated_size()) for column in columns if column is not None)


def find_column(columns: Sequence[pl.Series], name: str) -> pl.Series | None:
    """The one with this name, in any case if none has it exactly."""
    alike = [column for column in columns if column.name.lower() == name.strip().lower()]
    return next((column for column in alike if column.name == name), alike[0] if alike else None)


def require_column(columns: Sequence[pl.Series], name: str, role: str, parameter: str) -> pl.Series:
    if not columns:
        raise MissingContextError(parameter, role)
    if (column := find_column(columns, name)) is None:
        names = [column.name for column in columns[:20]]
        raise InvalidParameterError(
            f"{parameter}: the dataset has no {role} column {name[:200]!r}. "
            f"It has {', '.join(map(repr, names))}.",
            reason="unknown_column",
            parameters=[parameter],
            column=name[:200],
            choices=names,
        )
    return column
