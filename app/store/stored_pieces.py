"""Reading a dataset's pieces, through a function that fetches blocks, since a parser has no database."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from app.store.blocks import BLOCK_ROWS, decode, decode_blocks, encode
from app.store.pieces import (
    COLUMNS,
    ITEM_TABLE,
    ITEMS,
    STEMS,
    SUMMED_EVERY,
    TALLY,
    TRANSACTIONS,
    catalogue_of,
    hashes_of,
    transactions_from,
    transactions_of,
)
from mining.core.arrays import Mask
from mining.core.catalogue import Catalogue
from mining.core.transactions import Transactions
from mining.formats.pieces import first_index
from mining.pieces.history import Hashed, Hashes, Index, Summary, stems_of
from mining.pieces.piece import Piece

_LARGE_BLOCKS_AT_ONCE, _SMALL_BLOCKS_AT_ONCE = 8, 128  # and one more small one for each piece


class Wanted(NamedTuple):
    """The first blocks of a section, by origin and then position, that come `after` this one."""

    section: str
    origins: list[str]  # the datasets that brought the pieces
    after: tuple[str, int]
    limit: int


Found = list[tuple[str, int, bytes]]  # the origin, position and data of each


class StoredPieces:
    """The pieces of a dataset, of which only what is asked for is read. It is a `History`."""

    def __init__(self, origins: list[str], fetch: Callable[[Wanted], Found]) -> None:
        self.origins, self._fetch = origins, fetch

    def summed(self, section: str) -> pl.DataFrame:
        """The `items` or `tally` of all the pieces, in which a key or value may stand several times."""
        last_sum = (len(self.origins) - 1) // SUMMED_EVERY * SUMMED_EVERY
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
            blocks = [hashes_of(data) for _, _, data in page]
            stored, ends = np.concatenate(blocks), np.cumsum(list(map(len, blocks)))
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
        data = transactions_from(self._columns.columns, column, catalogue)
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
