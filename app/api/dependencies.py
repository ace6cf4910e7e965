"""What routes ask for: settings, the database, the caller's workspace, a job or dataset, paging."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Annotated, Any, Generic, TypeVar, cast

from cachetools import cached
from fastapi import Depends, Query, Request, params
from fastapi._compat import field_annotation_is_sequence
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.api.batching import Batched
from app.api.cookie import cookie_token
from app.core.errors import ForbiddenError, InvalidRequestError, UnauthorizedError
from app.core.settings import Settings
from app.queue.broker import Broker
from app.store import jobs, keys, sign_ins
from app.store.database import Database
from app.store.keys import Caller, digest_of
from app.store.models import Dataset, Job
from app.store.sign_ins import Credential
from app.store.workspaces import is_id, owned, require_own

Row = TypeVar("Row")


class Page(BaseModel, Generic[Row]):
    data: list[Row]
    total: int = Field(description="How many rows match, over all pages.")
    next_cursor: str | None = Field(description="The `cursor` of the next page; null on the last.")


Limit = Annotated[int, Query(ge=1, le=10_000, description="The most rows in a page.")]
Cursor = Annotated[str | None, Query(max_length=200, description="The `next_cursor` of the page before.")]
Cascade = Annotated[bool, Query(description="Also stop and delete the jobs that use it.")]
NameFilter = Annotated[
    str | None, Query(max_length=200, pattern=r"^[^\x00-\x1f]*$", description="Only those with this name.")
]
DEFAULT_LIMIT = 100

_BEARER: dict[str, Any] = {"auto_error": False, "scheme_name": "key", "description": "An API key."}


async def _settings(request: Request) -> Settings:
    return cast(Settings, request.app.state.settings)


async def _database(request: Request) -> Database:
    return cast(Database, request.app.state.database)


async def _broker(request: Request) -> Broker:
    return cast(Broker, request.app.state.broker)


Config = Annotated[Settings, Depends(_settings)]
Db = Annotated[Database, Depends(_database)]
Queue = Annotated[Broker, Depends(_broker)]


async def known_parameters_only(request: Request) -> None:
    """A misspelt filter must not be ignored, nor one of two values. `x-open-parameters` checks its own."""
    route, query = request.scope["route"], request.query_params
    if not query:
        return
    takes_several = _query_parameters(route)
    for name, count in Counter(name for name, _ in query.multi_items()).items():
        if name in takes_several:
            if count > 1 and not takes_several[name]:
                raise InvalidRequestError(
                    f"{name} is given {count} times, and takes one value.",
                    reason="repeated_parameter",
                    parameters=[name],
                )
        elif not (route.openapi_extra or {}).get("x-open-parameters"):
            choices = f"It takes {', '.join(takes_several)}." if takes_several else "It takes none."
            raise InvalidRequestError(
                f"This route has no parameter {name[:100]!r}. {choices}",
                reason="unknown_parameter",
                parameters=[name[:100]],
            )


@cached({}, key=id)
def _query_parameters(route: APIRoute) -> dict[str, bool]:
    """By name, whether each may be repeated."""
    return {
        field.alias: field_annotation_is_sequence(field.field_info.annotation)
        for field in get_flat_params(route.dependant)
        if not isinstance(field.field_info, params.Path | params.Header | params.Cookie)
    }


Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(**_BEARER))]


class Finders:
    """For the rows that nearly every request needs."""

    def __init__(self, database: Database) -> None:
        self.by_key = _batched(database, keys.callers)
        self.by_cookie = _batched(database, partial(sign_ins.callers, purpose="cookie"))
        self.jobs = _batched(database, jobs.without_specs)


def _batched(
    database: Database, query: Callable[[Session, Collection[str]], Mapping[str, Row]]
) -> Batched[str, Row]:
    def load(names: Collection[str]) -> Mapping[str, Row]:
        with database.read() as session:
            return query(session, names)

    return Batched(load)


def _finders(request: Request) -> Finders:
    return cast(Finders, request.app.state.finders)


async def cookie_caller(request: Request) -> Caller | None:
    """The key with which this browser signed in."""
    token = cookie_token(request)
    return await _finders(request).by_cookie.find(digest_of(token)) if token else None


async def key_caller(request: Request, credentials: HTTPAuthorizationCredentials | None) -> Caller:
    if credentials is None:
        raise UnauthorizedError("Send an API key in the header `Authorization: Bearer KEY`.")
    if caller := await _finders(request).by_key.find(digest_of(credentials.credentials)):
        return caller
    raise UnauthorizedError("This key is unknown or revoked. `itemsmith keys create` makes a new one.")


class _Gate(HTTPBearer):
    """Comes first on every route that needs a key.

    FastAPI solves a dependency's own dependencies anew wherever it is used. So the caller is kept on the
    request, and those below depend on nothing else.
    """

    async def __call__(self, request: Request) -> None:  # type: ignore[override]
        credentials = await super().__call__(request)
        signed_in = None if credentials else await cookie_caller(request)
        request.state.caller = signed_in or await key_caller(request, credentials)
        await known_parameters_only(request)


GATE = Depends(_Gate(**_BEARER))


def caller_of(request: Request) -> Caller:
    return cast(Caller, request.state.caller)


async def _caller(request: Request) -> Caller:
    return caller_of(request)


async def _credential(request: Request) -> Credential:
    caller = caller_of(request)
    return Credential(caller.key_id, caller.cookie_digest)


async def _readable_workspace(request: Request) -> str:
    return caller_of(request).workspace


async def _writable_workspace(request: Request) -> str:
    if (caller := caller_of(request)).role != "write":
        raise ForbiddenError("This key is read-only. Use a key with the write role.")
    return caller.workspace


CurrentKey = Annotated[Caller, Depends(_caller)]
OwnCredential = Annotated[Credential, Depends(_credential)]
Reader = Annotated[str, Depends(_readable_workspace)]  # the workspace of any key
Writer = Annotated[str, Depends(_writable_workspace)]  # the workspace of a key that may change it


def _dataset(dataset_id: str, database: Db, workspace: Reader) -> Dataset:
    with database.read() as session:
        return owned(session, Dataset, workspace, dataset_id)


def _job(job_id: str, database: Db, workspace: Reader) -> Job:
    with database.read() as session:
        return owned(session, Job, workspace, job_id)


OwnDataset = Annotated[Dataset, Depends(_dataset)]  # from `{dataset_id}` in the path
OwnJob = Annotated[Job, Depends(_job)]  # from `{job_id}` in the path


async def _succeeded_job(job_id: str, request: Request) -> Job:
    """Without its spec, which may list many itemsets."""
    job = await _finders(request).jobs.find(job_id) if is_id(job_id) else None
    return jobs.require_result(require_own(job, Job, caller_of(request).workspace, job_id))


SucceededJob = Annotated[Job, Depends(_succeeded_job)]
