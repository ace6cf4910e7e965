"""The job whose result another job reads, and the transactions that lie behind that result."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.specs.base import SourceJob, Spec
from app.store.database import Database
from app.store.datasets import load_transactions
from app.store.jobs import require_result
from app.store.models import Dataset, Job
from app.store.results import StoredResult, read_result
from app.store.workspaces import owned
from mining.core.patterns import Provenance
from mining.core.transactions import Transactions
from mining.scope.options import Scope
from mining.significance.holdout import LostDataError

_SMALL_BYTES = 4 * 2**20  # as stored; about a million lines


def load_source(database: Database, workspace: str, spec: Spec) -> SourceJob | None:
    if spec.source_id is None:
        return None
    with database.read() as session:
        job = require_result(owned(session, Job, workspace, spec.source_id))
        lineage = _lineage(session, job)
        ids = {spec.dataset_id, *(each["dataset_id"] for each in lineage)}
        sizes = dict(session.execute(select(Dataset.id, Dataset.size_bytes).where(Dataset.id.in_(ids))).all())
    load = cache(partial(load_transactions, database))

    def transactions(used: dict[str, Any]) -> Transactions:
        if used["dataset_id"] not in sizes:
            raise LostDataError
        return Scope.of(used).narrow(load(used["dataset_id"]))

    provenance = None
    for used in [*lineage[:0:-1], lineage[0] | {"level": (job.summary or {}).get("level")}]:
        provenance = Provenance(partial(transactions, used), provenance)
    return SourceJob(
        job.dataset_id,
        replace(StoredResult(database, job).empty, provenance=provenance),
        load_patterns=lambda: replace(read_result(database, job), provenance=provenance),
        load_target=lambda: load(spec.dataset_id),
        is_small=sum(sizes.values()) <= _SMALL_BYTES,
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
