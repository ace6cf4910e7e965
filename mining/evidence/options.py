"""The options of jobs that judge counts against chance."""

from typing import Annotated

from pydantic import Field

from mining.core.context import Context
from mining.core.options import ItemName
from mining.evidence.strata import named_columns
from mining.scope.options import FigureOptions

Alpha = Annotated[
    float, Field(gt=0, lt=1, description="The chance of any discovery in data with no pattern.")
]


class StrataOptions(FigureOptions):
    within: list[ItemName] | None = Field(
        None,
        max_length=10,
        description="Judge chance within each `day`, `week`, `month` or `quarter`, and each value of these "
        "segments. By default month and store; an empty list means none.",
    )

    def check_context(self, context: Context) -> None:
        super().check_context(context)
        named_columns(context, self.within or ())
