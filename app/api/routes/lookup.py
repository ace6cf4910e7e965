"""Questions about one itemset in a dataset."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

import mining
from app.api.dependencies import OwnDataset
from app.api.result_shapes import Itemset
from app.results.cache import Cached

router = APIRouter(prefix="/datasets", tags=["Datasets"])


class ItemsetQuestion(Itemset):
    examples: int = Field(10, ge=0, le=10_000, description="The most transactions to name.")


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
    transactions: list[str] = Field(
        description="The first transactions that hold it, by their ids in the file, or else numbered from 1."
    )


@router.post("/{dataset_id}/lookup", response_model=ItemsetFacts)
def look_up_in_dataset(dataset: OwnDataset, cache: Cached, question: ItemsetQuestion) -> dict[str, Any]:
    """The count, closure and bounds of any itemset, frequent or not."""
    return mining.look_up(cache.transactions(dataset.id), question.items, question.examples)
