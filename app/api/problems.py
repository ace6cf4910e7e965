"""Every error, rendered in one place as RFC 9457 problem+json."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from app.core.errors import ServiceError
from app.specs.validation import explain
from app.store.database import OUTAGES, cause_of
from mining.core.errors import MiningError

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_RETRY_AFTER = {"Retry-After": "2"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY_AFTER, 503: _RETRY_AFTER}


class Problem(BaseModel):
    """Some codes add members, such as `questions` for `ambiguous_input`."""

    model_config = ConfigDict(extra="allow")

    type: str = Field(examples=["about:blank"])
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    code: str = Field(description="Stable, for programs.", examples=["unknown_item"])
    detail: str = Field(
        description="What to change, for people.",
        examples=["include_items: the dataset has no item 'mlik'. Did you mean 'milk'?"],
    )


def problem(
    status: int,
    code: str,
    detail: str,
    extra: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    # A detail may quote input that is not valid Unicode.
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code}
    body["detail"] = detail.encode(errors="backslashreplace").decode()
    return JSONResponse({**(extra or {}), **body}, status, _HEADERS.get(status, headers), MEDIA_TYPE)


async def _render(request: Request, error: Exception) -> Response:
    match error:
        case ServiceError():
            return problem(error.status, error.code, error.detail, error.extra)
        case MiningError():
            return problem(413 if error.code == "input_limit" else 422, error.code, error.detail, error.extra)
        case RequestValidationError():
            return problem(422, "invalid_parameter", explain(error.errors(), skip=1))
        case HTTPException():
            code = {413: "too_large"}.get(error.status_code, HTTPStatus(error.status_code).name.lower())
            detail = f"{request.method} {request.url.path[:200]}: {error.detail}"
            return problem(error.status_code, code, detail, headers=error.headers)
        case ClientDisconnect():
            return problem(400, "bad_request", "The request was cut off, so nothing was stored.")
        case _:
            logger.warning("The database or disk is unavailable.", extra={"cause": cause_of(error)})
            return problem(
                503, "unavailable", "The database is unavailable or a disk is full. Try again shortly."
            )


def render_errors(app: FastAPI) -> None:
    known = ServiceError, MiningError, RequestValidationError, HTTPException, ClientDisconnect, OSError
    for kind in *known, *OUTAGES:
        app.add_exception_handler(kind, _render)
