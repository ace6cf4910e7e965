"""Closed and maximal itemsets of few rows and many items, as in gene data, by enumerating sets of rows.

A closed itemset and the rows that hold it determine each other. So the closed sets of the transposed data,
with at least `min_count` members, are the supports that we want (as in Carpenter, by Pan and others), and the
ordinary search finds them with one candidate a row in place of one an item.
"""

import math

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Mask, Sets
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets import depth_first
from mining.itemsets.output import Output
from mining.itemsets.start import Start, start_from
from mining.kernels.jit import kernel
from mining.kernels.machine import Record, pointer, popcount, trailing_zeros
from mining.kernels.ordering import arrange
from mining.kernels.sink import claim, emit, push, should_stop
from mining.kernels.transposition import transpose

_MOST_ROWS = 128
_FEWEST_ITEMS = 200  # with fewer, the ordinary search is quick anyway
_SETS_A_TASK = 1 << 10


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
    shared = sum(math.comb(count, query.min_count) for count in counts.tolist())
    return 2 * shared >= math.comb(n, query.min_count)


def _packed(sets: Sets, words: int) -> Int64s:
    bits = np.zeros((len(sets.offsets) - 1, 64 * words), np.bool_)
    bits[sets.owners(), sets.items] = True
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
def _list_itemsets(by_row: Int64s, items: Int32s, supports: Sets, common: Int64s, sink: Record) -> None:
    words, total = pointer(common, 0), len(supports.offsets) - 1
    for first in range(0, total, _SETS_A_TASK):
        if should_stop(sink) or not claim(sink):
            continue
        sink.progress = first / total
        for number in range(first, min(first + _SETS_A_TASK, total)):
            for word in range(len(common)):
                words[word] = -1
            for cell in range(supports.offsets[number], supports.offsets[number + 1]):
                row = pointer(by_row, supports.items[cell] * len(common))
                for word in range(len(common)):
                    words[word] &= row[word]
            length = sink.start_length
            for word in range(len(common)):
                while words[word]:
                    push(sink, length, items[64 * word + trailing_zeros(words[word])])
                    words[word] &= words[word] - 1
                    length += 1
            emit(sink, length, 0, supports.offsets[number + 1] - supports.offsets[number])


def search(start: Start, output: Output) -> None:
    encoding, query, control = start.encoding, output.query, output.control
    n, width, (offsets, ranks) = encoding.row_count, len(encoding.items), encoding.ranked_rows
    rows = Sets(offsets, ranks[: offsets[-1]])
    names = pl.int_range(n, eager=True).cast(pl.String)
    turned = Transactions(transpose(rows, width), Catalogue(names, names))
    by_item, most_items = _packed(turned.rows, 2), query.max_length - len(start.required)

    def stay(supports: Sets, _: Control) -> Mask:
        stays = np.empty(len(supports.offsets) - 1, np.bool_)
        _judge(by_item, supports, most_items, query.min_count if query.kind == "maximal" else n, stays)
        return stays

    is_listing = output.keep or output.consume is not None
    wanted = Query("closed", max(query.min_length - len(start.required), 1), min_length=query.min_count)
    inner = Output(
        turned, wanted, control.child(span=(0, 0.5 if is_listing else 1)), limit=output.limit, keep=is_listing
    )
    inner.sieve = stay if query.kind == "maximal" or most_items < width else None
    if root := start_from(turned, wanted, control):
        depth_first.prepare(root, turned, wanted)(inner)
    if inner.is_past_limit or not is_listing:
        output.add(inner.rows)
        inner.journals.clear()
    found = arrange(inner.journals, width, np.dtype(np.int32), control)
    supports, by_row = Sets(found.offsets, found.items), _packed(rows, -(-width // 64))
    start.run(
        output, lambda sink: _list_itemsets(by_row, encoding.items, supports, np.empty_like(by_row[0]), sink)
    )
