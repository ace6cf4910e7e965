"""The null models: sources of randomized copies of a dataset.

The whole matrix is randomized, and only then cut down to the items that are `kept` because they can matter.
Sample `number` depends on nothing but the data and the seed.
"""

from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.kernels.jit import kernel
from mining.kernels.transposition import grouped, sort_each, transpose
from mining.significance.samplers.bit_trades import MOST_ITEMS, pack, trade_bits, unpack
from mining.significance.samplers.curveball import Chain, trade_lists
from mining.significance.samplers.knowledge import Knowledge
from mining.significance.samplers.rng import below, stream_start
from mining.significance.samplers.shuffles import Plan, in_random_order, plan_for, shuffled

_TRADES_A_ROW = 10  # the customary 5, between uniformly drawn rows, leaves long rows unmixed
_FEWEST_TRADES = 1_000  # costs microseconds, and mixes small matrices that are hard to move
_PER_SWAP, _PER_TRADE = 7, 45  # measured costs, beside 1 for each cell that a trade reads
_ORDER_STREAM = 2**32  # past the number of any sample


class Sampler(Protocol):
    def draw(self, number: int, control: Control) -> Sets:
        """The rows of one sample. Their items may be in any order, and may include some that are not kept."""

    def as_transactions(self, rows: Sets, control: Control) -> Transactions:
        """What `draw` gave, in rising order and with only the kept items."""


def trade_count(data: Transactions) -> int:
    return max(_TRADES_A_ROW * len(data), _FEWEST_TRADES) if len(data.rows.items) else 0


def _rows_by_stratum(strata: Int32s) -> Sets:
    return grouped(strata, int(strata.max()) + 1)


def _chain_for(data: Transactions, strata: Int32s) -> Chain:
    rows = _rows_by_stratum(strata)
    lengths = data.rows.lengths[rows.items]
    owners = Sets(offsets_of(lengths)[rows.offsets], np.repeat(rows.items, lengths))
    return Chain(owners, -(-trade_count(data) * rows.lengths // len(data)) * (owners.lengths > 0))


def _are_shuffles_quicker(data: Transactions, plan: Plan) -> bool:
    lengths = data.rows.lengths  # a trade reads rows that are drawn in proportion to their length
    a_trade = _PER_TRADE + int(lengths @ lengths) / max(len(data.rows.items), 1)
    return _PER_SWAP * plan.swaps < a_trade * trade_count(data)


class SwapSampler:
    """Uniform over the matrices with the data's row sums, and its column sums in each stratum.

    One walk leads from the data to a hub, and every sample is a like walk from that hub. The data is then
    just one more such sample (Besag and Clifford 1989), however slowly the walks mix.
    """

    def __init__(
        self,
        data: Transactions,
        strata: Int32s,
        knowledge: Knowledge,
        kept: Mask,
        seed: int,
        control: Control,
    ) -> None:
        self._seed, is_free = seed, not len(knowledge.items_of.items)
        self._catalogue, self._kept = data.catalogue, kept
        self._unpack: Callable[[Int64s], Sets] | None = None
        self._walk: Callable[[Any, int, Control], Any]
        start: Sets | Int64s = data.rows
        if is_free and data.item_count <= MOST_ITEMS:
            chain, cells = _chain_for(data, strata), int(data.item_counts[kept].sum())
            kept_bits = pack(Sets.from_lists([np.flatnonzero(kept).tolist()]), data.item_count)[0]
            start = pack(data.rows, data.item_count)
            self._walk = lambda bits, state, control: trade_bits(bits, chain, state, control)
            self._unpack = lambda bits: unpack(bits, kept_bits, cells)
        elif is_free and _are_shuffles_quicker(data, plan := plan_for(data, strata, control.stage(0.2))):
            control.stage(0.1)
            start = in_random_order(data.rows, stream_start(seed, _ORDER_STREAM))
            self._walk = lambda rows, state, control: shuffled(rows, data.item_count, plan, state, control)
        else:
            chain = _chain_for(data, strata)
            self._walk = lambda rows, state, control: trade_lists(rows, chain, knowledge, state, control)
        self._hub = self._walk(start, stream_start(seed, 0), control.stage(1))

    def draw(self, number: int, control: Control) -> Sets:
        matrix = self._walk(self._hub, stream_start(self._seed, number + 1), control)
        return self._unpack(matrix) if self._unpack else cast(Sets, matrix)

    def as_transactions(self, rows: Sets, control: Control) -> Transactions:
        return Transactions(rows if self._unpack else sort_each(rows, self._kept, control), self._catalogue)


class ColumnSampler:
    """Permutes each attribute within strata, with missing as a value. Outside tables, each item is one."""

    def __init__(self, data: Transactions, strata: Int32s, kept: Mask, seed: int) -> None:
        self._seed, self._catalogue, self._decks = seed, data.catalogue, _rows_by_stratum(strata)
        self._offsets, attributes = offsets_of(data.item_counts * kept), _attribute_numbers(data)
        cells = pl.DataFrame({"item": data.rows.items, "stratum": np.repeat(strata, data.rows.lengths)})
        hands = cells.filter(kept[data.rows.items]).group_by("item", "stratum").len().sort("item", "stratum")
        hands = hands.with_columns(
            attribute=attributes[hands["item"].to_numpy()], start=offsets_of(hands["len"].to_numpy())[:-1]
        )
        hands = hands.sort("attribute", "stratum", "item").select("attribute", "stratum", "start", "len")
        self._hands = np.array(hands.cast(pl.Int64).to_numpy(), order="C")

    def draw(self, number: int, control: Control) -> Sets:
        columns = Sets(self._offsets, np.empty(self._offsets[-1], np.int32))
        decks = Sets(self._decks.offsets, self._decks.items.copy())
        _deal_rows(self._hands, decks, columns.items, stream_start(self._seed, number + 1))
        return transpose(columns, len(decks.items), control)

    def as_transactions(self, rows: Sets, control: Control) -> Transactions:
        return Transactions(rows, self._catalogue)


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
