"""The Idempotency-Key of a request that sends a file."""

from typing import Annotated

from fastapi import Depends, Header, Request

from app.api.dependencies import Writer
from app.store.repeats import Attempt

_MEANING = "A repeat with the same key, file and options gives the same answer, and stores nothing."


async def _attempt(
    request: Request,
    workspace: Writer,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255, description=_MEANING)] = None,
) -> Attempt:
    return Attempt(workspace, idempotency_key, request.query_params.multi_items())


Repeatable = Annotated[Attempt, Depends(_attempt)]
