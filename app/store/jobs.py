"""How a job begins and ends. Whoever changes a job or its parts holds the lock on the job's row."""

from collections.abc import Collection
from itertools import accumulate

from sqlalchemy import ColumnElement, Text, bindparam, cast, delete, exists, func, insert, select
from sqlalchemy.orm import Session, defer

from app.core.errors import ConflictError, TooManyError
from app.core.settings import Settings
from app.store import counters
from app.store.models import UNFINISHED, Dataset, Document, Job, JobState, Part, ResultBlock, Run, Status, now
from app.store.workers import IS_CLAIMED
from app.store.workspaces import owned, require_exists, require_room

# As a job is stopped. Workers would wait to hear of it, so larger runs are left to `delete_abandoned`.
MOST_BYTES_DELETED = 64 * 2**20
# A long job waits again between its parts.
_WAITING = select(func.count()).where(
    Job.workspace == bindparam("workspace"),
    Job.status.in_(UNFINISHED),
    ~exists().where(Part.job_id == Job.id, IS_CLAIMED),
)
_INSERT_PART = insert(Part)
_DROP_PARTS = (
    delete(Part).where(Part.job_id == bindparam("of_job")).execution_options(synchronize_session=False)
)


def earlier_job(session: Session, workspace: str, idempotency_key: str | None, spec: Document) -> Job | None:
    """The job that this request has already made, if it is a repeat."""
    if idempotency_key is None:
        return None
    job = session.scalar(select(Job).filter_by(workspace=workspace, idempotency_key=idempotency_key))
    if job is not None and job.spec != spec:
        raise ConflictError(
            f"This Idempotency-Key was used for job {job.id}, which has another spec. Use a new one.",
            code="idempotency_conflict",
        )
    return job


def add_job(
    session: Session, workspace: str, spec: Document, idempotency_key: str | None, settings: Settings
) -> Job:
    """Queue a job, unless a twin of the request got in first."""
    require_room(session, workspace, 1, settings.max_stored_bytes)
    if job := earlier_job(session, workspace, idempotency_key, spec):
        return job
    # Under the workspace's lock, these cannot be deleted before the job exists.
    require_exists(session, Dataset, workspace, spec["dataset_id"])
    if source_id := spec.get("source_job_id"):
        require_exists(session, Job, workspace, source_id)
    queued = session.connection().execute(_WAITING, {"workspace": workspace})
    if queued.scalar_one() >= settings.max_queued_jobs:
        raise TooManyError(
            f"This workspace has {settings.max_queued_jobs:,} jobs queued, the most allowed "
            "(ITEMSMITH_MAX_QUEUED_JOBS). Wait for some, or cancel them."
        )
    job = Job(
        workspace=workspace,
        dataset_id=spec["dataset_id"],
        source_job_id=source_id,
        kind=spec["kind"],
        name=spec.get("name"),
        spec=spec,
        idempotency_key=idempotency_key,
    )
    session.add(job)
    session.flush()
    session.connection().execute(_INSERT_PART, {"job_id": job.id, "number": 0})
    return job


def page_length(
    session: Session,
    workspace: str,
    limit: int,
    cursor: str | None,
    which: list[ColumnElement[bool]],
    most: int,
) -> int:
    """How many of a page's jobs it takes for their specs to reach `most` bytes."""
    sizes = select(func.length(cast(Job.spec, Text))).where(Job.workspace == workspace, *which)
    if cursor is not None and cursor.isidentifier():
        sizes = sizes.where(Job.id < cursor)
    totals = accumulate(session.scalars(sizes.order_by(Job.id.desc()).limit(limit)))
    return next((length for length, total in enumerate(totals, 1) if total >= most), limit)


def cancel_job(session: Session, workspace: str, job_id: str) -> Job:
    """Cancelling twice is fine. The worker stops when it sees that its claim is gone."""
    job = owned(session, Job, workspace, job_id, for_update=True)
    if job.status in UNFINISHED:
        end_job(session, job, "cancelled")
    elif job.status != "cancelled":
        raise ConflictError(f"The job has already {job.status}.", code="already_finished")
    return job


def end_job(session: Session, job: Job, status: Status, error: Document | None = None) -> None:
    """Give a locked job its final state, which voids every claim on it."""
    job.status, job.error, job.finished_at = status, error, now()
    session.execute(_DROP_PARTS, {"of_job": job.id})
    if job.part_count:
        session.execute(delete(JobState).where(JobState.job_id == job.id))
        session.execute(delete(Run).where(Run.job_id == job.id))
    is_abandoned = status != "succeeded" and job.size_bytes > MOST_BYTES_DELETED
    if status != "succeeded" and not is_abandoned:
        job.size_bytes = 0
    if (status != "succeeded" or job.part_count) and not is_abandoned:
        unpublished = ResultBlock.token.is_distinct_from(job.result_token)
        session.connection().execute(delete(ResultBlock).where(ResultBlock.job_id == job.id, unpublished))
    amounts: dict[tuple[str, str], float] = {("jobs_finished", status): 1.0}
    if error is not None:
        amounts["job_failures", error["code"]] = 1
    if job.started_at is not None:
        amounts |= counters.observation("job_wait_seconds", (job.started_at - job.created_at).total_seconds())
        amounts |= counters.observation("job_run_seconds", (job.finished_at - job.started_at).total_seconds())
    counters.add(session, amounts)


_WITHOUT_SPECS = select(Job).options(defer(Job.spec)).where(Job.id.in_(bindparam("ids", expanding=True)))


def without_specs(session: Session, ids: Collection[str]) -> dict[str, Job]:
    """By id, for those that exist."""
    return {job.id: job for job in session.scalars(_WITHOUT_SPECS, {"ids": list(ids)})}


def require_result(job: Job) -> Job:
    if job.status != "succeeded":
        why = f" {job.error['detail']}" if job.error else ""
        raise ConflictError(f"Job {job.id} has no result: its status is {job.status}.{why}", code="no_result")
    return job


_CHANGING = (
    "name",
    "status",
    "progress",
    "attempts",
    "started_at",
    "finished_at",
    "error",
    "summary",
    "size_bytes",
)
_STATES = select(Job.id, *(getattr(Job, name) for name in _CHANGING)).where(
    Job.id.in_(bindparam("ids", expanding=True))
)


def state_of(job: Job) -> Document:
    """What a client sees change."""
    return {name: getattr(job, name) for name in _CHANGING}


def states_of(session: Session, ids: Collection[str]) -> dict[str, Document]:
    """By id, for those that still exist."""
    rows = session.connection().execute(_STATES, {"ids": list(ids)})
    return {row[0]: dict(zip(_CHANGING, row[1:], strict=True)) for row in rows}
