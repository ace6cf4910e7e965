"""Closed and maximal itemsets of few rows and many items, as in gene data, by enumerating sets of rows.

A closed itemset and the rows that hold it determine each other. So the closed sets of the transposed data,
with at least `min_count` members, are the supports that we want (as in Carpenter, by Pan and others), and the
ordinary search finds them with one candidate a row in place of one an item. A maximal itemset's support holds
no smaller one, so for those the search need not go on from a support.
"""

import math

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.query import UNLIMITED_LENGTH, Query
from mining.core.transactions import Transactions
from mining.itemsets import depth_first
from mining.itemsets.output import Output
from mining.itemsets.start import Start, start_from
from mining.itemsets.twins import earlier_twins
from mining.kernels.jit import kernel
from mining.kernels.machine import pointer, popcount, trailing_zeros
from mining.kernels.ordering import Journal
from mining.kernels.sifting import listed_in
from mining.kernels.sink import ENTRY

_MOST_ROWS = 128
_TABLED_ROWS = 10  # with so few, trying every set of rows takes less time than starting a search
_FEWEST_ITEMS = 200  # with fewer, the ordinary search is quick anyway
_GROWTH = 8  # an itemset has about this part of the items, at most, and takes an entry for each


def is_quicker(start: Start, query: Query) -> bool:
    """Smaller sets of rows are visited too, which pays only if most of `min_count` rows share an item."""
    n, counts = start.encoding.row_count, start.encoding.counts
    if (
        query.kind not in ("closed", "maximal")
        or query.is_constrained
        or n > _MOST_ROWS
        or len(counts) < _FEWEST_ITEMS
    ):
        return False
    by_count = enumerate(np.bincount(counts).tolist())
    shared = sum(items * math.comb(count, query.min_count) for count, items in by_count)
    return 2 * shared >= math.comb(n, query.min_count)


def _unpacked(by_item: Int64s, row_count: int) -> Mask:
    return np.unpackbits(by_item.view(np.uint8), axis=1, count=row_count, bitorder="little").view(np.bool_)


def _turned(by_item: Int64s, row_count: int) -> Transactions:
    rows = (np.flatnonzero(_unpacked(by_item, row_count)) % row_count).astype(np.int32)
    lengths, names = np.bitwise_count(by_item.view(np.uint64)), pl.Series(list(map(str, range(row_count))))
    return Transactions(Sets(offsets_of(lengths[:, 0] + lengths[:, 1]), rows), Catalogue(names, names))


