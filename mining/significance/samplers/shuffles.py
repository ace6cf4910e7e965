"""Randomizing sparse data by shuffling the cells of a few rows at a time.

A round deals the rows of each stratum into random blocks of at most 64, so that one word says which rows of a
block hold an item. It then runs a Fisher-Yates shuffle over the block's cells, and skips each swap that would
put an item twice into a row. On sparse data few are skipped, so a few rounds mix as well as many trades.

Every swap is as likely as its reverse, and a coin decides whether a shuffle takes its steps forwards or
backwards. So a round is as likely as its reverse too, and is uniform over the arrangements of the cells. Each
matrix has equally many of those, provided that a chain starts with each row in a random order.
"""

from typing import NamedTuple

import numpy as np
from numba import types

from mining.core.arrays import Floats, Int32s, Int64s, Sets, offsets_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.evidence.margins import counts_by_stratum
from mining.kernels.jit import inline, kernel
from mining.kernels.machine import Pointer, local_array, pointer, prefetch
from mining.kernels.transposition import grouped
from mining.kernels.vectors import CELLS, copy_cells, fill_cells
from mining.significance.samplers.rng import below

_ROWS_A_BLOCK = 64
# The chance that a walk leaves in place the cell that is hardest to move. Two walks lead to each sample.
_STAYS = 0.1
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 30
_CELLS_A_BATCH = 1 << 21
_block_words = local_array(types.int64, _ROWS_A_BLOCK)


class Plan(NamedTuple):
    """The blocks of one walk, in turn. Each takes rows at random from those that its stratum has left."""

    rows: Int32s  # those that hold an item, by stratum
    starts: Int64s  # of each block, in `rows`
    stops: Int64s
    ends: Int64s  # of its stratum
    swaps: int  # that the walk tries


