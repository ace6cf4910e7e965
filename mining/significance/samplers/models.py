"""The null models: sources of randomized copies of a dataset.

The whole matrix is randomized, and only then cut down to the items that are `kept` because they can matter.
Sample `number` depends on nothing but the data and the seed.
"""

from typing import Protocol

import numpy as np

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.kernels.jit import kernel
from mining.kernels.transposition import sort_each, transpose
from mining.significance.samplers.bit_trades import MOST_ITEMS, pack, trade_bits, unpack
from mining.significance.samplers.curveball import trade_lists
from mining.significance.samplers.knowledge import Knowledge
from mining.significance.samplers.rng import below, stream_start

_TRADES_A_ROW = 10  # the customary 5, between uniformly drawn rows, leaves long rows unmixed
_FEWEST_TRADES = 1_000  # costs microseconds, and mixes small matrices that are hard to move


class Sampler(Protocol):
    def draw(self, number: int, flag: Int64s) -> Sets:
        """The rows of one sample. They are unfinished if the flag goes up."""


def trade_count(data: Transactions) -> int:
    return max(_TRADES_A_ROW * len(data), _FEWEST_TRADES) if len(data.rows.items) else 0


class SwapSampler:
    """Uniform over the matrices with the data's row and column sums.

    One chain runs from the data to a hub, and every sample is a chain of the same length from that hub. The
    data is then just one more such sample (Besag and Clifford 1989), however slowly the chain mixes.
    """

    def __init__(self, data: Transactions, knowledge: Knowledge, kept: Mask, seed: int, flag: Int64s) -> None:
        self._data, self._knowledge, self._kept, self._seed = data, knowledge, kept, seed
        self._owners, self._trades = data.rows.owners(), trade_count(data)
        self._hub: Sets | Int64s = data.rows
        if data.item_count <= MOST_ITEMS and not len(knowledge.items_of.items):
            self._hub = pack(data.rows, data.item_count)
            self._kept_bits = pack(Sets.from_lists([np.flatnonzero(kept).tolist()]), data.item_count)[0]
        self._hub = self._walk(0, flag)

    def draw(self, number: int, flag: Int64s) -> Sets:
        matrix = self._walk(number + 1, flag)
        if isinstance(matrix, Sets):
            return sort_each(matrix, self._data.item_count, self._kept)
        return unpack(matrix, self._kept_bits, self._data.item_counts[self._kept].sum())

    def _walk(self, stream: int, flag: Int64s) -> Sets | Int64s:
        state = stream_start(self._seed, stream)
        if isinstance(self._hub, Sets):
            rows = Sets(self._hub.offsets, self._hub.items.copy())
            trade_lists(rows, self._owners, self._knowledge, self._trades, state, flag)
            return rows
        bits = self._hub.copy()
        trade_bits(bits, self._owners, self._trades, state, flag)
        return bits


class ColumnSampler:
    """Permutes each attribute on its own, with missing as a value. Outside tables, each item is one."""

    def __init__(self, data: Transactions, kept: Mask, seed: int) -> None:
        self._row_count, self._seed = len(data), seed
        self._offsets = offsets_of(data.item_counts * kept)
        attributes = _attribute_numbers(data)
        order = np.argsort(attributes, kind="stable").astype(np.int32)
        self._attributes = Sets(offsets_of(np.bincount(attributes)), order)

    def draw(self, number: int, flag: Int64s) -> Sets:
        columns = Sets(self._offsets, np.empty(self._offsets[-1], np.int32))
        deck = np.arange(self._row_count, dtype=np.int32)
        _deal_rows(self._attributes, deck, columns, stream_start(self._seed, number + 1))
        return transpose(columns, self._row_count)


def _attribute_numbers(data: Transactions) -> Int64s:
    if data.catalogue.attributes is None:
        return np.arange(data.item_count)
    numbers = data.catalogue.attributes.rank("dense").to_numpy().astype(np.int64) - 1
    cells = np.sort(data.rows.owners().astype(np.int64) << 32 | numbers[data.rows.items])
    if (cells[1:] == cells[:-1]).any():
        raise InvalidParameterError(
            "A transaction has two values of one column, so columns cannot be permuted. Use null_model swap."
        )
    return numbers


@kernel
def _deal_rows(attributes: Sets, deck: Int32s, columns: Sets, state: int) -> None:
    """Give the items of each attribute different rows, by shuffling only as much of the deck as they take."""
    for attribute in range(len(attributes.offsets) - 1):
        dealt = 0
        for place in range(attributes.offsets[attribute], attributes.offsets[attribute + 1]):
            item = attributes.items[place]
            for cell in range(columns.offsets[item], columns.offsets[item + 1]):
                pick, state = below(len(deck) - dealt, state)
                columns.items[cell] = deck[dealt + pick]
                deck[dealt + pick], deck[dealt] = deck[dealt], columns.items[cell]
                dealt += 1
