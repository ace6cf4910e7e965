"""What every request gets: an id, a line in the log, metrics, and a limit on its size."""

import asyncio
import gc
import logging
import random
import re
import time
from contextlib import ExitStack

from prometheus_client import Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bound_contextvars

from app.api.budget import LIGHT_BYTES, Budget, Ticket
from app.api.problems import problem
from app.core.errors import BusyError, ServiceError

logger = logging.getLogger(__name__)

_REQUEST_SECONDS = Histogram(
    "itemsmith_request_seconds",
    "Time to answer a request, in this API process.",
    ["operation", "status"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)
_REQUEST_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)
_FILE_ROUTES = ("/v1/datasets", "/v1/datasets/preview", "/v1/uploads")  # these count against their own limit
_MEMBER = re.compile(rb'" ?:')
_MOST_MEMBERS = 10_000  # of JSON objects; each unknown one would cost an error message
_MOST_BODIES = 16  # large ones that wait
_PARSED_FACTOR = 30  # JSON as Python objects, and as a model
_PAUSE_SECONDS = 0.1  # parsing holds up all other requests, so they get this long between large bodies
_UNCOLLECTED_SECONDS = 3
_ROUTINE = ("/healthz", "/readyz", "/assets/")


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _REQUEST_ID.fullmatch(given) else random.randbytes(8).hex()
        started, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-Id"] = request_id
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        with bound_contextvars(request_id=request_id):
            try:
                await self.app(scope, receive, send_with_id)
            except Exception:
                if status:
                    raise  # breaking the connection is the only way left to say that the body is not whole
                logger.exception("request crashed")
                detail = f"The request hit a fault in Itemsmith. The server's log has it under {request_id}."
                await problem(500, ServiceError(detail, code="internal_error"))(scope, receive, send_with_id)
            finally:
                _record(scope, status, time.perf_counter() - started)
        return None


def _record(scope: Scope, status: int, seconds: float) -> None:
    _REQUEST_SECONDS.labels(getattr(scope.get("route"), "name", None) or "other", status).observe(seconds)
    # The query is left out: it can hold a user's data, or a key put there by mistake.
    fields = {
        "method": scope["method"],
        "path": scope["path"],
        "status": status,
        "seconds": round(seconds, 4),
    }
    logger.log(logging.DEBUG if scope["path"].startswith(_ROUTINE) else logging.INFO, "request", extra=fields)


def _pause_collection(afterwards: ExitStack) -> None:
    """Each copy of a large body is a mass of small lists. Walking them would triple what others wait."""
    gc.disable()
    afterwards.callback(gc.enable)
    afterwards.callback(asyncio.get_running_loop().call_later(_UNCOLLECTED_SECONDS, gc.enable).cancel)


class BodyLimit:
    """Starlette's own limit answers in plain text. A large body also waits for the memory to parse it in."""

    def __init__(self, app: ASGIApp, limit: int, budget: Budget) -> None:
        self.app = app
        self.limit = limit
        self.budget = budget
        self._one_body = asyncio.Lock()
        self._waiting = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET" or scope["path"].endswith(_FILE_ROUTES):
            return await self.app(scope, receive, send)
        received = members = 0

        async def receive_within_limit() -> Message:
            nonlocal received, members
            message = await receive()
            received += len(body := message.get("body", b""))
            members += len(_MEMBER.findall(body))
            if received > self.limit:
                raise HTTPException(
                    413, f"the body is over {self.limit:,} bytes (ITEMSMITH_MAX_REQUEST_BYTES)."
                )
            if members > _MOST_MEMBERS:
                raise HTTPException(
                    413, f"the body has over {_MOST_MEMBERS:,} fields. Give itemsets as lists."
                )
            if body and not message.get("more_body") and received * _PARSED_FACTOR > LIGHT_BYTES:
                await self._take_turn(Request(scope, receive), received * _PARSED_FACTOR)
                _pause_collection(afterwards)
            return message

        with ExitStack() as afterwards:
            return await self.app(scope, receive_within_limit, send)

    async def _take_turn(self, request: Request, size: int) -> None:
        """The body is parsed before any other task runs, and then counts as held. Its key is unknown."""
        ticket = Ticket(request, "")
        self._waiting += 1
        try:
            if self._waiting > _MOST_BODIES:
                raise BusyError("Too many large requests are waiting.")
            async with self._one_body, self.budget.take(ticket, lambda: size):
                await asyncio.sleep(_PAUSE_SECONDS)
        except BusyError as error:
            raise HTTPException(429, error.detail) from None
        finally:
            self._waiting -= 1
