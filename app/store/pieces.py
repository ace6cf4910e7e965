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
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from app.store.blocks import BLOCK_ROWS, decode, decode_blocks, encode, encode_blocks
from mining.core.arrays import Int64s, Mask, Sets, list_column
from mining.core.catalogue import Catalogue
from mining.core.context import Context
from mining.core.transactions import Transactions
from mining.formats.pieces import first_index
from mining.pieces.history import Hashed, Hashes, Index, Summary, concatenated, stems_of, totals
from mining.pieces.piece import Piece

ITEMS, TRANSACTIONS, ITEM_TABLE = "items", "transactions", "item_table"
COLUMNS, TALLY, STEMS = "columns", "tally", "stems"

_HASHES_HEADER = b"ISH\x01"  # then little-endian numbers of 64 bits, which would not compress
_SUMMED_EVERY = 16  # pieces; part of the format
_FILE_BLOCK_BYTES = 4 * 2**20
_LARGE_BLOCKS_AT_ONCE, _SMALL_BLOCKS_AT_ONCE = 8, 128  # and one more small one for each piece
_THREADS = 2


class Block(NamedTuple):
    section: str
    position: int
    data: bytes


class Wanted(NamedTuple):
    """The first blocks of a section, by origin and then position, that come `after` this one."""

    section: str
    origins: list[str]  # the datasets that brought the pieces
    after: tuple[str, int]
    limit: int


Found = list[tuple[str, int, bytes]]  # the origin, position and data of each


def items_frame(catalogue: Catalogue, counts: Int64s) -> pl.DataFrame:
    columns = {"label": catalogue.labels, "key": catalogue.keys, "attribute": catalogue.attributes}
    return _frame(columns | {"count": pl.Series(counts)} | _stored("category", *catalogue.categories))


def catalogue_of(items: pl.DataFrame) -> Catalogue:
    attributes = items.get_column("attribute", default=None)
    return Catalogue(items["label"], items["key"], attributes, restored("category", items))


def blocks_of(piece: Piece, index: Index, earlier: "StoredPieces | None" = None) -> Iterator[Block]:
    """`earlier` are the pieces that it is appended to."""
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
    elif len(earlier.origins) % _SUMMED_EVERY == 0:
        catalogue, counts, tally = concatenated([earlier.summary, index.summary])
        items = items_frame(catalogue, counts)
        summed = items.group_by(pl.exclude("count"), maintain_order=True).sum().select(items.columns)
        frames |= {f"all {ITEMS}": summed, f"all {TALLY}": totals(tally)}
    for section, frame in frames.items():
        blocks = encode_blocks(frame, _THREADS) if frame.height > BLOCK_ROWS else [encode(frame)]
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
    with path.open("rb") as file:
        for position, piece in enumerate(iter(partial(file.read, _FILE_BLOCK_BYTES), b"")):
            yield Block(ITEM_TABLE, position, encode(pl.DataFrame({"bytes": [piece]})))