def _by_row(by_item: Int64s, row_count: int) -> Int64s:
    bits = np.zeros((row_count, -(-len(by_item) // 64) * 64), np.bool_)
    bits[:, : len(by_item)] = _unpacked(by_item, row_count).T
    return np.packbits(bits, axis=1, bitorder="little").view(np.int64)


@kernel
def _judge(by_item: Int64s, supports: Sets, most_items: int, least_count: int, stays: Mask) -> None:
    """A support stays if it has at most so many items, and no other item is in `least_count` of its rows."""
    for number in range(len(stays)):
        low = high = held = 0
        for cell in range(supports.offsets[number], supports.offsets[number + 1]):
            row = supports.items[cell]
            low, high = low | (row < 64) << (row & 63), high | (row >= 64) << (row & 63)
        size = supports.offsets[number + 1] - supports.offsets[number]
        stays[number] = True
        for item in range(len(by_item) if size > least_count or most_items < len(by_item) else 0):
            common = popcount(by_item[item, 0] & low) + popcount(by_item[item, 1] & high)
            held += common == size
            if least_count <= common < size or held > most_items:
                stays[number] = False
                break


@kernel
def _list_itemsets(
    by_row: Int64s, items: Int32s, required: Int32s, supports: Sets, starts: Int64s, entries: Int32s
) -> None:
    """Write each support's itemset to a journal, and where it starts. With no `entries`, only the latter."""
    common = np.empty_like(by_row[0])
    words = pointer(common, 0)
    for number in range(len(starts) - 1):
        for word in range(len(common)):
            words[word] = -1
        for cell in range(supports.offsets[number], supports.offsets[number + 1]):
            row = pointer(by_row, supports.items[cell] * len(common))
            for word in range(len(common)):
                words[word] &= row[word]
        start, length = starts[number], len(required)
        for depth in range(length if len(entries) else 0):
            entries[start + depth, 1] = required[depth]
        for word in range(len(common)):
            while words[word] and len(entries):
                entries[start + length, 1] = items[64 * word + trailing_zeros(words[word])]
                words[word] &= words[word] - 1
                length += 1
            length += popcount(words[word])
        starts[number + 1] = start + length
        for depth in range(length if len(entries) else 0):
            entries[start + depth, 0] = depth
            entries[start + depth, 2] = (supports.offsets[number + 1] - supports.offsets[number]) * (
                depth + 1 == length
            )


def _journal(start: Start, by_row: Int64s, supports: Sets, tasks: Int64s, firsts: Int64s) -> Journal:
    """Of the supports' itemsets, given the first support of each task."""
    listing = by_row, start.encoding.items, np.array(start.required, np.int32)
    starts = np.zeros(len(supports.offsets), np.int64)
    _list_itemsets(*listing, supports, starts, np.empty((0, ENTRY), np.int32))
    entries = np.empty((starts[-1], ENTRY), np.int32)
    _list_itemsets(*listing, supports, starts, entries)
    return Journal(entries, tasks, starts[firsts])


class _Supports(Output):
    """Stands in for an output, and passes on the itemset of each support that is found."""

    def __init__(
        self, turned: Transactions, wanted: Query, output: Output, start: Start, by_row: Int64s
    ) -> None:
        limit = None if output.limit is None else output.limit - output.rows
        super().__init__(
            turned, wanted, output.control, limit=limit, keep=bool(output.keep or output.consume)
        )
        self.span, self.pause, self._output = output.span, output.pause, output
        self._start, self._by_row = start, by_row
        if self.keep:
            self.largest_journal = _GROWTH * output.largest_journal // len(start.encoding.items)

    def watch(self, has_idle_thread: bool) -> None:
        self._output.watch(has_idle_thread)

    def take(self, journal: Journal) -> None:
        if self.keep:
            rows, supports = listed_in(journal.entries)
            firsts = rows.searchsorted(journal.starts)
            self._output.take(_journal(self._start, self._by_row, supports, journal.tasks, firsts))


def _try_all(start: Start, by_item: Int64s, output: Output) -> None:
    """A set of rows is a support if adding any other row loses it an item."""
    query, n = output.query, start.encoding.row_count
    held = np.bincount(
        by_item[:, 0], minlength=1 << n
    )  # the items in just these rows, and then in all of them
    for row in range(n):
        halves = held.reshape(-1, 2, 1 << row)
        halves[:, 0] += halves[:, 1]
    subsets, bits, lengths = np.arange(1 << n)[:, None], 1 << np.arange(n), held + len(start.required)
    members = subsets & bits > 0
    is_listed = ((held[subsets | bits] == held[:, None]) == members).all(axis=1)
    is_listed &= (
        (members.sum(axis=1) >= query.min_count)
        & (query.min_length <= lengths)
        & (lengths <= query.max_length)
    )
    members = members[is_listed]
    supports = Sets(offsets_of(members.sum(axis=1)), members.nonzero()[1].astype(np.int32))
    if query.kind == "maximal":
        stays = np.empty(len(members), np.bool_)
        _judge(by_item, supports, len(by_item), query.min_count, stays)
        supports = supports.select(np.flatnonzero(stays))
    output.add(len(supports.offsets) - 1)
    if len(supports.items) and (output.keep or output.consume) and not output.is_past_limit:
        first = np.zeros(1, np.int64)
        output.take(_journal(start, _by_row(by_item, n), supports, first, first))


def branch_count(start: Start) -> int:
    """Of the search, or 0 if it is done in one step."""
    return start.encoding.row_count if start.encoding.row_count > _TABLED_ROWS else 0


def search(start: Start, output: Output) -> None:
    encoding, query, control = start.encoding, output.query, output.control
    n, width, is_maximal = encoding.row_count, len(encoding.items), query.kind == "maximal"
    by_item = encoding.bit_columns(words=2).reshape(width, 2)
    if not branch_count(start):
        _try_all(start, by_item, output)
        return
    fewest_items, most_items = (
        length - len(start.required) for length in (query.min_length, query.max_length)
    )
    columns = by_item
    if fewest_items <= 1 and most_items >= width:
        columns = by_item.compress(earlier_twins(by_item.ravel(), 2) < 0, axis=0)
    turned = _turned(columns, n)

    def stay(supports: Sets, _: Control) -> Mask:
        stays = np.empty(len(supports.offsets) - 1, np.bool_)
        _judge(columns, supports, most_items, query.min_count if is_maximal else n, stays)
        return stays

    if start.is_listed and fewest_items <= 0:
        start.run(output, lambda _: None)
    wanted = Query("closed", max(fewest_items, 1), min_length=query.min_count)
    if not output.is_past_limit and (root := start_from(turned, wanted, control)):
        by_row = _by_row(by_item, n) if output.keep or output.consume else by_item
        inner = _Supports(turned, wanted, output, start, by_row)
        inner.sieve = stay if is_maximal or most_items < width else None
        depth_first.prepare(root, turned, wanted, query.min_count if is_maximal else UNLIMITED_LENGTH)(inner)
        output.add(inner.rows)
        output.stops = inner.stops
