"""Items to add to one basket, from a result of rules."""

from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Response
from pydantic_core import to_json

from app.api.admission import OwnTurn
from app.api.dependencies import SucceededJob
from app.api.outgoing import json_response
from app.api.parameters import Naming
from app.api.result_shapes import Basket, Recommendations
from app.results.cache import Cached, ResultCache
from app.results.names import as_in_result
from app.store.models import Job
from mining.core.patterns import Patterns

router = APIRouter(prefix="/jobs/{job_id}", tags=["Results"])

_INDEX_BYTES = 40  # to index a rule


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
    answer = recommend(rules, as_in_result(job, cache, basket.items), basket.limit, basket.by, index)
    return json_response(
        to_json(answer | {"total": len(answer["data"]), "next_cursor": None}, inf_nan_mode="null")
    )
