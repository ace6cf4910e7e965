"""Every error, rendered in one place as RFC 9457 problem+json."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.core.errors import ServiceError, UnavailableError
from app.specs.validation import invalid_request
from app.store.database import OUTAGES, cause_of
from mining.core.errors import ActionableError, MiningError

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_RETRY_AFTER = {"Retry-After": "2"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY_AFTER, 503: _RETRY_AFTER}


class Failure(BaseModel):
    """Some add the names and figures in `detail` as members, such as `value`, `choices` or `questions`."""

    model_config = ConfigDict(extra="allow")

    code: str = Field(description="Stable, for programs.", examples=["unknown_item"])
    reason: str = Field(
        default_factory=lambda fields: fields["code"],
        description="The particular cause, or the code again.",
        examples=["unknown_item"],
    )
    parameters: list[str] = Field([], description="Those to change.", examples=[["include_items"]])
    detail: str = Field(
        description="What to change, for people.",
        examples=["include_items: the dataset has no item 'mlik'. Did you mean 'milk'?"],
    )


class Problem(Failure):
    type: str = Field(examples=["about:blank"])
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])


def problem(status: int, error: ActionableError, headers: Mapping[str, str] | None = None) -> Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, **error.document()}
    # An error may quote input that is not valid Unicode.
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    return Response(text, status, _HEADERS.get(status, headers), MEDIA_TYPE)


async def _render(request: Request, error: Exception) -> Response:
    match error:
        case ServiceError():
            return problem(error.status, error)
        case MiningError():
            return problem(413 if error.code == "input_limit" else 422, error)
        case RequestValidationError():
            return problem(422, invalid_request(error.errors(), skip=1))
        case HTTPException():
            code = {413: "too_large"}.get(error.status_code, HTTPStatus(error.status_code).name.lower())
            detail = f"{request.method} {request.url.path[:200]}: {error.detail}"
            return problem(error.status_code, ServiceError(detail, code=code), error.headers)
        case ClientDisconnect():
            return problem(400, ServiceError("The request was cut off, so nothing was stored."))
        case _:
            logger.warning("The database or disk is unavailable.", extra={"cause": cause_of(error)})
            detail = "The database is unavailable or a disk is full. Try again shortly."
            return problem(503, UnavailableError(detail))


def render_errors(app: FastAPI) -> None:
    known = ActionableError, RequestValidationError, HTTPException, ClientDisconnect, OSError
    for kind in *known, *OUTAGES:
        app.add_exception_handler(kind, _render)
