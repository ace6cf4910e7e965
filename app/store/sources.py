"""The job whose result another job reads, and the transactions that lie behind that result."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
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
from mining.scope.where import meeting
from mining.significance.holdout import LostDataError, shared_with

_SMALL_BYTES = 4 * 2**20  # as stored; about a million lines


def load_source(
    database: Database, workspace: str, spec: Spec, load_dataset: Callable[[str], Transactions] | None = None
) -> SourceJob | None:
    """Without a `load_dataset`, datasets are decoded into memory."""
    if spec.source_id is None:
        return None
    with database.read() as session:
        job = require_result(owned(session, Job, workspace, spec.source_id))
        stored = _sizes(session, spec.dataset_id, *(each["dataset_id"] for each in _lineage(session, job)))
    load = cache(load_dataset or partial(load_transactions, database))
    provenance = provenance_of(database, job, load)
    return SourceJob(
        job.dataset_id,
        replace(StoredResult(database, job).empty, provenance=provenance),
        load_patterns=lambda: replace(read_result(database, job), provenance=provenance),
        load_target=lambda: load(spec.dataset_id),
        is_small=sum(stored.values()) <= _SMALL_BYTES,
    )


def _sizes(session: Session, *dataset_ids: str) -> dict[str, int]:
    """Of those that still exist."""
    return dict(
        session.execute(select(Dataset.id, Dataset.size_bytes).where(Dataset.id.in_(dataset_ids))).all()
    )


def provenance_of(database: Database, job: Job, load: Callable[[str], Transactions]) -> Provenance:
    """Of a succeeded job. Nothing is loaded until it is needed."""
    summary = job.summary or {}
    with database.read() as session:
        _, *ancestors = _lineage(session, job)
        stored = _sizes(session, *(each["dataset_id"] for each in ancestors))

    def used_by(ancestor: dict[str, Any]) -> Transactions:
        if ancestor["dataset_id"] not in stored:
            raise LostDataError
        return _used(ancestor, load(ancestor["dataset_id"]))

    source = None
    for ancestor in reversed(ancestors):
        source = Provenance(partial(used_by, ancestor), source)

    def counted() -> Transactions:
        data = _used(summary, load(job.dataset_id))
        if 0 < summary.get("shared_transaction_count", 0) < len(data):  # a holdout left those out
            return data.select(np.flatnonzero(~shared_with(source, data)))
        return data

    return Provenance(counted, source)


def _used(summary: dict[str, Any], data: Transactions) -> Transactions:
    """A contrast of two groups never looks at the transactions that are in neither."""
    data = Scope.of(summary).narrow(data)
    if summary.get("group") and summary.get("against"):
        return data.select(
            np.flatnonzero(meeting(data, summary["group"]) | meeting(data, summary["against"]))
        )
    return data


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
    own |= {name: summary[name] for name in ("group", "against") if name in summary}
    if "ancestors" in summary or job.source_job_id is None:
        return [own, *summary.get("ancestors", [])]
    if source := session.get(Job, job.source_job_id):  # results stored by 0.1.0 name only their source
        return [own, *_lineage(session, source)]
    return [own, {"job_id": job.source_job_id, "dataset_id": None, "where": []}]
