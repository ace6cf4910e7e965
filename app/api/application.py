"""Puts the API together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware

from app import __version__
from app.api.admission import Admission
from app.api.body_limit import BodyLimit
from app.api.budget import Budget
from app.api.dependencies import GATE, Finders
from app.api.incoming import Intake
from app.api.paging import Pager
from app.api.parameters import known_parameters_only
from app.api.poller import Poller
from app.api.problems import MEDIA_TYPE, Problem, render_errors
from app.api.request_log import RequestLog
from app.api.routes import (
    bounds,
    datasets,
    items,
    jobs,
    lookup,
    names,
    operations,
    overview,
    pages,
    recommend,
    results,
    sessions,
    uploads,
)
from app.core.settings import Settings
from app.queue.broker import Broker
from app.queue.endings import Endings
from app.results.cache import ResultCache
from app.store.database import Database

# Served under /v1, behind a key. They are tried in turn, so the busiest is first.
ROUTERS = [
    results.router,
    recommend.router,
    datasets.router,
    items.router,
    lookup.router,
    overview.router,
    uploads.router,
    jobs.router,
    names.router,
    bounds.router,
    operations.router,
]

_DESCRIPTION = """\
Upload transactions to `/v1/datasets`, queue a job at `/v1/jobs`, and read `/v1/jobs/{job_id}/results`.
Send `Authorization: Bearer KEY` with each request. Errors are `application/problem+json`."""
_PROBLEMS = {
    "422": "The request is not valid; `detail` says what to change.",
    "4XX": "Refused; `code` says why.",
    "503": "Unavailable for now; try again after `Retry-After` seconds.",
}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Describes errors as we send them, in place of FastAPI's own shape."""
        document = super().openapi()
        schemas = document["components"]["schemas"]
        schemas["Problem"] = Problem.model_json_schema()
        for unused in "HTTPValidationError", "ValidationError":
            schemas.pop(unused, None)
        content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for operations_of_path in document["paths"].values():
            for operation in operations_of_path.values():
                for status, meaning in _PROBLEMS.items():
                    operation["responses"][status] = {"description": meaning, "content": content}
        return document


@asynccontextmanager
async def _run_chores(app: FastAPI) -> AsyncIterator[None]:
    chores = [asyncio.create_task(chore) for chore in (app.state.poller.run(), app.state.cache.tend())]
    yield
    for chore in chores:
        chore.cancel()


def create_app(settings: Settings, database: Database, is_stopping: Callable[[], bool]) -> FastAPI:
    """Requests that wait for a job answer early once `is_stopping`."""
    app = _Api(
        title="Itemsmith",
        version=__version__,
        description=_DESCRIPTION,
        openapi_tags=[{"name": name} for name in ("Datasets", "Jobs", "Results")],
        docs_url=None,  # pages.py serves it, with no outside host
        redoc_url=None,
        lifespan=_run_chores,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings, app.state.database, app.state.broker = settings, database, Broker(settings)
    app.state.cache = ResultCache(settings, database)
    app.state.poller = Poller(database, Endings(settings), is_stopping)
    budget = Budget(settings.api_memory_bytes, settings.max_wait_seconds, app.state.cache.drop_all_but)
    app.state.admission, app.state.intake = Admission(budget), Intake()
    app.state.finders, app.state.pager = Finders(database), Pager(app.state.cache)
    render_errors(app)
    app.add_middleware(BodyLimit, limit=settings.max_request_bytes, budget=budget)
    app.add_middleware(RequestLog)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST", "PATCH", "DELETE"],
            allow_headers=["Authorization", "Content-Type", "Idempotency-Key", "X-Request-Id"],
            expose_headers=["Content-Disposition", "Location", "Retry-After", "X-Request-Id"],
        )
    app.include_router(operations.probes)
    for router in ROUTERS:
        app.include_router(router, prefix="/v1", dependencies=[GATE])
    app.include_router(sessions.router, dependencies=[Depends(known_parameters_only)])
    pages.add_pages(app)
    return app
