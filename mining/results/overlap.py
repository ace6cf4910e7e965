"""Thinning a list of rows, so that no two share more than a given number of items.

Rows are taken greedily in their order. Each item has a chain of the kept rows that hold it. A kept row that
shares more than k items with a candidate is in at least one chain besides the candidate's k longest, so only
the others are walked. No method is quick on every input, so the work has a budget, counted in steps.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Mask, Sets
from mining.core.patterns import Patterns
from mining.kernels.jit import inline, kernel
from mining.results.rows import rows_at_once
from mining.results.sorting import Positions

_ROW_STEPS = 8  # fetching a row costs about as much as comparing this many items


class _Kept(NamedTuple):
    """Every item of every kept row is an entry. Entry 0 is unused, and ends each chain."""

    items: Int32s  # by entry; the entries of a row lie side by side, followed by -1
    starts: Int32s  # by entry, the first entry of its row
    earlier: Int32s  # by entry, the one before it in its item's chain
    latest: Int32s  # by item, the head of its chain
    sizes: Int32s  # by item, the length of its chain


def thin(patterns: Patterns, positions: Positions, max_overlap: int, steps: int) -> tuple[Positions, bool]:
    """The positions that are kept, and whether all were looked at before the `steps` ran out."""
    item_count = len(patterns.catalogue)
    kept = _Kept(*(np.zeros(size, np.int32) for size in (1, 1, 1, item_count, item_count)))
    used, found = 1, [positions[:0]]
    step = rows_at_once(patterns.frame, patterns.item_columns)
    for start in range(0, len(positions), step):
        candidates = positions[start : start + step]
        sides = patterns.frame[patterns.item_columns][candidates]
        sets = Sets.from_column(sides.select(pl.concat_list(pl.all())).to_series())
        if (needed := used + len(sets.items) + len(candidates)) > len(kept.items):
            items, starts, earlier = (np.resize(array, 2 * needed) for array in kept[:3])
            kept = kept._replace(items=items, starts=starts, earlier=earlier)
        keep = np.zeros(len(candidates), np.bool_)
        used, steps = _thin(sets, max_overlap, kept, used, steps, keep)
        found.append(candidates[keep])
        if steps < 0:
            break
    return np.concatenate(found), steps >= 0


@kernel
def _thin(sets: Sets, max_overlap: int, kept: _Kept, used: int, steps: int, keep: Mask) -> tuple[int, int]:
    """Mark the rows to keep. Returns the entries used, and the steps left: below 0 if it stopped early."""
    marks = np.zeros(len(kept.latest), np.uint8)
    for row in range(len(keep)):
        items = sets.items[sets.offsets[row] : sets.offsets[row + 1]]
        if len(items) <= max_overlap:
            keep[row] = True
            continue
        steps -= _ROW_STEPS * len(items)
        for item in items:
            marks[item] = 1
        clashes = False
        for walked in range(len(items) - max_overlap):
            _bring_rarest_first(items[walked:], kept.sizes)
            steps -= len(items)
            entry = kept.latest[items[walked]]
            while entry and not clashes:
                shared, at = 0, kept.starts[entry]
                while kept.items[at] >= 0:
                    shared += marks[kept.items[at]]
                    at += 1
                steps -= at - kept.starts[entry] + _ROW_STEPS
                clashes, entry = shared > max_overlap, kept.earlier[entry]
            if clashes:
                break
        if steps < 0:
            break
        for item in items:
            marks[item] = 0
        if not clashes:
            keep[row] = True
            used = _add(items, kept, used)
    return used, steps


@inline
def _bring_rarest_first(items: Int32s, sizes: Int32s) -> None:
    rarest = 0
    for index in range(1, len(items)):
        if sizes[items[index]] < sizes[items[rarest]]:
            rarest = index
    items[0], items[rarest] = items[rarest], items[0]


@inline
def _add(items: Int32s, kept: _Kept, start: int) -> int:
    for entry, item in enumerate(items, start):
        kept.items[entry], kept.starts[entry], kept.earlier[entry] = item, start, kept.latest[item]
        kept.latest[item] = entry
        kept.sizes[item] += 1
    kept.items[start + len(items)] = -1
    return start + len(items) + 1
