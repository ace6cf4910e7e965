"""The limit on a request's body, for any but a file."""

import asyncio
import gc
import re
from contextlib import ExitStack

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.budget import LIGHT_BYTES, Budget, Ticket
from app.core.errors import BusyError

_FILE_ROUTES = ("/v1/datasets", "/v1/datasets/preview", "/v1/uploads")  # these count against their own limit
_MEMBER = re.compile(rb'" ?:')
_MOST_MEMBERS = 10_000  # of JSON objects; each unknown one would cost an error message
_MOST_BODIES = 16  # large ones that wait
_PARSED_FACTOR = 30  # JSON as Python objects, and as a model
_PAUSE_SECONDS = 0.1  # parsing holds up all other requests, so they get this long between large bodies
_UNCOLLECTED_SECONDS = 3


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