def plan_for(data: Transactions, strata: Int32s, control: Control) -> Plan:
    """It depends on the margins alone, which every sample shares with the data."""
    lengths, used = data.rows.lengths, np.flatnonzero(data.rows.lengths).astype(np.int32)
    members, cells = grouped(strata[used], int(strata.max()) + 1), np.bincount(strata, lengths)
    rounds = _rounds(data, strata, members.lengths, control) * (members.lengths > 1)
    blocks = -(-members.lengths // _ROWS_A_BLOCK)
    stratum = np.repeat(np.arange(len(blocks)), rounds * blocks)
    number = (np.arange(len(stratum)) - offsets_of(rounds * blocks)[stratum]) % blocks[stratum]
    starts, stops = (
        members.offsets[stratum] + members.lengths[stratum] * edge // blocks[stratum]
        for edge in (number, number + 1)
    )
    return Plan(used[members.items], starts, stops, members.offsets[stratum + 1], int(rounds @ cells))


def _rounds(data: Transactions, strata: Int32s, row_counts: Int64s, control: Control) -> Int64s:
    """For each stratum, enough to move its commonest item out of its longest row."""
    _, of_cell, counts = counts_by_stratum(data, strata, control)
    lengths, (commonest, longest) = data.rows.lengths, np.zeros((2, len(row_counts)), np.int64)
    np.maximum.at(commonest, of_cell, counts.astype(np.int64))
    np.maximum.at(longest, strata, lengths)
    cells = np.maximum(np.bincount(strata, lengths), 1)

    def blocked(owners: Int32s, sizes: Int32s | Int64s, other: Int64s) -> Floats:
        """The share of a stratum's cells whose row holds that item, or whose item is in that row."""
        odds = sizes * (other / cells)[owners]
        return np.bincount(owners, sizes * odds / np.hypot(1, odds), len(cells)) / cells

    elsewhere = np.minimum(_ROWS_A_BLOCK / np.maximum(row_counts, 1), 1) * cells
    leaves = np.where(row_counts > _ROWS_A_BLOCK, elsewhere / (elsewhere + longest), 1)
    moves = leaves * (1 - blocked(strata, lengths, commonest)) * (1 - blocked(of_cell, counts, longest))
    rounds = np.log(_STAYS) / np.log1p(-moves.clip(1e-9, 1 - 1e-9))
    return np.asarray(np.ceil(rounds).clip(_FEWEST_ROUNDS, _MOST_ROUNDS).astype(np.int64))


def in_random_order(rows: Sets, state: int) -> Sets:
    """A copy with the items of each row shuffled."""
    rows = Sets(rows.offsets, rows.items.copy())
    _shuffle_each(rows, state)
    return rows


def shuffled(rows: Sets, item_count: int, plan: Plan, state: int, control: Control) -> Sets:
    """The rows after one walk."""
    items = np.concatenate([rows.items, np.zeros(CELLS, np.int32)])  # vectors read past a row's end
    plan, holders = plan._replace(rows=plan.rows.copy()), np.zeros(item_count, np.int64)
    room = np.empty((2, min(_ROWS_A_BLOCK * item_count, len(items)) + CELLS), np.int32)
    blocks = len(plan.starts)
    for batch in control.batches(blocks, _CELLS_A_BATCH * blocks // max(plan.swaps, 1) + 1):
        state = _shuffle_blocks(
            Sets(rows.offsets, items), plan, batch.start, batch.stop, holders, room, state
        )
    return Sets(rows.offsets, items[:-CELLS])


@inline
def _draw(deck: Pointer, drawn: int, size: int, state: int) -> int:
    """Move a random choice of a deck's cards to its front."""
    for place in range(drawn):
        pick, state = below(size - place, state)
        deck[place], deck[place + pick] = deck[place + pick], deck[place]
    return state


@kernel
def _shuffle_each(rows: Sets, state: int) -> None:
    for row in range(len(rows.offsets) - 1):
        length = rows.offsets[row + 1] - rows.offsets[row]
        state = _draw(pointer(rows.items, rows.offsets[row]), length, length, state)


@inline
def _collect(
    offsets: Pointer,
    items: Pointer,
    rows: Pointer,
    count: int,
    deck: Pointer,
    slots: Pointer,
    shifts: Pointer,
) -> int:
    """Lay the rows' cells end to end, each with its row's slot in the block. Returns their number.

    `shifts` say how far each row has moved.
    """
    for slot in range(count):
        prefetch(pointer(items, offsets[rows[slot]]))
    size = 0
    for slot in range(count):
        start, length, done = offsets[rows[slot]], offsets[rows[slot] + 1] - offsets[rows[slot]], 0
        while done < length:
            copy_cells(pointer(deck, size + done), pointer(items, start + done))
            fill_cells(pointer(slots, size + done), np.int32(slot))
            done += CELLS
        shifts[slot] = start - size
        size += length
    return size


@inline
def _shuffle(deck: Pointer, slots: Pointer, size: int, holders: Pointer, state: int) -> int:
    for cell in range(size):
        holders[deck[cell]] |= 1 << slots[cell]
    is_backwards, state = below(2, state)
    own, direction = is_backwards * (size - 1), 1 - 2 * is_backwards
    for _ in range(size):
        other, state = below(size - own, state)
        other += own
        x, y, a, b = deck[own], deck[other], 1 << slots[own], 1 << slots[other]
        with_x, with_y = holders[x], holders[y]
        # All ones if the swap is made. A branch would be guessed wrong too often.
        made = -(((with_x & b | with_y & a) & (a ^ b)) == 0)
        holders[x], holders[y] = with_x ^ (a ^ b) & made, with_y ^ (a ^ b) & made
        deck[own], deck[other] = x ^ (x ^ y) & made, y ^ (x ^ y) & made
        own += direction
    return state


@kernel
def _shuffle_blocks(
    sets: Sets, plan: Plan, first: int, last: int, holders: Int64s, room: Int32s, state: int
) -> int:
    offsets, items, held = pointer(sets.offsets, 0), pointer(sets.items, 0), pointer(holders, 0)
    deck, slots, shifts = pointer(room, 0), pointer(room, room.shape[1]), _block_words()
    for block in range(first, last):
        start = plan.starts[block]
        rows, count = pointer(plan.rows, start), plan.stops[block] - start
        state = _draw(rows, count, plan.ends[block] - start, state)
        size = _collect(offsets, items, rows, count, deck, slots, shifts)
        state = _shuffle(deck, slots, size, held, state)
        for cell in range(size):
            items[cell + shifts[slots[cell]]] = item = deck[cell]
            held[item] = 0
    return state
