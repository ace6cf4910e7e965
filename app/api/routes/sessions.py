"""Signing a browser in and out."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from app.api.cookie import cookie_token, set_cookie
from app.api.dependencies import Credentials, Db, cookie_caller, key_caller
from app.store import sign_ins
from app.store.keys import Caller, digest_of

router = APIRouter(tags=["Sign-in"])


def _linked(database: Db, credentials: Credentials) -> Caller | None:
    """Uses the link up."""
    if credentials is None:
        return None
    digest = digest_of(credentials.credentials)
    with database.read() as session:
        if not (linked := sign_ins.callers(session, [digest], "link")):
            return None
    with database.write() as session:
        return linked[digest] if sign_ins.end_token(session, credentials.credentials) else None


async def _key_or_link(
    request: Request, credentials: Credentials, linked: Annotated[Caller | None, Depends(_linked)]
) -> Caller:
    """Never a cookie, which must not renew itself."""
    return linked or await key_caller(request, credentials)


@router.post("/v1/session", status_code=204)
def sign_in(
    caller: Annotated[Caller, Depends(_key_or_link)], request: Request, response: Response, database: Db
) -> None:
    """Trade a key, or the token of the link that `serve` prints, for a cookie that lasts 30 days."""
    with database.write() as session:
        set_cookie(request, response, sign_ins.new_token(session, caller.key_id, "cookie"))


@router.delete("/v1/session", status_code=204)
def sign_out(request: Request, response: Response, database: Db) -> None:
    """End the cookie's sign-in, on the server too."""
    if token := cookie_token(request):
        with database.write() as session:
            sign_ins.end_token(session, token)
        set_cookie(request, response, None)


@router.get("/signed-in")
async def is_signed_in(request: Request, response: Response) -> bool:
    """Whether the request has a valid cookie. A page cannot read it, so it has to ask."""
    response.headers["Cache-Control"] = "no-store"
    return await cookie_caller(request) is not None
