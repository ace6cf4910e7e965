"""Deduction from supports that the caller states; no dataset is involved."""

from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter
from pydantic import BaseModel, Field

import mining
from app.api.parameters import RequestBody
from app.core.errors import BusyError
from mining.core.options import ItemName

router = APIRouter(tags=["Bounds"])

_SECONDS = 20  # hundreds of supports in one group take a few; a handful takes milliseconds
_MOST_WAITING = 32
# Requests are solved apart from the threads of other routes, and few at once, so they cannot crowd those out.
_SOLVERS = CapacityLimiter(2)

Itemset = Annotated[list[ItemName], Field(min_length=1, max_length=100)]


class KnownSupport(RequestBody):
    items: Itemset
    support: float = Field(ge=0, le=1, description="The fraction of transactions that hold these items.")


class BoundsRequest(RequestBody):
    known: list[KnownSupport] = Field(
        max_length=1000,
        examples=[[{"items": ["A", "B"], "support": 0.7}, {"items": ["B", "C"], "support": 0.5}]],
    )
    items: Itemset = Field(description="The itemset to ask about.", examples=[["A", "B", "C"]])


class SupportBounds(BaseModel):
    lower: float = Field(description="The least support that the known ones allow.")
    upper: float = Field(description="The greatest support that the known ones allow.")
    max_entropy: float = Field(description="The support if nothing is assumed beyond the known ones.")
    entropy_bits: float = Field(description="The entropy of that distribution, over all items mentioned.")


def _solve(request: BoundsRequest) -> SupportBounds:
    known = [(each.items, each.support) for each in request.known]
    return SupportBounds(**vars(mining.bounds(known, request.items, time_limit=_SECONDS)))


@router.post("/bounds")
async def bound_support(request: BoundsRequest) -> SupportBounds:
    """Bound and estimate an itemset's support from the supports of others."""
    if _SOLVERS.statistics().tasks_waiting >= _MOST_WAITING:
        raise BusyError("Too many bounds are being worked out.")
    return await to_thread.run_sync(_solve, request, limiter=_SOLVERS)
