"""A succeeded job's result: pages and exports."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect

from app.api.admission import OwnTurn, turn_of
from app.api.dependencies import SucceededJob
from app.api.outgoing import WRITERS, Outgoing, json_response
from app.api.paging import SMALL_PAGE_BYTES, Listing, Pager, long_page, small_page
from app.api.parameters import DEFAULT_LIMIT, Cursor, Limit, Naming
from app.api.result_shapes import FILTERS, ResultPage
from app.core.memory import require_memory
from app.results.cache import Cached, ResultCache
from app.results.names import as_in_result
from app.store.database import OUTAGES
from app.store.models import Job
from mining.core.errors import ActionableError
from mining.core.patterns import Patterns
from mining.formats.writers import Format, export
from mining.results.parameters import selection_from
from mining.results.rows import PART_BYTES, writing_threads
from mining.results.selection import Selection

router = APIRouter(prefix="/jobs/{job_id}", tags=["Results"])

Offset = Annotated[int, Query(ge=0, le=2**53, description="How many rows to skip.")]

_MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "spmf": "text/plain",
}
_FILE = {"description": "The rows as a file.", "content": {media: {} for media in _MEDIA_TYPES.values()}}
_ITEM_FILTERS = {"contains", "antecedent_contains", "consequent_contains", "item_contains", "excludes"}
_POSITIONING = ("limit", "cursor", "offset")
_OPEN_EXPORT_BYTES = writing_threads() * PART_BYTES  # parts are mostly smaller, and one more is being sent


@router.get("/results", response_model=ResultPage, openapi_extra=FILTERS)
async def list_results(
    job: SucceededJob,
    request: Request,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    offset: Offset = 0,
    items: Naming = "label",
) -> Response:
    """A page of the result. For the next one, repeat the request with `cursor`, which overrides `offset`."""
    cache: ResultCache = request.app.state.cache  # as dependencies, these would add a tenth to a page
    pager: Pager = request.app.state.pager
    filters = (each for each in request.query_params.multi_items() if each[0] not in _POSITIONING)
    asked = job.result_token, *filters

    def start_in(listing: Listing) -> int:
        return offset if cursor is None else listing.position_of(cursor)

    if (known := pager.quick.get(asked)) and (body := await pager.page(known, start_in(known), limit)):
        is_earned = known.has_earned_copy(start_in(known))
        return json_response(body, BackgroundTask(_copy, job, cache, request) if is_earned else None)

    def make() -> tuple[Response, Listing | None]:
        view = cache.view(job, by_key=items == "key")
        selection = _selection(job, cache, view.empty, request, *_POSITIONING, "items")
        listing = Listing(job, items == "key", selection)
        start = start_in(listing)
        rows, total = view.rows(selection, start, start + limit)
        require_memory(rows.reading_bytes)
        ending = listing.ending(start + limit, total)
        if (frame := rows.if_small(SMALL_PAGE_BYTES)) is None:
            size = PART_BYTES + view.block_bytes + rows.reading_bytes
            return Outgoing(turn, long_page(rows, ending), size, "application/json"), None
        page = json_response(small_page(view.empty.present(frame), ending))
        return page, listing if listing.is_quick(view) else None

    turn = turn_of(request)
    response, listing = await turn.run(make)
    if listing:
        pager.quick[asked] = listing
    return response


async def _copy(job: Job, cache: ResultCache, request: Request) -> None:
    """After the answer has gone, so it gives up where it would have to wait its turn."""
    with suppress(ActionableError, ClientDisconnect, *OUTAGES):
        await turn_of(request).run(lambda: cache.view(job).patterns)


@router.get("/export", response_class=StreamingResponse, responses={200: _FILE}, openapi_extra=FILTERS)
async def export_results(
    job: SucceededJob,
    cache: Cached,
    turn: OwnTurn,
    request: Request,
    format: Annotated[Format, Query(description="The kind of file.")] = "csv",
    limit: Annotated[int | None, Query(ge=1, le=2**53, description="The most rows. Default: all.")] = None,
    offset: Offset = 0,
    items: Naming = "label",
) -> Response:
    """The result as a streamed file, with the filters and orders of its pages."""

    def begin() -> Response:
        view = cache.view(job, by_key=items == "key")
        selection = _selection(job, cache, view.empty, request, "format", "limit", "offset", "items")
        rows, _ = view.rows(selection, offset, None if limit is None else offset + limit)
        is_small = rows.if_small(SMALL_PAGE_BYTES) is not None
        size = SMALL_PAGE_BYTES if is_small else _OPEN_EXPORT_BYTES + view.block_bytes + rows.reading_bytes
        if format == "xlsx":  # which measures all its cells first
            require_memory(size)
        headers = {"Content-Disposition": f'attachment; filename="{job.kind}-{job.id}.{format}"'}
        pieces = export(replace(rows, pool=WRITERS), format)
        return Outgoing(turn, pieces, size, _MEDIA_TYPES[format], headers)

    return await turn.run(begin)


def _selection(job: Job, cache: ResultCache, empty: Patterns, request: Request, *declared: str) -> Selection:
    query = request.query_params
    parameters = {name: query.getlist(name) for name in query if name not in declared}
    for name in parameters.keys() & _ITEM_FILTERS:
        parameters[name] = as_in_result(job, cache, parameters[name])
    return selection_from(empty, parameters)
