"""What routes ask for: settings, the database, the caller's workspace, a job or dataset, paging."""

from collections import Counter
from typing import Annotated, Generic, TypeVar, cast

from cachetools import cached
from fastapi import Depends, Query, Request, params
from fastapi._compat import field_annotation_is_sequence
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field
from sqlalchemy.orm import defer

from app.api.cookie import cookie_token
from app.core.errors import ForbiddenError, InvalidRequestError, UnauthorizedError
from app.core.settings import Settings
from app.queue.broker import Broker
from app.store.database import Database
from app.store.jobs import require_result
from app.store.keys import digest_of, find_key
from app.store.models import Dataset, Job, Key
from app.store.sign_ins import Credential, key_of
from app.store.workspaces import owned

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
_WITHOUT_SPEC = defer(Job.spec)

_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="An API key.")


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


Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


def cookie_key(request: Request, database: Db) -> Key | None:
    """The key with which this browser signed in."""
    if not (token := cookie_token(request)):
        return None
    with database.read() as session:
        return key_of(session, token, "cookie")


def current_key(request: Request, database: Db, credentials: Credentials) -> Key:
    if credentials is None and (signed_in := cookie_key(request, database)):
        return signed_in
    if credentials is None:
        raise UnauthorizedError("Send an API key in the header `Authorization: Bearer KEY`.")
    with database.read() as session:
        key = find_key(session, credentials.credentials)
    if key is None or key.revoked_at is not None:
        raise UnauthorizedError("This key is unknown or revoked. `itemsmith keys create` makes a new one.")
    return key


CurrentKey = Annotated[Key, Depends(current_key)]


async def _credential(request: Request, key: CurrentKey, credentials: Credentials) -> Credential:
    token = None if credentials else cookie_token(request)
    return Credential(key.id, token and digest_of(token))


OwnCredential = Annotated[Credential, Depends(_credential)]


async def _readable_workspace(key: CurrentKey) -> str:
    return key.workspace


async def _writable_workspace(key: CurrentKey) -> str:
    if key.role != "write":
        raise ForbiddenError("This key is read-only. Use a key with the write role.")
    return key.workspace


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


def succeeded_job(job_id: str, database: Db, workspace: Reader) -> Job:
    """Without its spec, which may list many itemsets."""
    with database.read() as session:
        return require_result(owned(session, Job, workspace, job_id, _WITHOUT_SPEC))


SucceededJob = Annotated[Job, Depends(succeeded_job)]
