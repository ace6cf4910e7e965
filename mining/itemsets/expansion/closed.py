"""From closed itemsets: each frequent itemset has the count of its closure, the least closed set around it.

Take items out of a closed set one at a time. What is left has the same closure until it is itself closed, so
each closed set lists its own subsets, and needs to know of the others only whether a given set is among them.
A table of fingerprints says so with one read. They are 128 random bits an item, joined by XOR, so two sets
share one with a chance of 2^-128, whatever the data.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Int64s, Sets, item_dtype, list_column, offsets_of
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.machine import (
    Pointer,
    pointer,
    popcount,
    prefetch,
    shift_right,
    step,
    stopped,
    trailing_zeros,
)
from mining.kernels.vectors import LINE, aligned_words, matching_lanes

_SETS_A_TASK = 1 << 14
_AHEAD = 16  # fingerprints that are on their way from memory while one is stored
_SPARE = 1000  # buckets at the end, for the last ones to overflow into


class _Closed(NamedTuple):
    """A fingerprint is two words, side by side."""

    sets: Sets
    of_items: Int64s
    of_sets: Int64s
    table: Int64s  # buckets of a cache line, on average half full; 0 where free


@borrowing
@inline
def _bucket(table: Int64s, low: int) -> Pointer:
    return pointer(table, shift_right(shift_right(low, 32) * (len(table) // LINE - _SPARE), 32) * LINE)


@borrowing
@inline
def _is_closed(table: Int64s, low: int, high: int) -> int:
    bucket = _bucket(table, low)
    while True:
        found = matching_lanes(bucket, -1, low) << 1 & matching_lanes(bucket, -1, high)
        if (bucket[LINE - 1] == 0) | (found != 0):
            return int(found != 0)
        bucket = pointer(bucket, LINE)


@kernel
def _add(closed: _Closed, start: int, end: int) -> None:
    (offsets, items), of_items, of_sets, table = closed
    for row in range(start, end + _AHEAD):
        if row < end:
            low, high, cell = 0, 0, offsets[row]
            while cell < offsets[row + 1]:
                own = pointer(of_items, 2 * pointer(items, cell)[0])
                low, high, cell = low ^ own[0], high ^ own[1], step(cell)
            of_sets[2 * row], of_sets[2 * row + 1] = low, high
            prefetch(_bucket(table, low))
        if row - _AHEAD >= start:
            own = pointer(of_sets, 2 * (row - _AHEAD))
            bucket = _bucket(table, own[0])
            while bucket[LINE - 1]:
                bucket = pointer(bucket, LINE)
            free = trailing_zeros(matching_lanes(bucket, -1, 0))
            bucket[free], bucket[free + 1] = own[0], own[1]


@borrowing
@inline
def _removable(closed: _Closed, row: int) -> int:
    """A bit for each position whose item can go alone. Also fetches what a later set will ask for."""
    (offsets, items), of_items, of_sets, table = closed
    later, positions = min(row + 2, len(offsets) - 2), 0
    for cell in range(offsets[later], offsets[later + 1]):
        low = of_sets[2 * later] ^ pointer(of_items, 0)[2 * pointer(items, cell)[0]]
        prefetch(_bucket(table, low))
    whole, members = pointer(of_sets, 2 * row), pointer(items, offsets[row])
    for position in range(offsets[row + 1] - offsets[row]):
        own = pointer(of_items, 2 * members[position])
        positions |= 1 - _is_closed(table, whole[0] ^ own[0], whole[1] ^ own[1]) << position
    return positions


@borrowing
@inline
def _prefetch_subsets(closed: _Closed, row: int, removable: int) -> None:
    (offsets, items), of_items, of_sets, table = closed
    low, removed = of_sets[2 * row], 0
    for _ in range(min(1 << popcount(removable), _AHEAD) - 1):
        following = removed - removable & removable
        changed, removed = following ^ removed, following
        while changed:
            low ^= of_items[2 * items[offsets[row] + trailing_zeros(changed)]]
            changed &= changed - 1
        prefetch(_bucket(table, low))


@borrowing
@inline
def _list_subsets(closed: _Closed, row: int, removable: int, subsets: Pointer, space: Pointer) -> int:
    """Write the subsets with this closure, each as a bit for each position that it keeps. Returns how many.

    Each removable item in turn is taken out of all subsets so far. Those of a closed set come after it.
    """
    (offsets, items), of_items, of_sets, table = closed
    prints, stops = space, pointer(space, 2 << popcount(removable))
    subsets[0], size = (1 << offsets[row + 1] - offsets[row]) - 1, 1
    prints[0], prints[1] = of_sets[2 * row], of_sets[2 * row + 1]
    while removable:
        position, stop_count = trailing_zeros(removable), 1
        removable &= removable - 1
        own, stops[0] = pointer(of_items, 2 * items[offsets[row] + position]), 0
        for longer in range(size):
            subset, stop = subsets[longer] ^ 1 << position, 0
            while stop < stop_count and subset & ~stops[stop]:
                stop += 1
            if stop < stop_count:
                continue
            low, high = prints[2 * longer] ^ own[0], prints[2 * longer + 1] ^ own[1]
            if _is_closed(table, low, high):
                stops[stop_count] = subset
                stop_count += 1
            else:
                subsets[size], prints[2 * size], prints[2 * size + 1] = subset, low, high
                size += 1
    return size


@borrowing
@kernel
def _expand(closed: _Closed, start: int, sizes: Int64s, subsets: Int64s, space: Int64s, flag: Int64s) -> int:
    """List the subsets of one closed set after another, and their numbers, for as long as they surely fit."""
    used, following = 0, _removable(closed, start)
    for number in range(len(sizes)):
        removable = following
        if number + 1 < len(sizes):
            following = _removable(closed, start + number + 1)
            _prefetch_subsets(closed, start + number + 1, following)
        if used + (1 << popcount(removable)) > len(subsets) or stopped(flag):
            return number
        sizes[number] = _list_subsets(
            closed, start + number, removable, pointer(subsets, used), pointer(space, 0)
        )
        used += sizes[number]
    return len(sizes)


class _Task(NamedTuple):
    """Consecutive closed sets. Those of one count make a run, which has a bucket for each length."""

    start: int
    buckets: Int64s  # by closed set: its run's bucket of length 0
    sizes: Int64s  # by closed set
    subsets: Int64s


@kernel
def _count_rows(task: _Task, bucket_sizes: Int64s) -> None:
    subsets = pointer(task.subsets, 0)
    for number, size in enumerate(task.sizes):
        by_length = pointer(bucket_sizes, task.buckets[number])
        for subset in range(size):
            by_length[popcount(subsets[subset])] += 1
        subsets = pointer(subsets, size)


@kernel
def _place_rows(task: _Task, sets: Sets, free_cells: Int64s, out: NDArray[Any]) -> None:
    subsets = pointer(task.subsets, 0)
    for number, size in enumerate(task.sizes):
        free = pointer(free_cells, task.buckets[number])
        items = pointer(sets.items, sets.offsets[task.start + number])
        for subset in range(size):
            kept, length = subsets[subset], popcount(subsets[subset])
            cell = free[length]
            free[length] += length
            while kept:
                pointer(out, 0)[cell] = items[trailing_zeros(kept)]
                kept, cell = kept & kept - 1, cell + 1
        subsets = pointer(subsets, size)


def _fingerprinted(sets: Sets, item_count: int, control: Control) -> _Closed:
    size = len(sets.offsets) - 1
    of_items = np.frombuffer(bytearray(np.random.default_rng().bytes(16 * item_count)), np.int64)
    table = aligned_words(LINE * (size // 2 + _SPARE))
    table[:] = 0
    closed = _Closed(sets, of_items, np.empty(2 * size, np.int64), table)
    for batch in control.batches(size, _SETS_A_TASK):
        _add(closed, batch.start, batch.stop)
    return closed


def from_closed(source: Patterns, control: Control) -> pl.DataFrame:
    sets, counts = Sets.from_column(source.frame["items"]), source.frame["count"].to_numpy()
    longest = int(sets.lengths.max())
    control.check_size(2**longest - 1)
    closed = _fingerprinted(sets, len(source.catalogue), control.stage(0.2))
    starts_run = np.diff(counts, prepend=0) != 0
    starts_run[::_SETS_A_TASK] = True
    buckets = (starts_run.cumsum() - 1) * (longest + 1)
    bucket_counts = np.repeat(counts[starts_run], longest + 1)
    bucket_sizes, found = np.zeros(len(bucket_counts), np.int64), [0]

    def expand(start: int, flag: Int64s) -> _Task:
        sizes, parts, done = np.zeros(min(_SETS_A_TASK, len(counts) - start), np.int64), [], 0
        while done < len(sizes) and not flag[0]:
            room, space = np.empty(2**longest + 8 * _SETS_A_TASK, np.int64), np.empty(3 << longest, np.int64)
            listed = _expand(closed, start + done, sizes[done:], room, space, flag)
            parts.append(room[: sizes[done:].sum()])
            found.append(len(parts[-1]))
            control.check_size(sum(found) - 1)  # the empty set may be among them
            done += listed
        subsets = np.concatenate([sizes[:0], *parts])
        task = _Task(start, buckets[start:], sizes, subsets)
        _count_rows(task, bucket_sizes)
        return task

    tasks = control.stage(0.5).spread(expand, range(0, len(counts), _SETS_A_TASK))
    lengths = np.arange(len(bucket_sizes)) % (longest + 1)
    bucket_sizes[lengths == 0] = 0
    control.check_size(bucket_sizes.sum())
    order = np.lexsort((lengths, -bucket_counts))
    free_cells = np.empty_like(order)
    free_cells[order] = offsets_of((bucket_sizes * lengths)[order])[:-1]
    offsets = offsets_of(np.repeat(lengths[order].astype(np.int8), bucket_sizes[order]))
    items: NDArray[Any] = np.empty(offsets[-1], item_dtype(len(source.catalogue)))
    control.stage(0.3).spread(lambda task, _: _place_rows(task, sets, free_cells, items), tasks)
    return pl.DataFrame(
        {"items": list_column(offsets, items), "count": np.repeat(bucket_counts[order], bucket_sizes[order])}
    )
