"""The null models: sources of randomized copies of a dataset.

The whole matrix is randomized, and only then cut down to the items that are `kept` because they can matter.
Sample `number` depends on nothing but the data and the seed.
"""

from typing import Protocol

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.kernels.jit import kernel
from mining.kernels.transposition import grouped, sort_each, transpose
from mining.significance.samplers.bit_trades import MOST_ITEMS, pack, trade_bits, unpack
from mining.significance.samplers.curveball import Chain, trade_lists
from mining.significance.samplers.knowledge import Knowledge
from mining.significance.samplers.rng import below, stream_start

_TRADES_A_ROW = 10  # the customary 5, between uniformly drawn rows, leaves long rows unmixed
_FEWEST_TRADES = 1_000  # costs microseconds, and mixes small matrices that are hard to move


class Sampler(Protocol):
    def draw(self, number: int, flag: Int64s) -> Sets:
        """The rows of one sample. They are unfinished if the flag goes up."""


def trade_count(data: Transactions) -> int:
    return max(_TRADES_A_ROW * len(data), _FEWEST_TRADES) if len(data.rows.items) else 0


def _rows_by_stratum(strata: Int32s) -> Sets:
    return grouped(strata, int(strata.max()) + 1)


def _chain_for(data: Transactions, strata: Int32s) -> Chain:
    rows = _rows_by_stratum(strata)
    lengths = data.rows.lengths[rows.items]
    owners = Sets(offsets_of(lengths)[rows.offsets], np.repeat(rows.items, lengths))
    return Chain(owners, -(-trade_count(data) * rows.lengths // len(data)) * (owners.lengths > 0))


class SwapSampler:
    """Uniform over the matrices with the data's row sums, and its column sums in each stratum.

    One chain runs from the data to a hub, and every sample is a chain of the same length from that hub. The
    data is then just one more such sample (Besag and Clifford 1989), however slowly the chain mixes.
    """

    def __init__(
        self, data: Transactions, strata: Int32s, knowledge: Knowledge, kept: Mask, seed: int, flag: Int64s
    ) -> None:
        self._data, self._knowledge, self._kept, self._seed = data, knowledge, kept, seed
        self._chain = _chain_for(data, strata)
        self._hub: Sets | Int64s = data.rows
        if data.item_count <= MOST_ITEMS and not len(knowledge.items_of.items):
            self._hub = pack(data.rows, data.item_count)
            self._kept_bits = pack(Sets.from_lists([np.flatnonzero(kept).tolist()]), data.item_count)[0]
        self._hub = self._walk(0, flag)

    def draw(self, number: int, flag: Int64s) -> Sets:
        matrix = self._walk(number + 1, flag)
        if isinstance(matrix, Sets):
            return sort_each(matrix, self._kept)
        return unpack(matrix, self._kept_bits, self._data.item_counts[self._kept].sum())

    def _walk(self, stream: int, flag: Int64s) -> Sets | Int64s:
        state = stream_start(self._seed, stream)
        if isinstance(self._hub, Sets):
            rows = Sets(self._hub.offsets, self._hub.items.copy())
            trade_lists(rows, self._chain, self._knowledge, state, flag)
            return rows
        bits = self._hub.copy()
        trade_bits(bits, self._chain, state, flag)
        return bits


class ColumnSampler:
    """Permutes each attribute within strata, with missing as a value. Outside tables, each item is one."""

    def __init__(self, data: Transactions, strata: Int32s, kept: Mask, seed: int) -> None:
        self._seed, self._decks = seed, _rows_by_stratum(strata)
        self._offsets, attributes = offsets_of(data.item_counts * kept), _attribute_numbers(data)
        cells = pl.DataFrame({"item": data.rows.items, "stratum": np.repeat(strata, data.rows.lengths)})
        hands = cells.filter(kept[data.rows.items]).group_by("item", "stratum").len().sort("item", "stratum")
        hands = hands.with_columns(
            attribute=attributes[hands["item"].to_numpy()], start=offsets_of(hands["len"].to_numpy())[:-1]
        )
        hands = hands.sort("attribute", "stratum", "item").select("attribute", "stratum", "start", "len")
        self._hands = np.array(hands.cast(pl.Int64).to_numpy(), order="C")

    def draw(self, number: int, flag: Int64s) -> Sets:
        columns = Sets(self._offsets, np.empty(self._offsets[-1], np.int32))
        decks = Sets(self._decks.offsets, self._decks.items.copy())
        _deal_rows(self._hands, decks, columns.items, stream_start(self._seed, number + 1))
        return transpose(columns, len(decks.items))


def _attribute_numbers(data: Transactions) -> Int64s:
    if data.catalogue.attributes is None:
        return np.arange(data.item_count)
    numbers = data.catalogue.attributes.rank("dense").to_numpy().astype(np.int64) - 1
    cells = np.sort(data.rows.owners().astype(np.int64) << 32 | numbers[data.rows.items])
    if (cells[1:] == cells[:-1]).any():
        raise InvalidParameterError(
            "A transaction has two values of one column, so columns cannot be permuted. Use null_model swap.",
            reason="not_a_table",
            parameters=["null_model"],
        )
    return numbers


@kernel
def _deal_rows(hands: Int64s, decks: Sets, out: Int32s, state: int) -> None:
    """Give the items of each attribute different rows, by shuffling only as much of a deck as they take.

    A hand is an item's rows in one stratum: its attribute, the stratum, and its place and size in `out`.
    """
    deck, dealt = decks.items, 0
    for hand in range(len(hands)):
        attribute, stratum, start, size = hands[hand, 0], hands[hand, 1], hands[hand, 2], hands[hand, 3]
        if hand == 0 or attribute != hands[hand - 1, 0] or stratum != hands[hand - 1, 1]:
            dealt = decks.offsets[stratum]
        for cell in range(start, start + size):
            pick, state = below(decks.offsets[stratum + 1] - dealt, state)
            out[cell] = deck[dealt + pick]
            deck[dealt + pick], deck[dealt] = deck[dealt], out[cell]
            dealt += 1
