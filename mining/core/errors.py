"""Errors that a caller can act on."""

from typing import Any


class MiningError(Exception):
    """Has a stable `code`, a `detail` that says what to change, and JSON-ready `extra` facts."""

    code = "mining_error"

    def __init__(self, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.extra = extra


class InvalidParameterError(MiningError, ValueError):
    code = "invalid_parameter"


class UnknownItemError(InvalidParameterError):
    code = "unknown_item"


class MissingContextError(InvalidParameterError):
    code = "missing_context"

    def __init__(self, parameter: str, *roles: str) -> None:
        options = " or ".join(f"{role}_column" for role in roles)
        super().__init__(
            f"{parameter}: the dataset has no {' or '.join(roles)} column. If its file has one, upload the "
            f"file again, and give {options} if it is not found unaided."
        )


class ResultLimitError(MiningError):
    code = "result_limit"


class TimeLimitError(MiningError):
    code = "time_limit"


class MemoryLimitError(MiningError):
    code = "memory_limit"


class CancelledError(MiningError):
    code = "cancelled"
