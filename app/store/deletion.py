"""Deleting jobs and datasets. A job's blocks and parts follow by their foreign keys."""

from sqlalchemy import ColumnElement, delete, exists, select
from sqlalchemy.orm import Session

from app.core.errors import ConflictError
from app.store.datasets import remove_dataset
from app.store.models import UNFINISHED, Dataset, Job, Upload
from app.store.workspaces import lock, owned

_READERS_NAMED = 5


def delete_job(session: Session, workspace: str, job_id: str, cascade: bool) -> None:
    """A job is in use until it ends, and while an unfinished job reads its result."""
    lock(session, workspace)
    job = owned(session, Job, workspace, job_id)
    if not cascade:
        if job.status in UNFINISHED:
            raise ConflictError(
                f"The job is {job.status}. Cancel it first, or add cascade=true.",
                code="in_use",
                reason="unfinished",
                parameters=["cascade"],
            )
        _refuse_if_any(session, _readers_of(Job.id == job_id), "add cascade=true to delete that too")
    _delete_jobs(session, Job.id == job_id)


def delete_dataset(session: Session, workspace: str, dataset_id: str, cascade: bool) -> None:
    """A dataset is in use while it has jobs, since their results take their labels from it.

    `cascade` takes its own jobs, and never those of another dataset.
    """
    lock(session, workspace)
    dataset = owned(session, Dataset, workspace, dataset_id)
    if not cascade and (job_id := session.scalar(select(Job.id).where(Job.dataset_id == dataset_id))):
        raise ConflictError(
            f"The dataset has jobs, such as {job_id}. Add cascade=true to delete them and their results too.",
            code="in_use",
            reason="has_jobs",
            parameters=["cascade"],
        )
    own = Job.dataset_id == dataset_id
    _refuse_if_any(session, _readers_of(own) & ~own, "cancel it, since it belongs to another dataset")
    _delete_jobs(session, own)
    remove_dataset(session, dataset_id)
    _delete_file_of(session, dataset)


def _delete_file_of(session: Session, dataset: Dataset) -> None:
    """A staged file goes with the last dataset that was read from it. A copy that was sent later stays."""
    others = exists().where(Dataset.workspace == dataset.workspace, Dataset.sha256 == dataset.sha256)
    staged = delete(Upload).filter_by(workspace=dataset.workspace, sha256=dataset.sha256)
    session.connection().execute(staged.where(Upload.created_at < dataset.created_at, ~others))


def _refuse_if_any(session: Session, readers: ColumnElement[bool], advice: str) -> None:
    if ids := session.scalars(select(Job.id).where(readers).order_by(Job.id)).all():
        raise ConflictError(
            f"A result that would go is being read by {', '.join(ids[:_READERS_NAMED])}. "
            f"Wait for that, or {advice}.",
            code="in_use",
            job_ids=ids,
            reason="being_read",
        )


def _readers_of(sources: ColumnElement[bool]) -> ColumnElement[bool]:
    source_ids = select(Job.id).where(sources).correlate(None)
    return Job.status.in_(UNFINISHED) & Job.source_job_id.in_(source_ids)


def _delete_jobs(session: Session, which: ColumnElement[bool]) -> None:
    for jobs in _readers_of(which), which:
        session.execute(delete(Job).where(jobs), execution_options={"synchronize_session": False})
