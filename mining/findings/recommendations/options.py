"""The options of a recommend job."""

from typing import Literal

from pydantic import Field

from mining.core.errors import InvalidParameterError
from mining.core.measures import derived_columns
from mining.core.patterns import Shape
from mining.scope.options import Scope

MEASURES = tuple(derived_columns(("count", "antecedent_count", "consequent_count"), 1))


class RecommendOptions(Scope):
    makes = Shape.RECOMMENDATIONS
    takes = (Shape.RULES,)

    limit: int = Field(5, ge=1, le=10_000, description="The most items for a transaction.")
    by: str = Field(
        "confidence",
        max_length=100,
        description="The measure that ranks the rules.",
        json_schema_extra={"enum": list(MEASURES)},
    )
    fill: Literal["popular", "none"] = Field(
        "popular", description="Whether to fill a short list with the commonest items of the rules' data."
    )
    evaluate: bool = Field(
        False, description="Hide an item of each transaction, and report how often it is recommended."
    )
    seed: int = Field(0, ge=0, le=2**53, description="Chooses the hidden items.")

    def check_together(self, has_source: bool) -> None:
        super().check_together(has_source)
        if self.by not in MEASURES:
            raise InvalidParameterError(
                f"by must be one of {', '.join(MEASURES)}, not {self.by!r}.",
                reason="invalid_value",
                parameters=["by"],
                choices=list(MEASURES),
            )
