"""A piece of a dataset as blocks, in these sections.

- `items`: its catalogue, with the counts of its `Summary`.
- `transactions`: items, ids and context. All pieces but the first also have each one's `place` and `gain`.
- `item_table`: the product list that came with it, if any.
- `columns`, in the first piece: `transactions` with no rows.
- `tally`: the rest of its `Summary`.
- `all items` and `all tally`, in every sixteenth piece: the sums of those sections so far.
- `stems`: for each block of transactions, the `stems_of` its ids.
- `customers` and `digests`: the hashes of its `Index`.

A column of context is stored as `role:name`, such as `segment:Store`. Release 0.1.0 wrote only the first two
sections, and appended nothing.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from app.store.blocks import BLOCK_ROWS, encode_blocks, encode_file
from mining.core.arrays import Int64s, Sets, list_column
from mining.core.catalogue import Catalogue
from mining.core.context import Context
from mining.core.transactions import Transactions
from mining.pieces.history import Hashes, Index, Summary, concatenated, stems_of, totals
from mining.pieces.piece import Piece

ITEMS, TRANSACTIONS, ITEM_TABLE = "items", "transactions", "item_table"
COLUMNS, TALLY, STEMS = "columns", "tally", "stems"

_HASHES_HEADER = b"ISH\x01"  # then little-endian numbers of 64 bits, which would not compress
SUMMED_EVERY = 16  # pieces; part of the format
_THREADS = 2


class Block(NamedTuple):
    section: str
    position: int
    data: bytes


def items_frame(catalogue: Catalogue, counts: Int64s) -> pl.DataFrame:
    columns = {"label": catalogue.labels, "key": catalogue.keys, "attribute": catalogue.attributes}
    return _frame(columns | {"count": pl.Series(counts)} | _stored("category", *catalogue.categories))


def catalogue_of(items: pl.DataFrame) -> Catalogue:
    attributes = items.get_column("attribute", default=None)
    return Catalogue(items["label"], items["key"], attributes, restored("category", items))


def blocks_of(piece: Piece, index: Index, number: int = 0, earlier: Summary | None = None) -> Iterator[Block]:
    """If it is appended, `earlier` is the summary of the `number` pieces before it."""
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
        **({"place": pl.Series(piece.places), "gain": pl.Series(piece.gains)} if earlier else {}),
    }
    frames = {
        ITEMS: items_frame(*index.summary[:2]),
        TRANSACTIONS: _frame(transactions),
        TALLY: index.summary.tally,
    }
    if not earlier:
        frames[COLUMNS] = frames[TRANSACTIONS].clear()
    elif number % SUMMED_EVERY == 0:
        catalogue, counts, tally = concatenated([earlier, index.summary])
        items = items_frame(catalogue, counts)
        summed = items.group_by(pl.exclude("count"), maintain_order=True).sum().select(items.columns)
        frames |= {f"all {ITEMS}": summed, f"all {TALLY}": totals(tally)}
    for section, frame in frames.items():
        blocks = encode_blocks(frame, _THREADS)
        yield from (Block(section, position, block) for position, block in enumerate(blocks))
    hashes = {
        STEMS: () if data.ids is None else (stems_of(data.ids[some]) for some in _blockwise(len(data))),
        "customers": (index.customers[some] for some in _blockwise(len(index.customers))),
        "digests": [index.digests] * len(index.digests),
    }
    for section, arrays in hashes.items():
        for position, array in enumerate(arrays):
            yield Block(section, position, _HASHES_HEADER + array.astype("<u8").tobytes())


def item_table_blocks(path: Path) -> Iterator[Block]:
    """A product list is kept as it was sent, since `like` needs it long after its upload has gone."""
    return (Block(ITEM_TABLE, position, block) for position, block in enumerate(encode_file(path)))


def hashes_of(block: bytes) -> Hashes:
    if not block.startswith(_HASHES_HEADER):
        raise ValueError("A stored block of hashes is damaged, or from a later release.")
    return np.frombuffer(block, "<u8", -1, len(_HASHES_HEADER))


def transactions_of(frame: pl.DataFrame, catalogue: Catalogue) -> Transactions:
    return transactions_from(frame.columns, frame.get_column, catalogue)


def transactions_from(
    names: list[str], column: Callable[[str], pl.Series], catalogue: Catalogue
) -> Transactions:
    """`column` is asked for ids and context only when they are used."""

    def having(role: str) -> tuple[pl.Series, ...]:
        return _restored(role, names, column)

    def amounts() -> pl.Series | None:
        return next((pl.Series(each.name, each.to_arrow().flatten()) for each in having("amount")), None)

    context = Context(
        lambda: next(iter(having("customer")), None),
        lambda: next(iter(having("date")), None),
        partial(having, "segment"),
        amounts,
    )
    ids = partial(column, "id") if "id" in names else None
    return Transactions(Sets.from_column(column("items")), catalogue, ids, context)


def restored(role: str, frame: pl.DataFrame) -> tuple[pl.Series, ...]:
    return _restored(role, frame.columns, frame.get_column)


def _restored(role: str, names: Iterable[str], column: Callable[[str], pl.Series]) -> tuple[pl.Series, ...]:
    ours = (name for name in names if name.startswith(f"{role}:"))
    return tuple(column(name).rechunk().alias(name.partition(":")[2]) for name in ours)


def _stored(role: str, *columns: pl.Series | None) -> dict[str, pl.Series | None]:
    return {f"{role}:{column.name}": column for column in columns if column is not None}


def _frame(columns: dict[str, pl.Series | None]) -> pl.DataFrame:
    return pl.DataFrame({name: column for name, column in columns.items() if column is not None})


def _blockwise(count: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK_ROWS) for start in range(0, count, BLOCK_ROWS))
