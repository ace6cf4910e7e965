"""A piece of a dataset as blocks: one section for its items, and one for its transactions.

A column of context is stored in its section as `role:name`, such as `segment:Store`. A dataset's first piece
is whole in itself. Each later one also has the `place` and the `gain` of each transaction.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from app.store.blocks import encode, encode_blocks
from mining.core.arrays import Int64s, Sets, list_column
from mining.core.catalogue import Catalogue
from mining.core.context import Context
from mining.core.transactions import Transactions
from mining.formats.pieces import Piece

ITEMS, TRANSACTIONS, ITEM_TABLE = "items", "transactions", "item_table"

_FILE_BLOCK_BYTES = 4 * 2**20
_THREADS = 2


class Block(NamedTuple):
    section: str
    position: int
    data: bytes


def items_frame(catalogue: Catalogue, counts: Int64s) -> pl.DataFrame:
    columns = {"label": catalogue.labels, "key": catalogue.keys, "attribute": catalogue.attributes}
    return _frame(columns | {"count": pl.Series(counts)} | _stored("category", *catalogue.categories))


def blocks_of(piece: Piece, is_first: bool = True) -> Iterator[Block]:
    data, context, amounts = piece.data, piece.data.context, piece.data.context.amounts
    if amounts is not None:
        amounts = list_column(data.rows.offsets, amounts.to_numpy(), amounts.name)
    transactions = {
        "items": data.rows.to_column(data.item_count),
        "id": data.ids,
        **_stored("customer", context.customers),
        **_stored("date", context.dates),
        **_stored("segment", *context.segments),
        **_stored("amount", amounts),
        **({} if is_first else {"place": pl.Series(piece.places), "gain": pl.Series(piece.gains)}),
    }
    for section, frame in (
        (ITEMS, items_frame(data.catalogue, piece.counts)),
        (TRANSACTIONS, _frame(transactions)),
    ):
        for position, block in enumerate(encode_blocks(frame, _THREADS)):
            yield Block(section, position, block)


def item_table_blocks(path: Path) -> Iterator[Block]:
    """A product list is kept as it was sent, since `like` needs it long after its upload has gone."""
    with path.open("rb") as file:
        for position, piece in enumerate(iter(partial(file.read, _FILE_BLOCK_BYTES), b"")):
            yield Block(ITEM_TABLE, position, encode(pl.DataFrame({"bytes": [piece]})))


def catalogue_of(items: pl.DataFrame) -> Catalogue:
    attributes = items.get_column("attribute", default=None)
    return Catalogue(items["label"], items["key"], attributes, restored("category", items))


def piece_of(frame: pl.DataFrame, catalogue: Catalogue, counts: Int64s) -> Piece:
    customers, dates, amounts = (
        next(iter(restored(role, frame)), None) for role in ("customer", "date", "amount")
    )
    if amounts is not None:
        amounts = pl.Series(amounts.name, amounts.to_arrow().flatten())
    context = Context(customers, dates, restored("segment", frame), amounts)
    data = Transactions(
        Sets.from_column(frame["items"]), catalogue, frame.get_column("id", default=None), context
    )
    if "place" in frame.columns:
        return Piece(data, frame["place"].to_numpy(), frame["gain"].to_numpy(), counts)
    return Piece(data, np.arange(len(data)), data.rows.lengths, counts)


def pieces_of(sections: Iterable[tuple[pl.DataFrame, pl.DataFrame]]) -> list[Piece]:
    """From each piece's items and transactions."""
    return [
        piece_of(frame, catalogue_of(items.rechunk()), items["count"].to_numpy()) for items, frame in sections
    ]


def restored(role: str, frame: pl.DataFrame) -> tuple[pl.Series, ...]:
    ours = (frame[name] for name in frame.columns if name.startswith(f"{role}:"))
    return tuple(column.rechunk().alias(column.name.partition(":")[2]) for column in ours)


def _stored(role: str, *columns: pl.Series | None) -> dict[str, pl.Series | None]:
    return {f"{role}:{column.name}": column for column in columns if column is not None}


def _frame(columns: dict[str, pl.Series | None]) -> pl.DataFrame:
    return pl.DataFrame({name: column for name, column in columns.items() if column is not None})
