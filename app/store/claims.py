"""The queue: claiming a part, keeping its lease, and the ways in which a claim ends.

Part 0 of a job either publishes the result, or plans parts 1 to n, whose sums part n + 1 publishes.
A claim's token is never reused and every write checks it, so a worker that lost its claim changes nothing.
"""

import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Select, bindparam, delete, func, insert, select, update
from sqlalchemy.orm import Session, aliased

from app.core.settings import Settings
from app.store import counters
from app.store.database import Clock
from app.store.jobs import drop_blocks, end_job
from app.store.models import Document, Job, JobState, Part, Workspace, now
from app.store.workers import IS_CLAIMABLE, IS_CLAIMED
from app.store.workspaces import require_room
from mining.core.errors import CancelledError

MAX_ATTEMPTS = 3
PLANNING_SHARE = 0.02  # of the progress of a job with parts; how much lies ahead is not known then
RENEWALS_A_LEASE = 5  # so that a few can fail
_STATE_PIECE_BYTES = 16 * 2**20  # PostgreSQL cannot return a value of over 512 MiB, nor SQLite take 1 GB
_ALMOST = 0.99


class LostClaimError(CancelledError):
    """The job was cancelled or deleted, or the lease ran out."""


@dataclass(frozen=True)
class Claim:
    job_id: str
    number: int  # of the part
    token: str
    workspace: str
    dataset_id: str
    spec: Document
    part_count: int  # n, once planned
    seconds_left: float  # of the job's time limit, when claimed


def _fairest_job() -> Select[str]:
    """Of jobs with a part waiting: first the workspace with least running, then the one served longest ago.

    Within a workspace, the same again by job, so that a short job passes between the parts of a long one.
    """
    running = select(Part.job_id, Part.worker_id, Job.workspace).join(Job).where(IS_CLAIMED).cte()
    count = select(func.count()).select_from(running)
    of_job = count.where(running.c.job_id == Job.id)
    here = of_job.where(running.c.worker_id == bindparam("worker_id"))
    return (
        select(Job.id)
        .join(Workspace)
        .where(IS_CLAIMABLE)
        .where(here.scalar_subquery() < bindparam("slots_a_job"))
        .order_by(
            count.where(running.c.workspace == Job.workspace).scalar_subquery(),
            Workspace.served_at,
            of_job.scalar_subquery(),
            Job.served_at,
            Job.id,
        )
        .limit(1)
        .with_for_update(of=Job, key_share=True, skip_locked=True)
    )


# Built once, since building takes longer than running.
_FAIREST_JOB = _fairest_job()
_ITS_JOB = aliased(Job)
_GUESTS_JOB = _FAIREST_JOB.where(
    Job.workspace == bindparam("guest"),
    ~select(Part.job_id).join(_ITS_JOB).where(IS_CLAIMED, _ITS_JOB.workspace == bindparam("guest")).exists(),
)
_NEXT_PART = (
    select(Part, Clock())
    .where(Part.job_id == bindparam("job_id"), Part.token.is_(None))
    .order_by(Part.number)
    .limit(1)
)
_PART_BY_TOKEN = select(Part).where(Part.token == bindparam("token"))
# This skips a workspace that an upload has locked: fairness can spare one turn.
_UNLOCKED = (
    select(Workspace.name)
    .filter_by(name=bindparam("served"))
    .with_for_update(key_share=True, skip_locked=True)
)
_MARK_SERVED = update(Workspace).where(Workspace.name.in_(_UNLOCKED)).values(served_at=bindparam("clock"))


def claim_part(
    session: Session, worker_id: str, settings: Settings, guest: str | None = None
) -> Claim | None:
    """No job gets all of a worker's slots, so that a short one need not wait for a part to end.

    With `guest`, only a part of that workspace, and only while it has nothing else running.
    """
    parameters = {"worker_id": worker_id, "slots_a_job": settings.slots - 1, "guest": guest}
    job_id = session.scalar(_FAIREST_JOB if guest is None else _GUESTS_JOB, parameters)
    found = None if job_id is None else session.execute(_NEXT_PART, {"job_id": job_id}).first()
    if found is None:
        return None
    part, clock = found
    job = session.get_one(Job, job_id)
    part.token, part.worker_id, part.pid = secrets.token_hex(16), worker_id, os.getpid()
    part.attempts += 1
    part.lease_ends = clock + settings.lease_seconds
    job.status, job.served_at, job.attempts = "running", clock, max(job.attempts, part.attempts)
    if part.number == 0 or job.deadline is None:
        job.started_at, job.deadline = now(), clock + job.spec["time_limit"]
    session.connection().execute(_MARK_SERVED, {"served": job.workspace, "clock": clock})
    return Claim(
        job.id,
        part.number,
        part.token,
        job.workspace,
        job.dataset_id,
        job.spec,
        job.part_count,
        job.deadline - clock,
    )


def held_part(session: Session, token: str) -> Part:
    part = session.scalar(_PART_BY_TOKEN, {"token": token})
    if part is None:
        raise LostClaimError("This worker no longer holds the job.")
    return part


