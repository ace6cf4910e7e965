"""From non-derivable itemsets: every other frequent itemset's count follows from those of its subsets.

Candidates come a length at a time, from pairs of sets that differ in their last item. Bounds take all 2^k
subsets, but few sets need them. When a count sits on a bound, some cell of the set's table is empty: no
transaction lacks exactly the items Y of it. The same Y is then empty for every superset I, so

    s(I) = sum over non-empty D within Y of (-1)^(|D| + 1) s(I - D)

Each set hands its smallest such Y, its witness, on to its supersets.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Sets, offsets_of
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.kernels.deduction import bounds
from mining.kernels.encoding import Census, Encoding
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.listings import in_default_order
from mining.kernels.machine import Pointer, pointer, popcount, stopped
from mining.kernels.set_index import SetIndex, build_index, find_set, hash_of

_CANDIDATES_A_TASK = 1 << 17


class _Counted(NamedTuple):
    rows: SetIndex
    counts: Int64s


class _Level(NamedTuple):
    """The frequent sets of one length, in lexical order."""

    items: Int32s  # a row a set
    witnesses: Int64s  # a bit for each position; 0 where there is none
    family_ends: Int64s  # where the sets that differ from this one only in their last item end


class _Known(NamedTuple):
    listed: _Counted
    shorter: _Counted  # the frequent sets found so far, as far back as the witnesses reach
    transaction_count: int
    min_count: int


@borrowing
@routine
def _count_without(
    table: _Counted, n: int, items: Pointer, length: int, removed: int, subset: Pointer
) -> int:
    """The count of the set without the items at the positions in `removed`, or -1 if the table lacks it."""
    size = 0
    for position in range(length):
        subset[size] = items[position]
        size += ~removed >> position & 1
    if size == 0:
        return n
    row = find_set(table.rows, subset, size, hash_of(subset, size))
    return -1 if row < 0 else int(table.counts[row])


@borrowing
@inline
def _by_witness(known: _Known, items: Pointer, length: int, witness: int, subset: Pointer) -> int:
    total, removed = 0, witness
    while removed:
        count = _count_without(known.shorter, known.transaction_count, items, length, removed, subset)
        if count < 0:
            return -1
        total += count if popcount(removed) & 1 else -count
        removed = (removed - 1) & witness
    return total


@borrowing
@inline
def _by_bounds(
    known: _Known, items: Pointer, length: int, subset: Pointer, cells: Pointer
) -> tuple[int, int]:
    """The count, or -1 if the set is not frequent; and its witness."""
    for removed in range(1, 1 << length):
        cells[removed] = _count_without(
            known.shorter, known.transaction_count, items, length, removed, subset
        )
        if cells[removed] < 0:
            return -1, 0
    lower, upper = bounds(cells, length)
    count = lower
    if lower < upper:
        count = _count_without(known.listed, known.transaction_count, items, length, 0, subset)
    witness = 0
    for removed in range(1, 1 << length):
        empty = cells[removed] == (count if popcount(removed) & 1 else -count)
        if empty and (witness == 0 or popcount(removed) < popcount(witness)):
            witness = removed
    return count, witness


@kernel
def _extend(
    known: _Known,
    level: _Level,
    start: int,
    end: int,
    scratch: tuple[Int32s, Int64s],
    out: Int64s,
    flag: Int64s,
) -> int:
    """Write a row for each frequent union: its two parents, its count and its witness. Returns how many."""
    length = level.items.shape[1] + 1
    items, subset, cells = pointer(scratch[0], 0), pointer(scratch[0], length), pointer(scratch[1], 0)
    last, found = 1 << (length - 2), 0
    for first in range(start, end):
        if stopped(flag):
            break
        for position in range(length - 1):
            items[position] = level.items[first, position]
        for second in range(first + 1, level.family_ends[first]):
            items[length - 1] = level.items[second, length - 2]
            witness, theirs = level.witnesses[first], level.witnesses[second]
            if theirs and (witness == 0 or popcount(theirs) < popcount(witness)):
                witness = theirs + (theirs & last)  # its last item moves up one place
            if witness:
                count = _by_witness(known, items, length, witness, subset)
            else:
                count, witness = _by_bounds(known, items, length, subset, cells)
            if count >= known.min_count:
                out[found, 0], out[found, 1], out[found, 2], out[found, 3] = first, second, count, witness
                found += 1
    return found


def _counted(frame: pl.DataFrame) -> _Counted:
    return _Counted(build_index(Sets.from_column(frame["items"])), frame["count"].to_numpy(writable=True))


def _unions(known: _Known, level: _Level, found: int, control: Control) -> Int64s:
    size, length = level.items.shape
    candidates = offsets_of(level.family_ends - np.arange(size) - 1)
    cuts = np.unique([*np.searchsorted(candidates, range(0, candidates[-1], _CANDIDATES_A_TASK)), 0, size])
    sizes = [found]
    # Past pairs, a set with no witness has a transaction in each cell, which keeps it short.
    cells = 1 if level.witnesses.all() else 2 << length

    def extend(task: int, flag: Int64s) -> Int64s:
        start, end = cuts[task : task + 2]
        out = np.empty((candidates[end] - candidates[start], 4), np.int64)
        scratch = np.empty(2 * length + 2, np.int32), np.empty(cells, np.int64)
        size = _extend(known, level, start, end, scratch, out, flag)
        sizes.append(size)
        control.check_size(sum(sizes))
        return out[:size].copy()

    return np.concatenate(control.map(extend, range(len(cuts) - 1)))


def _pairs(listed: pl.DataFrame, singles: pl.DataFrame, n: int, control: Control) -> pl.DataFrame:
    """In lexical order. Only an item in every transaction makes a frequent pair derivable."""
    items = singles.select("count", item=pl.col("items").list.first())
    everywhere = items.filter(pl.col("count") == n).select(other="item")
    control.check_size(everywhere.height * (items.height - 1) // 2)
    derivable = items.join(everywhere, how="cross").filter(pl.col("item") != pl.col("other"))
    sides = "item", "other"
    pairs = [
        derivable.select("count", a=pl.min_horizontal(sides), b=pl.max_horizontal(sides)).unique(),
        listed.select("count", a=pl.col("items").list.first(), b=pl.col("items").list.last()),
    ]
    return pl.concat(pairs).sort("a", "b")


def _renumbered(frame: pl.DataFrame, order: Int32s, control: Control) -> pl.DataFrame:
    """With each item replaced by its place in `order`."""
    census = Census.take(Sets.from_column(frame["items"]), len(order), control)
    offsets, items = Encoding(census, order).ranked_rows
    return frame.with_columns(Sets(offsets, items[: offsets[-1]]).to_column(len(order)))


def from_non_derivable(source: Patterns, control: Control) -> pl.DataFrame:
    """Families are joined pair by pair, and are smallest when the rarest items come first."""
    frame = source.frame.select("items", "count")
    singles = frame.filter(pl.col("items").list.len() == 1)
    counts = np.zeros(len(source.catalogue), np.int64)
    counts[singles["items"].list.first().to_numpy()] = singles["count"]
    order = np.argsort(counts, kind="stable").astype(np.int32)
    found = _derive(replace(source, frame=_renumbered(frame, order, control)), control)
    return in_default_order(_renumbered(found, np.argsort(order).astype(np.int32), control))


def _derive(source: Patterns, control: Control) -> pl.DataFrame:
    n, frame = source.transaction_count, source.frame
    singles, listed_pairs = (frame.filter(pl.col("items").list.len() == length) for length in (1, 2))
    pairs = _pairs(listed_pairs, singles, n, control)
    items, counts = pairs.select("a", "b").to_numpy().astype(np.int32, order="C"), pairs["count"].to_numpy()
    families, witnesses = items[:, 0], np.zeros(len(items), np.int64)
    listed, found = _counted(frame), [singles]
    while len(items):
        sets = Sets(np.arange(len(items) + 1) * items.shape[1], items.ravel())
        found.append(pl.DataFrame({"items": sets.to_column(len(source.catalogue)), "count": counts}))
        total = sum(map(len, found))
        control.check_size(total)
        control.report(len(found) / (len(found) + 4))  # how many levels there are is not known
        reach = int(np.bitwise_count(witnesses).max()) if witnesses.all() else len(found)
        known = _Known(listed, _counted(pl.concat(found[-reach:])), n, source.details["min_count"])
        level = _Level(items, witnesses, np.searchsorted(families, families, side="right"))
        families, seconds, counts, witnesses = _unions(known, level, total, control).T.copy()
        items = np.column_stack([items[families], items[seconds, -1]])
    return pl.concat(found)
