"""Deleting what has grown old."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, exists, select

from app.core.errors import ConflictError, NotFoundError
from app.store.database import Database
from app.store.deletion import delete_dataset, delete_job
from app.store.models import Dataset, Job, Upload, now

UPLOAD_LIFE = timedelta(days=1)
REFUSED_UPLOAD_LIFE = timedelta(minutes=10)  # time to try other options
_AT_ONCE = 100  # rows in one pass, so that a backlog does not hold up the sweeper's other duties


def delete_expired(database: Database, retention_days: float | None) -> None:
    """Uploads always expire. With retention, so do finished jobs, and then old datasets with none left."""
    with database.write() as session:
        stale = (Upload.created_at < now() - UPLOAD_LIFE) | (Upload.refused_at < now() - REFUSED_UPLOAD_LIFE)
        session.execute(delete(Upload).where(stale))
    if retention_days is None:
        return
    cutoff = now() - timedelta(days=retention_days)
    jobs = select(Job.workspace, Job.id).where(Job.finished_at < cutoff)
    datasets = select(Dataset.workspace, Dataset.id).where(
        Dataset.created_at < cutoff, ~exists().where(Job.dataset_id == Dataset.id)
    )
    for old, remove in (jobs, delete_job), (datasets, delete_dataset):
        with database.read() as session:
            rows = session.execute(old.limit(_AT_ONCE)).all()
        for workspace, row_id in rows:
            # It may be in use, or another sweeper may have been quicker.
            with suppress(ConflictError, NotFoundError), database.write() as session:
                remove(session, workspace, row_id, cascade=False)
