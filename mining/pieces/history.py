"""What appending must know of a dataset, in forms that spare it a look at the old transactions.

Hashes are stored, so the way in which they are worked out must never change.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np
import polars as pl
import pyarrow.compute as pc
from numpy.typing import NDArray

from mining.core.arrays import Int64s, Mask, item_hashes
from mining.core.catalogue import Catalogue
from mining.core.context import Context
from mining.core.transactions import Transactions, in_batches, stretch
from mining.pieces.piece import Piece, facts_of

Hashes = NDArray[np.uint64]
Hashed = Literal["customers", "digests"]

LENGTH, DAY = -1, -2  # columns of a tally; the segments are numbered from 0


class Summary(NamedTuple):
    """Of one piece. Those of several pieces, put end to end, are the summary of them all."""

    items: Catalogue  # where pieces disagree on an item's label or category, each version is listed
    counts: Int64s  # for each, the transactions that hold it only thanks to this piece
    tally: pl.DataFrame  # by how many the transactions with a `value` in a `column` grow, as `count`


class Index(NamedTuple):
    summary: Summary
    customers: Hashes  # of those that no earlier piece has
    digests: Hashes  # the `digest_of` the file, if some of its transactions have no id to be known by


class History(Protocol):
    @property
    def outline(self) -> Transactions:
        """Has the dataset's columns, and need not have any transaction."""

    @property
    def summary(self) -> Summary: ...

    def knows(self, kind: Hashed, hashes: Hashes) -> Mask:
        """Which of these are in the `Index` of some piece."""

    def batches_with(self, ids: pl.Series) -> Iterable[tuple[int, Piece]]:
        """In order, at least those that hold any of these ids, each with the number of its piece."""


def tally_of(lengths: Int64s, context: Context) -> pl.DataFrame:
    """Lengths, and days since 1970, stand as text beside the values of segments."""
    columns = {LENGTH: pl.Series(lengths), **dict(enumerate(context.segments))}
    if context.dates is not None:
        columns[DAY] = context.dates.cast(pl.Date).to_physical()
    counts = [pc.value_counts(values.drop_nulls().rechunk().to_arrow()) for values in columns.values()]
    return pl.DataFrame(
        {
            "column": np.repeat(np.array(list(columns), np.int32), list(map(len, counts))),
            "value": pl.concat(pl.Series(each.field("values")).cast(pl.String) for each in counts),
            "count": np.concatenate([each.field("counts").to_numpy() for each in counts]),
        }
    )


def totals(tally: pl.DataFrame) -> pl.DataFrame:
    """With one row a value, the commonest first."""
    summed = tally.lazy().group_by("column", "value").sum().filter(pl.col("count") != 0)
    return summed.sort("count", "value", "column", descending=[True, False, False]).collect()


def concatenated(summaries: Sequence[Summary]) -> Summary:
    catalogues, counts, tallies = zip(*summaries, strict=True)
    attributes = [each.attributes for each in catalogues if each.attributes is not None]
    items = Catalogue(
        pl.concat((each.labels for each in catalogues), rechunk=True),
        pl.concat((each.keys for each in catalogues), rechunk=True),
        pl.concat(attributes, rechunk=True) if attributes else None,
        tuple(
            pl.concat(each, rechunk=True) for each in zip(*(c.categories for c in catalogues), strict=True)
        ),
    )
    return Summary(items, np.concatenate(counts), pl.concat(tallies))


def customers_of(context: Context) -> Hashes:
    customers = context.customers
    return np.empty(0, np.uint64) if customers is None else text_hashes(customers.drop_nulls().unique())


def stems_of(ids: pl.Series) -> Hashes:
    """The hashes of ids without their last two characters. A hundred consecutive ids share one."""
    return text_hashes(ids.str.head(-2).unique())


def digest_of(data: Transactions) -> Hashes:
    """One hash of all that the transactions hold, however their items are labelled."""
    digest, keys, amounts = hashlib.sha256(), text_hashes(data.catalogue.keys), data.context.amounts
    for some, cells in in_batches(data.rows.offsets):
        entries = keys.take(data.rows.items[cells])
        if amounts is not None:
            entries = item_hashes(entries ^ amounts[cells].to_numpy().view(np.uint64))
        digest.update(stretch(data.rows, some).sums(entries).data)
    for column in facts_of(data):
        digest.update(text_hashes(column.to_physical().cast(pl.String).fill_null("")).data)
    return np.frombuffer(digest.digest(), np.uint64, 1)


def text_hashes(texts: pl.Series) -> Hashes:
    """Polars' own hashes differ from one of its releases to the next."""
    array = texts.rechunk().to_arrow()
    offsets = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1, 8 * array.offset)
    padded = b"".join([array.buffers()[2], bytes(8)])
    words = np.ndarray((len(padded) - 7,), "<u8", padded, strides=(1,))  # one starts at each byte
    starts, left = offsets[:-1], np.diff(offsets)
    hashes, rows = item_hashes(left), np.arange(len(left))
    while (goes_on := left > 0).any():
        rows, starts, left = rows[goes_on], starts[goes_on], left[goes_on]
        hashes[rows] = item_hashes(
            hashes[rows] ^ words[starts] << (8 * np.maximum(8 - left, 0)).view(np.uint64)
        )
        starts, left = starts + 8, left - 8
    return np.asarray(hashes, np.uint64)
