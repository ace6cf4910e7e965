"""The live workers, and the work that they hold or could take."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Integer, bindparam, delete, exists, func, select
from sqlalchemy.orm import Session, aliased

from app.store.database import OUTAGES, Clock, Database
from app.store.models import UNFINISHED, Job, Part, Status, Worker, Workspace

# Written as a range so that it reads the index, not every waiting part.
IS_CLAIMED = Part.worker_id > ""
_HAS_WAITING_PART = Job.status.in_(UNFINISHED) & exists().where(Part.job_id == Job.id, Part.token.is_(None))
_NEIGHBOUR, _ITS_PART = aliased(Job), aliased(Part)
_IS_CROWDED_HERE = Job.crowded_on == bindparam("worker_id")
_IS_CROWDED_OUT = (
    _IS_CROWDED_HERE
    & exists().where(_NEIGHBOUR.id == Job.crowded_by, _NEIGHBOUR.id != Job.id, _NEIGHBOUR.status == "running")
) | (
    (_IS_CROWDED_HERE | (Job.crowded_by == Job.id))  # two of its own parts will fit on no worker
    & exists().where(_ITS_PART.job_id == Job.crowded_by, _ITS_PART.worker_id == bindparam("worker_id"))
)
# By the worker that the parameter `worker_id` names.
IS_CLAIMABLE = _HAS_WAITING_PART & (Job.crowded_by.is_(None) | ~_IS_CROWDED_OUT)
# Every worker runs these all the time, and building them takes longer than running them.
_HELD = select(Part.job_id, Part.token, Part.pid)
_HELD_BY = _HELD.where(Part.worker_id == bindparam("worker_id"))
_EXPIRED = _HELD.where(IS_CLAIMED, Part.lease_ends < Clock())
_WAITING_JOBS = select(Job.id).where(IS_CLAIMABLE).limit(bindparam("most", type_=Integer))


def announce(session: Session, worker: Worker, lease_seconds: float) -> None:
    session.merge(worker).lease_ends = Clock() + lease_seconds
    session.flush()
    gone = select(Worker.id).where(Worker.lease_ends < Clock()).with_for_update(skip_locked=True)
    session.connection().execute(delete(Worker).where(Worker.id.in_(gone)))


def withdraw(session: Session, worker_id: str) -> None:
    session.execute(delete(Worker).where(Worker.id == worker_id))


def live_workers(session: Session) -> Sequence[Worker]:
    return session.scalars(select(Worker).where(Worker.lease_ends > Clock()).order_by(Worker.id)).all()


def wait_for_worker(database: Database) -> None:
    while True:
        with suppress(*OUTAGES), database.read() as session:
            if any(worker.ready for worker in live_workers(session)):
                return
        time.sleep(0.05)


def busy_slots(session: Session) -> dict[str | None, int]:
    """By worker id."""
    counts = select(Part.worker_id, func.count()).where(IS_CLAIMED).group_by(Part.worker_id)
    return dict(session.execute(counts).all())


class HeldPart(NamedTuple):
    job_id: str
    token: str
    pid: int


def parts_held_by(session: Session, worker_id: str) -> list[HeldPart]:
    return list(map(HeldPart._make, session.connection().execute(_HELD_BY, {"worker_id": worker_id})))


def expired_parts(session: Session) -> list[HeldPart]:
    return list(map(HeldPart._make, session.connection().execute(_EXPIRED)))


def starved_workspaces(session: Session, worker_id: str, patience_seconds: float) -> Sequence[str]:
    """Those with nothing running whose turn has not come for this long, the longest waiting first."""
    running = select(Job.workspace).join(Part).where(IS_CLAIMED).correlate(None)
    since = Clock() - patience_seconds
    starved = (
        select(Job.workspace)
        .join(Workspace)
        .where(
            IS_CLAIMABLE, Job.served_at < since, Workspace.served_at < since, Job.workspace.not_in(running)
        )
        .group_by(Job.workspace)
        .order_by(func.min(Job.served_at))
    )
    return session.scalars(starved, {"worker_id": worker_id}).all()


def waiting_jobs(session: Session, worker_id: str, limit: int) -> Sequence[str]:
    """Some of the jobs of which this worker could take a part."""
    return session.connection().scalars(_WAITING_JOBS, {"worker_id": worker_id, "most": limit}).all()


def waiting_parts(session: Session) -> int:
    return session.execute(select(func.count()).where(Part.worker_id.is_(None))).scalar_one()


def unfinished_jobs(session: Session) -> dict[Status, int]:
    """By status."""
    counts = select(Job.status, func.count()).where(Job.status.in_(UNFINISHED)).group_by(Job.status)
    return dict.fromkeys(UNFINISHED, 0) | dict(session.execute(counts).all())
