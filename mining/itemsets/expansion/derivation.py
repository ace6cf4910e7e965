"""A prefix tree in which each set links to its subsets that lack one item, and what follows from those.

Bounds take all 2^k subsets, but few sets need them. When a count sits on a bound, some cell of the set's
table is empty: no transaction lacks exactly the items Y of it. Y is then empty for every superset I too, so

    s(I) = sum over non-empty D within Y of (-1)^(|D| + 1) s(I - D)

Each set hands its smallest such Y, its witness, on to its supersets. If Y is one item, the set has the same
transactions as the subset without it, and shares that one's children in place of having its own.
"""

from typing import NamedTuple

import numpy as np
from numba import types

from mining.core.arrays import Int32s
from mining.kernels.deduction import bounds
from mining.kernels.jit import borrowing, inline, routine
from mining.kernels.machine import Pointer, Record, local_array, pointer, popcount, trailing_zeros, wide
from mining.kernels.stacks import Records

_SHORT = 5  # items
NODE = np.dtype(
    [
        ("links", np.int64),  # where they start: for each item from the root down, the set without it
        ("first_child", np.int32),
        ("children", np.int32),
        ("count", np.int32),
        ("witness", np.int32),  # a bit for each position; 0 where there is none
        ("chain", np.int32),  # the source's rows below it
        ("most", np.int32),  # the highest count of a child
    ]
)


class Tree(NamedTuple):
    """Node 0 is the empty set."""

    nodes: Records
    ranks: Int32s  # the last of each set
    links: Int32s


_local_space = local_array(types.int64, 2 << _SHORT)


@inline
def is_shared(node: Record) -> bool:
    return bool(popcount(wide(node.witness)) == 1)


@borrowing
@inline
def node_of(tree: Tree, number: int) -> Record:
    return tree.nodes[np.uint32(number)]


@borrowing
@inline
def _subset_counts(tree: Tree, links: Pointer, within: int, space: Pointer) -> Pointer:
    """The counts of a set without each choice of the positions `within`, by the number of that choice."""
    counts, nodes, removed = space, pointer(space, 1 << popcount(within)), 0
    for choice in range(1, 1 << popcount(within)):
        removed = removed - within & within
        # Later items go first, so the earlier ones keep their positions.
        later = choice & choice - 1
        theirs = pointer(tree.links, node_of(tree, nodes[later]).links) if later else links
        nodes[choice] = theirs[trailing_zeros(removed)]
        counts[choice] = node_of(tree, nodes[choice]).count
    return counts


@borrowing
@inline
def _inherited_witness(tree: Tree, links: Pointer, length: int) -> int:
    best = -1
    for position in range(length):
        theirs = wide(node_of(tree, links[position]).witness)
        theirs += theirs & -1 << position  # later items move up one place
        best = theirs if theirs != 0 and popcount(theirs) < popcount(best) else best
    return max(best, 0)


@borrowing
@inline
def _by_witness(tree: Tree, links: Pointer, witness: int, space: Pointer) -> int:
    counts, total = _subset_counts(tree, links, witness, space), 0
    for removed in range(1, 1 << popcount(witness)):
        total += counts[removed] if popcount(removed) & 1 else -counts[removed]
    return total


@borrowing
@routine
def _by_bounds(tree: Tree, links: Pointer, length: int, count: int, space: Pointer) -> tuple[int, int]:
    """Given the listed count or 0: the count, or 0 if the set is not frequent; and its witness."""
    cells, witness = _subset_counts(tree, links, (1 << length) - 1, space), 0
    lower, upper = bounds(cells, length)
    count = lower if lower == upper else count
    for removed in range(1, 1 << length if count else 0):
        empty = cells[removed] == (count if popcount(removed) & 1 else -count)
        if empty and (witness == 0 or popcount(removed) < popcount(witness)):
            witness = removed
    return count, witness


@borrowing
@inline
def derive(tree: Tree, listed: int, links: Pointer, length: int, space: Pointer) -> tuple[int, int]:
    """The count and the witness of a set, given its links and what the source lists for it."""
    if listed > 0:
        return listed, 0
    count, witness = -listed, 0 if listed else _inherited_witness(tree, links, length)
    if witness:
        count = _by_witness(tree, links, witness, space)
    for position in range(length if popcount(witness) != 1 else 0):
        witness = 1 << position if node_of(tree, links[position]).count == count else witness
    if witness == 0:
        return _by_bounds(tree, links, length, count, space)
    return count, witness


@borrowing
@inline
def _lower_bound(tree: Tree, links: Pointer, length: int) -> int:
    return bounds(_subset_counts(tree, links, (1 << length) - 1, _local_space()), length)[0]


@borrowing
@inline
def is_ruled_out(tree: Tree, links: Pointer, length: int, min_count: int) -> bool:
    """A quick test of a short set that is not listed. A constant length compiles to code with no loops."""
    witnesses = 0
    if length > _SHORT:
        return False
    for position in range(length):
        witnesses |= node_of(tree, links[position]).witness
    if witnesses:
        return False
    if length == 3:
        return _lower_bound(tree, links, wide(3)) < min_count
    if length == 4:
        return _lower_bound(tree, links, wide(4)) < min_count
    return _lower_bound(tree, links, wide(_SHORT)) < min_count
