"""What every request gets: an id, a line in the log, and metrics."""

import logging
import random
import re
import time

from prometheus_client import Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bound_contextvars

from app.api.problems import problem
from app.core.errors import ServiceError

logger = logging.getLogger(__name__)

_REQUEST_SECONDS = Histogram(
    "itemsmith_request_seconds",
    "Time to answer a request, in this API process.",
    ["operation", "status"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)
_REQUEST_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)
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
