"""The result of any kind of job."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from mining.core.catalogue import Catalogue
from mining.core.errors import InvalidParameterError
from mining.core.measures import derived_columns
from mining.core.transactions import Transactions

if TYPE_CHECKING:
    import pandas as pd

_ROWS_LABELLED_AT_ONCE = 16_384


class Shape(Enum):
    """What a row is."""

    ITEMSETS = "itemsets"
    RULES = "rules"
    RECOMMENDATIONS = "recommendations"
    THRESHOLDS = "thresholds"


_ITEM_COLUMNS = {
    Shape.ITEMSETS: ["items"],
    Shape.RULES: ["antecedent", "consequent"],
    Shape.RECOMMENDATIONS: ["antecedent", "item"],
    Shape.THRESHOLDS: [],
}
_SINGLE_ITEM = "item"  # stored as a list of one, so that it is filtered and labelled like any item column


@dataclass(frozen=True, eq=False)
class Provenance:
    """The transactions that a result was counted in, and those behind the result that it came from."""

    data: Transactions | Callable[[], Transactions]  # a stored result loads them on first use
    source: "Provenance | None" = None

    @cached_property
    def transactions(self) -> Transactions:
        return self.data if isinstance(self.data, Transactions) else self.data()


@dataclass(frozen=True, eq=False)
class Patterns:
    """Rows in their default order, as columns."""

    frame: pl.DataFrame  # only what must be stored; every list column holds sorted item numbers
    catalogue: Catalogue
    transaction_count: int  # that the counts in the rows are out of
    details: dict[str, Any] = field(default_factory=dict)  # what the kind adds to the summary; JSON-ready
    kind: str = ""  # of the job that made it
    provenance: Provenance | None = None

    def __len__(self) -> int:
        return self.frame.height

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for rows in self.frame.iter_slices(_ROWS_LABELLED_AT_ONCE):
            yield from self.present(rows).iter_rows(named=True)

    def __repr__(self) -> str:
        return f"Patterns, {len(self):,} rows, starting with {self.present(self.frame.head(10))}"

    @cached_property
    def shape(self) -> Shape:
        """The item columns tell it, so a stored result needs no other record of its shape."""
        names = set(self.frame.columns)
        return next(shape for shape, sides in _ITEM_COLUMNS.items() if names.issuperset(sides))

    @property
    def item_columns(self) -> list[str]:
        return _ITEM_COLUMNS[self.shape]

    @property
    def single_item_columns(self) -> list[str]:
        """Those of `item_columns` that users see as one label, and not as a list."""
        return [name for name in self.item_columns if name == _SINGLE_ITEM]

    @property
    def found_in(self) -> Transactions:
        if self.provenance is None:
            raise InvalidParameterError(
                "The source needs source_data, the transactions in which it was found."
            )
        return self.provenance.transactions

    @property
    def summary(self) -> dict[str, Any]:
        return {"result_count": len(self), "transaction_count": self.transaction_count, **self.details}

    def traced_to(self, data: Transactions | None) -> Self:
        """A result that was built by hand has no provenance until its caller says where it was found."""
        return self if data is None or self.provenance else replace(self, provenance=Provenance(data))

    def to_polars(self) -> pl.DataFrame:
        return self.present(self.frame)

    def to_pandas(self) -> "pd.DataFrame":
        """Needs pandas, which Itemsmith does not install. A cell of items is a Python list."""
        rows = self.to_polars()
        frame = rows.to_pandas()
        for name, dtype in rows.schema.items():
            if dtype == pl.List:
                frame[name] = frame[name].map(np.ndarray.tolist, na_action="ignore")
        return frame

    def present(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Stored rows as users see them: with labels and measures."""
        labelled = [
            self.catalogue.labels.gather(column.list.first()).alias(column.name)
            if column.name in self.single_item_columns
            else self.catalogue.label(column)
            for column in map(rows.get_column, self.item_columns)
        ]
        measured = rows.with_columns(**derived_columns(rows.columns, self.transaction_count))
        for column in labelled:  # as expressions, they would take longer than a page's measures do
            measured.replace_column(rows.get_column_index(column.name), column)
        return measured
