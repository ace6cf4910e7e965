"""Lets a crowd of quick requests onto the threads a few at a time, in the order that they came.

A page gives up the GIL dozens of times. With every thread of the pool competing for it, each page takes far
more processor time, and some wait much longer than others.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack

_HOLD_SECONDS = 0.05  # a slower request, such as a first sort, carries on but lets the next one in

_places = asyncio.Semaphore(4)


async def throttle() -> AsyncIterator[None]:
    await _places.acquire()
    with ExitStack() as place:
        place.callback(_places.release)
        place.callback(asyncio.get_running_loop().call_later(_HOLD_SECONDS, place.close).cancel)
        yield
