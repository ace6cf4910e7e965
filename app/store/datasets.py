"""A dataset is a list of pieces that never change. Appending stores one more, and shares the others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import bindparam, delete, func, insert, literal, select, tuple_, update
from sqlalchemy.orm import Session

from app.core.caches import cached_within
from app.core.errors import NotFoundError
from app.store.blocks import decode, decode_blocks
from app.store.database import Database
from app.store.models import Dataset, DatasetBlock, SharedPiece
from app.store.pieces import (
    COLUMNS,
    ITEM_TABLE,
    ITEMS,
    TRANSACTIONS,
    Block,
    catalogue_of,
    items_frame,
    restored,
    transactions_of,
)
from app.store.stored_pieces import Found, StoredPieces, Wanted
from app.store.workspaces import require_room
from mining.core.catalogue import Catalogue
from mining.core.transactions import Transactions
from mining.formats.pieces import join_items
from mining.pieces.joining import Build, in_memory, join
from mining.pieces.piece import Piece

CATALOGUE_BYTES = 200 * 2**20
_SMALL = 1_000_000  # entries and transactions together; so few are decoded in about a hundredth of a second
_PIECE_BYTES = 100  # to list one

_ORDER = DatasetBlock.dataset_id, DatasetBlock.position
_BLOCKS = (
    select(*_ORDER, DatasetBlock.data)
    .where(DatasetBlock.dataset_id.in_(bindparam("origins")), DatasetBlock.section == bindparam("section"))
    .where(tuple_(*_ORDER) > tuple_(bindparam("origin"), bindparam("position")))
    .order_by(*_ORDER)
    .limit(bindparam("limit"))
)
_EXISTS = select(Dataset.id).where(Dataset.id == bindparam("id"))


class _Stored(NamedTuple):
    pieces: StoredPieces
    transaction_count: int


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
        if not session.scalar(_EXISTS, {"id": old_id}):
            raise _deleted(old_id)
        older = select(literal(dataset.id), SharedPiece.position, SharedPiece.origin_id).where(
            SharedPiece.dataset_id == old_id
        )
        last = select(literal(dataset.id), func.count(), literal(old_id)).where(
            SharedPiece.dataset_id == old_id
        )
        session.execute(
            insert(SharedPiece).from_select(["dataset_id", "position", "origin_id"], older.union_all(last))
        )
    for block in blocks:
        session.execute(insert(DatasetBlock), {"dataset_id": dataset.id, **block._asdict()})


def remove_dataset(session: Session, dataset_id: str) -> None:
    """A piece goes with the last dataset that holds it. Until then it counts in the size of the oldest."""
    origins, _ = _listed(session, dataset_id)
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


def origins_of(database: Database, dataset_id: str) -> list[str]:
    """The datasets that brought its pieces, ending in itself."""
    return _stored(database, dataset_id).pieces.origins


def fetch_blocks(database: Database, dataset_id: str, wanted: Wanted) -> Found:
    """Raises if the dataset has gone, and perhaps some of these blocks with it."""
    section, origins, (origin, position), limit = wanted
    named = {"section": section, "origins": origins, "origin": origin, "position": position, "limit": limit}
    with database.read() as session:
        found = [(row[0], row[1], row[2]) for row in session.connection().execute(_BLOCKS, named)]
        if len(found) < limit and not session.connection().scalar(_EXISTS, {"id": dataset_id}):
            raise _deleted(dataset_id)
    return found


def copy_item_table(database: Database, dataset_id: str, path: Path) -> None:
    """The product list that came last."""
    pieces = _stored(database, dataset_id).pieces
    with database.read() as session:
        with_lists = select(DatasetBlock.dataset_id).filter_by(section=ITEM_TABLE, position=0)
        found = session.scalars(with_lists.where(DatasetBlock.dataset_id.in_(pieces.origins))).all()
    with path.open("wb") as file:
        for block in pieces.blocks(ITEM_TABLE, [max(found or pieces.origins, key=pieces.origins.index)]):
            file.writelines(decode(block)["bytes"])


@cached_within(CATALOGUE_BYTES, pl.DataFrame.estimated_size)
def load_items(database: Database, dataset_id: str) -> pl.DataFrame:
    """A row an item, in the order of their numbers: label, key, count, any attribute and categories."""
    pieces = _stored(database, dataset_id).pieces
    items = pieces.summed(ITEMS)
    if len(pieces.origins) == 1:
        return items
    return items_frame(*join_items(catalogue_of(items), items["count"].to_numpy()))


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


@cached_within(CATALOGUE_BYTES, lambda outline: outline.catalogue.size_bytes)
def load_outline(database: Database, dataset_id: str) -> Transactions:
    """The dataset without its transactions: enough to check the names in a request."""
    return replace(
        _stored(database, dataset_id).pieces.outline, catalogue=load_catalogue(database, dataset_id)
    )


def is_small(database: Database, dataset_id: str) -> bool:
    entries = int(load_items(database, dataset_id)["count"].sum())
    return entries + _stored(database, dataset_id).transaction_count <= _SMALL


def load_transactions(
    database: Database, dataset_id: str, build: Build = in_memory, check: Callable[[], None] = lambda: None
) -> Transactions:
    """`check` is called for each block that is read, now or when the context is first used."""
    data = _joined(database, dataset_id, build, check)
    if data.catalogue.attributes is None and _predates_dummies(database, dataset_id):
        return data.as_table(data.dummy_families())
    return data


@cached_within(CATALOGUE_BYTES, lambda _: _PIECE_BYTES)
def _predates_dummies(database: Database, dataset_id: str) -> bool:
    """Release 0.1.0 stored a dummy-coded table as baskets, and wrote no `columns`."""
    pieces = _stored(database, dataset_id).pieces
    return next(pieces.blocks(COLUMNS, pieces.origins[:1]), None) is None


def _joined(database: Database, dataset_id: str, build: Build, check: Callable[[], None]) -> Transactions:
    (pieces, count), catalogue = _stored(database, dataset_id), load_catalogue(database, dataset_id)
    counts, is_whole = (
        load_items(database, dataset_id)["count"].to_numpy(writable=True),
        len(pieces.origins) == 1,
    )
    if is_whole and is_small(database, dataset_id):
        frame = decode_blocks(pieces.blocks(TRANSACTIONS, pieces.origins))
        return transactions_of(frame, catalogue).knowing(counts)

    def batches(number: int) -> Iterator[Piece]:
        for batch in pieces.batches(number, catalogue if is_whole else None):
            check()
            yield batch

    each = [partial(batches, number) for number in range(len(pieces.origins))]
    return join(load_outline(database, dataset_id), count, counts, each, build)


@cached_within(CATALOGUE_BYTES, lambda stored: _PIECE_BYTES * len(stored.pieces.origins))
def _stored(database: Database, dataset_id: str) -> _Stored:
    with database.read() as session:
        origins, count = _listed(session, dataset_id)
    return _Stored(StoredPieces(origins, partial(fetch_blocks, database, dataset_id)), count)


def _listed(session: Session, dataset_id: str) -> tuple[list[str], int]:
    shared = (
        select(SharedPiece.origin_id, Dataset.transaction_count).select_from(Dataset).outerjoin(SharedPiece)
    )
    rows = session.execute(shared.where(Dataset.id == dataset_id).order_by(SharedPiece.position)).all()
    if not rows:
        raise _deleted(dataset_id)
    return [*(origin for origin, _ in rows if origin), dataset_id], rows[0].transaction_count


def _deleted(dataset_id: str) -> NotFoundError:
    return NotFoundError(f"The dataset {dataset_id} has been deleted.")
