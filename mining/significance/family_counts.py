"""Counts one family of itemsets in sample after sample.

Items have the same counts in every sample, so the family is put in order just once: each itemset as a path
from its rarest item, the pivot, and the paths sorted. The rows of a path's start are then still at hand from
the itemset before, and most itemsets cost one pass over a bit set. Those that start with a set which no row
holds cost nothing.
"""

from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, Mask, Sets
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.kernels.counting import Branch, Occurrences, count_with, occurrences_for, open_branch
from mining.kernels.encoding import Census, Encoding
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.lists import Projection, projection_for
from mining.kernels.machine import Pointer, pointer, stopped, wide
from mining.kernels.stacks import with_aligned_room
from mining.kernels.transposition import as_strings, sort_each
from mining.kernels.vectors import aligned_words, intersect, meets

_OPERATIONS_A_COLUMN = 32  # each sample would write its bit sets to fresh memory, a word at a time
_BRIEF = 1 << 26  # operations times rows; over before a thread to watch for a stop has started


class Walk(NamedTuple):
    paths: Sets  # falling ranks
    known: Int32s  # for each path, how many of its first steps the path before has worked out
    onward: Int64s  # for each path, the next one of which fewer steps are known
    origins: Int64s  # for each path, the place of its itemset in the family
    starts: Int64s  # by rank: where its paths as the pivot start
    wanted: Sets  # by rank: the other ranks on those paths
    longest: int


class Recounter:
    def __init__(self, data: Transactions, family: Sets, counts: Int64s, ranked: Mask) -> None:
        """The `ranked` items include all those of the family."""
        self._singles = np.flatnonzero(family.lengths == 1)  # their counts never change
        self._single_counts, self._item_count = counts[self._singles], data.item_count
        items = np.flatnonzero(ranked)
        self.items = items[np.argsort(-data.item_counts[items], kind="stable")].astype(np.int32)
        ranks = np.zeros(data.item_count, np.int32)
        ranks[self.items] = np.arange(len(items))
        self.walk = _walk_for(Sets(family.offsets, ranks[family.items]), len(items))
        steps = len(self.walk.paths.items) - int(self.walk.known.sum())
        self._operations = steps + _OPERATIONS_A_COLUMN * len(items)
        self._is_brief = self._operations * len(data) < _BRIEF

    def count(self, rows: Sets, counts: Int64s, control: Control) -> None:
        """Write the counts in these rows over zeros. The items of a row may be in any order."""
        counts[self._singles] = self._single_counts
        encoding = Encoding(Census.take(rows, self._item_count, control.stage(0.3)), self.items)
        occurrences = occurrences_for(encoding, self._operations)
        work, done = projection_for(occurrences.lists), np.zeros(1, np.int64)

        def run(walk: Walk, flag: Int64s) -> None:
            _count_family(occurrences, work, walk, flag, done, counts)

        if self._is_brief:
            run(self.walk, np.zeros(1, np.int64))
        else:
            control.stage(1).map(run, [self.walk], lambda: done[0] / len(self.walk.starts))


def _walk_for(ranked: Sets, rank_count: int) -> Walk:
    lengths = ranked.lengths
    reflected = sort_each(Sets(ranked.offsets, rank_count - 1 - ranked.items), np.ones(rank_count, np.bool_))
    falling = Sets(ranked.offsets, rank_count - 1 - reflected.items)
    order = as_strings(falling).arg_sort().to_numpy()
    origins = order[lengths[order] > 1].astype(np.int64)
    paths = falling.select(origins)
    starts = np.searchsorted(paths.items[paths.offsets[:-1]], np.arange(rank_count + 1))
    known, onward = _common_starts(paths)
    wanted = _other_ranks(paths, starts)
    return Walk(paths, known, onward, origins, starts, wanted, int(lengths.max(initial=0)))


@kernel
def _common_starts(paths: Sets) -> tuple[Int32s, Int64s]:
    """The last step of a path is only counted, so its rows are not kept for the next."""
    count = len(paths.offsets) - 1
    known, onward = np.zeros(count, np.int32), np.empty(count, np.int64)
    for path in range(1, count):
        before, own, end = paths.offsets[path - 1], paths.offsets[path], paths.offsets[path + 1]
        steps, most = 0, min(own - before, end - own) - 1
        while steps < most and paths.items[before + steps] == paths.items[own + steps]:
            steps += 1
        known[path] = steps
    for path in range(count - 1, -1, -1):
        later = path + 1
        while later < count and known[later] >= known[path]:
            later = onward[later]
        onward[path] = later
    return known, onward


@kernel
def _other_ranks(paths: Sets, starts: Int64s) -> Sets:
    offsets, ranks = np.zeros(len(starts), np.int64), np.empty(len(paths.items), np.int32)
    seen_with, used = np.arange(len(starts) - 1), 0
    for pivot in range(len(starts) - 1):
        for rank in paths.items[paths.offsets[starts[pivot]] : paths.offsets[starts[pivot + 1]]]:
            if seen_with[rank] != pivot:
                seen_with[rank], ranks[used] = pivot, rank
                used += 1
        offsets[pivot + 1] = used
    return Sets(offsets, ranks[:used].copy())


@inline
def _rows_after(steps: int, levels: Pointer, pivot_rows: Pointer, span: int) -> Pointer:
    return pivot_rows if steps == 1 else pointer(levels, (steps - 2) * span)


@borrowing
@routine
def count_paths(
    walk: Walk, pivot: int, branch: Branch, places: Int64s, levels: Int64s, flag: Int64s, counts: Int64s
) -> None:
    """Those of one pivot. `levels` has room for a bit set for each step of the longest."""
    offsets, known = pointer(walk.paths.offsets, 0), pointer(walk.known, 0)
    pivot_rows, span = pointer(branch.spare, 0), branch.span
    path, end = walk.starts[pivot], walk.starts[pivot + 1]
    while path < end and not stopped(flag):
        ranks, last = pointer(walk.paths.items, offsets[path]), offsets[path + 1] - offsets[path] - 1
        step = max(wide(known[path]), 1)
        while step < last:
            column = pointer(branch.columns, places[ranks[step]])
            rows = _rows_after(step, pointer(levels, 0), pivot_rows, span)
            if not meets(rows, column, span):
                break
            intersect(pointer(levels, (step - 1) * span), rows, column, span)
            step += 1
        if step == last:
            rows = _rows_after(last, pointer(levels, 0), pivot_rows, span)
            count = count_with(branch, places, rows, ranks[last])
            if count:
                counts[walk.origins[path]] = count
        path += 1
        while step < last and path < end and known[path] > step:  # they share the step that left no rows
            path = walk.onward[path]


@kernel
def _count_family(
    occurrences: Occurrences, work: Projection, walk: Walk, flag: Int64s, done: Int64s, counts: Int64s
) -> None:
    places, levels = np.empty(len(work.ranks), np.int64), aligned_words(wide(0))
    for pivot in range(len(walk.starts) - 1):
        first, wanted = (
            walk.wanted.offsets[pivot],
            walk.wanted.offsets[pivot + 1] - walk.wanted.offsets[pivot],
        )
        if wanted and not stopped(flag):
            for slot in range(wanted):
                work.ranks[slot] = walk.wanted.items[first + slot]
            branch = open_branch(occurrences, pivot, work, wanted, places)
            levels = with_aligned_room(levels, walk.longest * branch.span, wide(0))
            count_paths(walk, pivot, branch, places, levels, flag, counts)
        done[0] = pivot + 1
