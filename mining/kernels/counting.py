"""Counts given itemsets.

Itemsets are grouped by their rarest item, the pivot. On sparse data, a group gets a bit matrix of just the
pivot's rows and the items that it mentions; on dense data, all groups use one matrix of the whole dataset.
"""

from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, Sets
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.kernels.encoding import Census, Encoding
from mining.kernels.jit import inline, kernel, routine
from mining.kernels.lists import (
    Lists,
    Projection,
    gather,
    keep_ranks,
    lists_of,
    no_lists,
    projection_for,
    write_columns,
)
from mining.kernels.machine import Pointer, fetch_add, pointer, stopped, wide
from mining.kernels.vectors import WORDS, aligned_words, clear, count_common, intersect, span_for

_VECTORS_PER_CELL = 6  # vector operations in the time that one cell of a list takes
_OPERATIONS_PER_COLUMN = 40  # that take as long as making it in fresh memory
_SETS_PER_TASK = 1 << 14  # on one matrix, a group of any size can be cut up


class Occurrences(NamedTuple):
    """Either `lists`, or `columns` of `span` words."""

    lists: Lists
    columns: Int64s
    span: int


class Branch(NamedTuple):
    """Bit sets for the rows of one pivot. The column of a rank is at `places[rank]` in `columns`."""

    columns: Int64s
    span: int
    spare: Int64s  # the pivot's rows, a bit set to work in, and the weights of `count_common`


def occurrences_for(encoding: Encoding, operations: float, stage: Control | None = None) -> Occurrences:
    """The cheaper form for about this many operations on bit sets."""
    cells = float(encoding.counts.sum())
    on_lists = _VECTORS_PER_CELL * cells * (5 + cells / max(encoding.row_count, 1) / 2)
    if (operations + _OPERATIONS_PER_COLUMN * len(encoding.items)) * encoding.span / WORDS <= on_lists:
        return Occurrences(no_lists(encoding), encoding.bit_columns(stage), encoding.span)
    return Occurrences(lists_of(encoding, stage=stage), np.empty(0, np.int64), 0)


@routine
def open_branch(
    occurrences: Occurrences, pivot: int, work: Projection, wanted: int, places: Int64s
) -> Branch:
    """Columns for the first `wanted` of `work.ranks`, which all come before the pivot."""
    columns, span = occurrences.columns, occurrences.span
    if span == 0:
        size, row_count = keep_ranks(work, gather(occurrences.lists, pivot, work), wanted)
        span = span_for(row_count)
        columns = aligned_words(wanted * span)
        write_columns(work, size, pointer(columns, 0), wanted, span)
    for slot in range(wanted):
        places[work.ranks[slot]] = span * (work.ranks[slot] if occurrences.span else slot)
    spare = aligned_words(3 * span)
    for word in range(span):
        spare[word] = columns[pivot * span + word] if occurrences.span else -1
    clear(pointer(spare, 2 * span), span)
    return Branch(columns, span, spare)


@inline
def rows_with(branch: Branch, places: Int64s, ranks: Pointer, length: int) -> Pointer:
    """The pivot's rows that hold these ranks. Valid until the next call."""
    rows, narrowed = pointer(branch.spare, 0), pointer(branch.spare, branch.span)
    for position in range(length):
        intersect(narrowed, rows, pointer(branch.columns, pointer(places, 0)[ranks[position]]), branch.span)
        rows = narrowed
    return rows


@inline
def count_with(branch: Branch, places: Int64s, rows: Pointer, rank: int) -> int:
    column = pointer(branch.columns, pointer(places, 0)[rank])
    return int(count_common(rows, column, pointer(branch.spare, 2 * branch.span), branch.span))


@kernel
def _group(sets: Sets, rank_count: int) -> tuple[Int64s, Int64s]:
    """The sets of two or more items in the order of their pivots, and where each pivot's group starts."""
    starts = np.zeros(rank_count + 2, np.int64)
    for row in range(len(sets.offsets) - 1):
        if sets.offsets[row + 1] - sets.offsets[row] > 1:
            starts[sets.items[sets.offsets[row + 1] - 1] + 2] += 1
    for rank in range(rank_count):
        starts[rank + 2] += starts[rank + 1]
    order = np.empty(starts[-1], np.int64)
    for row in range(len(sets.offsets) - 1):
        if sets.offsets[row + 1] - sets.offsets[row] > 1:
            pivot = sets.items[sets.offsets[row + 1] - 1]
            order[starts[pivot + 1]] = row
            starts[pivot + 1] += 1
    return order, starts[:-1]


@kernel
def _count_groups(
    occurrences: Occurrences,
    work: Projection,
    sets: Sets,
    order: Int64s,
    cuts: Int64s,
    turn: Int64s,
    flag: Int64s,
    out: Int64s,
) -> None:
    offsets, ranks = pointer(sets.offsets, 0), pointer(sets.items, 0)
    places, seen_in = np.empty(len(work.ranks), np.int64), np.zeros(len(work.ranks), np.int64)
    while True:
        task = fetch_add(pointer(turn, 0), 1) + 1
        if task >= len(cuts):
            return
        wanted = wide(0)
        for row in order[cuts[task - 1] : cuts[task]]:
            for cell in range(offsets[row], offsets[row + 1] - 1):
                work.ranks[wanted] = ranks[cell]
                wanted += seen_in[ranks[cell]] != task
                seen_in[ranks[cell]] = task
        pivot = wide(ranks[offsets[order[cuts[task - 1]] + 1] - 1])
        branch = open_branch(occurrences, pivot, work, wanted, places)
        for row in order[cuts[task - 1] : cuts[task]]:
            if stopped(flag):
                return
            rows = rows_with(
                branch, places, pointer(ranks, offsets[row]), offsets[row + 1] - offsets[row] - 2
            )
            out[row] = count_with(branch, places, rows, ranks[offsets[row + 1] - 2])


def count_itemsets(data: Transactions, sets: Sets, control: Control) -> Int64s:
    """How many transactions hold each set, frequent or not."""
    census, mentions = (Census.take(rows, data.item_count, control) for rows in (data.rows, sets))
    items: Int32s = census.by_falling_count(np.flatnonzero(mentions.counts))
    counts = np.full(mentions.row_count, len(data), np.int64)
    single = np.flatnonzero(np.diff(sets.offsets) == 1)
    counts[single] = census.counts[sets.items[sets.offsets[single]]]
    ranked = Encoding(mentions, items).ranked_rows
    order, cuts = _group(ranked, len(items))
    if len(order):
        occurrences = occurrences_for(Encoding(census, items), len(sets.items))
        cuts = np.union1d(cuts, np.arange(0, len(order) if occurrences.span else 1, _SETS_PER_TASK))
        turn = np.zeros(1, np.int64)
        control.map(
            lambda _, flag: _count_groups(
                occurrences, projection_for(occurrences.lists), ranked, order, cuts, turn, flag, counts
            ),
            range(control.threads),
            lambda: turn[0] / (len(cuts) + control.threads),
        )
    return counts
