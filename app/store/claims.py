"""The queue: claiming a part, keeping its lease, and the ways in which a claim ends.

A job starts as part 0, which leads: it publishes the result, or plans parts, which may plan more. When the
last of them ends, the next leading part is queued.
A claim's token is never reused and every write checks it, so a worker that lost its claim changes nothing.
"""

import os
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, delete, exists, func, insert, select, update
from sqlalchemy.orm import Session, aliased, load_only

from app.core.settings import Settings
from app.store import counters
from app.store.database import Clock
from app.store.jobs import end_job
from app.store.models import Document, Job, JobState, Part, ResultBlock, Workspace, now
from app.store.workers import IS_CLAIMABLE, IS_CLAIMED
from app.store.workspaces import check_room, lock
from mining.core.errors import CancelledError

MAX_ATTEMPTS = 3
RENEWALS_A_LEASE = 5  # so that a few can fail
_STATE_PIECE_BYTES = 16 * 2**20  # PostgreSQL cannot return a value of over 512 MiB, nor SQLite take 1 GB
_ALMOST = 0.99

Batch = Sequence[tuple[int, bytes]]  # a result's blocks, each with its position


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
    leads: bool
    task: Document | None
    seconds_left: float  # of the job's time limit, when claimed


class NewPart(NamedTuple):
    task: Document | None
    share: float  # of the progress that the part which plans it stands for


