"""Questions about one itemset in a dataset or a result."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

import mining
from app.api.admission import OwnTurn
from app.api.dependencies import OwnDataset, SucceededJob
from app.api.outgoing import json_response
from app.api.parameters import RequestBody
from app.api.result_shapes import Itemset, Presence
from app.core.errors import InvalidRequestError
from app.core.memory import require_memory
from app.results.cache import Cached, ResultCache
from app.results.names import as_in_result
from app.specs import SPECS
from app.store.models import Job
from mining.lookup.options import LookupOptions

router = APIRouter()


class ItemsetQuestion(Itemset, LookupOptions):
    model_config = RequestBody.model_config


class Share(BaseModel):
    count: int = Field(description="Its transactions that hold the itemset.")
    transaction_count: int = Field(description="All its transactions.")
    support: float


class MonthShare(Share):
    month: str | None = Field(description="Such as `2025-12`; null for transactions with no date.")


class SegmentShare(Share):
    value: str | None


class Contents(BaseModel):
    id: str
    customer: str | None
    date: str | None
    segments: dict[str, str | None]
    items: list[str]
    amounts: list[float] | None = Field(description="What was spent on each of `items`.")


class ItemsetFacts(BaseModel):
    items: list[str]
    count: int
    support: float
    closure: list[str] | None = Field(
        description="The items of every transaction that holds the itemset; null if none does."
    )
    is_closed: bool
    is_generator: bool = Field(description="Whether leaving out any item would raise the count.")
    lower_bound: int = Field(description="The least count that the counts of its subsets allow.")
    upper_bound: int = Field(description="The greatest count that they allow.")
    is_derivable: bool = Field(description="Whether the two bounds are equal.")
    customer_count: int | None = Field(description="The different customers that hold it.")
    top_customer_share: float | None = Field(
        description="The largest share of `count` that is one customer's."
    )
    amount: float | None = Field(description="Spent on its items, in the transactions that hold them all.")
    by_month: list[MonthShare] | None
    by_segment: dict[str, list[SegmentShare]] = Field(
        description="Up to 1,000 values each, by falling count."
    )
    contents: list[Contents] = Field(description="A page of the transactions that hold it.")
    next_cursor: str | None
    transactions: list[str] = Field(
        description="The first transactions that hold it, by their ids in the file, or else numbered from 1."
    )


@router.post("/datasets/{dataset_id}/lookup", tags=["Datasets"], response_model=ItemsetFacts)
async def look_up_in_dataset(
    dataset: OwnDataset, cache: Cached, turn: OwnTurn, question: ItemsetQuestion
) -> dict[str, Any]:
    """The figures of any itemset, frequent or not, its course, and the transactions behind it."""

    def look_up() -> dict[str, Any]:
        require_memory(cache.bytes_to_search(dataset))
        return mining.look_up(cache.transactions(dataset.id), **question.model_dump())

    return await turn.run(look_up, uses=dataset.id)


@router.post("/jobs/{job_id}/lookup", tags=["Results"], response_model=Presence)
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
    names = as_in_result(job, cache, itemset.items)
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
    return json_response(to_json(answer, inf_nan_mode="null"))
