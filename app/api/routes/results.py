"""A succeeded job's result: pages, exports, look-up and recommendations."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from app.api.admission import OwnTurn, turn_of
from app.api.dependencies import DEFAULT_LIMIT, Cursor, Limit, SucceededJob
from app.api.outgoing import WRITERS, Outgoing
from app.api.paging import SMALL_PAGE_BYTES, Listing, Pager, long_page, small_page
from app.api.result_shapes import FILTERS, Basket, Itemset, Presence, Recommendations, ResultPage
from app.core.errors import InvalidRequestError
from app.core.memory import require_memory
from app.results.cache import Cached, ResultCache
from app.specs import SPECS
from app.store.models import Job
from mining.core.catalogue import Catalogue
from mining.core.patterns import Patterns
from mining.formats.writers import Format, export
from mining.results.names import find_items, index_names
from mining.results.parameters import selection_from
from mining.results.rows import PART_BYTES, writing_threads
from mining.results.selection import Selection

router = APIRouter(prefix="/jobs/{job_id}", tags=["Results"])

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
_POSITIONING = ("limit", "cursor", "offset")
_OPEN_EXPORT_BYTES = writing_threads() * PART_BYTES  # parts are mostly smaller, and one more is being sent
_INDEX_BYTES = 40  # to index a rule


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
    asked = (
        job.result_token,
        *(each for each in request.query_params.multi_items() if each[0] not in _POSITIONING),
    )

    def start_in(listing: Listing) -> int:
        return offset if cursor is None else listing.position_of(cursor)

    if (known := pager.quick.get(asked)) and (body := await pager.page(known, start_in(known), limit)):
        return _json(body)

    def make() -> tuple[Response, Listing | None]:
        view = cache.view(job, by_key=items == "key")
        listing = Listing(
            job, items == "key", _selection(job, cache, view.empty, request, *_POSITIONING, "items")
        )
        start = start_in(listing)
        rows, total = view.rows(listing.selection, start, start + limit)
        require_memory(rows.reading_bytes)
        ending = listing.ending(start + limit, total)
        if (frame := rows.if_small(SMALL_PAGE_BYTES)) is None:
            size = PART_BYTES + view.block_bytes + rows.reading_bytes
            return Outgoing(turn, long_page(rows, ending), size, "application/json"), None
        return _json(small_page(view.empty.present(frame), ending)), listing if listing.is_quick(
            view
        ) else None

    turn = turn_of(request)
    response, listing = await turn.run(make)
    if listing:
        pager.quick[asked] = listing
    return response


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


@router.post("/lookup", response_model=Presence)
async def look_up_in_result(job: SucceededJob, cache: Cached, turn: OwnTurn, itemset: Itemset) -> Response:
    """An itemset's row, or why it is not in this result."""
    return await turn.run(partial(_look_up, job, cache, itemset), uses=job.dataset_id)


def _look_up(job: Job, cache: ResultCache, itemset: Itemset) -> Response:
    view = cache.view(job)
    sides, catalogue = view.empty.item_columns, view.empty.catalogue
    if not sides:
        raise InvalidRequestError(
            f"A {job.kind} result holds no itemsets. Look them up in the dataset.", reason="unfit_source"
        )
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
        data = cache.dataset_to_search(job)
        from mining.lookup.absence import why_absent  # loads SciPy, which few requests need

        answer |= why_absent(data, view.sample, itemset.items)
    return _json(to_json(answer, inf_nan_mode="null"))


@router.post("/recommend", response_model=Recommendations)
async def recommend_items(
    job: SucceededJob, cache: Cached, turn: OwnTurn, basket: Basket, items: Naming = "label"
) -> Response:
    """Items to add to a basket, best first, each with its rule. The result must be one of rules."""
    return await turn.run(partial(_recommend, job, cache, basket, items == "key"), uses=job.dataset_id)


def _recommend(job: Job, cache: ResultCache, basket: Basket, by_key: bool) -> Response:
    from mining.rules.recommend import RuleIndex, index_rules, recommend

    view = cache.view(job)
    memory = view.count * _INDEX_BYTES + view.empty.catalogue.size_bytes

    def build(rules: Patterns) -> RuleIndex:
        return index_rules(replace(rules, provenance=cache.provenance(job, memory)), basket.by)

    index = RuleIndex(*view.arrays(f"rules by {basket.by}", build, memory))
    rules = cache.view(job, by_key=True).patterns if by_key else view.patterns
    answer = recommend(rules, _as_in_result(job, cache, basket.items), basket.limit, basket.by, index)
    return _json(to_json(answer | {"total": len(answer["data"]), "next_cursor": None}, inf_nan_mode="null"))


def _as_in_result(job: Job, cache: ResultCache, names: list[str]) -> list[str]:
    """A recount shows the labels of its source. Those of its own dataset name the same items."""
    if not SPECS[job.kind].keeps_source_labels:
        return names
    view, own = cache.view(job), cache.catalogue(job.dataset_id)
    catalogue = view.empty.catalogue
    if catalogue is own:
        return names

    def found_in(each: Catalogue, key: str, wanted: list[str]) -> dict[str, int]:
        hashes, items = view.kept(key, lambda: index_names(each), each.size_bytes)
        return find_items(each, hashes, items, wanted)

    known = found_in(catalogue, "names", names)
    others = [name for name in names if name not in known]
    if not others or not (theirs := found_in(own, "dataset names", others)):
        return names
    (matches,) = view.kept("matches", lambda: [catalogue.match(own)], catalogue.size_bytes + own.size_bytes)
    labels = {
        name: catalogue.labels[int(matches[item])] for name, item in theirs.items() if matches[item] >= 0
    }
    return [labels.get(name, name) for name in names]


def _selection(job: Job, cache: ResultCache, empty: Patterns, request: Request, *declared: str) -> Selection:
    query = request.query_params
    parameters = {name: query.getlist(name) for name in query if name not in declared}
    for name in parameters.keys() & _ITEM_FILTERS:
        parameters[name] = _as_in_result(job, cache, parameters[name])
    return selection_from(empty, parameters)


def _json(body: bytes) -> Response:
    return Response(body, media_type="application/json")
