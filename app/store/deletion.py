"""Deleting jobs and datasets. Blocks and parts follow by their foreign keys."""

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from app.core.errors import ConflictError
from app.store.models import UNFINISHED, Dataset, Job
from app.store.workspaces import lock, owned


def delete_job(session: Session, workspace: str, job_id: str, cascade: bool) -> None:
    """A job is in use until it ends, and while an unfinished job reads its result."""
    lock(session, workspace)
    job = owned(session, Job, workspace, job_id)
    if not cascade:
        if job.status in UNFINISHED:
            raise ConflictError(
                f"The job is {job.status}. Cancel it first, or add cascade=true.", code="in_use"
            )
        if reader := session.scalar(select(Job.id).where(_readers_of(Job.id == job_id))):
            raise ConflictError(
                f"Job {reader} is reading this result. Wait for it, or add cascade=true to delete both.",
                code="in_use",
            )
    _delete_jobs(session, Job.id == job_id)


def delete_dataset(session: Session, workspace: str, dataset_id: str, cascade: bool) -> None:
    """A dataset is in use while it has jobs, since their results take their labels from it."""
    lock(session, workspace)
    owned(session, Dataset, workspace, dataset_id)
    if not cascade and (job_id := session.scalar(select(Job.id).where(Job.dataset_id == dataset_id))):
        raise ConflictError(
            f"The dataset has jobs, such as {job_id}. Add cascade=true to delete them and their results too.",
            code="in_use",
        )
    _delete_jobs(session, Job.dataset_id == dataset_id)
    session.execute(delete(Dataset).where(Dataset.id == dataset_id))


def _readers_of(sources: ColumnElement[bool]) -> ColumnElement[bool]:
    source_ids = select(Job.id).where(sources).correlate(None)
    return Job.status.in_(UNFINISHED) & Job.source_job_id.in_(source_ids)


def _delete_jobs(session: Session, which: ColumnElement[bool]) -> None:
    for jobs in _readers_of(which), which:
        session.execute(delete(Job).where(jobs), execution_options={"synchronize_session": False})
