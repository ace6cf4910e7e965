"""The dashboard and the API reference. Every file comes from an installed package, so both work offline."""

from pathlib import Path

from fastapi import APIRouter, FastAPI, Response
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from app.sample import ORDERS

_DASHBOARD = Path(__file__).parents[2] / "dashboard"
_ASSETS = {
    "/assets/plotly": ("plotly", "package_data"),
    "/assets/swagger": ("fastapi_swagger", "resources"),
    "/assets": ("app", "dashboard"),
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "connect-src 'self'",
    "style-src 'self' 'unsafe-inline'",  # Plotly and Swagger UI set styles inline
    "img-src 'self' data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # ask each time, so that an upgrade never mixes old modules with new
}

_router = APIRouter(include_in_schema=False)


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


@_router.get("/")
async def dashboard() -> FileResponse:
    return FileResponse(_DASHBOARD / "index.html", headers=_HEADERS)


@_router.get("/docs")
async def api_reference() -> FileResponse:
    return FileResponse(_DASHBOARD / "reference.html", headers=_HEADERS)


@_router.get("/assets/sample.csv")
async def sample_file() -> FileResponse:
    return FileResponse(ORDERS, headers=_HEADERS)


def add_pages(app: FastAPI) -> None:
    app.include_router(_router)
    for path, folder in _ASSETS.items():
        app.mount(path, GZipMiddleware(_Assets(packages=[folder]), compresslevel=1))
