"""The null model of baskets: the choice of a walk, and the hub from which all samples start."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.kernels.transposition import grouped, sort_each
from mining.significance.samplers.bit_trades import MOST_ITEMS, pack, trade_bits, unpack
from mining.significance.samplers.curveball import Chain, trade_lists
from mining.significance.samplers.knowledge import Knowledge
from mining.significance.samplers.rng import stream_start
from mining.significance.samplers.shuffles import Plan, in_random_order, plan_for, shuffled

_TRADES_A_ROW = 10  # the customary 5, between uniformly drawn rows, leaves long rows unmixed
_FEWEST_TRADES = 1_000  # costs microseconds, and mixes small matrices that are hard to move
_PER_SWAP, _PER_TRADE = 7, 45  # measured costs, beside 1 for each cell that a trade reads
_ORDER_STREAM = 2**32  # past the number of any sample


def trade_count(data: Transactions) -> int:
    return max(_TRADES_A_ROW * len(data), _FEWEST_TRADES) if len(data.rows.items) else 0


def _chain_for(data: Transactions, strata: Int32s) -> Chain:
    rows = grouped(strata, int(strata.max()) + 1)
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
