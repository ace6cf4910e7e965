"""The options that narrow any job to a part of its dataset."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from mining.core.context import Context
from mining.core.errors import InvalidParameterError, MissingContextError
from mining.core.options import ItemName, Options
from mining.core.transactions import Transactions
from mining.formats import Data, as_transactions
from mining.scope.levels import at_level
from mining.scope.where import meeting

Conditions = Annotated[list[ItemName], Field(max_length=100)]


class Scope(Options):
    inherits: ClassVar[tuple[str, ...]] = ("level",)  # from a source, if the job has one

    where: Conditions | None = Field(
        None,
        description="Use only the transactions that meet these conditions on the date, `month`, the "
        "customer, a segment or `length`, such as `date>=2025-07-01` and `Country=France`.",
    )
    level: ItemName | None = Field(
        None, description="A category column, whose values stand in for the items."
    )

    @classmethod
    def of(cls, summary: Mapping[str, Any]) -> Self:
        """The scope of a result."""
        return cls.model_construct(where=summary.get("where"), level=summary.get("level"))

    @property
    def scope_details(self) -> dict[str, Any]:
        """For a result's summary."""
        return {name: value for name in Scope.model_fields if (value := getattr(self, name))}

    def like(self, source: Mapping[str, Any], *names: str) -> Self:
        """With these options as in the summary of a source. They may be repeated, but not changed."""
        for name in names:
            if getattr(self, name) and getattr(self, name) != source.get(name):
                raise InvalidParameterError(
                    f"This job takes its {name} from its source, so leave {name} out.",
                    reason="set_by_source",
                    parameters=[name],
                )
        return self.model_copy(update={name: source.get(name) for name in names})

    def check_data(self, outline: Transactions) -> None:
        self.check_context(outline.context)
        meeting(outline, self.where or ())
        self.check_items((at_level(outline, self.level) if self.level else outline).catalogue)

    def check_context(self, context: Context) -> None:
        """Raise if the options need a column that is not there."""

    def narrow(self, data: Data) -> Transactions:
        """The part of a dataset, a frame or a file that the job is about."""
        data = as_transactions(data)
        self.check_context(data.context)
        if self.where:
            rows = np.flatnonzero(meeting(data, self.where))
            if not len(rows):
                raise InvalidParameterError(
                    f"No transaction meets where: {', '.join(self.where)[:500]}.",
                    reason="empty_part",
                    parameters=["where"],
                )
            data = data.select(rows)
        return at_level(data, self.level) if self.level else data


class FigureOptions(Scope):
    with_context: bool | None = Field(
        None, description="Add `customer_count`, `top_customer_share` and `amount` to each row."
    )

    def check_context(self, context: Context) -> None:
        super().check_context(context)
        if self.with_context and context.customers is None and context.amounts is None:
            raise MissingContextError("with_context", "customer", "amount")
