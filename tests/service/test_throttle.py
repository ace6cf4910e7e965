import asyncio
from contextlib import asynccontextmanager

from app.api import throttle


def test_requests_go_in_order_and_slow_ones_let_the_next_in(monkeypatch):
    monkeypatch.setattr(throttle, "_places", asyncio.Semaphore(2))
    entered = []

    async def crowd():
        everyone = asyncio.Barrier(5)

        async def request(number):
            async with asynccontextmanager(throttle.throttle)():
                entered.append(number)
                await everyone.wait()

        requests = asyncio.gather(*map(request, range(5)))
        await asyncio.sleep(0)
        assert entered == [0, 1]
        await asyncio.wait_for(requests, 60)
        for _ in range(2):
            await throttle._places.acquire()
        assert throttle._places.locked(), "a place was given back twice"

    asyncio.run(crowd())
    assert entered == [0, 1, 2, 3, 4]
