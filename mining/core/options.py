"""What the options of every operation share. Each operation has one model, which all three interfaces use."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Shape
from mining.core.transactions import Transactions

Count = Annotated[int, Field(ge=1, le=2**53)]  # any more would not survive a JSON client
ItemName = Annotated[str, Field(max_length=10_000)]
Items = Annotated[list[ItemName], Field(max_length=100_000, fail_fast=True)]
Itemsets = Annotated[list[Annotated[Items, Field(min_length=1)]], Field(fail_fast=True)]

_MOST_FAULTS_SHOWN = 5
_LIMITS = ("threads", "time_limit", "max_results")
_MUST_BE = {
    "int_from_float": "a whole number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "list_type": "a list, such as ['tea', 'milk']",
}

_REASONS = {"extra_forbidden": "unknown_parameter", "missing": "missing_parameter"}
_BOUNDS = {"gt": "above", "ge": "at_least", "lt": "below", "le": "at_most", "max_length": "longest"}


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


class Options(Strict):
    makes: ClassVar[Shape | None] = Shape.ITEMSETS  # None: whatever its source has
    takes: ClassVar[tuple[Shape, ...]] = ()  # as a source

    @classmethod
    def parse(
        cls, given: Mapping[str, Any], *, has_source: bool = False, time_limit: float | None = None
    ) -> tuple[Self, Control]:
        """The keywords of a library call: the options, and beside them a `control` or the limits of one."""
        fields = {name: _plain(value) for name, value in given.items()}
        control = fields.pop("control", None)
        limits = {name: fields.pop(name) for name in _LIMITS if name in fields}
        if control is not None and (beside := [name for name in limits if limits[name] is not None]):
            raise InvalidParameterError(
                f"A control carries its own limits, so leave out {', '.join(beside)}.",
                reason="conflicting_options",
                parameters=["control", *beside],
            )
        try:
            options = cls.model_validate(fields)
        except ValidationError as error:
            raise invalid(error.errors()) from None
        options.check_together(has_source)
        limits.setdefault("time_limit", time_limit)
        return options, control or Control(**limits)

    @model_validator(mode="before")
    @classmethod
    def _true_is_no_number(cls, fields: Any) -> Any:
        for name, field in cls.model_fields.items() if isinstance(fields, dict) else ():
            if isinstance(fields.get(name), bool) and field.annotation not in (bool, bool | None):
                raise ValueError(f"{name} does not take true or false")
        return fields

    def check_together(self, has_source: bool) -> None:
        """Raise for options that cannot work together on any dataset."""

    def check_data(self, outline: Transactions) -> None:
        """Raise for options that cannot work on a dataset with these items and columns. It uses no kernel."""
        self.check_items(outline.catalogue)

    def check_items(self, catalogue: Catalogue) -> None:
        """Raise for options that cannot work on these items."""

    def check_source(self, shape: Shape) -> None:
        if shape not in self.takes:
            wanted = " or ".join(each.value for each in self.takes)
            raise InvalidParameterError(
                f"The source must be a result that lists {wanted}, not {shape.value}.", reason="unfit_source"
            )


def _plain(value: Any) -> Any:
    """NumPy's values as Python's. A float32 keeps the decimal that was typed."""
    if isinstance(value, np.floating):
        return float(str(value))
    return value.tolist() if isinstance(value, np.ndarray) else value


def invalid(faults: Sequence[Mapping[str, Any]]) -> InvalidParameterError:
    """Pydantic's errors as one of ours. Its reason and its bounds are those of the first."""
    faults, first = faults[:_MOST_FAULTS_SHOWN], faults[0]
    return InvalidParameterError(
        " ".join(map(_sentence, faults)),
        reason=_REASONS.get(first["type"], "invalid_value"),
        parameters=dict.fromkeys(str(fault["loc"][0])[:100] for fault in faults if fault["loc"]),
        **{_BOUNDS[name]: bound for name, bound in first.get("ctx", {}).items() if name in _BOUNDS},
    )


def _sentence(fault: Mapping[str, Any]) -> str:
    where = ".".join(str(step)[:100] for step in fault["loc"])
    if fault["type"] == "extra_forbidden":
        return (
            f"{where} is not a field of {fault['owner']}."
            if "owner" in fault
            else f"Unknown option: {where}."
        )
    if fault["type"] in _MUST_BE:
        return f"{where} must be {_MUST_BE[fault['type']]}."
    message = str(fault["ctx"]["error"]) if fault["type"] == "value_error" else fault["msg"]
    return f"{where}{': ' if where else ''}{message.rstrip('.')}{'' if message.endswith('?') else '.'}"
