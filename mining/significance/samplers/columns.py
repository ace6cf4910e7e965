"""The null model of a table, whose columns are shuffled apart from each other."""

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.kernels.jit import kernel
from mining.kernels.transposition import grouped, transpose
from mining.significance.samplers.rng import below, stream_start


class ColumnSampler:
    """Permutes each attribute within strata, with missing as a value. Outside tables, each item is one."""

    def __init__(self, data: Transactions, strata: Int32s, kept: Mask, seed: int) -> None:
        self._seed, self._catalogue = seed, data.catalogue
        self._decks = grouped(strata, int(strata.max()) + 1)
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
