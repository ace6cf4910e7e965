"""What a pool process does when woken: claim parts and run them until none waits."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from pydantic import ValidationError
from sqlalchemy.orm import Session
from structlog.contextvars import bound_contextvars

from app.core.errors import ServiceError
from app.core.memory import resident_bytes
from app.core.settings import Settings
from app.specs import parse_spec
from app.specs.base import Spec
from app.specs.validation import invalid_request
from app.store import claims, workers
from app.store.claims import PLANNING_SHARE, Claim, LostClaimError
from app.store.copies import DatasetCopies
from app.store.database import OUTAGES, Database, cause_of
from app.store.results import write_result
from app.store.sources import ancestry, load_source
from mining.core.control import Control, available_cores
from mining.core.errors import MemoryLimitError, MiningError
from mining.core.patterns import Patterns
from mining.core.transactions import Transactions
from worker.board import Entry
from worker.heartbeat import Heartbeat
from worker.memory import ADVICE, is_bloated
from worker.runners import Split, runner_for

logger = logging.getLogger(__name__)

Ending = Callable[[Session], None]  # the transaction that ends a claim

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
        self._datasets = DatasetCopies(settings, self._database)
        self._load_data = self._datasets.load
        self._load_plan = lru_cache(1)(partial(self._load_state, "plan"))

    def run_parts(self, is_needed: Callable[[], bool] = lambda: True) -> None:
        while is_needed() and (claim := self._claim()):
            self._datasets.release(but=claim.dataset_id)
            size = resident_bytes()
            self._fresh_bytes = self._fresh_bytes or size
            with (
                bound_contextvars(job_id=claim.job_id, part=claim.number),
                self._entry.posted(claim.job_id, claim.token, size - self._fresh_bytes),
            ):
                self._run(claim)
            if is_bloated(self._settings):
                break  # Celery replaces the process
        self._datasets.release()

    def _claim(self) -> Claim | None:
        # After an outage, the sweeper wakes us again.
        with suppress(*OUTAGES), self._database.write() as session:
            return claims.claim_part(session, self._worker_id, self._settings, self._guest)
        return None

    def _run(self, claim: Claim) -> None:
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
            logger.info("part finished", extra={"seconds": round(time.monotonic() - started, 3)})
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

    def _work(self, claim: Claim, control: Control, heartbeat: Heartbeat) -> Ending:
        try:
            spec = parse_spec(claim.spec)
        except ValidationError as error:  # an earlier release queued it
            raise invalid_request(error.errors()) from None
        runner = runner_for(spec.kind)
        is_planning = runner is not None and claim.number == 0
        timed = _timed(
            control, (0, PLANNING_SHARE if is_planning else _MINING_SHARE), claim.seconds_left, spec
        )
        heartbeat.time(timed, _WRAP_UP_SECONDS if spec.stops_by_itself else _GRACE_SECONDS)
        data = self._load_data(claim.dataset_id) if spec.reads_data else Transactions.from_rows([])

        outcome: Split | Patterns
        if runner is None:
            outcome = spec.run(
                data, timed, load_source(self._database, claim.workspace, spec, self._load_data)
            )
        elif is_planning:
            source = load_source(self._database, claim.workspace, spec, self._load_data)
            outcome = runner.plan(spec, data, timed, source, self._fleet_threads())
        elif claim.number <= claim.part_count:
            sums = runner.run_part(spec, data, timed, self._load_plan(claim.job_id), claim.number - 1)
            return lambda session: claims.add_sums(session, claim, sums, runner.merge)
        else:
            plan, sums = self._load_plan(claim.job_id), self._load_state("sums", claim.job_id)
            outcome = runner.publish(spec, data, timed, plan, sums)

        if isinstance(outcome, Split):
            return partial(claims.add_parts, claim=claim, plan=outcome.state, part_count=outcome.part_count)
        storing = control.child(span=(_MINING_SHARE, 1))
        if not spec.stops_by_itself:
            storing = _timed(control, (_MINING_SHARE, 1), timed.seconds_left, spec)
        heartbeat.time(storing, _GRACE_SECONDS)
        size = write_result(self._database, claim, outcome, storing)
        summary = outcome.summary | ancestry(self._database, claim.workspace, spec)
        room = self._settings.max_stored_bytes
        return lambda session: claims.publish(session, claim, summary, size, room)

    def _threads(self) -> int:
        """When the worker may use every core, the system shares them out, and no core idles as parts end."""
        threads = self._settings.threads or available_cores()
        if threads == 1 or threads >= available_cores():
            return threads
        with self._database.read() as session:
            return math.ceil(threads / workers.busy_slots(session).get(self._worker_id, 1))

    def _fleet_threads(self) -> int:
        with self._database.read() as session:
            return sum(worker.threads for worker in workers.live_workers(session)) or 1

    def _load_state(self, name: str, job_id: str) -> bytes:
        with self._database.read() as session:
            return claims.load_state(session, job_id, name)

    def _fail(self, claim: Claim, error: MiningError | ServiceError) -> None:
        logger.info("part failed", extra={"code": error.code})
        self._retry(lambda session: claims.fail(session, claim.job_id, claim.token, error.document()))

    def _retry(self, ending: Ending) -> None:
        """Wait out an outage, since nothing else can be done in one."""
        self._entry.kill_at = math.inf
        while True:
            with suppress(*OUTAGES):
                with suppress(LostClaimError), self._database.write() as session:
                    ending(session)
                return
            time.sleep(_RETRY_SECONDS)
