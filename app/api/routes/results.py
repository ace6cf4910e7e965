"""A succeeded job's result: pages, exports, look-up and recommendations."""

import re
import zlib
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from app.api.dependencies import DEFAULT_LIMIT, Cursor, Limit, SucceededJob
from app.api.result_shapes import FILTERS, Basket, Itemset, Presence, Recommendations, ResultPage
from app.api.throttle import throttle
from app.core.errors import InvalidRequestError
from app.results.cache import Cached, ResultCache, start_cache
from app.specs import SPECS
from app.store.models import Job
from mining.formats.writers import Format, export
from mining.results.parameters import selection_from
from mining.results.selection import Selection

router = APIRouter(
    prefix="/jobs/{job_id}",
    tags=["Results"],
    dependencies=[Depends(throttle, scope="function")],
    lifespan=start_cache,
)

Offset = Annotated[int, Query(ge=0, le=2**53, description="How many rows to skip.")]
Naming = Annotated[Literal["label", "key"], Query(description="Show items by label, or by product code.")]

_MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "spmf": "text/plain",
}
_FILE = {"description": "The rows as a file.", "content": {media: {} for media in _MEDIA_TYPES.values()}}
_ITEM_FILTERS = {"contains", "antecedent_contains", "consequent_contains", "item_contains", "excludes"}


@router.get("/results", response_model=ResultPage, openapi_extra=FILTERS)
def list_results(
    job: SucceededJob,
    cache: Cached,
    request: Request,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    offset: Offset = 0,
    items: Naming = "label",
) -> Response:
    """A page of the result. For the next one, repeat the request with `cursor`, which overrides `offset`."""
    view = cache.view(job, by_key=items == "key")
    selection = _selection(job, cache, request, "limit", "cursor", "offset", "items")
    seal = f"{zlib.crc32(f'{job.id} {selection!r}'.encode()):08x}"
    start = offset if cursor is None else _position(cursor, seal)
    rows, total = view.rows(selection, start, start + limit)
    next_cursor = f"{start + limit}-{seal}" if total is None or start + limit < total else None
    # Polars writes the rows, with infinite measures as null, so that none becomes a Python object.
    data = view.empty.present(next(iter(rows.stored()), view.empty.frame)).write_json()
    return _json(
        b'{"data":%s,"total":%s,"next_cursor":%s}' % (data.encode(), *map(to_json, (total, next_cursor)))
    )


@router.get("/export", response_class=StreamingResponse, responses={200: _FILE}, openapi_extra=FILTERS)
def export_results(
    job: SucceededJob,
    cache: Cached,
    request: Request,
    format: Annotated[Format, Query(description="The kind of file.")] = "csv",
    limit: Annotated[int | None, Query(ge=1, le=2**53, description="The most rows. Default: all.")] = None,
    offset: Offset = 0,
    items: Naming = "label",
) -> StreamingResponse:
    """The result as a streamed file, with the filters and orders of its pages."""
    view = cache.view(job, by_key=items == "key")
    selection = _selection(job, cache, request, "format", "limit", "offset", "items")
    rows, _ = view.rows(selection, offset, None if limit is None else offset + limit)
    headers = {"Content-Disposition": f'attachment; filename="{job.kind}-{job.id}.{format}"'}
    return StreamingResponse(export(rows, format), media_type=_MEDIA_TYPES[format], headers=headers)


@router.post("/lookup", response_model=Presence)
def look_up_in_result(job: SucceededJob, cache: Cached, itemset: Itemset) -> Response:
    """An itemset's row, or why it is not in this result."""
    view = cache.view(job)
    sides, catalogue = view.empty.item_columns, view.empty.catalogue
    if not sides:
        raise InvalidRequestError(f"A {job.kind} result holds no itemsets. Look them up in the dataset.")
    names = _as_in_result(job, cache, itemset.items)
    items: tuple[int, ...] = ()
    rows = []
    # An item that a recount's source never had is in no row, though the dataset may have it.
    if not SPECS[job.kind].keeps_source_labels or None not in map(catalogue.find, names):
        items = catalogue.resolve(names)
        rows = view.empty.present(view.find(items)).to_dicts()
    answer: dict[str, Any] = {"items": [catalogue.labels[item] for item in items], "found": bool(rows)}
    answer |= {"row": rows[0] if rows else None, "reason": None, "detail": None}
    if len(sides) > 1:
        answer["rules"] = rows
    if not rows:
        from mining.lookup.absence import why_absent  # loads SciPy, which few requests need

        answer |= why_absent(cache.transactions(job.dataset_id), view.patterns, itemset.items)
    return _json(to_json(answer, inf_nan_mode="null"))


@router.post("/recommend", response_model=Recommendations)
def recommend_items(job: SucceededJob, cache: Cached, basket: Basket, items: Naming = "label") -> Response:
    """Items to add to a basket, best first, each with its rule. The result must be one of rules."""
    from mining.rules.recommend import RuleIndex, index_rules, recommend

    view = cache.view(job, by_key=items == "key")
    index = RuleIndex(*view.arrays(f"rules by {basket.by}", lambda rules: index_rules(rules, basket.by)))
    names = _as_in_result(job, cache, basket.items)
    answer = recommend(view.patterns, names, basket.limit, basket.by, index)
    return _json(to_json(answer | {"total": len(answer["data"]), "next_cursor": None}, inf_nan_mode="null"))


def _as_in_result(job: Job, cache: ResultCache, names: list[str]) -> list[str]:
    """A recount shows the labels of its source. Those of its own dataset name the same items."""
    catalogue = cache.view(job).empty.catalogue
    if not SPECS[job.kind].keeps_source_labels or None not in map(catalogue.find, names):
        return names
    labels = catalogue.translate(cache.transactions(job.dataset_id).catalogue, names)
    return [
        label if label is not None and catalogue.find(name) is None else name
        for name, label in zip(names, labels, strict=True)
    ]


def _selection(job: Job, cache: ResultCache, request: Request, *declared: str) -> Selection:
    query = request.query_params
    parameters = {name: query.getlist(name) for name in query if name not in declared}
    for name in parameters.keys() & _ITEM_FILTERS:
        parameters[name] = _as_in_result(job, cache, parameters[name])
    return selection_from(cache.view(job).empty, parameters)


def _position(cursor: str, seal: str) -> int:
    """A cursor is a position, sealed with its job and filters: under others it would skip or repeat rows."""
    if not (parts := re.fullmatch(f"([0-9]{{1,16}})-{seal}", cursor)):
        raise InvalidRequestError(
            "cursor: give the next_cursor of the page before, with the same filters and sort.",
            code="invalid_cursor",
        )
    return int(parts[1])


def _json(body: bytes) -> Response:
    return Response(body, media_type="application/json")
