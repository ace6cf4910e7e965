"""A body that is made as the client reads it. It holds no thread meanwhile, and nothing once it ends."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

import anyio
from starlette.background import BackgroundTask
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from app.api.admission import Turn
from app.core.memory import return_freed_memory
from mining.results.rows import writing_threads

WRITERS = ThreadPoolExecutor(writing_threads(), "writer")  # shared, so that more exports take no more memory

_READERS = anyio.CapacityLimiter(writing_threads())
_SEND_BYTES = 2**19  # the server keeps a copy of what a client has not yet taken


class Outgoing(StreamingResponse):
    def __init__(
        self,
        turn: Turn,
        pieces: Iterator[bytes],
        size: int,
        media_type: str,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """`size` is the memory that it holds between two pieces."""
        super().__init__((), media_type=media_type, headers=headers)
        self._turn, self._pieces, self._size = turn, pieces, size

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with AsyncExitStack() as stack:
            budget = self._turn.admission.budget
            self._grant = await stack.enter_async_context(
                budget.take(self._turn.ticket, lambda: self._size, is_export=True)
            )
            stack.callback(self._let_go)
            sending = await stack.enter_async_context(anyio.create_task_group())
            self._grant.cut_off = sending.cancel_scope.cancel

            async def watch() -> None:
                await self.listen_for_disconnect(receive)
                sending.cancel_scope.cancel()

            sending.start_soon(watch)
            await self._send_all(send)
            sending.cancel_scope.cancel()

    async def _send_all(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        while (
            piece := await anyio.to_thread.run_sync(next, self._pieces, None, limiter=_READERS)
        ) is not None:
            for start in range(0, len(piece), _SEND_BYTES):
                self._grant.stalled_since = time.monotonic()
                await send(
                    {
                        "type": "http.response.body",
                        "body": piece[start : start + _SEND_BYTES],
                        "more_body": True,
                    }
                )
            self._grant.stalled_since = None
        await send({"type": "http.response.body"})

    def _let_go(self) -> None:
        """Now, and not when the garbage collector comes by."""
        self._pieces = iter(())
        self._grant.cut_off = lambda: None
        asyncio.get_running_loop().run_in_executor(None, return_freed_memory)


def json_response(body: bytes, afterwards: BackgroundTask | None = None) -> Response:
    return Response(body, media_type="application/json", background=afterwards)
