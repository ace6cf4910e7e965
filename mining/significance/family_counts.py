"""Counts one family of itemsets in sample after sample.

Items have the same counts in every sample, so the family is put in order just once: each itemset as a path
from its rarest item, the pivot, and the paths sorted. The rows of a path's start are then still at hand from
the itemset before, and most itemsets cost one pass over a bit set. Those that start with a set which no row
holds cost nothing.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Sets
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.kernels.counting import Occurrences, count_with, occurrences_for, open_branch
from mining.kernels.encoding import Census, Encoding
from mining.kernels.jit import inline, kernel
from mining.kernels.lists import Projection, projection_for
from mining.kernels.machine import Pointer, pointer, stopped, wide
from mining.kernels.transposition import as_strings, sort_each
from mining.kernels.vectors import aligned_words, intersect, meets

_OPERATIONS_A_COLUMN = 32  # each sample would write its bit sets to fresh memory, a word at a time


class _Walk(NamedTuple):
    paths: Sets  # falling ranks
    known: Int32s  # for each path, how many of its first steps the path before has worked out
    origins: Int64s  # for each path, the place of its itemset in the family
    starts: Int64s  # where each pivot's paths start
    wanted: Sets  # for each pivot, the other ranks on its paths
    longest: int


class Recounter:
    def __init__(self, data: Transactions, family: Sets, counts: Int64s) -> None:
        self._singles = np.flatnonzero(family.lengths == 1)  # their counts never change
        self._single_counts, self._item_count = counts[self._singles], data.item_count
        used = np.flatnonzero(np.bincount(family.items))
        self._items = used[np.argsort(-data.item_counts[used], kind="stable")].astype(np.int32)
        ranks = np.zeros(data.item_count, np.int32)
        ranks[self._items] = np.arange(len(used))
        self._walk = _walk_for(Sets(family.offsets, ranks[family.items]), len(used))
        steps = len(self._walk.paths.items) - int(self._walk.known.sum())
        self._operations = steps + _OPERATIONS_A_COLUMN * len(used)

    def count(self, rows: Sets, counts: Int64s, control: Control) -> None:
        """Write the counts in these rows over zeros."""
        counts[self._singles] = self._single_counts
        if self._walk.longest:
            encoding = Encoding(Census.take(rows, self._item_count, control.stage(0.3)), self._items)
            occurrences, done = occurrences_for(encoding, self._operations), np.zeros(1, np.int64)
            work = projection_for(occurrences.lists)
            control.stage(1).map(
                lambda walk, flag: _count_paths(occurrences, work, walk, flag, done, counts),
                [self._walk],
                lambda: done[0] / len(self._walk.starts),
            )


def _walk_for(ranked: Sets, rank_count: int) -> _Walk:
    lengths = np.diff(ranked.offsets)
    reflected = sort_each(Sets(ranked.offsets, rank_count - 1 - ranked.items), np.ones(rank_count, np.bool_))
    falling = Sets(ranked.offsets, rank_count - 1 - reflected.items)
    order = as_strings(falling).arg_sort().to_numpy()
    origins = order[lengths[order] > 1].astype(np.int64)
    paths = falling.select(origins)
    known = np.zeros(len(origins), np.int32)
    _common_starts(paths, known)
    starts = np.append(np.flatnonzero(known == 0), len(known))
    groups = pl.DataFrame({"pivot": Sets(paths.offsets[starts], paths.items).owners(), "rank": paths.items})
    others = pl.col("rank").unique(maintain_order=True).slice(1)
    wanted = Sets.from_column(groups.group_by("pivot", maintain_order=True).agg(others)["rank"])
    return _Walk(paths, known, origins, starts, wanted, int(np.diff(paths.offsets).max(initial=0)))


@kernel
def _common_starts(paths: Sets, known: Int32s) -> None:
    """The last step of a path is only counted, so its rows are not kept for the next."""
    for path in range(1, len(known)):
        before, own, end = paths.offsets[path - 1], paths.offsets[path], paths.offsets[path + 1]
        steps, most = 0, min(own - before, end - own) - 1
        while steps < most and paths.items[before + steps] == paths.items[own + steps]:
            steps += 1
        known[path] = steps


@inline
def _rows_after(steps: int, levels: Pointer, pivot_rows: Pointer, span: int) -> Pointer:
    return pivot_rows if steps == 1 else pointer(levels, (steps - 2) * span)


@kernel
def _count_paths(
    occurrences: Occurrences, work: Projection, walk: _Walk, flag: Int64s, done: Int64s, counts: Int64s
) -> None:
    offsets, places = pointer(walk.paths.offsets, 0), np.empty(len(work.ranks), np.int64)
    for group in range(len(walk.starts) - 1):
        first, last = walk.wanted.offsets[group], walk.wanted.offsets[group + 1]
        for slot in range(last - first):
            work.ranks[slot] = walk.wanted.items[first + slot]
        pivot = wide(walk.paths.items[offsets[walk.starts[group]]])
        branch = open_branch(occurrences, pivot, work, last - first, places)
        levels = aligned_words(walk.longest * branch.span)
        pivot_rows, span = pointer(branch.spare, 0), branch.span
        dead_end = walk.longest  # the step after which the path before had no rows left
        for path in range(walk.starts[group], walk.starts[group + 1]):
            if walk.known[path] > dead_end:
                continue
            if stopped(flag):
                return
            ranks, length = pointer(walk.paths.items, offsets[path]), offsets[path + 1] - offsets[path]
            dead_end = walk.longest
            for step in range(max(walk.known[path], 1), length - 1):
                column = pointer(branch.columns, places[ranks[step]])
                rows = _rows_after(step, pointer(levels, 0), pivot_rows, span)
                if not meets(rows, column, span):
                    dead_end = step
                    break
                intersect(pointer(levels, (step - 1) * span), rows, column, span)
            if dead_end == walk.longest:
                rows = _rows_after(length - 1, pointer(levels, 0), pivot_rows, span)
                count = count_with(branch, places, rows, ranks[length - 1])
                if count:
                    counts[walk.origins[path]] = count
        done[0] = group + 1
