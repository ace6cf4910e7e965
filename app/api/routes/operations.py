"""Health, live workers, usage and metrics."""

from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session
from starlette.responses import PlainTextResponse

from app.api.dependencies import Config, CurrentKey, Db, Queue
from app.api.parameters import DEFAULT_LIMIT, Cursor, Limit, Page
from app.core.errors import UnavailableError
from app.queue.broker import Broker
from app.store import counters, workers
from app.store.database import Database
from app.store.models import Role
from app.store.setup import FIRST_WORKSPACE
from app.store.workspaces import stored_bytes

probes = APIRouter(tags=["Operations"])
router = APIRouter(tags=["Operations"])

_PROBERS = CapacityLimiter(4)  # so that a probe waits for no other route's threads


class Health(BaseModel):
    status: str = Field(examples=["ok"])


class WorkerView(BaseModel):
    model_config = ConfigDict(from_attributes=True, title="Worker")

    id: str
    host: str | None = Field(
        description="Null, like `pid`, except to a write key of the workspace `default`."
    )
    pid: int | None
    threads: int
    slots: int
    busy_slots: int = 0
    ready: bool = Field(description="False while it compiles.")
    started_at: datetime


class WorkspaceView(BaseModel):
    model_config = ConfigDict(title="Workspace")

    name: str
    role: Role = Field(description="Of the key that asked.")
    stored_bytes: int
    limits: dict[str, int | float]
    retention_days: float | None


@probes.get("/healthz")
async def alive() -> Health:
    """The API process is up."""
    return Health(status="ok")


@probes.get("/readyz")
async def ready(database: Db, queue: Queue) -> Health:
    """The database, the broker and at least one warmed-up worker are there; otherwise 503."""
    return await to_thread.run_sync(_readiness, database, queue, limiter=_PROBERS)


def _readiness(database: Database, queue: Broker) -> Health:
    with database.read() as session:
        live = workers.live_workers(session)
    if not queue.is_up():
        raise UnavailableError("The broker is unavailable. Jobs are accepted, and start when it is back.")
    if not any(worker.ready for worker in live):
        why = "The worker is compiling its kernels." if live else "No worker is running."
        raise UnavailableError(f"{why} Jobs are accepted, and start when one is ready.")
    return Health(status="ok")


@router.get("/workspace")
def get_workspace(key: CurrentKey, database: Db, settings: Config) -> WorkspaceView:
    """The key's workspace, the space it uses, and the server's limits."""
    with database.read() as session:
        used = stored_bytes(session, key.workspace)
    limits = {name: value for name, value in settings if name.startswith("max_")}
    return WorkspaceView(
        name=key.workspace,
        role=key.role,
        stored_bytes=used,
        limits=limits,
        retention_days=settings.retention_days,
    )


@router.get("/workers")
def list_workers(
    key: CurrentKey, database: Db, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[WorkerView]:
    """The live workers, oldest first."""
    with database.read() as session:
        live, busy = workers.live_workers(session), workers.busy_slots(session)
    rest = [WorkerView.model_validate(worker) for worker in live if worker.id > (cursor or "")]
    for view in rest:
        view.busy_slots = busy.get(view.id, 0)
        if (key.workspace, key.role) != (FIRST_WORKSPACE, "write"):
            view.host = view.pid = None
    return Page(data=rest[:limit], total=len(live), next_cursor=rest[limit - 1].id if rest[limit:] else None)


class _ServiceMetrics(Collector):
    """Totals over all workspaces, which name none."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def collect(self) -> Iterator[Metric]:
        session = self._session
        jobs = GaugeMetricFamily("itemsmith_jobs", "Unfinished jobs.", labels=["status"])
        for status, count in workers.unfinished_jobs(session).items():
            jobs.add_metric([status], count)
        yield jobs
        live = [worker for worker in workers.live_workers(session) if worker.ready]
        for name, meaning, value in (
            ("queue_depth", "Parts that wait for a slot.", workers.waiting_parts(session)),
            ("workers", "Workers that are ready.", len(live)),
            ("slots", "Slots of those workers.", sum(worker.slots for worker in live)),
            ("busy_slots", "Parts that are running.", sum(workers.busy_slots(session).values())),
        ):
            yield GaugeMetricFamily(f"itemsmith_{name}", meaning, value)
        for name, meaning, label in (
            ("jobs_finished", "Jobs that have ended.", "status"),
            ("job_failures", "Jobs that have failed.", "code"),
            ("retries", "Parts that were queued again after a fault.", "code"),
        ):
            counter = CounterMetricFamily(f"itemsmith_{name}", meaning, labels=[label])
            for label_value, total in counters.totals(session, name).items():
                counter.add_metric([label_value], total)
            yield counter
        for name, meaning in ("job_wait_seconds", "Time queued."), ("job_run_seconds", "Time running."):
            totals = counters.totals(session, name)
            bounds = counters.BUCKETS
            buckets = zip(bounds, accumulate(totals.get(bound, 0) for bound in bounds), strict=True)
            yield HistogramMetricFamily(f"itemsmith_{name}", meaning, list(buckets), totals.get("sum", 0))


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(database: Db) -> Response:
    """Prometheus metrics."""
    with database.read() as session:
        text = generate_latest(_ServiceMetrics(session)) + generate_latest(REGISTRY)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
