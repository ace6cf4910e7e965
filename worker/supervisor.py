"""Keeps the table true to one worker's processes: their leases and progress, their deaths, and idle slots."""

import logging
import os
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from ctypes import c_bool

from sqlalchemy.orm import Session

from app.core.memory import resident_bytes
from app.core.settings import Settings
from app.queue.broker import Broker
from app.store import claims, workers
from app.store.claims import RENEWALS_A_LEASE, LostClaimError
from app.store.database import Database
from app.store.models import Job, Worker, now
from app.store.workers import HeldPart
from itemsmith import command_for
from mining.core.control import available_cores
from worker.board import Board
from worker.memory import ADVICE, budget_bytes
from worker.warden import Killing, Warden, is_awake

logger = logging.getLogger(__name__)

_BUSY_WAKE_SECONDS = 1  # how late a busy worker makes up for a lost message; looking takes from its job


class Supervisor:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        worker_id: str,
        ready: c_bool,
        board: Board,
        lifeline: int,
    ) -> None:
        self._settings = settings
        self._database = database
        self._broker = Broker(settings)
        self._ready = ready
        self._board = board
        self._lifeline = lifeline
        self._worker = Worker(
            id=worker_id,
            host=socket.gethostname(),
            pid=os.getpid(),
            threads=settings.threads or available_cores(),
            slots=settings.slots,
            ready=False,
            started_at=now(),
        )
        self.warden = Warden(settings, board)
        self._announce_at = self._turned_over_at = self._wake_at = 0.0
        self._held_tokens: set[str] = set()
        self._pool_tokens: list[bytes] = []
        self._renewals: dict[bytes, tuple[float, float]] = {}  # by token: when next due, and the progress
        self._guests: dict[int, tuple[str, subprocess.Popen[bytes]]] = {}  # by index on the board

    def announce(self) -> None:
        """Keep this worker in the list of live ones."""
        if time.monotonic() >= self._announce_at or self._worker.ready != self._ready.value:
            self._worker.ready, self._announce_at = self._ready.value, 0.0
            with self._database.write() as session:
                workers.announce(session, self._worker, self._settings.lease_seconds)
            self._announce_at = time.monotonic() + self._settings.lease_seconds / RENEWALS_A_LEASE

    def renew_leases(self) -> None:
        """And pass on progress. A process that is frozen loses its lease."""
        lease, busy = self._settings.lease_seconds, self._board.busy().values()
        first = time.monotonic() + lease / RENEWALS_A_LEASE, 0.0
        self._renewals = {entry.token: self._renewals.get(entry.token, first) for entry in busy}
        for entry in busy:
            (due, reported), progress = self._renewals[entry.token], round(entry.progress, 4)
            if (time.monotonic() > due or progress != reported) and is_awake(entry.pid):
                with self._database.write() as session:
                    claims.renew(session, entry.token.decode(), lease, progress)
                self._renewals[entry.token] = time.monotonic() + lease / RENEWALS_A_LEASE, progress

    def look_after_parts(self) -> None:
        """Tell processes of claims that are gone, requeue the parts of dead ones, and fill idle slots."""
        busy = self._board.busy()  # first, since a part is posted only once it is in the table
        held = self._held_parts()
        tokens = {part.token for part in held}
        for index, entry in busy.items():
            if entry.token.decode() not in tokens:
                self._board.entries[index].lost_token = entry.token
        for part in held:
            if not resident_bytes(part.pid):
                self._bury(part)
        self.warden.forget_all_but(tokens)
        # A process that stands by has its job prepared, so no other should be woken for that.
        parts = Counter([*(part.job_id for part in held), *self._board.standing_by()])
        idle = self._settings.slots - parts.total() + sum(index >= self._settings.slots for index in busy)
        is_due = not tokens or tokens != self._held_tokens or time.monotonic() > self._wake_at
        self._held_tokens = tokens
        if idle > 0 and self._ready.value and is_due:
            self._wake_at = time.monotonic() + _BUSY_WAKE_SECONDS
            with self._database.read() as session:
                waiting = workers.waiting_jobs(session, self._worker.id, limit=self._settings.slots)
            self._broker.wake(min(idle, sum(parts[job_id] < self._settings.slots - 1 for job_id in waiting)))

    def admit_guests(self) -> None:
        """While long parts fill every slot, open one more for each workspace that has waited with none."""
        for index, (_, process) in list(self._guests.items()):
            if process.poll() is not None:
                self._board.entries[index].token = b""
                del self._guests[index]
        if (tokens := self._board.pool_tokens()) != self._pool_tokens:
            self._pool_tokens, self._turned_over_at = tokens, time.monotonic()
        # Slots that turn over serve everyone in time. More processes would only add to an overload.
        if not all(tokens) or time.monotonic() - self._turned_over_at < self._settings.lease_seconds:
            return
        with self._database.read() as session:
            starved = workers.starved_workspaces(session, self._worker.id, self._settings.lease_seconds)
        served = {workspace for workspace, _ in self._guests.values()}
        free = (
            each for each in range(self._settings.slots, len(self._board.entries)) if each not in self._guests
        )
        for index, workspace in zip(free, (each for each in starved if each not in served), strict=False):
            shared = self._lifeline, self._board.descriptor
            command = [*command_for("worker.guest"), self._worker.id, workspace, *map(str, (*shared, index))]
            self._guests[index] = workspace, subprocess.Popen(command, pass_fds=shared)
            logger.info("extra slot opened", extra={"workspace": workspace})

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
            return workers.parts_held_by(session, self._worker.id)

    def _bury(self, part: HeldPart) -> None:
        logger.warning("part lost its process", extra={"job_id": part.job_id})
        with suppress(LostClaimError), self._database.write() as session:
            job, _ = claims.hold(session, part.job_id, part.token)
            self._settle(session, job, part.token, self.warden.killed.get(part.token))

    def _settle(self, session: Session, job: Job, token: str, killing: Killing | None) -> None:
        if killing is None:
            reason = "the process that ran it was killed or crashed, perhaps for lack of memory"
            claims.release(session, job.id, token, reason)
        elif killing.cause == "time_limit":
            detail = f"The job did not finish within its time_limit of {job.spec['time_limit']:g} seconds."
            claims.fail(session, job.id, token, {"code": killing.cause, "detail": detail})
        elif killing.cause == "memory_limit":
            mebibytes = budget_bytes(self._settings) // 2**20
            detail = f"The job needs more than the worker's {mebibytes:,} MiB of memory. {ADVICE}"
            claims.fail(session, job.id, token, {"code": killing.cause, "detail": detail})
        elif killing.cause == "leftovers":
            reason = "it needed more memory than the worker has"  # a new process may have just enough
            claims.release(session, job.id, token, reason, "memory_limit")
        else:
            job.crowded_by, job.crowded_on = killing.neighbour, self._worker.id
            claims.release(session, job.id, token, None)
