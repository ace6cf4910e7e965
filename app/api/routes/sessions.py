"""Signing a browser in and out."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from app.api.cookie import cookie_token, set_cookie
from app.api.dependencies import Credentials, Db, cookie_key, current_key
from app.core.errors import UnauthorizedError
from app.store import sign_ins
from app.store.models import Key

router = APIRouter(tags=["Sign-in"])


def _key_or_link(request: Request, database: Db, credentials: Credentials) -> Key:
    if credentials is None:  # a cookie must not renew itself
        raise UnauthorizedError("Send an API key in the header `Authorization: Bearer KEY`.")
    with database.read() as session:
        linked = sign_ins.key_of(session, credentials.credentials, "link")
    if linked:
        with database.write() as session:
            if sign_ins.end_token(session, credentials.credentials):
                return linked
    return current_key(request, database, credentials)


@router.post("/v1/session", status_code=204)
def sign_in(
    key: Annotated[Key, Depends(_key_or_link)], request: Request, response: Response, database: Db
) -> None:
    """Trade a key, or the token of the link that `serve` prints, for a cookie that lasts 30 days."""
    with database.write() as session:
        set_cookie(request, response, sign_ins.new_token(session, key.id, "cookie"))


@router.delete("/v1/session", status_code=204)
def sign_out(request: Request, response: Response, database: Db) -> None:
    """End the cookie's sign-in, on the server too."""
    if token := cookie_token(request):
        with database.write() as session:
            sign_ins.end_token(session, token)
        set_cookie(request, response, None)


@router.get("/signed-in")
def is_signed_in(key: Annotated[Key | None, Depends(cookie_key)], response: Response) -> bool:
    """Whether the request has a valid cookie. A page cannot read it, so it has to ask."""
    response.headers["Cache-Control"] = "no-store"
    return key is not None
