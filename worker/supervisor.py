"""Looks after one worker's pool: dead processes, the memory budget, and handing work back at the end."""

import logging
import os
import signal
import socket
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from ctypes import c_bool

from app.core.memory import resident_bytes
from app.core.settings import Settings
from app.queue.broker import Broker
from app.store import claims, workers
from app.store.claims import RENEWALS_A_LEASE, LostClaimError
from app.store.database import Database
from app.store.models import Worker, now
from app.store.workers import HeldPart
from mining.core.control import available_cores
from worker.memory import ADVICE, budget_bytes

logger = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, settings: Settings, database: Database, worker_id: str, ready: c_bool) -> None:
        self._settings = settings
        self._database = database
        self._broker = Broker(settings)
        self._ready = ready
        self._worker = Worker(
            id=worker_id,
            host=socket.gethostname(),
            pid=os.getpid(),
            threads=settings.threads or available_cores(),
            slots=settings.slots,
            ready=False,
            started_at=now(),
        )
        self._announce_at = 0.0
        self._running: Sequence[HeldPart] = ()
        self._killed: dict[str, int] = {}  # by token: the bytes that its process held

    def announce(self) -> None:
        """Keep this worker in the list of live ones."""
        if time.monotonic() >= self._announce_at or self._worker.ready != self._ready.value:
            self._worker.ready, self._announce_at = self._ready.value, 0.0
            with self._database.write() as session:
                workers.announce(session, self._worker, self._settings.lease_seconds)
            self._announce_at = time.monotonic() + self._settings.lease_seconds / RENEWALS_A_LEASE

    def look_after_parts(self) -> None:
        """Requeue the parts of processes that died, without waiting for their leases; fill idle slots."""
        idle = self._settings.slots - len(self._held_parts())
        for part in self._running:
            if not resident_bytes(part.pid):
                self._bury(part)
        if idle > 0 and self._ready.value:
            with self._database.read() as session:
                waiting = workers.waiting_jobs(session, limit=self._settings.slots)
            held = Counter(part.job_id for part in self._running)
            self._broker.wake(min(idle, sum(held[job_id] < self._settings.slots - 1 for job_id in waiting)))

    def give_way(self) -> None:
        """Free a slot when one workspace's long jobs keep another from starting any."""
        if len(self._running) < self._settings.slots:
            return
        with self._database.read() as session:
            part = workers.part_to_give_way(session, self._worker.id, self._settings.lease_seconds)
        if part is not None:
            with suppress(LostClaimError), self._database.write() as session:
                claims.release(session, part.job_id, part.token, None)
                logger.info("part gave way to another workspace", extra={"job_id": part.job_id})

    def guard_memory(self) -> None:
        """Over budget, kill the largest part. It is over its slot's share, so a modest one is safe."""
        sizes = [(resident_bytes(part.pid), part) for part in self._running if part.token not in self._killed]
        if sum(size for size, _ in sizes) > budget_bytes(self._settings):
            size, part = max(sizes, key=lambda pair: pair[0])
            self._killed[part.token] = size
            with suppress(ProcessLookupError):
                os.kill(part.pid, signal.SIGKILL)

    def hand_back(self, reason: str | None) -> None:
        """Call this once the pool is dead. With no `reason`, no attempt is spent."""
        for part in self._held_parts():
            with suppress(LostClaimError), self._database.write() as session:
                claims.release(session, part.job_id, part.token, reason)
                logger.info("part handed back", extra={"job_id": part.job_id})
        with self._database.write() as session:
            workers.withdraw(session, self._worker.id)

    def _held_parts(self) -> Sequence[HeldPart]:
        with self._database.read() as session:
            self._running = workers.parts_held_by(session, self._worker.id)
        return self._running

    def _bury(self, part: HeldPart) -> None:
        size, budget = self._killed.get(part.token), budget_bytes(self._settings)
        logger.warning("part lost its process", extra={"job_id": part.job_id, "over_memory": bool(size)})
        with suppress(LostClaimError), self._database.write() as session:
            if size is None:
                reason = "the process that ran it was killed or crashed, perhaps for lack of memory"
                claims.release(session, part.job_id, part.token, reason)
            elif size > budget:
                detail = f"The job needs more than the worker's {budget // 2**20:,} MiB of memory. {ADVICE}"
                claims.fail(session, part.job_id, part.token, {"code": "memory_limit", "detail": detail})
            else:
                reason = "it did not fit in the worker's memory beside other jobs"
                claims.release(session, part.job_id, part.token, reason, "memory_limit")
        self._killed.pop(part.token, None)
