"""Lets a crowd of quick requests onto the threads a few at a time, in the order that they came.

A page gives up the GIL dozens of times. With every thread of the pool competing for it, each page takes far
more processor time, and some wait much longer than others.
"""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

Answer = TypeVar("Answer")

_HOLD_SECONDS = 0.05  # a slower request carries on, but lets the next one in
_MOST_THREADS = 12


class Throttle:
    """Its threads are its own, so a crowd here holds up no other route."""

    def __init__(self, places: int = 4) -> None:
        self._places = asyncio.Semaphore(places)
        self._threads = CapacityLimiter(_MOST_THREADS)

    async def run(self, work: Callable[[], Answer]) -> Answer:
        await self._places.acquire()
        with ExitStack() as place:
            place.callback(self._places.release)
            place.callback(asyncio.get_running_loop().call_later(_HOLD_SECONDS, place.close).cancel)
            return await to_thread.run_sync(work, limiter=self._threads)
