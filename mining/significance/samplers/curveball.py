"""Curveball trades (Strona et al. 2014) on rows kept as unsorted lists.

Two rows keep what they share and deal the rest at random, each getting as many items as it gave. A trade is
as likely as its reverse, so the chain is uniform over the matrices with these margins. That holds only if a
trade that changes nothing, or is undone, still counts as a step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, Sets
from mining.core.control import Control
from mining.kernels.jit import inline, kernel
from mining.kernels.machine import Pointer, pointer, prefetch, step, wide
from mining.significance.samplers.knowledge import Knowledge, enter_row, open_tallies, settle, tally_room
from mining.significance.samplers.rng import below

BATCH = 256  # pairs drawn at once, so that the memory reads of their rows overlap
_AHEAD = 6  # how many trades early a row is asked into the cache
_TRADES_A_LEG = 1 << 17


class Chain(NamedTuple):
    """One walk. Rows trade only within their stratum, and are drawn in proportion to their length."""

    owners: Sets  # for each stratum, the row of each of its cells
    trades: Int64s  # by stratum


class Room(NamedTuple):
    pairs: Int64s  # the rows of a batch of trades
    marks: Int64s  # for each item, its place in the shorter row, counted from a base that only grows
    spare: Int32s  # the places of shared items, then a copy of both rows
    tallies: Int64s


def legs_of(chain: Chain, control: Control) -> Iterator[Chain]:
    """The walk in legs that are short enough to stop between."""
    legs = int(chain.trades.sum()) // _TRADES_A_LEG + 1
    for leg in control.batches(legs, 1):
        yield Chain(chain.owners, chain.trades * leg.stop // legs - chain.trades * leg.start // legs)


def trade_lists(rows: Sets, chain: Chain, knowledge: Knowledge, state: int, control: Control) -> Sets:
    """The rows after one walk."""
    rows, width = Sets(rows.offsets, rows.items.copy()), len(knowledge.facts_of.offsets)
    for leg in legs_of(chain, control):
        room = Room(
            np.zeros(2 * (BATCH + _AHEAD), np.int64),
            np.zeros(width, np.int64),
            np.empty(3 * width, np.int32),
            tally_room(knowledge),
        )
        state = _trade_lists(rows, leg, knowledge, room, state)
    return rows


@inline
def draw_pairs(
    chain: Chain, stratum: int, left: int, pairs: Pointer, state: int
) -> tuple[int, int, int, int]:
    """The rows of the next trades, of which `left` remain in this stratum. Returns their number first."""
    while left == 0 and stratum + 1 < len(chain.trades):
        stratum += 1
        left = chain.trades[stratum]
    batch, first = min(left, BATCH), chain.owners.offsets[stratum]
    owner, size = pointer(chain.owners.items, first), chain.owners.offsets[stratum + 1] - first
    for place in range(2 * batch):
        cell, state = below(size, state)
        pairs[place] = owner[cell]
    return batch, stratum, left - batch, state


@inline
def _share(short: Pointer, few: int, long: Pointer, many: int, marks: Pointer, base: int, at: Pointer) -> int:
    """Move the items that both rows hold to the front of each, and return their number."""
    place = 0
    while place < few:
        marks[short[place]] = base + place
        place = step(place)
    shared = 0
    place = 0
    while place < many:
        at[shared] = place
        shared += marks[long[place]] >= base
        place = step(place)
    front = 0
    while front < shared:
        item, displaced = long[at[front]], short[front]
        long[at[front]] = long[front]
        short[marks[item] - base] = displaced
        marks[displaced] = marks[item]
        short[front] = long[front] = item
        front = step(front)
    return shared


@inline
def _deal(short: Pointer, few: int, gap: int, many: int, state: int) -> int:
    """Shuffle two runs, `gap` apart, as if they were one, until the first is settled."""
    place = 0
    while place < few:
        pick, state = below(few + many - place, state)
        pick += place
        pick += gap * (pick >= few)
        short[place], short[pick] = short[pick], short[place]
        place = step(place)
    return state


@inline
def _copy(source: Pointer, target: Pointer, length: int) -> None:
    for place in range(length):
        target[place] = source[place]


@kernel
def _trade_lists(rows: Sets, chain: Chain, knowledge: Knowledge, room: Room, state: int) -> int:
    offsets, cells, tiles = pointer(rows.offsets, 0), pointer(rows.items, 0), pointer(knowledge.row_tiles, 0)
    pairs, marks = pointer(room.pairs, 0), pointer(room.marks, 0)
    places, before = pointer(room.spare, 0), pointer(room.spare, len(room.marks))
    tallies, guarded = open_tallies(knowledge, room.tallies), len(knowledge.items_of.items) > 0
    base, stratum, left = 1, wide(0), chain.trades[0]
    while True:
        batch, stratum, left, state = draw_pairs(chain, stratum, left, pairs, state)
        if batch == 0:
            return state
        for place in range(2 * batch):
            prefetch(pointer(offsets, pairs[place]))
        for pair in range(0, 2 * batch, 2):
            for row in pairs[pair + 2 * _AHEAD], pairs[pair + 2 * _AHEAD + 1]:
                prefetch(pointer(cells, offsets[row]))
                prefetch(pointer(cells, offsets[row + 1] - 1))
            a, b = pairs[pair], pairs[pair + 1]
            flip = (a ^ b) * (offsets[a + 1] - offsets[a] > offsets[b + 1] - offsets[b])
            a, b = a ^ flip, b ^ flip
            short, few = pointer(cells, offsets[a]), offsets[a + 1] - offsets[a]
            long, many = pointer(cells, offsets[b]), offsets[b + 1] - offsets[b]
            shared = _share(short, few, long, many, marks, base, places)
            base += few
            entries = 0
            if guarded:
                _copy(short, before, few)
                _copy(long, pointer(before, few), many)
                entries = enter_row(tallies, entries, short, few, tiles[a], -1)
                entries = enter_row(tallies, entries, long, many, tiles[b], -1)
            gap = offsets[b] + shared - offsets[a + 1]
            state = _deal(pointer(short, shared), few - shared, gap, many - shared, state)
            if entries:
                entries = enter_row(tallies, entries, short, few, tiles[a], 1)
                entries = enter_row(tallies, entries, long, many, tiles[b], 1)
                if not settle(tallies, entries):
                    _copy(before, short, few)
                    _copy(pointer(before, few), long, many)
