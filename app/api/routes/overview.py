"""A dataset by month, segment and category."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.admission import OwnTurn
from app.api.dependencies import OwnDataset
from app.core.memory import require_memory
from app.results.cache import Cached
from mining.lookup.overview import overview

router = APIRouter(prefix="/datasets", tags=["Datasets"])


class MonthCount(BaseModel):
    month: str | None = Field(description="Such as `2025-12`; null for transactions with no date.")
    count: int


class ValueCount(BaseModel):
    value: str | None = Field(description="Null for transactions whose segment is blank.")
    count: int


class ValueCounts(BaseModel):
    data: list[ValueCount] = Field(description="The commonest 1,000, by falling count.")
    total: int = Field(description="How many different values there are.")


class Overview(BaseModel):
    by_month: list[MonthCount] | None = Field(description="Null if the dataset has no dates.")
    by_segment: dict[str, ValueCounts]
    by_category: dict[str, ValueCounts] = Field(description="Transactions with any item of each value.")


@router.get("/{dataset_id}/overview", response_model=Overview)
async def get_overview(dataset: OwnDataset, cache: Cached, turn: OwnTurn) -> dict[str, Any]:
    """The number of transactions in each month, and with each value of each segment and category."""

    def count() -> dict[str, Any]:
        require_memory(cache.bytes_to_search(dataset))
        return overview(cache.transactions(dataset.id))

    return await turn.run(count, uses=dataset.id)
