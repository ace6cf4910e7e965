"""For closed sets: watching items that are not in the matrix.

In the rows of a common item, thousands of rarer ones are frequent, and hardly any is in all rows of a set of
that branch. Columns for them would cost more than the rest of the search. So such a branch leaves them out.
A set is tested on its rows in the branch's first matrix, each of which has a signature of its outsiders. Two
or three of those usually have no bit in common; if all do, the rows themselves decide. Below a node where
these tests come to cost more than columns would, the search makes columns after all.
"""

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from mining.kernels.encoding import Encoding
from mining.kernels.jit import borrowing, inline, routine
from mining.kernels.lists import Lists, Projection, cell_at, find_frequent, gather_below, gather_rows
from mining.kernels.machine import (
    Pointer,
    Record,
    int32s_at,
    int64s_at,
    local_array,
    pointer,
    trailing_zeros,
    uint32s_at,
    wide,
)
from mining.kernels.matrix import count_of, slot_of
from mining.kernels.vectors import WORDS, clear, intersect, nonzero_lanes

_SIGNED = 1  # in every signature, so that 0 means none yet
_LOW_MIN_COUNT = 32
_LEAST_RATIO = 32  # of a pivot's count to the threshold
_COMMON_SHARE = 0.4  # of all cells, for the pivot and the commoner items

# Costs, in vector operations.
_PER_SIGNATURE, _PER_ROW = 3, 30  # to use one; to read a row of the lists
_PER_PACKED_ROW = 100
_PER_MATRIX = 1000

OUTSIDERS = np.dtype(
    [
        (name, np.int64)
        for name in (
            "pivot",  # the outsiders are the ranks after it
            "end",  # of the ranks
            "width",
            "length",  # of the branch's first set
            "span",  # of its first matrix
            "clock",  # rows read so far
            "spent",  # vector operations, or their worth
            # Addresses.
            "cells",
            "ranks",  # by item
            "streaks",  # by rank: the time up to which it was in every row of a test
            "signatures",  # for each row of the first matrix
            "origins",  # the same: its first cell in the lists
            "listed",  # room for those of one node
            "columns",  # by item: where on the stack the first matrix has it
        )
    ]
)

_local_vector = local_array(types.int64, WORDS)


class Outsiders:
    """One thread's `record`, and the arrays behind its addresses."""

    def __init__(self, encoding: Encoding, lists: Lists) -> None:
        most = int(encoding.counts.max(initial=0))
        self._arrays: dict[str, NDArray[Any]] = {
            "cells": lists.cells,
            "ranks": encoding.ranks,
            "streaks": np.zeros(len(lists.items), np.int64),
            "signatures": np.empty(most, np.int64),
            "origins": np.empty(most, np.uint32),
            "listed": np.empty(most, np.uint32),
            "columns": np.empty(len(encoding.ranks), np.int64),
        }
        self.record = np.zeros(1, OUTSIDERS)[0]
        self.record["end"], self.record["width"] = len(lists.items), lists.width
        for name, array in self._arrays.items():
            self.record[name] = array.ctypes.data


@borrowing
@routine
def begin_branch(
    stack: Pointer, outsiders: Record, node: Record, lists: Lists, work: Projection, row_count: int
) -> None:
    """Take note of the matrix that has just been packed for the pivot."""
    outsiders.length, outsiders.span = node.length, node.span
    last, rows = pointer(lists.occurrences, lists.first[outsiders.pivot + 1] - 1), pointer(work.rows, 0)
    for row in range(row_count):
        uint32s_at(outsiders.origins)[row] = last[-rows[row]]
    clear(int64s_at(outsiders.signatures), row_count)
    for slot in range(node.end):
        int64s_at(outsiders.columns)[stack[node.items + slot]] = node.columns + slot * node.span


@borrowing
@inline
def pays_to_leave_out(lists: Lists, pivot: int, min_count: int) -> bool:
    """Under a low threshold, a branch has many sets to test. Then most of its cells must be outsiders."""
    first, end = lists.first[pivot], lists.first[pivot + 1]
    are_many = end <= _COMMON_SHARE * lists.first[-1]
    return bool(end - first >= _LEAST_RATIO * min_count and (min_count >= _LOW_MIN_COUNT or are_many))


@inline
def _rank_at(outsiders: Record, cell: int) -> int:
    return cell_at(outsiders.cells, outsiders.width, cell)


@inline
def _signature(outsiders: Record, row: int) -> int:
    signatures = int64s_at(outsiders.signatures)
    if signatures[row] == 0:
        signature, cell = _SIGNED, wide(uint32s_at(outsiders.origins)[row])
        while _rank_at(outsiders, cell) < outsiders.end:
            rank = _rank_at(outsiders, cell)
            signature |= (rank > outsiders.pivot) << max(rank & 63, 1)
            cell += 1
        signatures[row] = signature
        outsiders.spent += _PER_ROW
    return wide(signatures[row])


