"""Errors that a caller can act on."""

from collections.abc import Iterable
from typing import Any


class ActionableError(Exception):
    """Says what to change: in `detail` for people, and in the rest for programs.

    `code` is the broad class of error. `reason` is the particular cause, such as `wrong_encoding`, or else
    the code again. `parameters` are the options to change, and include every one that `detail` names: a form
    shows `detail` only if there are none, and otherwise words the `reason` itself. `extra` has the JSON-ready
    names and figures for that, such as `line`, `column`, `value`, `limit` and `choices`.
    """

    code: str

    def __init__(
        self, detail: str, *, reason: str | None = None, parameters: Iterable[str] = (), **extra: Any
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.reason = reason or self.code
        self.parameters = list(parameters)
        self.extra = extra

    def document(self) -> dict[str, Any]:
        """As the API and a failed job show it."""
        own = {"code": self.code, "reason": self.reason, "detail": self.detail, "parameters": self.parameters}
        return self.extra | own


class MiningError(ActionableError):
    code = "mining_error"


class InvalidParameterError(MiningError, ValueError):
    code = "invalid_parameter"


class UnknownItemError(InvalidParameterError):
    code = "unknown_item"


class MissingContextError(InvalidParameterError):
    code = "missing_context"

    def __init__(self, parameter: str, *roles: str, column: str | None = None) -> None:
        subject = parameter if column is None else f"{parameter} names {column[:60]!r}"
        options = " or ".join(f"{role}_column" for role in roles)
        super().__init__(
            f"{subject}: the dataset has no {' or '.join(roles)} column. If its file has one, upload the "
            f"file again, and give {options} if it is not found unaided.",
            parameters=[parameter],
            roles=list(roles),
        )


class OtherReleaseError(MiningError):
    def __init__(self) -> None:
        super().__init__(
            "Another release of Itemsmith began this job. Submit it again.", reason="other_release"
        )


class ResultLimitError(MiningError):
    code = "result_limit"


class TimeLimitError(MiningError):
    code = "time_limit"


class MemoryLimitError(MiningError):
    code = "memory_limit"


class CancelledError(MiningError):
    code = "cancelled"
