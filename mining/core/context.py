"""Who, when, where and how much."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar, cast

import polars as pl
from numpy.typing import NDArray

from mining.core.errors import InvalidParameterError, MissingContextError

DATE = pl.Datetime("ms")

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    """A field that may be given a function, which is called on first use. Most jobs use only the items."""

    def __init__(self, default: Value) -> None:
        self._default = default

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, _: type | None = None) -> Value:
        if instance is None:
            return self._default
        if callable(value := vars(instance)[self._name]):
            value = vars(instance)[self._name] = value()
        return cast(Value, value)

    def __set__(self, instance: object, value: Value | Callable[[], Value]) -> None:
        vars(instance)[self._name] = value


class WithLazyFields:
    def __getstate__(self) -> dict[str, Any]:
        """Functions cannot be pickled."""
        return {name: getattr(self, name) for name in list(vars(self))}


@dataclass(frozen=True, eq=False)
class Context(WithLazyFields):
    """Each series bears the name of its column in the file. Items' categories are in the catalogue."""

    customers: Lazy[pl.Series | None] = Lazy(None)  # text, one a transaction; null is nobody in particular
    dates: Lazy[pl.Series | None] = Lazy(None)  # `DATE`, one a transaction; null if unknown
    segments: Lazy[tuple[pl.Series, ...]] = Lazy(())  # text, one a transaction; null if blank
    amounts: Lazy[pl.Series | None] = Lazy(None)  # Float64, one for each entry of `rows.items`

    def select(self, rows: NDArray[Any]) -> Self:
        """For the transactions at these places, with no amounts."""
        return type(self)(
            lambda: None if self.customers is None else self.customers.gather(rows),
            lambda: None if self.dates is None else self.dates.gather(rows),
            lambda: tuple(segment.gather(rows) for segment in self.segments),
        )

    def with_amounts(self, source: "Context", change: Callable[[NDArray[Any]], NDArray[Any]]) -> Self:
        """With what `change` makes of the amounts of `source`, if it has any."""

        def amounts() -> pl.Series | None:
            old = source.amounts
            return None if old is None else pl.Series(old.name, change(old.to_numpy()))

        return type(self)(lambda: self.customers, lambda: self.dates, lambda: self.segments, amounts)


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