@borrowing
@routine
def share_an_outsider(outsiders: Record, origins: Pointer, count: int) -> bool:
    """Whether one is in all the rows that start at these cells."""
    streaks, seen, survives = int64s_at(outsiders.streaks), 0, True
    while survives and seen < count:
        cell, survives = wide(origins[seen]), False
        while _rank_at(outsiders, cell) < outsiders.end:
            rank = _rank_at(outsiders, cell)
            stays = (rank > outsiders.pivot) & ((seen == 0) | (streaks[rank] == outsiders.clock))
            streaks[rank], survives, cell = (outsiders.clock + 1) * stays, survives | stays, cell + 1
        seen, outsiders.clock = seen + 1, outsiders.clock + 1
    outsiders.spent += seen * _PER_ROW
    return survives


@inline
def _rows_of_set(
    stack: Pointer, outsiders: Record, items: Pointer, length: int, word: int, out: Pointer
) -> int:
    """One vector of the set's rows in the first matrix. Returns a bit for each word that has any."""
    columns = int64s_at(outsiders.columns)
    rows = pointer(stack, columns[items[outsiders.length]] + word)
    intersect(out, rows, rows, WORDS)
    for position in range(outsiders.length + 1, length):
        intersect(out, out, pointer(stack, columns[items[position]] + word), WORDS)
    return int(nonzero_lanes(out, out, 0))


@inline
def _list_origins(stack: Pointer, outsiders: Record, sink: Record, node: Record, out: Pointer) -> None:
    origins, rows, seen = uint32s_at(outsiders.origins), _local_vector(), 0
    for first in range(0, outsiders.span, WORDS):
        _rows_of_set(stack, outsiders, int32s_at(sink.required), node.length, first, rows)
        for word in range(WORDS):
            while rows[word]:
                out[seen] = origins[64 * (first + word) + trailing_zeros(rows[word])]
                rows[word], seen = rows[word] & rows[word] - 1, seen + 1


@borrowing
@routine
def has_outsider(stack: Pointer, outsiders: Record, sink: Record, node: Record) -> bool:
    """Whether one is in all the rows of a node below the pivot."""
    rows, common, seen = _local_vector(), -1, 0
    for first in range(0, outsiders.span, WORDS):
        words = _rows_of_set(stack, outsiders, int32s_at(sink.required), node.length, first, rows)
        while words and common != _SIGNED:
            word = trailing_zeros(words)
            common &= _signature(outsiders, 64 * (first + word) + trailing_zeros(rows[word]))
            rows[word], seen = rows[word] & rows[word] - 1, seen + 1
            words ^= (rows[word] == 0) << word
        if common == _SIGNED:
            break
    outsiders.spent += (first // WORDS + 1) * (node.length - outsiders.length) + seen * _PER_SIGNATURE
    if common == _SIGNED:
        return False
    _list_origins(stack, outsiders, sink, node, uint32s_at(outsiders.listed))
    return share_an_outsider(outsiders, uint32s_at(outsiders.listed), node.count)


@inline
def needs_columns(outsiders: Record, node: Record) -> bool:
    return bool(outsiders.spent - node.spent > node.count * _PER_PACKED_ROW + _PER_MATRIX)


@borrowing
@routine
def project_again(
    stack: Pointer,
    outsiders: Record,
    sink: Record,
    node: Record,
    lists: Lists,
    work: Projection,
    min_count: int,
) -> tuple[int, int]:
    """Gather a node's whole rows, with its remaining candidates and then all items to watch in `work`.

    Returns the cells, and the number of those items together.
    """
    if node.length == outsiders.length:
        size = gather_below(lists, outsiders.pivot, outsiders.end, work)
    else:
        _list_origins(stack, outsiders, sink, node, uint32s_at(outsiders.listed))
        size = gather_rows(lists, uint32s_at(outsiders.listed), wide(0), node.count, outsiders.end, work)
    frequent, candidates = find_frequent(work, size, outsiders.end, min_count), node.end - node.next
    ranks, counts, last = (
        pointer(work.ranks, 0),
        pointer(work.counts, 0),
        pointer(stack, node.entries + node.end - 1),
    )
    rank_of, items = int32s_at(outsiders.ranks), pointer(stack, node.items)
    for slot in range(candidates):
        work.slots[rank_of[items[slot_of(last[-slot])]]] = slot
    watched = 0
    for position in range(frequent):
        ranks[watched], counts[watched] = ranks[position], counts[position]
        watched += counts[position] < node.count and work.slots[ranks[position]] < 0
    for position in range(watched - 1, -1, -1):
        ranks[candidates + position], counts[candidates + position] = ranks[position], counts[position]
    for slot in range(candidates):
        ranks[slot], counts[slot] = rank_of[items[slot_of(last[-slot])]], count_of(last[-slot])
    return size, candidates + watched
