"""The job whose result another job reads."""

from app.specs import parse_spec
from app.specs.base import SourceJob, Spec
from app.store.database import Database
from app.store.datasets import load_transactions
from app.store.jobs import require_result
from app.store.models import Job
from app.store.results import read_result
from app.store.workspaces import owned


def load_source(database: Database, workspace: str, spec: Spec) -> SourceJob | None:
    if spec.source_id is None:
        return None
    with database.read() as session:
        job = require_result(owned(session, Job, workspace, spec.source_id))
    return SourceJob(
        parse_spec(job.spec),
        job.summary or {},
        load_patterns=lambda: read_result(database, job),
        load_data=lambda: load_transactions(database, job.dataset_id),
        load_target=lambda: load_transactions(database, spec.dataset_id),
    )
