"""One task that watches the table for every event stream and long poll of this process."""

import asyncio
import logging
import math
import threading
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from app.core.errors import BusyError, NotFoundError, ServiceError, UnauthorizedError
from app.queue.endings import Endings
from app.store import jobs, sign_ins
from app.store.database import OUTAGES, Database
from app.store.models import UNFINISHED, Job
from app.store.sign_ins import Credential

logger = logging.getLogger(__name__)

MOST_WATCHERS = 10_000
MOST_WATCHERS_A_WORKSPACE = 2_000
# Until a worker is heard to announce an ending, a long poll is looked at after a share of its time so far.
_PAUSE_SHARE, _SHORTEST_PAUSE, _LONGEST_PAUSE = 1 / 20, 0.004, 0.25
_PROGRESS_EVENTS_A_SECOND = 400  # over all streams; a change of status is never held back
_WOKEN_AT_ONCE = 25  # then other requests get a turn
_ENDINGS_KEPT = 100  # a job may end after it was read, and before it is watched

State = dict[str, Any]


@dataclass(eq=False)
class _Watcher:
    job_id: str
    credential: Credential
    wants_progress: bool
    state: State
    started: float = field(default_factory=time.monotonic)
    told_at: float = 0.0
    error: ServiceError | None = None
    woken: asyncio.Event = field(default_factory=asyncio.Event)

    def pause(self, now: float) -> float:
        share = math.inf if self.wants_progress else (now - self.started) * _PAUSE_SHARE
        return min(max(share, _SHORTEST_PAUSE), _LONGEST_PAUSE)


class Poller:
    def __init__(self, database: Database, endings: Endings, is_stopping: Callable[[], bool]) -> None:
        self._database, self._endings = database, endings
        self._is_stopping = is_stopping
        self._watchers: set[_Watcher] = set()
        self._eager: set[_Watcher] = set()  # those looked at between the rounds for all
        self._by_workspace: Counter[str] = Counter()
        self._due: set[str] = set()  # jobs to look at now
        self._has_due = asyncio.Event()
        self._announced: deque[str] = deque(maxlen=_ENDINGS_KEPT)

    def require_room(self, workspace: str) -> None:
        if len(self._watchers) >= MOST_WATCHERS or self._by_workspace[workspace] >= MOST_WATCHERS_A_WORKSPACE:
            raise BusyError("Too many event streams and waiting requests are open.")

    async def follow(self, job: Job, credential: Credential, seconds: float | None) -> AsyncIterator[State]:
        """What changes of a job, until it ends or the server stops. With `seconds`, only how it is by then.

        Raises if the job is deleted, or the credential stops being valid.
        """
        watcher = _Watcher(job.id, credential, seconds is None, jobs.state_of(job))
        self._watchers.add(watcher)
        self._by_workspace[job.workspace] += 1
        if seconds is not None and not self._announced:
            self._eager.add(watcher)
        if watcher in self._eager or job.id in self._announced:
            self._look_soon(job.id)
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await watcher.woken.wait()
                watcher.woken.clear()
                if watcher.error:
                    raise watcher.error
                if seconds is None and self._is_stopping():
                    return
                yield (state := watcher.state)
                if seconds is not None or state["status"] not in UNFINISHED:
                    return
        finally:
            self._watchers.discard(watcher)
            self._eager.discard(watcher)
            self._by_workspace[job.workspace] -= 1

    async def run(self) -> None:
        loop, stopped = asyncio.get_running_loop(), threading.Event()

        def hear(job_id: str) -> None:
            with suppress(RuntimeError):  # the loop has just closed
                loop.call_soon_threadsafe(self._hear, job_id)

        threading.Thread(target=self._endings.listen, args=[hear, stopped], daemon=True).start()
        try:
            await self._watch()
        finally:
            stopped.set()

    def _hear(self, job_id: str) -> None:
        self._announced.append(job_id)
        self._look_soon(job_id)

    def _look_soon(self, job_id: str) -> None:
        self._due.add(job_id)
        self._has_due.set()

    async def _watch(self) -> None:
        next_round = 0.0
        while True:
            now = time.monotonic()
            self._eager = {each for each in self._eager if each.pause(now) < _LONGEST_PAUSE}
            pause = min([next_round - now, *(each.pause(now) for each in self._eager)])
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._has_due.wait()
            self._has_due.clear()
            due, self._due = self._due, set()
            if is_round := time.monotonic() >= next_round:
                next_round = time.monotonic() + _LONGEST_PAUSE
            try:
                await self._look(
                    [each for each in self._watchers if is_round or each.job_id in due or each in self._eager]
                )
                await asyncio.sleep(_SHORTEST_PAUSE if due else 0)  # so that a crowd shares its looks
            except OUTAGES:
                pass  # the last known state stands
            except Exception:
                logger.exception("A look at the watched jobs crashed, and will be repeated.")

    async def _look(self, watchers: list[_Watcher]) -> None:
        if self._is_stopping():
            for watcher in self._watchers:
                watcher.woken.set()
        if not watchers or self._is_stopping():
            return
        states, valid = await asyncio.to_thread(self._read, watchers)
        now, woken = time.monotonic(), 0
        quiet_seconds = len(self._watchers) / _PROGRESS_EVENTS_A_SECOND
        allowance = int(_PROGRESS_EVENTS_A_SECOND * _LONGEST_PAUSE)
        for watcher in watchers:
            state = states.get(watcher.job_id)
            if watcher.credential not in valid:
                watcher.error = UnauthorizedError("The key was revoked, or the sign-in ended.")
            elif state is None:
                watcher.error = NotFoundError(f"The job {watcher.job_id} has been deleted.")
            elif not watcher.wants_progress:
                watcher.state = state
                if state["status"] in UNFINISHED:
                    continue
            elif any(state[name] != watcher.state[name] for name in ("status", "attempts")):
                watcher.state = state
            elif (
                state["progress"] != watcher.state["progress"]
                and allowance
                and now - watcher.told_at > quiet_seconds
            ):
                watcher.state, watcher.told_at, allowance = state, now, allowance - 1
            else:
                continue
            watcher.woken.set()
            if (woken := woken + 1) % _WOKEN_AT_ONCE == 0:
                await asyncio.sleep(_SHORTEST_PAUSE)

    def _read(self, watchers: list[_Watcher]) -> tuple[dict[str, State], set[Credential]]:
        with self._database.read() as session:
            states = jobs.states_of(session, {each.job_id for each in watchers})
            return states, sign_ins.still_valid(session, {each.credential for each in watchers})
