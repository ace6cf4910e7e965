"""For routes whose JSON body may list a million items."""

from collections.abc import Callable
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json


class _Request(Request):
    async def json(self) -> Any:
        """Pydantic's parser makes one string for all mentions of an item, and so takes less memory."""
        try:
            return from_json(await self.body())
        except ValueError:
            return await super().json()  # raises the error that FastAPI expects


class LargeJsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Any]:
        handle = super().get_route_handler()

        async def handle_with_our_parser(request: Request) -> Response:
            return await handle(_Request(request.scope, request.receive))

        return handle_with_our_parser
