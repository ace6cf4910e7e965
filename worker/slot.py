"""What a pool process does when woken: claim parts and run them until none waits."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import ValidationError
from sqlalchemy.orm import Session
from structlog.contextvars import bound_contextvars

from app.core.errors import ServiceError
from app.core.memory import resident_bytes
from app.core.settings import Settings
from app.queue.broker import Broker
from app.queue.endings import Endings
from app.specs import parse_spec
from app.specs.base import Spec
from app.specs.validation import invalid_request
from app.store import claims, workers
from app.store.claims import Claim, LostClaimError
from app.store.copies import DatasetCopies
from app.store.database import OUTAGES, Database, cause_of
from app.store.results import write_result
from mining.core.control import Control, available_cores
from mining.core.errors import MemoryLimitError, MiningError
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from worker.board import Entry
from worker.heartbeat import Heartbeat
from worker.memory import ADVICE, is_bloated
from worker.runners import runner_for
from worker.runners.assignment import Assignment, Ending, Result
from worker.runners.pacing import LONGEST_SECONDS, STANDBY_SECONDS

logger = logging.getLogger(__name__)

_MINING_SHARE = 0.9  # of a job's progress; storing the result is the rest
_RETRY_SECONDS = 1
# Past the time limit: kernels stop at once, and code that cannot is ended with its process.
_GRACE_SECONDS = 1.2
_WRAP_UP_SECONDS = 1.8  # the same for a kind that stops by itself, and then gathers its rows


def _timed(control: Control, span: tuple[float, float], seconds_left: float, spec: Spec) -> Control:
    timed = control.child(span=span, time_limit=max(seconds_left, 1e-9), max_results=spec.max_results)
    timed.time_limit = spec.time_limit  # an error quotes the job's limit, not what was left of it
    return timed


class Slot:
    def __init__(self, settings: Settings, worker_id: str, entry: Entry, guest: str | None = None) -> None:
        """`entry` is its place on the board. `guest` is the one workspace that it serves, if any."""
        self._entry, self._guest = entry, guest
        entry.token = b""  # a process that was killed leaves its own
        self._fresh_bytes: int | None = None
        self._settings = settings
        self._worker_id = worker_id
        self._database = Database(settings, durable=False)
        self._endings = Endings(settings)
        self._datasets = DatasetCopies(settings, self._database)
        self._job_id: str | None = None  # of the last part, unless that ended the job
        self._memo: dict[str, Any] = {}

    def run_parts(self, is_needed: Callable[[], bool] = lambda: True) -> None:
        following = self._claim() if is_needed() else None
        while claim := following or self._stand_by(is_needed):
            if claim.job_id != self._job_id:
                self._memo = {}
            self._job_id = None
            self._datasets.release(but=claim.dataset_id)
            size = resident_bytes()
            self._fresh_bytes = self._fresh_bytes or size
            with (
                bound_contextvars(job_id=claim.job_id, part=claim.number),
                self._entry.posted(claim.job_id, claim.token, size - self._fresh_bytes),
            ):
                following = self._run(claim)
            if claim.leads and self._job_id is not None:
                self._call_others()
            if self._job_id is None:
                self._memo = {}
                if is_bloated(self._settings):
                    break  # Celery replaces the process
        self._datasets.release()

    def _claim(self) -> Claim | None:
        # After an outage, the sweeper wakes us again.
        with suppress(*OUTAGES), self._database.write() as session:
            return self._claim_in(session, self._job_id, may_wait=True)
        return None

    def _claim_in(self, session: Session, last_job: str | None, may_wait: bool) -> Claim | None:
        only_job = last_job if last_job and is_bloated(self._settings) else None
        return claims.claim_part(session, self._worker_id, self._settings, self._guest, only_job, may_wait)

    def _stand_by(self, is_needed: Callable[[], bool]) -> Claim | None:
        """The next part that waits. While others work on the same job, more will come, so it stays ready."""
        end = time.monotonic() + LONGEST_SECONDS
        self._entry.stands_by_until = end if self._job_id else 0
        with suppress(*OUTAGES):
            while is_needed() and time.monotonic() < end:
                with self._database.read() as session:
                    is_running = self._job_id is not None and claims.is_running(session, self._job_id)
                    is_waiting = workers.waiting_jobs(session, self._worker_id, 1)
                if is_waiting and (claim := self._claim()):
                    return claim
                if not is_running or (is_waiting and is_bloated(self._settings)):
                    break
                time.sleep(STANDBY_SECONDS)
        self._job_id, self._memo, self._entry.stands_by_until = None, {}, 0
        return None

    @cached_property
    def _broker(self) -> Broker:
        return Broker(self._settings)

    def _run(self, claim: Claim) -> Claim | None:
        """If the job goes on, the next claim is made as this one ends, so no other slot takes it over."""
        started = time.monotonic()
        logger.debug("part started")
        try:
            control = self._datasets.control = Control(self._threads())
            heartbeat = Heartbeat(self._entry, control)
            with heartbeat.running():
                ending = self._work(claim, control, heartbeat)
                heartbeat.time(control)
                with self._database.write() as session:
                    ending(session)
                    goes_on = claims.is_running(session, claim.job_id)
                    following = (
                        self._claim_in(session, claim.job_id, may_wait=False)
                        if goes_on and not self._guest
                        else None
                    )
                if not goes_on:
                    self._endings.announce(claim.job_id)
            self._job_id = claim.job_id if goes_on else None
            logger.info("part finished", extra={"seconds": round(time.monotonic() - started, 3)})
            return following
        except LostClaimError:
            logger.info("part dropped: its job has ended or moved to another worker")
        except OUTAGES as error:
            logger.warning("part interrupted by the database", extra={"cause": cause_of(error)})
            reason = "the database was unavailable or its disk was full"
            self._retry(
                lambda session: claims.release(session, claim.job_id, claim.token, reason, "unavailable")
            )
        except (MiningError, ServiceError) as error:
            self._fail(claim, error)
        except MemoryError:
            self._fail(claim, MemoryLimitError(f"The job asked for more memory than there is. {ADVICE}"))
        except BaseException as error:  # a panic in Polars is not an Exception
            if isinstance(error, SystemExit):
                raise
            logger.exception("part crashed")
            detail = f"The job hit a fault in Itemsmith. The worker's log has it under {claim.job_id}."
            self._fail(claim, ServiceError(detail, code="internal_error"))
        return None

    def _work(self, claim: Claim, control: Control, heartbeat: Heartbeat) -> Ending:
        try:
            spec = parse_spec(claim.spec)
        except ValidationError as error:  # an earlier release queued it
            raise invalid_request(error.errors()) from None
        timed = _timed(control, (0, _MINING_SHARE), claim.seconds_left, spec)
        heartbeat.time(timed, _WRAP_UP_SECONDS if spec.stops_by_itself else _GRACE_SECONDS)
        data = self._datasets.load(claim.dataset_id) if spec.reads_data else Transactions.from_rows([])
        work = Assignment(
            claim, spec, data, timed, self._database, self._settings, self._datasets, self._memo
        )
        outcome = runner_for(spec)(work)
        if callable(outcome):
            return outcome
        rows, catalogue, summary = Result.of(outcome) if isinstance(outcome, Patterns) else outcome
        self._memo.clear()
        storing = control.child(span=(_MINING_SHARE, 1))
        if not spec.stops_by_itself:
            storing = _timed(control, (_MINING_SHARE, 1), timed.seconds_left, spec)
        heartbeat.time(storing, _GRACE_SECONDS)
        size, last_blocks = write_result(self._database, claim, rows, catalogue, storing)
        return work.publication(summary, size, claim.token, last_blocks)

    def _call_others(self) -> None:
        """Any idle slot may get a wake-up, also one that cannot take a part, so there is one for each."""
        with suppress(*OUTAGES), self._database.read() as session:
            others = [each for each in workers.live_workers(session) if each.id != self._worker_id]
            self._broker.wake(sum(each.slots for each in others) + bool(others))

    def _threads(self) -> int:
        """When the worker may use every core, the system shares them out, and no core idles as parts end."""
        threads = self._settings.threads or available_cores()
        if threads == 1 or threads >= available_cores():
            return threads
        with self._database.read() as session:
            return math.ceil(threads / workers.busy_slots(session).get(self._worker_id, 1))

    def _fail(self, claim: Claim, error: MiningError | ServiceError) -> None:
        logger.info("part failed", extra={"code": error.code})
        self._retry(lambda session: claims.fail(session, claim.job_id, claim.token, error.document()))
        self._endings.announce(claim.job_id)

    def _retry(self, ending: Ending) -> None:
        """Wait out an outage, since nothing else can be done in one."""
        self._entry.kill_at = math.inf
        while True:
            with suppress(*OUTAGES):
                with suppress(LostClaimError), self._database.write() as session:
                    ending(session)
                return
            time.sleep(_RETRY_SECONDS)
