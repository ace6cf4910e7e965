"""Curveball trades on rows kept as bits, for data with few items.

The items to deal are the XOR of two rows. Floyd's method draws which of them the first row gets, as a hand
of neighbouring bits, and a deposit spreads that hand over their places.
"""

import numpy as np

from mining.core.arrays import Int64s, Sets
from mining.core.control import Control
from mining.kernels.jit import inline, kernel
from mining.kernels.machine import (
    Pointer,
    deposit_bits,
    pointer,
    popcount,
    shift_right,
    step,
    trailing_zeros,
    wide,
)
from mining.significance.samplers.curveball import BATCH, Chain, draw_pairs, legs_of
from mining.significance.samplers.rng import below

MOST_ITEMS = 256  # with more words a row, lists are faster


def pack(rows: Sets, item_count: int) -> Int64s:
    """Two or four words for each row."""
    bits = np.zeros((len(rows.offsets) - 1, 2 if item_count <= 128 else 4), np.int64)
    np.bitwise_or.at(bits, (rows.owners(), rows.items >> 6), np.int64(1) << (rows.items & 63))
    return bits


def unpack(bits: Int64s, kept: Int64s, cells: int) -> Sets:
    """The rows again, with only the items whose bits are in `kept`, which fill this many cells."""
    rows = Sets(np.zeros(len(bits) + 1, np.int64), np.empty(cells, np.int32))
    _unpack(bits, kept, rows)
    return rows


def trade_bits(bits: Int64s, chain: Chain, state: int, control: Control) -> Int64s:
    """The rows after one walk."""
    bits, room = bits.copy(), np.zeros(2 * BATCH + bits.shape[1] + 1, np.int64)
    for leg in legs_of(chain, control):
        state = _trade_bits(bits, leg, room, state)
    return bits


@inline
def _draw_hand(hand: Pointer, size: int, pool: int, state: int) -> int:
    """Set `size` of the first `pool` bits, each choice as likely as any other."""
    word = 0
    last = pool - size
    while last < min(pool, 64):  # most pools fit one word, which stays in a register
        pick, state = below(last + 1, state)
        word |= 1 << pick | (word >> pick & 1) << last  # `last` stands in for a pick already taken
        last = step(last)
    hand[0] = word
    while last < pool:
        pick, state = below(last + 1, state)
        pick = last if hand[pick >> 6] >> (pick & 63) & 1 else pick
        hand[pick >> 6] |= 1 << (pick & 63)
        last = step(last)
    return state


@inline
def _trade_batch(bits: Pointer, width: int, pairs: Pointer, count: int, hand: Pointer, state: int) -> int:
    for pair in range(0, 2 * count, 2):
        a, b = pointer(bits, pairs[pair] * width), pointer(bits, pairs[pair + 1] * width)
        pool = own = 0
        for word in range(width):
            pool += popcount(a[word] ^ b[word])
            own += popcount(a[word] & ~b[word])
            hand[word] = 0
        # Draw the smaller hand; if that is the second row's, the first takes the rest.
        state = _draw_hand(hand, min(own, pool - own), pool, state)
        rest, dealt = -(2 * own > pool), 0
        for word in range(width):
            differing, low = a[word] ^ b[word], dealt & 63
            cards = shift_right(hand[dealt >> 6], low) | hand[(dealt >> 6) + 1] << 1 << (63 - low)
            a[word] = a[word] & b[word] | deposit_bits(cards ^ rest, differing)
            b[word] = a[word] ^ differing
            dealt += popcount(differing)
    return state


@kernel
def _trade_bits(bits: Int64s, chain: Chain, room: Int64s, state: int) -> int:
    words, width, pairs, hand = pointer(bits, 0), bits.shape[1], pointer(room, 0), pointer(room, 2 * BATCH)
    stratum, left = wide(0), chain.trades[0]
    while True:
        batch, stratum, left, state = draw_pairs(chain, stratum, left, pairs, state)
        if batch == 0:
            return state
        # A constant width unrolls the loops over words.
        if width == 2:
            state = _trade_batch(words, wide(2), pairs, batch, hand, state)
        else:
            state = _trade_batch(words, wide(4), pairs, batch, hand, state)


@kernel
def _unpack(bits: Int64s, kept: Int64s, rows: Sets) -> None:
    items, end = pointer(rows.items, 0), 0
    for row in range(len(bits)):
        for word in range(len(kept)):
            left = bits[row, word] & kept[word]
            while left:
                items[end] = 64 * word + trailing_zeros(left)
                left &= left - 1
                end += 1
        rows.offsets[row + 1] = end
