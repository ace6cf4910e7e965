"""What the user already knows, and the test that keeps it true in every sample.

After Hanhijärvi et al. (2009): a trade is undone if it changes the support of a known itemset or the number
of ones in a known tile.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Sets
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.kernels.jit import inline, routine
from mining.kernels.machine import Pointer, pointer
from mining.kernels.transposition import transpose


class Knowledge(NamedTuple):
    """Facts are numbered with the tiles first, then the itemsets."""

    items_of: Sets  # for each fact, its items
    facts_of: Sets  # for each item, its facts
    tile_count: int
    row_tiles: Int64s  # for each transaction, a bit for each tile that it lies in


def resolve_knowledge(
    data: Transactions,
    itemsets: Sequence[Sequence[str]],
    tiles: Sequence[tuple[Sequence[str], Sequence[str]]],
) -> Knowledge:
    """A tile is the ids of its transactions, and its items."""
    row_tiles = np.zeros(len(data), np.int64)
    for number, (transactions, _) in enumerate(tiles):
        row_tiles[_rows_named(data, transactions)] |= 1 << number
    known = {data.catalogue.resolve(items, "known_itemsets") for items in itemsets}
    items_of = Sets.from_lists(
        [data.catalogue.resolve(items, "known_tiles") for _, items in tiles]
        + sorted(items for items in known if len(items) > 1)  # the margins already hold single items
    )
    return Knowledge(items_of, transpose(items_of, data.item_count), len(tiles), row_tiles)


def _rows_named(data: Transactions, names: Sequence[str]) -> Int32s:
    ids = pl.int_range(1, len(data) + 1, eager=True).cast(pl.String) if data.ids is None else data.ids
    wanted = pl.Series(names, dtype=pl.String)
    if len(unknown := wanted.filter(~wanted.is_in(ids.implode()))):
        raise InvalidParameterError(
            f"known_tiles: the dataset has no transaction {unknown[0][:200]!r}. "
            f"Its ids look like {ids[0]!r}.",
            reason="unknown_transaction",
            parameters=["known_tiles"],
            value=unknown[0][:200],
        )
    return ids.is_in(wanted.implode()).arg_true().to_numpy().astype(np.int32)


class Tallies(NamedTuple):
    """`Knowledge` as compiled code reads it, with room to work. Between trades the tallies are all zero."""

    fact_offsets: Pointer
    item_offsets: Pointer
    facts: Pointer
    tile_count: int
    hits: Pointer  # for each fact, how many of its items the row at hand holds
    change: Pointer  # for each fact, what the trade has added to it
    touched: Pointer  # the facts whose tallies may not be zero


def tally_room(knowledge: Knowledge) -> Int64s:
    # Four rows are entered for a trade, and each can touch a fact once.
    return np.zeros(6 * len(knowledge.items_of.offsets), np.int64)


@inline
def open_tallies(knowledge: Knowledge, room: Int64s) -> Tallies:
    size = len(knowledge.items_of.offsets)
    return Tallies(
        pointer(knowledge.items_of.offsets, 0),
        pointer(knowledge.facts_of.offsets, 0),
        pointer(knowledge.facts_of.items, 0),
        knowledge.tile_count,
        pointer(room, 0),
        pointer(room, size),
        pointer(room, 2 * size),
    )


@routine
def enter_row(tallies: Tallies, entries: int, row: Pointer, length: int, tiles: int, sign: int) -> int:
    """Add or subtract what a row gives to each fact. Returns the new number of entries in `touched`."""
    first = entries
    for place in range(length):
        for link in range(tallies.item_offsets[row[place]], tallies.item_offsets[row[place] + 1]):
            fact = tallies.facts[link]
            tallies.touched[entries] = fact
            entries += tallies.hits[fact] == 0
            tallies.hits[fact] += 1
    for entry in range(first, entries):
        fact = tallies.touched[entry]
        if fact < tallies.tile_count:
            tallies.change[fact] += sign * (tiles >> fact & 1) * tallies.hits[fact]
        else:
            size = tallies.fact_offsets[fact + 1] - tallies.fact_offsets[fact]
            tallies.change[fact] += sign * (tallies.hits[fact] == size)
        tallies.hits[fact] = 0
    return entries


@inline
def settle(tallies: Tallies, entries: int) -> bool:
    """Whether the rows entered leave every fact as it was. Clears the tallies."""
    changed = 0
    for entry in range(entries):
        changed |= tallies.change[tallies.touched[entry]]
        tallies.change[tallies.touched[entry]] = 0
    return changed == 0
