import asyncio
import threading
from functools import partial

from app.api.throttle import Throttle


def test_slow_requests_let_the_next_in_and_give_their_place_back_once():
    everyone = threading.Barrier(5)

    def request(number):
        everyone.wait(60)
        return number

    async def crowd():
        throttle = Throttle(2)
        requests = asyncio.gather(*(throttle.run(partial(request, number)) for number in range(5)))
        await asyncio.sleep(0)
        assert throttle._places.locked()
        assert await requests == [0, 1, 2, 3, 4]
        for _ in range(2):
            await throttle._places.acquire()
        assert throttle._places.locked()

    asyncio.run(crowd())
