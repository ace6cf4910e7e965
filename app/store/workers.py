"""The live workers, and the work that they hold or could take."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session

from app.store.database import OUTAGES, Clock, Database
from app.store.models import UNFINISHED, Job, Part, Status, Worker

# Written as a range so that it reads the index, not every waiting part.
IS_CLAIMED = Part.worker_id > ""
HAS_WAITING_PART = Job.status.in_(UNFINISHED) & exists().where(Part.job_id == Job.id, Part.token.is_(None))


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
    return _held_parts(session, Part.worker_id == worker_id)


def expired_parts(session: Session) -> list[HeldPart]:
    return _held_parts(session, IS_CLAIMED & (Part.lease_ends < Clock()))


def part_to_give_way(session: Session, worker_id: str, patience_seconds: float) -> HeldPart | None:
    """If a workspace with nothing running has waited this long, the newest part of one that has several here.

    A workspace's oldest part is never chosen, so each of its jobs still gets to finish in turn.
    """
    running = select(Job.workspace).join(Part).where(IS_CLAIMED)
    starved = HAS_WAITING_PART & (Job.served_at < Clock() - patience_seconds) & Job.workspace.not_in(running)
    if session.scalar(select(Job.id).where(starved).limit(1)) is None:
        return None
    held = select(Job.workspace, Part.job_id, Part.token, Part.pid).join(Part).filter_by(worker_id=worker_id)
    rows = session.execute(held.order_by(Job.served_at.desc())).all()
    slots = Counter(row.workspace for row in rows)
    return next((HeldPart._make(row[1:]) for row in rows if slots[row.workspace] > 1), None)


def _held_parts(session: Session, which: ColumnElement[bool]) -> list[HeldPart]:
    rows = session.connection().execute(select(Part.job_id, Part.token, Part.pid).where(which))
    return list(map(HeldPart._make, rows))


def waiting_jobs(session: Session, limit: int) -> Sequence[str]:
    """Some of the jobs that have a part waiting."""
    return session.scalars(select(Job.id).where(HAS_WAITING_PART).limit(limit)).all()


def waiting_parts(session: Session) -> int:
    return session.execute(select(func.count()).where(Part.worker_id.is_(None))).scalar_one()


def unfinished_jobs(session: Session) -> dict[Status, int]:
    """By status."""
    counts = select(Job.status, func.count()).where(Job.status.in_(UNFINISHED)).group_by(Job.status)
    return dict.fromkeys(UNFINISHED, 0) | dict(session.execute(counts).all())
