"""A dataset's items."""

from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.admission import OwnTurn
from app.api.dependencies import Db, OwnDataset
from app.api.parameters import DEFAULT_LIMIT, Cursor, Limit, Page
from app.core.errors import InvalidCursorError
from app.core.memory import require_memory
from app.store import datasets
from mining.core.measures import derived_columns

router = APIRouter(prefix="/datasets", tags=["Datasets"])

_ITEM_BYTES = 150  # to search and sort them


class Item(BaseModel):
    item: str
    key: str = Field(description="Its code or name in the file. Requests take either.")
    attribute: str | None = Field(None, description="For a table, the column that it comes from.")
    categories: dict[str, str | None] = Field(description="Its value in each category column.")
    count: int
    support: float


@router.get("/{dataset_id}/items", response_model=Page[Item])
async def list_items(
    dataset: OwnDataset,
    database: Db,
    turn: OwnTurn,
    search: Annotated[str, Query(max_length=200, description="Part of a label or key, in any case.")] = "",
    sort: Literal["-count", "count", "item", "-item"] = "-count",
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Any:
    """A dataset's items, by default the commonest first."""
    if cursor is not None and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise InvalidCursorError
    start = int(cursor or 0)

    def page() -> dict[str, Any]:
        require_memory(dataset.item_count * _ITEM_BYTES)
        items = datasets.load_items(database, dataset.id).rename({"label": "item"})
        if search:
            found = pl.col("item", "key").str.to_lowercase().str.contains(search.lower(), literal=True)
            items = items.filter(pl.any_horizontal(found))
        rows = items.sort(sort.lstrip("-"), descending=sort[0] == "-", maintain_order=True).slice(
            start, limit
        )
        return {
            "data": datasets.item_rows(
                rows.with_columns(**derived_columns(["count"], dataset.transaction_count))
            ),
            "total": len(items),
            "next_cursor": str(start + limit) if start + limit < len(items) else None,
        }

    return await turn.run(page, uses=dataset.id)
