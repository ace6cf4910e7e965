"""A dataset is a list of pieces that never change. Appending stores one more, and shares the others."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from sqlalchemy import delete, func, insert, select, tuple_, update
from sqlalchemy.orm import Session

from app.core.caches import cached_within
from app.core.errors import NotFoundError
from app.store.blocks import decode_blocks
from app.store.database import Database
from app.store.models import Dataset, DatasetBlock, SharedPiece
from app.store.pieces import (
    ITEM_TABLE,
    ITEMS,
    TRANSACTIONS,
    Block,
    catalogue_of,
    items_frame,
    piece_of,
    pieces_of,
    restored,
)
from app.store.workspaces import require_room
from mining.core.catalogue import Catalogue
from mining.core.transactions import Transactions
from mining.formats.pieces import join, join_items

CATALOGUE_BYTES = 200 * 2**20
_DATASET_BYTES = 512 * 2**20
_BLOCKS_AT_ONCE = 32


def add_dataset(
    session: Session,
    dataset: Dataset,
    blocks: Iterable[Block],
    max_stored_bytes: int,
    old_id: str | None = None,
) -> None:
    """`old_id` names the dataset that the blocks are appended to."""
    require_room(session, dataset.workspace, dataset.size_bytes, max_stored_bytes)
    session.add(dataset)
    session.flush()
    if old_id:
        shared = [
            {"dataset_id": dataset.id, "position": position, "origin_id": origin}
            for position, origin in enumerate(_origins(session, old_id))
        ]
        session.execute(insert(SharedPiece), shared)
    for block in blocks:
        session.execute(insert(DatasetBlock), {"dataset_id": dataset.id, **block._asdict()})


def remove_dataset(session: Session, dataset_id: str) -> None:
    """A piece goes with the last dataset that holds it. Until then it counts in the size of the oldest."""
    origins = _origins(session, dataset_id)
    session.execute(delete(Dataset).where(Dataset.id == dataset_id))
    orphans = set(origins) - set(session.scalars(select(Dataset.id).where(Dataset.id.in_(origins))))
    oldest = select(SharedPiece.origin_id, func.min(SharedPiece.dataset_id))
    heirs = session.execute(
        oldest.where(SharedPiece.origin_id.in_(orphans)).group_by(SharedPiece.origin_id)
    ).all()
    unused = orphans - {origin for origin, _ in heirs}
    session.connection().execute(delete(DatasetBlock).where(DatasetBlock.dataset_id.in_(unused)))
    left: dict[str, list[str]] = {}
    for origin, heir in heirs:
        if origin == dataset_id or heir > dataset_id:  # ids sort by age
            left.setdefault(heir, []).append(origin)
    for heir, pieces in left.items():
        size = select(func.sum(func.length(DatasetBlock.data))).where(DatasetBlock.dataset_id.in_(pieces))
        growth = (
            update(Dataset).filter_by(id=heir).values(size_bytes=Dataset.size_bytes + size.scalar_subquery())
        )
        session.connection().execute(growth)


def copy_item_table(database: Database, dataset_id: str, path: Path) -> None:
    """The product list that came last."""
    with database.read() as session:
        origins = _origins(session, dataset_id)
        with_lists = select(DatasetBlock.dataset_id).filter_by(section=ITEM_TABLE, position=0)
        found = session.scalars(with_lists.where(DatasetBlock.dataset_id.in_(origins))).all()
        (blocks,) = _blocks(session, [max(found or origins, key=origins.index)], ITEM_TABLE)
    with path.open("wb") as file:
        file.writelines(decode_blocks(blocks)["bytes"])


def copy_pieces(database: Database, dataset_id: str, path: Path) -> list[tuple[int, str, int]]:
    """Write the blocks end to end, and give the piece's number, the section and the size of each."""
    order = DatasetBlock.dataset_id, DatasetBlock.section, DatasetBlock.position
    written = []
    with database.read() as session, path.open("wb") as file:
        numbers = {origin: number for number, origin in enumerate(_origins(session, dataset_id))}
        ours = DatasetBlock.dataset_id.in_(numbers) & (DatasetBlock.section != ITEM_TABLE)
        query = select(*order, DatasetBlock.data).where(ours).order_by(*order).limit(_BLOCKS_AT_ONCE)
        rows = session.execute(query).all()
        while rows:
            written += [(numbers[origin], section, file.write(data)) for origin, section, _, data in rows]
            rows = session.execute(query.where(tuple_(*order) > tuple(rows[-1][:3]))).all()
        _origins(session, dataset_id)  # raises if it has gone meanwhile, perhaps with some blocks
    return written


