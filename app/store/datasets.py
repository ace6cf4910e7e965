"""Datasets as blocks: one section for the items, and one for the transactions.

A column of context is stored in its section as `role:name`, such as `segment:Store`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from app.core.caches import cached_within
from app.core.errors import NotFoundError
from app.store.blocks import decode_blocks, encode, encode_blocks
from app.store.database import Database
from app.store.models import Dataset, DatasetBlock
from app.store.workspaces import require_room
from mining.core.arrays import Sets, list_column
from mining.core.catalogue import Catalogue
from mining.core.context import Context
from mining.core.transactions import Transactions

CATALOGUE_BYTES = 200 * 2**20
_DATASET_BYTES = 512 * 2**20
_FILE_BLOCK_BYTES = 4 * 2**20


class Block(NamedTuple):
    section: str
    position: int
    data: bytes


def blocks_of(data: Transactions) -> Iterator[Block]:
    catalogue, context, amounts = data.catalogue, data.context, data.context.amounts
    if amounts is not None:
        amounts = list_column(data.rows.offsets, amounts.to_numpy(), amounts.name)
    sections = {
        "items": {
            "label": catalogue.labels,
            "key": catalogue.keys,
            "attribute": catalogue.attributes,
            "count": pl.Series(data.item_counts),
            **_stored("category", *catalogue.categories),
        },
        "transactions": {
            "items": data.rows.to_column(data.item_count),
            "id": data.ids,
            **_stored("customer", context.customers),
            **_stored("date", context.dates),
            **_stored("segment", *context.segments),
            **_stored("amount", amounts),
        },
    }
    for section, columns in sections.items():
        frame = pl.DataFrame({name: column for name, column in columns.items() if column is not None})
        for position, block in enumerate(encode_blocks(frame)):
            yield Block(section, position, block)


def item_table_blocks(path: Path) -> Iterator[Block]:
    """A product list is kept as it was sent, since `like` needs it long after its upload has gone."""
    with path.open("rb") as file:
        for position, piece in enumerate(iter(partial(file.read, _FILE_BLOCK_BYTES), b"")):
            yield Block("item_table", position, encode(pl.DataFrame({"bytes": [piece]})))


def copy_item_table(database: Database, dataset_id: str, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(_load(database, dataset_id, "item_table")["bytes"])


def _stored(role: str, *columns: pl.Series | None) -> dict[str, pl.Series]:
    return {f"{role}:{column.name}": column for column in columns if column is not None}


def _restored(role: str, frame: pl.DataFrame) -> tuple[pl.Series, ...]:
    ours = (column for column in frame if column.name.startswith(f"{role}:"))
    return tuple(column.rechunk().alias(column.name.partition(":")[2]) for column in ours)


def add_dataset(session: Session, dataset: Dataset, blocks: Iterable[Block], max_stored_bytes: int) -> None:
    require_room(session, dataset.workspace, dataset.size_bytes, max_stored_bytes)
    session.add(dataset)
    session.flush()
    for block in blocks:
        session.execute(insert(DatasetBlock), {"dataset_id": dataset.id, **block._asdict()})


@cached_within(CATALOGUE_BYTES, pl.DataFrame.estimated_size)
def load_items(database: Database, dataset_id: str) -> pl.DataFrame:
    """A row an item, in the order of their numbers: label, key, count, any attribute and categories."""
    return _load(database, dataset_id, "items").rechunk()


@cached_within(CATALOGUE_BYTES, lambda catalogue: catalogue.size_bytes)
def load_catalogue(database: Database, dataset_id: str) -> Catalogue:
    items = load_items(database, dataset_id)
    return Catalogue(
        items["label"],
        items["key"],
        items.get_column("attribute", default=None),
        _restored("category", items),
    )


def item_rows(items: pl.DataFrame) -> list[dict[str, Any]]:
    """Some rows of `load_items`, each with its `categories` by column."""
    categories = _restored("category", items)
    return [
        row | {"categories": {column.name: column[number] for column in categories}}
        for number, row in enumerate(items.to_dicts())
    ]


def load_transactions(database: Database, dataset_id: str) -> Transactions:
    return _transactions(_load(database, dataset_id, "transactions"), load_catalogue(database, dataset_id))


@cached_within(CATALOGUE_BYTES, lambda outline: outline.catalogue.size_bytes)
def load_outline(database: Database, dataset_id: str) -> Transactions:
    """The dataset without its transactions: enough to check the names in a request."""
    frame = _load(database, dataset_id, "transactions", most_blocks=1).clear()
    return _transactions(frame, load_catalogue(database, dataset_id))


def _transactions(frame: pl.DataFrame, catalogue: Catalogue) -> Transactions:
    customers, dates, amounts = (
        next(iter(_restored(role, frame)), None) for role in ("customer", "date", "amount")
    )
    if amounts is not None:
        amounts = pl.Series(amounts.name, amounts.to_arrow().flatten())
    context = Context(customers, dates, _restored("segment", frame), amounts)
    return Transactions(
        Sets.from_column(frame["items"]), catalogue, frame.get_column("id", default=None), context
    )


def dataset_cache(database: Database) -> Callable[[str], Transactions]:
    """`load_transactions`, keeping those used last. People ask many things of one dataset."""
    return cached_within(_DATASET_BYTES, lambda data: data.size_bytes)(partial(load_transactions, database))


def _load(database: Database, dataset_id: str, section: str, most_blocks: int | None = None) -> pl.DataFrame:
    query = select(DatasetBlock.data).filter_by(dataset_id=dataset_id, section=section)
    with database.read() as session:
        blocks = session.scalars(query.order_by(DatasetBlock.position).limit(most_blocks)).all()
    if not blocks:
        raise NotFoundError(f"The dataset {dataset_id} has been deleted.")
    return decode_blocks(blocks)