def hold(session: Session, job_id: str, token: str) -> tuple[Job, Part]:
    """Lock the job, and raise unless the claim still stands. Every write under a claim starts with this."""
    job = session.get(Job, job_id, with_for_update={"key_share": True})
    if job is None:
        raise LostClaimError("The job was deleted.")
    return job, held_part(session, token)


def renew(session: Session, job_id: str, token: str, lease_seconds: float, progress: float) -> None:
    """Extend the lease, if the claim stands. `progress` is this part's own, and waits for no lock."""
    extension = update(Part).filter_by(token=token).values(lease_ends=Clock() + lease_seconds)
    if session.connection().execute(extension).rowcount and (
        job := session.get(Job, job_id, with_for_update={"key_share": True, "skip_locked": True})
    ):
        _advance(job, progress)


def _advance(job: Job, part_progress: float) -> None:
    # The last part counts as one more. Only a published result is complete.
    done = (job.parts_done + part_progress) / (job.part_count + 1)
    if job.part_count:
        done = PLANNING_SHARE + (1 - PLANNING_SHARE) * done
    job.progress = max(job.progress, _ALMOST * done)


def add_parts(session: Session, claim: Claim, plan: bytes, part_count: int) -> None:
    """Finish part 0 by storing what parts 1 to `part_count` share, and queueing them."""
    job, part = hold(session, claim.job_id, claim.token)
    session.delete(part)
    job.part_count = part_count
    save_state(session, job.id, "plan", plan)
    session.execute(insert(Part), [{"job_id": job.id, "number": n + 1} for n in range(part_count)])


def add_sums(session: Session, claim: Claim, sums: bytes, merge: Callable[[bytes, bytes], bytes]) -> None:
    """Finish a planned part by merging its sums into the job's. The last to finish queues the final part."""
    job, part = hold(session, claim.job_id, claim.token)
    session.delete(part)
    save_state(
        session, job.id, "sums", merge(load_state(session, job.id, "sums"), sums) if job.parts_done else sums
    )
    job.parts_done += 1
    _advance(job, 0)
    if job.parts_done == job.part_count:
        session.add(Part(job_id=job.id, number=job.part_count + 1))


def _pieces_of(job_id: str, name: str) -> ColumnElement[bool]:
    return (JobState.job_id == job_id) & JobState.name.startswith(name)


def save_state(session: Session, job_id: str, name: str, data: bytes) -> None:
    """As pieces called `plan`, `plan000001` and so on."""
    connection = session.connection()
    connection.execute(delete(JobState).where(_pieces_of(job_id, name)))
    for number, start in enumerate(range(0, max(len(data), 1), _STATE_PIECE_BYTES)):
        piece = {
            "name": f"{name}{number:06}" if number else name,
            "data": data[start : start + _STATE_PIECE_BYTES],
        }
        connection.execute(insert(JobState), {"job_id": job_id, **piece})


def load_state(session: Session, job_id: str, name: str) -> bytes:
    pieces = session.scalars(
        select(JobState.data).where(_pieces_of(job_id, name)).order_by(JobState.name)
    ).all()
    if not pieces:
        raise LostClaimError("The job has ended.")
    return b"".join(pieces)


def publish(session: Session, claim: Claim, summary: Document, size_bytes: int, max_stored: int) -> None:
    """Make the blocks written under this claim the job's result, all at once."""
    require_room(session, claim.workspace, size_bytes, max_stored)
    job, _ = hold(session, claim.job_id, claim.token)
    job.result_token, job.summary, job.size_bytes, job.progress = claim.token, summary, size_bytes, 1.0
    end_job(session, job, "succeeded")


def fail(session: Session, job_id: str, token: str, error: Document) -> None:
    job, _ = hold(session, job_id, token)
    end_job(session, job, "failed", error)


def expire(session: Session, job_id: str, token: str) -> bool:
    """Release a claim whose lease had run out, unless it has been renewed since."""
    hold(session, job_id, token)
    if not session.scalar(select(Part.lease_ends < Clock()).where(Part.token == token)):
        return False
    release(session, job_id, token, "its worker died or stopped answering")
    return True


def release(session: Session, job_id: str, token: str, reason: str | None, code: str = "worker_lost") -> None:
    """Put a part back in the queue. With a `reason` the attempt is spent, and the last one fails the job."""
    job, part = hold(session, job_id, token)
    if reason is not None and part.attempts >= MAX_ATTEMPTS:
        detail = f"The job was tried {part.attempts} times. The last time, {reason}."
        end_job(session, job, "failed", {"code": code, "detail": detail})
        return
    if reason is None:
        part.attempts -= 1
    part.token = part.worker_id = part.pid = part.lease_ends = None
    drop_blocks(session, job)
    if part.number == 0:
        job.status, job.progress, job.attempts = "queued", 0.0, part.attempts
    if reason is not None:
        counters.add(session, {("retries", code): 1})
