"""Parameters that several routes take, the envelope of a list, and refusing unknown parameters."""

from collections import Counter
from typing import Annotated, Any, Generic, Literal, TypeVar

from cachetools import cached
from fastapi import Query, Request, params
from fastapi._compat import field_annotation_is_sequence
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field

from app.core.errors import InvalidRequestError
from app.specs.base import NAME_LENGTH
from mining.core.options import Strict

Row = TypeVar("Row")

_NAME: dict[str, Any] = {"max_length": NAME_LENGTH, "pattern": r"^[^\x00-\x1f]*$"}


class RequestBody(Strict):
    """Built at once. FastAPI's use of a model that is built later puts a warning in the log."""

    model_config = ConfigDict(defer_build=False)


class Page(BaseModel, Generic[Row]):
    data: list[Row]
    total: int = Field(description="How many rows match, over all pages.")
    next_cursor: str | None = Field(description="The `cursor` of the next page; null on the last.")


Limit = Annotated[int, Query(ge=1, le=10_000, description="The most rows in a page.")]
Cursor = Annotated[str | None, Query(max_length=200, description="The `next_cursor` of the page before.")]
Cascade = Annotated[bool, Query(description="Also stop and delete the jobs that use it.")]
NameFilter = Annotated[str | None, Query(**_NAME, description="Only those with this name.")]
FileName = Annotated[str | None, Query(**_NAME, description="What to call it; by default the file's name.")]
Naming = Annotated[Literal["label", "key"], Query(description="Show items by label, or by product code.")]
DEFAULT_LIMIT = 100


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
