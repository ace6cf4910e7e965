"""The dashboard's sign-in cookie, and the guard against other sites using it."""

from zlib import crc32

from fastapi import Request, Response

from app.core.errors import ForbiddenError
from app.store.sign_ins import LIFE


def _name(request: Request) -> str:
    # A browser shares cookies between the ports of a host, so two servers would sign each other out.
    return f"itemsmith_{crc32(request.headers.get('host', '').encode()):08x}"


def cookie_token(request: Request) -> str | None:
    token = request.cookies.get(_name(request))
    if token and request.method not in ("GET", "HEAD") and not _is_from_our_page(request):
        raise ForbiddenError(
            "The sign-in cookie is for this server's own pages. From elsewhere, send an API key.",
            code="cross_site",
        )
    return token


def _is_from_our_page(request: Request) -> bool:
    """SameSite alone would let in other ports and subdomains. Over plain HTTP, browsers send only Origin."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    return request.headers.get("origin", "").partition("://")[2] == request.headers.get("host")


def set_cookie(request: Request, response: Response, token: str | None) -> None:
    """None removes it."""
    response.set_cookie(
        _name(request),
        token or "",
        max_age=int(LIFE["cookie"].total_seconds()) if token else 0,
        httponly=True,
        samesite="strict",
        # A proxy may end TLS without saying so, but the browser knows.
        secure=request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:"),
    )
