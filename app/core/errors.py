"""Errors of the service. The API renders them, and every `MiningError` (as 422), as problem+json."""

from typing import Any

from mining.core.errors import ActionableError


class ServiceError(ActionableError):
    status = 400
    code = "bad_request"

    def __init__(self, detail: str, *, code: str | None = None, **fields: Any) -> None:
        self.code = code or self.code
        super().__init__(detail, **fields)


class UnauthorizedError(ServiceError):
    status, code = 401, "unauthorized"


class ForbiddenError(ServiceError):
    status, code = 403, "forbidden"


class NotFoundError(ServiceError):
    status, code = 404, "not_found"


class ConflictError(ServiceError):
    status, code = 409, "conflict"


class TooLargeError(ServiceError):
    status, code = 413, "too_large"


class InvalidRequestError(ServiceError):
    status, code = 422, "invalid_parameter"


class InvalidCursorError(InvalidRequestError):
    code = "invalid_cursor"

    def __init__(self) -> None:
        detail = "cursor: give the next_cursor of the page before, with the same filters and sort."
        super().__init__(detail, parameters=["cursor"])


class TooManyError(ServiceError):
    status, code = 429, "too_many_jobs"


class BusyError(TooManyError):
    code = "too_many_requests"

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Try again shortly.")


class UnavailableError(ServiceError):
    status, code = 503, "unavailable"
