"""Joining pieces, a batch at a time, into memory that the caller provides, such as a mapped file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from io import BytesIO
from typing import BinaryIO

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int32s, Int64s, Sets, offsets_of, sum_by_cell
from mining.core.catalogue import Catalogue
from mining.core.context import Context
from mining.core.transactions import Transactions
from mining.pieces.facts import Bytes, facts_bytes, read_facts, write_facts
from mining.pieces.piece import Piece, facts_of

Batches = Callable[[], Iterable[Piece]]  # of one piece, in order
Fill = Callable[[Bytes, BinaryIO], None]  # is given zeroed memory, and a file for whatever is to follow that
Build = Callable[[str, int, Fill], Bytes]  # from a name, the size of that memory and how to fill it

_VACANT = -1  # an entry that a later piece will fill


def in_memory(_: str, size: int, fill: Fill) -> Bytes:
    memory, more = np.zeros(size, np.uint8), BytesIO()
    fill(memory, more)
    return np.concatenate([memory, np.frombuffer(more.getbuffer(), np.uint8)]) if more.tell() else memory


def join(
    outline: Transactions,
    count: int,
    item_counts: Int64s,
    pieces: Sequence[Batches],
    build: Build = in_memory,
) -> Transactions:
    """`outline` has the whole's catalogue and columns. Ids and context are built only if they are used."""
    entries, spent = int(item_counts.sum()), outline.context.amounts

    def as_rows(memory: Bytes) -> Sets:
        offsets, items = np.split(memory, [8 * (count + 1)])
        return Sets(offsets.view(np.int64), items.view(np.int32))

    def fill_rows(memory: Bytes, _: BinaryIO) -> None:
        _write_rows(as_rows(memory), outline.catalogue, pieces)

    def fill_amounts(memory: Bytes, _: BinaryIO) -> None:
        _write_amounts(memory.view(np.float64), rows, outline.catalogue, pieces)

    def amounts() -> pl.Series | None:
        if spent is None:
            return None
        return pl.Series(spent.name, build("amounts", 8 * entries, fill_amounts).view(np.float64))

    def facts() -> Iterator[tuple[Int64s, list[pl.Series]]]:
        return ((batch.places, facts_of(batch.data)) for batches in pieces for batch in batches())

    rows = as_rows(build("rows", 8 * (count + 1) + 4 * entries, fill_rows))
    ids, context = join_facts(outline, count, facts, build, amounts)
    return Transactions(rows, outline.catalogue, ids, context).knowing(item_counts)


def join_facts(
    outline: Transactions,
    count: int,
    batches: Callable[[], Iterable[tuple[Int64s, list[pl.Series]]]],
    build: Build = in_memory,
    amounts: Callable[[], pl.Series | None] | None = None,
) -> tuple[Callable[[], pl.Series | None], Context]:
    """The ids and the context of `count` transactions, from batches of places and their `facts_of`."""
    like, context = facts_of(outline), outline.context

    @cache
    def columns() -> list[pl.Series]:
        fill = partial(write_facts, like, count, batches())
        return read_facts(like, count, build("facts", facts_bytes(like, count), fill))

    def joined(column: pl.Series | None) -> pl.Series | None:
        return None if column is None else columns()[[each is column for each in like].index(True)]

    return partial(joined, outline.ids), Context(
        partial(joined, context.customers),
        partial(joined, context.dates),
        lambda: tuple(columns()[-len(context.segments) :]) if context.segments else (),
        amounts,
    )


def _renumbered(whole: Catalogue, pieces: Sequence[Batches]) -> Iterator[tuple[int, Piece, Int32s, bool]]:
    """Each batch with its piece's number, its entries as items of the whole, and whether those still rise."""
    order = cache(lambda: whole.keys.arg_sort().cast(pl.Int32).to_numpy())
    keys = cache(lambda: whole.keys.gather(order()))
    for number, batches in enumerate(pieces):
        numbers, rises = None, True
        for batch in batches():
            own, items = batch.data.catalogue, batch.data.rows.items
            if numbers is None and own is not whole:
                numbers = order()[keys().search_sorted(own.keys).to_numpy()]
                rises = bool((np.diff(numbers) > 0).all())
            if len(batch.data):
                yield number, batch, items if numbers is None else numbers.take(items), rises


def _stretch(rows: Sets, batch: Piece) -> slice | None:
    """Where the batch's entries lie, if its transactions are consecutive and no other piece adds to them."""
    first, own = batch.places[0], batch.data.rows.offsets
    offsets = rows.offsets[first : first + len(own)]
    is_plain = (np.diff(batch.places) == 1).all() and np.array_equal(offsets - offsets[0], own)
    return slice(offsets[0], offsets[-1]) if is_plain else None


def _write_rows(rows: Sets, whole: Catalogue, pieces: Sequence[Batches]) -> None:
    ends, count = rows.offsets[1:], 0  # each end is a length until its transaction's turn comes
    for batches in pieces[1:]:
        for batch in batches():
            ends[batch.places] += batch.gains
    for number, batch, items, rises in _renumbered(whole, pieces):
        first, count = count, max(count, int(batch.places.max()) + 1)
        ends[first:count] = rows.offsets[first] + np.cumsum(
            ends[first:count] + (0 if number else batch.gains)
        )
        if rises and (cells := _stretch(rows, batch)):
            rows.items[cells] = items
            continue
        rows.items[rows.offsets[first] : rows.offsets[count]] = _VACANT
        held = _rows_at(rows, batch.places)
        is_held = held.items != _VACANT
        owners = np.concatenate([held.owners()[is_held], batch.data.rows.owners()])
        merged = Sets.from_pairs(owners, np.append(held.items[is_held], items), len(batch.data), len(whole))
        shifts = np.repeat(rows.offsets[batch.places] - merged.offsets[:-1], merged.lengths)
        rows.items[np.arange(len(shifts)) + shifts] = merged.items
    if (count, rows.offsets[-1]) != (len(ends), len(rows.items)):
        raise RuntimeError("The pieces of a dataset do not add up to it.")


def _write_amounts(amounts: Floats, rows: Sets, whole: Catalogue, pieces: Sequence[Batches]) -> None:
    for _, batch, items, rises in _renumbered(whole, pieces):
        assert batch.data.context.amounts is not None
        own = batch.data.context.amounts.to_numpy()
        if rises and (cells := _stretch(rows, batch)):
            amounts[cells] += own
        else:
            sums = sum_by_cell(_rows_at(rows, batch.places), batch.data.rows.owners(), items, own)
            amounts[rows.cells_of(batch.places)] += sums


def _rows_at(rows: Sets, places: Int64s) -> Sets:
    return Sets(
        offsets_of(rows.offsets[1:][places] - rows.offsets[places]), rows.items[rows.cells_of(places)]
    )
