"""What one file brought to a dataset."""

from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int64s
from mining.core.transactions import Transactions


class Piece(NamedTuple):
    """Or a batch of one. It has a catalogue of its own, whose items match those of other pieces by key."""

    data: Transactions
    # For each transaction, its place in the whole. It is an earlier piece's if an order spans two files.
    places: Int64s
    gains: Int64s  # for each transaction, the items that it holds only thanks to this piece

    @classmethod
    def first(cls, data: Transactions, start: int = 0) -> "Piece":
        """`start` is where a batch lies in its piece."""
        return cls(data, np.arange(start, start + len(data)), data.rows.lengths)


def facts_of(data: Transactions) -> list[pl.Series]:
    """The columns that have a value for each transaction."""
    context = data.context
    columns = data.ids, context.customers, context.dates, *context.segments
    return [column for column in columns if column is not None]
