"""The queue for the API's memory, with a process whose size the test sets."""

import asyncio
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
from starlette.requests import ClientDisconnect

from app.api import budget
from app.api.admission import Admission
from app.api.budget import Budget, Ticket
from app.core.errors import BusyError
from app.core.memory import require_memory

MB = 10**6


@pytest.fixture(autouse=True)
def process(monkeypatch):
    process = SimpleNamespace(held=100 * MB, spared=[])
    monkeypatch.setattr(budget, "private_bytes", lambda: process.held)
    monkeypatch.setattr(budget, "_LOOK_SECONDS", 0.005)
    return process


class Crowd:
    def __init__(self, process, wait_seconds=60):
        self.budget = Budget(1000 * MB, wait_seconds, process.spared.append)
        self.inside, self.grants, self.gone, self.tasks = [], {}, set(), {}

    def ticket(self, name):
        """A name starts with its workspace."""

        async def is_disconnected():
            return name in self.gone

        route = SimpleNamespace(name="route")
        return Ticket(SimpleNamespace(is_disconnected=is_disconnected, scope={"route": route}), name[0])

    async def ask(self, megabytes, *names, **options):
        async def stay(name):
            async with AsyncExitStack() as stack:
                turn = self.budget.take(self.ticket(name), lambda: megabytes * MB, **options)
                self.grants[name] = await stack.enter_async_context(turn)
                self.inside.append(name)
                stack.callback(self.inside.remove, name)
                await asyncio.Event().wait()

        self.tasks |= {name: asyncio.create_task(stay(name)) for name in names}
        await asyncio.sleep(0.02)

    async def end(self, *names):
        for name in names:
            self.tasks[name].cancel()
        await asyncio.sleep(0.02)

    async def has_inside(self, *names):
        async with asyncio.timeout(30):
            while sorted(self.inside) != sorted(names):
                await asyncio.sleep(0.005)
        return True


def run(test):
    def in_a_loop(process, monkeypatch):
        asyncio.run(test(process, monkeypatch))

    return in_a_loop


@run
async def test_requests_run_together_as_far_as_they_fit_and_one_too_large_runs_alone(process, monkeypatch):
    monkeypatch.setattr(budget, "_PASSED_SECONDS", 0)
    crowd = Crowd(process)
    await crowd.ask(300, "a1", "a2", "a3")
    await crowd.ask(5000, "a4", uses="dataset")
    await crowd.ask(10, "a5")
    assert await crowd.has_inside("a1", "a2")
    await crowd.end("a1", "a2")
    assert await crowd.has_inside("a3")
    await crowd.end("a3")
    assert await crowd.has_inside("a4")
    assert process.spared == ["dataset"]
    await crowd.end("a4")
    assert await crowd.has_inside("a5")


@run
async def test_a_crowd_leaves_a_place_and_room_in_the_queue_for_other_workspaces(process, monkeypatch):
    monkeypatch.setattr(budget, "MOST_WAITING", 4)
    crowd = Crowd(process)
    await crowd.ask(10, *(f"a{number}" for number in range(7)))
    await crowd.ask(10, "b1", "c1")
    assert await crowd.has_inside("a0", "a1", "a2", "b1")
    with pytest.raises(BusyError, match="Too many"):
        await crowd.tasks["a6"]
    await crowd.end("a0")
    assert await crowd.has_inside("a1", "a2", "b1", "c1")


@run
async def test_waiting_ends_when_the_client_leaves_or_time_is_up(process, monkeypatch):
    crowd = Crowd(process, wait_seconds=0.3)
    crowd.gone.add("a2")
    await crowd.ask(700, "a1", "a2", "a3")
    with pytest.raises(ClientDisconnect):
        await crowd.tasks["a2"]
    with pytest.raises(BusyError, match="waited"):
        await crowd.tasks["a3"]


@run
async def test_exports_keep_to_their_share_and_a_stalled_one_gives_way(process, monkeypatch):
    crowd = Crowd(process)
    await crowd.ask(80, "a1", "a2", "a3", "b1", is_export=True)
    await crowd.ask(300, "a4")
    assert await crowd.has_inside("a1", "a2", "b1", "a4")
    crowd.grants["a2"].cut_off, crowd.grants["a2"].stalled_since = crowd.tasks["a2"].cancel, -1000
    assert await crowd.has_inside("a1", "a3", "b1", "a4")


@run
async def test_of_many_first_requests_one_builds_and_the_rest_use_its_work(process, monkeypatch):
    crowd, builds = Crowd(process), []
    admission = Admission(crowd.budget)

    def work():
        if not builds:
            require_memory(20 * MB, "index")
            require_memory(30 * MB)
            builds.append(len(crowd.budget._running) + len(crowd.budget._waiting))
        return "answer"

    answers = await asyncio.gather(*(admission.run(crowd.ticket("a"), work) for _ in range(45)))
    assert (answers, builds) == (["answer"] * 45, [1])
