"""What routes ask for: settings, the database, the caller's workspace, a job or a dataset."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Annotated, Any, TypeVar, cast

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from app.api.batching import Batched
from app.api.cookie import cookie_token
from app.api.parameters import known_parameters_only
from app.core.errors import ForbiddenError, UnauthorizedError
from app.core.settings import Settings
from app.queue.broker import Broker
from app.store import jobs, keys, sign_ins
from app.store.database import Database
from app.store.keys import Caller, digest_of
from app.store.models import Dataset, Job
from app.store.sign_ins import Credential
from app.store.workspaces import is_id, owned, require_own

Row = TypeVar("Row")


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
