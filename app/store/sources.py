"""The job whose result another job reads."""

from dataclasses import replace
from functools import partial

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
