"""The job whose result another job reads, and the transactions that lie behind that result."""

from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy.orm import Session

from app.specs.base import SourceJob, Spec
from app.store.database import Database
from app.store.datasets import load_transactions
from app.store.jobs import require_result
from app.store.models import Job
from app.store.results import StoredResult, read_result
from app.store.workspaces import owned
from mining.core.patterns import Provenance


def load_source(database: Database, workspace: str, spec: Spec) -> SourceJob | None:
    if spec.source_id is None:
        return None
    with database.read() as session:
        job = require_result(owned(session, Job, workspace, spec.source_id))
    provenance = Provenance(partial(load_transactions, database, job.dataset_id))
    return SourceJob(
        job.dataset_id,
        job.source_job_id,
        replace(StoredResult(database, job).empty, provenance=provenance),
        load_patterns=lambda: replace(read_result(database, job), provenance=provenance),
        load_target=lambda: load_transactions(database, spec.dataset_id),
    )


def ancestry(database: Database, workspace: str, spec: Spec) -> dict[str, Any]:
    """For a job's summary. It outlives the jobs that it names, so a later holdout can still be checked."""
    if spec.source_id is None:
        return {}
    with database.read() as session:
        return {"ancestors": _lineage(session, owned(session, Job, workspace, spec.source_id))}


def _lineage(session: Session, job: Job) -> list[dict[str, Any]]:
    """This job, its source and so on. A dataset of None stands for a job that left no record."""
    summary = job.summary or {}
    own = {"job_id": job.id, "dataset_id": job.dataset_id, "where": summary.get("where", [])}
    if "ancestors" in summary or job.source_job_id is None:
        return [own, *summary.get("ancestors", [])]
    if source := session.get(Job, job.source_job_id):  # results stored by 0.1.0 name only their source
        return [own, *_lineage(session, source)]
    return [own, {"job_id": job.source_job_id, "dataset_id": None, "where": []}]