@cached_within(CATALOGUE_BYTES, pl.DataFrame.estimated_size)
def load_items(database: Database, dataset_id: str) -> pl.DataFrame:
    """A row an item, in the order of their numbers: label, key, count, any attribute and categories."""
    frames = _load(database, dataset_id, ITEMS)
    if len(frames) == 1:
        return frames[0].rechunk()
    catalogue, counts, _ = join_items(
        list(map(catalogue_of, frames)), [each["count"].to_numpy() for each in frames]
    )
    return items_frame(catalogue, counts)


def item_rows(items: pl.DataFrame) -> list[dict[str, Any]]:
    """Some rows of `load_items`, each with its `categories` by column."""
    categories = restored("category", items)
    return [
        row | {"categories": {column.name: column[number] for column in categories}}
        for number, row in enumerate(items.to_dicts())
    ]


@cached_within(CATALOGUE_BYTES, lambda catalogue: catalogue.size_bytes)
def load_catalogue(database: Database, dataset_id: str) -> Catalogue:
    return catalogue_of(load_items(database, dataset_id))


def load_transactions(database: Database, dataset_id: str) -> Transactions:
    frames = _load(database, dataset_id, TRANSACTIONS)
    if len(frames) == 1:
        return _whole(frames[0], database, dataset_id)
    return join(pieces_of(zip(_load(database, dataset_id, ITEMS), frames, strict=True)))


@cached_within(CATALOGUE_BYTES, lambda outline: outline.catalogue.size_bytes)
def load_outline(database: Database, dataset_id: str) -> Transactions:
    """The dataset without its transactions: enough to check the names in a request."""
    with database.read() as session:
        (blocks,) = _blocks(session, _origins(session, dataset_id)[:1], TRANSACTIONS, only_first=True)
    return _whole(decode_blocks(blocks).clear(), database, dataset_id)


def _whole(frame: pl.DataFrame, database: Database, dataset_id: str) -> Transactions:
    counts = load_items(database, dataset_id)["count"].to_numpy()
    return piece_of(frame, load_catalogue(database, dataset_id), counts).data


def dataset_cache(database: Database) -> Callable[[str], Transactions]:
    """`load_transactions`, keeping those used last. People ask many things of one dataset."""
    return cached_within(_DATASET_BYTES, lambda data: data.size_bytes)(partial(load_transactions, database))


def _origins(session: Session, dataset_id: str) -> list[str]:
    """The datasets that brought its pieces, ending in itself."""
    shared = select(SharedPiece.origin_id).select_from(Dataset).outerjoin(SharedPiece)
    origins = session.scalars(shared.where(Dataset.id == dataset_id).order_by(SharedPiece.position)).all()
    if not origins:
        raise _deleted(dataset_id)
    return [*filter(None, origins), dataset_id]


def _blocks(
    session: Session, origins: list[str], section: str, only_first: bool = False
) -> list[list[bytes]]:
    query = select(DatasetBlock.dataset_id, DatasetBlock.data).filter_by(section=section)
    query = query.where(DatasetBlock.dataset_id.in_(origins)).order_by(
        DatasetBlock.dataset_id, DatasetBlock.position
    )
    found: dict[str, list[bytes]] = {origin: [] for origin in origins}
    for origin, data in session.execute(query.filter_by(position=0) if only_first else query):
        found[origin].append(data)
    if not all(found.values()):
        raise _deleted(origins[-1])
    return list(found.values())


def _load(database: Database, dataset_id: str, section: str) -> list[pl.DataFrame]:
    """One frame a piece."""
    with database.read() as session:
        blocks = _blocks(session, _origins(session, dataset_id), section)
    return list(map(decode_blocks, blocks))


def _deleted(dataset_id: str) -> NotFoundError:
    return NotFoundError(f"The dataset {dataset_id} has been deleted.")