def _fairest_job() -> Select[Job]:
    """Of jobs with a part waiting: first the workspace with least running, then the one served longest ago.

    Within a workspace, the same again by job, so that a short job passes between the parts of a long one.
    """
    running = select(Part.job_id, Part.worker_id, Job.workspace).join(Job).where(IS_CLAIMED).cte()
    count = select(func.count()).select_from(running)
    of_job = count.where(running.c.job_id == Job.id)
    here = of_job.where(running.c.worker_id == bindparam("worker_id"))
    return (
        select(Job)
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
_LOCKED_JOB = _FAIREST_JOB.with_for_update(of=Job, key_share=True)
_ITS_JOB = aliased(Job)
_GUESTS_JOB = _FAIREST_JOB.where(
    Job.workspace == bindparam("guest"),
    ~select(Part.job_id).join(_ITS_JOB).where(IS_CLAIMED, _ITS_JOB.workspace == bindparam("guest")).exists(),
)
_OTHER_PART = aliased(Part)
_OF_THIS_JOB = _OTHER_PART.job_id == bindparam("job_id")
_IS_AT_WORK = exists().where(_OF_THIS_JOB, _OTHER_PART.worker_id > "")
_RUNNING_HERE = select(func.count()).where(_OF_THIS_JOB, _OTHER_PART.worker_id == bindparam("worker_id"))
_NEXT_PART = (
    select(Part, Clock(), _IS_AT_WORK)
    .where(Part.job_id == bindparam("job_id"), Part.token.is_(None))
    # Again, since another slot may have taken a part while this one waited for the job's lock.
    .where(_RUNNING_HERE.scalar_subquery() < bindparam("slots_a_job"))
    .order_by(Part.number)
    .limit(1)
)
_INSERT_BLOCKS = insert(ResultBlock)
_INSERT_ARRAYS = (  # on PostgreSQL, a statement for each block would add a fifth
    "INSERT INTO result_blocks (token, job_id, position, data) "
    "SELECT %s, %s, * FROM unnest(%b::bigint[], %b::bytea[])"
)
_STATUS = select(Job.status).where(Job.id == bindparam("job_id"))
_OPEN_PARTS = select(Job.part_count - Job.parts_done).where(Job.id == bindparam("job_id"))
_PART_BY_TOKEN = select(Part).where(Part.token == bindparam("token"))
_EXTEND_LEASE = (
    update(Part).filter_by(token=bindparam("of_token")).values(lease_ends=Clock() + bindparam("seconds"))
)
_PROGRESS = (
    select(Job, Part.share)
    .options(load_only(Job.progress, Job.progress_done))
    .join(Part)
    .where(Part.token == bindparam("token"))
    .with_for_update(of=Job, key_share=True, skip_locked=True)
)
_JOB_STAYS = select(Job.id).filter_by(id=bindparam("job_id")).with_for_update(read=True, key_share=True)
_PART_STAYS = (  # the subquery runs first, so the job is locked before its part
    select(Part.number)
    .filter_by(token=bindparam("token"), job_id=_JOB_STAYS.scalar_subquery())
    .with_for_update(read=True, key_share=True)
)
# This skips a workspace that an upload has locked: fairness can spare one turn.
_UNLOCKED = (
    select(Workspace.name)
    .filter_by(name=bindparam("served"))
    .with_for_update(key_share=True, skip_locked=True)
)
_MARK_SERVED = update(Workspace).where(Workspace.name.in_(_UNLOCKED)).values(served_at=bindparam("clock"))


def claim_part(
    session: Session,
    worker_id: str,
    settings: Settings,
    guest: str | None = None,
    only_job: str | None = None,
    may_wait: bool = True,
) -> Claim | None:
    """No job gets all of a worker's slots, so that a short one need not wait for a part to end.

    With `guest`, only a part of that workspace, and only while it has nothing else running. With
    `only_job`, only if it is that job's turn. A transaction that holds a job's lock may not wait for another.
    """
    parameters = {"worker_id": worker_id, "slots_a_job": settings.slots - 1, "guest": guest}
    job = session.scalar(_FAIREST_JOB if guest is None else _GUESTS_JOB, parameters)
    if job is None and guest is None and may_wait:  # workers that share a job take its lock in turn
        job = session.scalar(_LOCKED_JOB, parameters)
    if job is None or only_job not in (None, job.id):
        return None
    if (found := session.execute(_NEXT_PART, {**parameters, "job_id": job.id}).first()) is None:
        return None
    part, clock, is_at_work = found
    if part.number == 0 or job.deadline is None:
        job.started_at, job.deadline = now(), clock + job.spec["time_limit"]
    elif not is_at_work:  # waiting for a turn does not count
        job.deadline += clock - job.served_at
    part.token, part.worker_id, part.pid = secrets.token_hex(16), worker_id, os.getpid()
    part.attempts += 1
    part.lease_ends = clock + settings.lease_seconds
    job.status, job.served_at, job.attempts = "running", clock, max(job.attempts, part.attempts)
    session.connection().execute(_MARK_SERVED, {"served": job.workspace, "clock": clock})
    return Claim(
        job.id,
        part.number,
        part.token,
        job.workspace,
        job.dataset_id,
        job.spec,
        not 0 < part.number <= job.part_count,
        part.task,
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


def hold_loosely(session: Session, job_id: str, token: str) -> None:
    """Like `hold`, for writing blocks: the claim cannot end meanwhile, but the job's other parts go on."""
    if session.connection().scalar(_PART_STAYS, {"job_id": job_id, "token": token}) is None:
        raise LostClaimError("This worker no longer holds the job.")


def renew(session: Session, token: str, lease_seconds: float, progress: float) -> None:
    """Extend the lease, if the claim stands. `progress` is this part's own, and waits for no lock."""
    extension = {"of_token": token, "seconds": lease_seconds}
    if session.connection().execute(_EXTEND_LEASE, extension).rowcount:
        for job, share in session.execute(_PROGRESS, {"token": token}).all():
            _advance(job, progress * share)


def _advance(job: Job, running: float) -> None:
    """Only a published result is complete."""
    job.progress = max(job.progress, _ALMOST * min(job.progress_done + running, 1))


def is_running(session: Session, job_id: str) -> bool:
    return session.scalar(_STATUS, {"job_id": job_id}) == "running"


def open_parts(session: Session, job_id: str) -> int:
    """The planned parts that wait or run."""
    return session.connection().scalar(_OPEN_PARTS, {"job_id": job_id}) or 0


def finish(
    session: Session, claim: Claim, done: float = 1, plan: Callable[[int], Sequence[NewPart]] = lambda _: ()
) -> Job:
    """End a part that has `done` this fraction of its share. The next leading part gets what is left.

    `plan` gives the parts to add, when told how many others wait or run.
    """
    job, part = hold(session, claim.job_id, claim.token)
    planned = plan(job.part_count - job.parts_done - (not claim.leads))
    session.delete(part)
    session.flush()
    job.part_count += claim.leads
    rows = [
        {"job_id": job.id, "number": number, "task": task, "share": share * part.share}
        for number, (task, share) in enumerate(planned, job.part_count + 1)
    ]
    job.part_count, job.parts_done = job.part_count + len(rows), job.parts_done + 1
    job.progress_done, job.served_at = job.progress_done + done * part.share, Clock()
    _advance(job, 0)
    if job.parts_done == job.part_count:
        rows = [{"job_id": job.id, "number": job.part_count + 1, "share": 1 - job.progress_done}]
    if rows:
        session.connection().execute(insert(Part), rows)
    return job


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


def insert_blocks(session: Session, job_id: str, token: str, batch: Batch) -> None:
    if batch and session.connection().dialect.name == "postgresql":
        positions, blocks = map(list, zip(*batch, strict=True))
        session.connection().exec_driver_sql(_INSERT_ARRAYS, (token, job_id, positions, blocks))
    elif batch:
        rows = [{"token": token, "job_id": job_id, "position": at, "data": data} for at, data in batch]
        session.connection().execute(_INSERT_BLOCKS, rows)


def publish(
    session: Session,
    claim: Claim,
    summary: Document,
    size_bytes: int,
    max_stored: int,
    token: str,
    last_blocks: Batch = (),
) -> None:
    """Make the blocks written under `token` the job's result, all at once."""
    lock(session, claim.workspace)
    job, _ = hold(session, claim.job_id, claim.token)
    check_room(session, claim.workspace, size_bytes - job.size_bytes, max_stored)
    insert_blocks(session, job.id, token, last_blocks)
    job.result_token, job.summary, job.size_bytes = token, summary, size_bytes
    job.progress = 1.0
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
    # Blocks go in the transaction that voids their claim, so none is ever orphaned.
    session.execute(delete(ResultBlock).where(ResultBlock.token == token))
    if part.number == 0:
        job.status, job.progress, job.attempts = "queued", 0.0, part.attempts
    else:
        job.served_at = Clock()
    if reason is not None:
        counters.add(session, {("retries", code): 1})
