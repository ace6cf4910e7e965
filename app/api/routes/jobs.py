"""Submitting, following, cancelling and deleting jobs."""

import logging
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, ConfigDict, Field, computed_field

from app.api.admission import OwnTurn
from app.api.dependencies import Config, Db, OwnCredential, OwnJob, Queue, Reader, Writer
from app.api.examples import JOB_REQUESTS
from app.api.large_json import LargeJsonRoute
from app.api.parameters import DEFAULT_LIMIT, Cascade, Cursor, Limit, NameFilter, Page
from app.api.poller import State
from app.api.problems import Failure
from app.core.errors import NotFoundError, UnauthorizedError
from app.results.cache import Cached
from app.specs import SPECS, JobSpec
from app.store import deletion, jobs
from app.store.datasets import load_outline
from app.store.erasure import erase_deleted
from app.store.models import UNFINISHED, Dataset, Job, Status, now
from app.store.sign_ins import Credential
from app.store.sources import load_source
from app.store.workspaces import newest_first, require_exists
from mining.core.patterns import Shape

logger = logging.getLogger(__name__)
router = APIRouter(prefix="/jobs", tags=["Jobs"], route_class=LargeJsonRoute)

Wait = Annotated[float, Query(ge=0, le=60, description="Seconds to wait for the job to end.")]
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1, max_length=255, description="A repeat with the same key and spec gives the same job."
    ),
]
KindFilter = Annotated[str | None, Query(pattern=f"^({'|'.join(SPECS)})$")]
DatasetFilter = Annotated[str | None, Query(pattern=r"^\w{1,100}$")]

_PAGE_SPEC_BYTES = 4 * 2**20  # a page ends early after this much of specs, which may list many itemsets


class JobView(BaseModel):
    model_config = ConfigDict(from_attributes=True, title="Job")

    id: str
    name: str | None
    dataset_id: str
    kind: str = Field(examples=["closed"])
    status: Status
    spec: dict[str, Any] = Field(description="The request, with defaults filled in.")
    progress: float = Field(description="From 0 to 1.")
    attempts: int = Field(description="How often the job has been started.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: Failure | None
    summary: dict[str, Any] | None = Field(
        examples=[{"result_count": 412, "transaction_count": 9835, "min_count": 99}]
    )
    size_bytes: int = Field(description="The space that the result takes.")

    @computed_field(description="What its rows are; null if they are those of its source.")  # type: ignore[prop-decorator]
    @property
    def makes(self) -> Shape | None:
        made = (self.summary or {}).get("makes")  # a test of rules
        return Shape(made) if made else SPECS[self.kind].makes

    @computed_field(description="While the job runs, a guess from its progress so far.")  # type: ignore[prop-decorator]
    @property
    def estimated_seconds_left(self) -> float | None:
        if self.status != "running" or self.started_at is None or self.progress <= 0:
            return None
        return round(max((now() - self.started_at).total_seconds(), 0) * (1 / self.progress - 1), 1)


def _changed(view: JobView, state: State) -> JobView:
    return JobView.model_validate({**dict(view), **state})


async def _wait_for(request: Request, credential: Credential, job: Job, seconds: float) -> JobView:
    view = JobView.model_validate(job)
    if seconds and job.status in UNFINISHED:
        async for state in request.app.state.poller.follow(job, credential, seconds):
            view = _changed(view, state)
    return view


async def _room_to_follow(request: Request, workspace: Reader) -> None:
    request.app.state.poller.require_room(workspace)


@router.post("", status_code=202)
async def create_job(
    spec: Annotated[JobSpec, Body(openapi_examples=JOB_REQUESTS)],
    request: Request,
    response: Response,
    workspace: Writer,
    database: Db,
    settings: Config,
    turn: OwnTurn,
    queue: Queue,
    credential: OwnCredential,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> JobView:
    """Queue a job. What can be checked without mining is checked first, so a bad request queues nothing."""

    def submit() -> Job:
        checked = spec.within_limits(settings)
        stored = checked.model_dump(mode="json", exclude_none=True)
        with database.read() as session:
            if earlier := jobs.earlier_job(session, workspace, idempotency_key, stored):
                return earlier
            require_exists(session, Dataset, workspace, spec.dataset_id)
        checked.check(load_outline(database, spec.dataset_id), load_source(database, workspace, checked))
        with database.write() as session:
            job = jobs.add_job(session, workspace, stored, idempotency_key, settings)
        queue.wake()
        logger.info("job queued", extra={"job_id": job.id, "kind": job.kind, "workspace": workspace})
        return job

    if wait:
        await _room_to_follow(request, workspace)
    job = await turn.run(submit)
    response.headers["Location"] = f"{request.url.path}/{job.id}"
    return await _wait_for(request, credential, job, wait)


@router.get("")
def list_jobs(
    workspace: Reader,
    database: Db,
    status: Status | None = None,
    kind: KindFilter = None,
    dataset_id: DatasetFilter = None,
    name: NameFilter = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[JobView]:
    """The workspace's jobs, newest first."""
    filters = (Job.status, status), (Job.kind, kind), (Job.dataset_id, dataset_id), (Job.name, name)
    conditions = [column == value for column, value in filters if value is not None]
    with database.read() as session:
        limit = jobs.page_length(session, workspace, limit, cursor, conditions, _PAGE_SPEC_BYTES)
        return Page[JobView](**newest_first(session, Job, workspace, limit, cursor, *conditions))


@router.get("/{job_id}")
async def get_job(job: OwnJob, request: Request, credential: OwnCredential, wait: Wait = 0) -> JobView:
    """A job's status, progress and summary."""
    if wait:
        await _room_to_follow(request, job.workspace)
    return await _wait_for(request, credential, job, wait)


@router.get("/{job_id}/events", response_class=EventSourceResponse, dependencies=[Depends(_room_to_follow)])
async def follow_job(
    job: OwnJob, request: Request, credential: OwnCredential
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: the job, now and at each change, until it ends or is deleted."""
    view = JobView.model_validate(job)
    yield ServerSentEvent(data=view)
    if job.status in UNFINISHED:
        with suppress(NotFoundError, UnauthorizedError):
            async with aclosing(request.app.state.poller.follow(job, credential, None)) as states:
                async for state in states:
                    yield ServerSentEvent(data=_changed(view, state))


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, workspace: Writer, database: Db) -> JobView:
    """Stop a queued or running job. One that has already succeeded or failed gives 409."""
    with database.write() as session:
        return JobView.model_validate(jobs.cancel_job(session, workspace, job_id))


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, workspace: Writer, database: Db, cache: Cached, cascade: Cascade = False) -> None:
    """Delete a job and its result. One that is unfinished, or that another is reading, needs `cascade`."""
    with database.write() as session:
        deletion.delete_job(session, workspace, job_id, cascade)
    cache.sweep()
    erase_deleted(database)