class StoredPieces:
    """The pieces of a dataset, of which only what is asked for is read. It is a `History`."""

    def __init__(self, origins: list[str], fetch: Callable[[Wanted], Found]) -> None:
        self.origins, self._fetch = origins, fetch

    def summed(self, section: str) -> pl.DataFrame:
        """The `items` or `tally` of all the pieces, in which a key or value may stand several times."""
        last_sum = (len(self.origins) - 1) // _SUMMED_EVERY * _SUMMED_EVERY
        blocks = list(self.blocks(f"all {section}" if last_sum else section, [self.origins[last_sum]]))
        blocks += self.blocks(section, self.origins[last_sum + 1 :])
        if section == TALLY and not last_sum and self._unindexed:
            blocks.append(encode(self._unindexed.summary.tally))
        return decode_blocks(blocks).rechunk()

    def blocks(self, section: str, origins: list[str]) -> Iterator[bytes]:
        return (data for page in self._pages(section, origins) for _, _, data in page)

    def batches(self, number: int, catalogue: Catalogue | None = None) -> Iterator[Piece]:
        """Those of one piece. `catalogue` is the piece's own, if that is at hand."""
        catalogue = catalogue or self._catalogue(number)
        for position, block in enumerate(self.blocks(TRANSACTIONS, [self.origins[number]])):
            yield self._batch(block, number, position, catalogue)

    @cached_property
    def outline(self) -> Transactions:
        """With no transactions, and no items."""
        nothing = pl.Series(dtype=pl.String)
        return transactions_of(self._columns, Catalogue(nothing, nothing))

    @cached_property
    def summary(self) -> Summary:
        items = self.summed(ITEMS)
        return Summary(catalogue_of(items), items["count"].to_numpy(), self.summed(TALLY))

    def knows(self, kind: Hashed, hashes: Hashes) -> Mask:
        known = [
            getattr(self._unindexed, kind, hashes[:0]),
            *(found for _, _, found in self._search(kind, hashes)),
        ]
        return np.isin(hashes, np.concatenate(known))

    def batches_with(self, ids: pl.Series) -> Iterator[tuple[int, Piece]]:
        if self._unindexed:
            yield from ((0, batch) for batch in self.batches(0))
        numbers = {origin: number for number, origin in enumerate(self.origins)}
        hits = [(numbers[origin], position) for origin, position, _ in self._search(STEMS, stems_of(ids))]
        catalogue = cache(self._catalogue)
        for number, position in sorted(hits):
            block = self._block(number, position)
            if self._column(block, "id").is_in(ids.implode()).any():
                yield number, self._batch(block, number, position, catalogue(number))

    def _search(self, section: str, hashes: Hashes) -> Iterator[tuple[str, int, Hashes]]:
        """The origin and position of each block that has some of these hashes, and which it has."""
        bits = min(max(len(hashes).bit_length() + 8, 16), 26)
        sieve = np.zeros(2**bits, np.bool_)  # by their first bits; it leaves few to be compared
        sieve[hashes >> 64 - bits] = True
        for page in self._pages(section, self.origins):
            stored, ends = _hashes(page), np.cumsum([len(data) // 8 for _, _, data in page])
            places = np.flatnonzero(sieve.take((stored >> 64 - bits).view(np.int64)))
            places = places[np.isin(stored[places], hashes)]
            numbers, firsts = np.unique(ends.searchsorted(places, "right"), return_index=True)
            for number, found in zip(numbers, np.split(stored[places], firsts[1:]), strict=False):
                yield page[number][0], page[number][1], found

    @cached_property
    def _stored_columns(self) -> bytes | None:
        return next(self.blocks(COLUMNS, self.origins[:1]), None)

    @cached_property
    def _columns(self) -> pl.DataFrame:
        return decode(self._stored_columns or self._block(0, 0)).clear()

    @cached_property
    def _unindexed(self) -> Index | None:
        """The index of the first piece, if release 0.1.0 stored it."""
        if self._stored_columns:
            return None
        frame = decode_blocks(self.blocks(TRANSACTIONS, self.origins[:1]))
        return first_index(transactions_of(frame, self._catalogue(0)))

    def _catalogue(self, number: int) -> Catalogue:
        return catalogue_of(decode_blocks(self.blocks(ITEMS, [self.origins[number]])).rechunk())

    def _block(self, number: int, position: int) -> bytes:
        origin = self.origins[number]
        return self._fetch(Wanted(TRANSACTIONS, [origin], (origin, position - 1), 1))[0][2]

    def _column(self, block: bytes, name: str) -> pl.Series:
        return decode(block, [*self._columns.columns, "place", "gain"].index(name)).to_series()

    def _batch(self, block: bytes, number: int, position: int, catalogue: Catalogue) -> Piece:
        column = partial(self._column, block)
        data = _transactions(self._columns.columns, column, catalogue)
        if number:
            return Piece(data, column("place").to_numpy(), column("gain").to_numpy())
        return Piece.first(data, position * BLOCK_ROWS)

    def _pages(self, section: str, origins: list[str]) -> Iterator[Found]:
        is_large = section in (TRANSACTIONS, ITEM_TABLE)
        limit = _LARGE_BLOCKS_AT_ONCE if is_large else _SMALL_BLOCKS_AT_ONCE + len(origins)
        wanted = Wanted(section, origins, ("", 0), limit)
        while origins and (page := self._fetch(wanted)):
            yield page
            if len(page) < limit:
                return
            wanted = wanted._replace(after=page[-1][:2])


def transactions_of(frame: pl.DataFrame, catalogue: Catalogue) -> Transactions:
    return _transactions(frame.columns, frame.get_column, catalogue)


def _transactions(names: list[str], column: Callable[[str], pl.Series], catalogue: Catalogue) -> Transactions:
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


def _hashes(page: Found) -> Hashes:
    if not all(data.startswith(_HASHES_HEADER) for _, _, data in page):
        raise ValueError("A stored block of hashes is damaged, or from a later release.")
    return np.concatenate([np.frombuffer(data, "<u8", -1, len(_HASHES_HEADER)) for _, _, data in page])
