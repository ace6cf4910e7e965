"""What a dataset holds already of a file's transactions, and what is left for the file to add."""

from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int64s, Mask, Sets, offsets_of
from mining.core.context import Context
from mining.core.transactions import Transactions
from mining.pieces.history import History, tally_of
from mining.pieces.joining import join_facts
from mining.pieces.piece import Piece, facts_of

_IS_ALIKE = (pl.col("amount") - pl.col("amount_right")).abs() < 1e-6


class Remainder(NamedTuple):
    piece: Piece  # with the file's catalogue
    counts: Int64s  # as in a `Summary`, and so is the tally
    tally: pl.DataFrame
    context: Context  # of the piece's transactions, as they are in the whole


class Overlap:
    """`is_repeat`, and the `context` that the dataset has, go by the file's transactions."""

    def __init__(self, history: History, data: Transactions, is_named: pl.Series | None) -> None:
        self._data = data
        self._places, self._lengths = np.full(len(data), -1), np.zeros(len(data), np.int64)
        self._facts: list[tuple[Int64s, list[pl.Series]]] = []
        cells = []
        if data.ids is not None and is_named is not None and is_named.any():
            named = data.ids.to_frame("id").with_row_index("row").filter(is_named)
            for number, batch in history.batches_with(named["id"]):
                assert batch.data.ids is not None
                pairs = batch.data.ids.to_frame("id").with_row_index("old").join(named, on="id")
                if len(pairs):
                    old, rows = (pairs[name].cast(int).to_numpy() for name in ("old", "row"))
                    self._places[rows] = batch.places[old]
                    self._lengths[rows] += batch.gains[old]
                    self._facts.append((rows, facts_of(met := batch.data.select(old))))
                    cells.append(_cells(met, rows).with_columns(piece=number))
        self.rows = np.flatnonzero(self._places >= 0)  # those whose id it has
        self.context = self._context_with()
        self._is_held, self.is_repeat = np.zeros(len(data.rows.items), np.bool_), self._places >= 0
        self._stays = ~self._is_held  # the entries that the piece needs
        self._replaced = np.zeros(len(self._stays))  # what the dataset has of an amount that is sent anew
        if cells:
            self._compare(pl.concat(cells))

    def _compare(self, old: pl.DataFrame) -> None:
        """Find which entries the dataset holds already, and which transactions are sent again.

        An order is sent again if one of its two versions lies within the other, amounts included. Otherwise
        the new lines go on from the old ones, and amounts add up as they do in one file. But if most of the
        known orders are sent again, two exports overlap: the others were edited, and take their new amounts.
        """
        new = _cells(self._data.select(self.rows), self.rows).with_columns(
            cell=self._data.rows.cells_of(self.rows)
        )
        whole = old.group_by("row", "key").agg(pl.col("amount").sum())
        held = new.join(whole, on=["row", "key"])
        self._is_held[held["cell"].to_numpy()] = True

        # An order that spans two files may come again as either part, or whole.
        old = pl.concat([old, whole.with_columns(piece=-1)]).with_columns(size=pl.len().over("row", "piece"))
        pairs = new.with_columns(size=pl.len().over("row")).join(old, on=["row", "key"])
        alike = pairs.filter(_IS_ALIKE).group_by("row", "piece")
        is_within = (pl.len() == pl.first("size")) | (
            (pl.len() == pl.first("size_right")) & (pl.first("piece") < 0)
        )
        again: Mask = self._data.rows.lengths == 0
        again[alike.agg(is_within=is_within).filter("is_within")["row"].to_numpy()] = True
        self.is_repeat &= again
        self._stays = ~(self._is_held & np.repeat(self.is_repeat, self._data.rows.lengths))
        if 2 * self.is_repeat.sum() > len(self.rows):
            self._stays[held.filter(_IS_ALIKE)["cell"].to_numpy()] = False
            self._replaced[held["cell"].to_numpy()] = held["amount_right"].to_numpy()

    def remainder(self, count: int) -> Remainder:
        """`count` is how many transactions the dataset has."""
        data, is_new, places = self._data, self._places < 0, self._places.copy()
        places[is_new] = count + np.arange(is_new.sum())
        if not len(self.rows):
            return Remainder(
                Piece(data, places, data.rows.lengths),
                data.item_counts,
                tally_of(data.rows.lengths, data.context),
                data.context,
            )
        stays, replaced = self._stays, self._replaced
        lengths, gains = data.rows.sums(stays), data.rows.sums(~self._is_held)
        kept = np.flatnonzero(is_new | (lengths > 0))
        part = Transactions(
            Sets(offsets_of(lengths[kept]), data.rows.items[stays]),
            data.catalogue,
            data.ids_of(kept),
            data.context.select(kept).with_amounts(data.context, lambda amounts: (amounts - replaced)[stays]),
        )
        continued, after = kept[~is_new[kept]], self._context_with((kept, facts_of(part))).select(kept)
        lost = tally_of(self._lengths[continued], self.context.select(continued))
        tally = pl.concat(
            [tally_of((self._lengths + gains)[kept], after), lost.with_columns(-pl.col("count"))]
        )
        counts = np.bincount(data.rows.items[~self._is_held], minlength=data.item_count)
        return Remainder(Piece(part, places[kept], gains[kept]), counts, tally, after)

    def _context_with(self, *more: tuple[Int64s, list[pl.Series]]) -> Context:
        return join_facts(self._data, len(self._data), [*self._facts, *more].copy)[1]


def _cells(data: Transactions, rows: Int64s) -> pl.DataFrame:
    """A line for each entry. `rows` names the transactions."""
    amounts, items = data.context.amounts, data.rows.items
    return pl.DataFrame(
        {
            "row": np.repeat(rows, data.rows.lengths),
            "key": data.catalogue.keys.gather(items),
            "amount": np.zeros(len(items)) if amounts is None else amounts,
        }
    )
