"""Lets a crowd of quick requests onto the threads a few at a time, in the order that they came.

A page gives up the GIL dozens of times. With every thread of the pool competing for it, each page takes far
more processor time, and some wait much longer than others.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack

_TURN_SECONDS = 0.05  # a slower request, such as a first sort, carries on but lets the next one in

_turns = asyncio.Semaphore(4)


async def take_turn() -> AsyncIterator[None]:
    await _turns.acquire()
    with ExitStack() as turn:
        turn.callback(_turns.release)
        turn.callback(asyncio.get_running_loop().call_later(_TURN_SECONDS, turn.close).cancel)
        yield
