import asyncio
from contextlib import asynccontextmanager

from app.api import turns


def test_turns_go_in_order_and_slow_requests_do_not_keep_theirs(monkeypatch):
    monkeypatch.setattr(turns, "_turns", asyncio.Semaphore(2))
    entered = []

    async def crowd():
        everyone = asyncio.Barrier(5)

        async def request(number):
            async with asynccontextmanager(turns.take_turn)():
                entered.append(number)
                await everyone.wait()

        requests = asyncio.gather(*map(request, range(5)))
        await asyncio.sleep(0)
        assert entered == [0, 1]
        await asyncio.wait_for(requests, 60)
        for _ in range(2):
            await turns._turns.acquire()
        assert turns._turns.locked(), "a turn was given back twice"

    asyncio.run(crowd())
    assert entered == [0, 1, 2, 3, 4]
