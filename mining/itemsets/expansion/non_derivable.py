"""From non-derivable itemsets: every other frequent itemset's count follows from those of its subsets.

The frequent sets are rebuilt in a prefix tree, depth first, with ranks that fall from the root down and rise
among siblings. So all of a set's subsets come before it, and it links to those that lack one item.

Bounds take all 2^k subsets, but few sets need them. When a count sits on a bound, some cell of the set's
table is empty: no transaction lacks exactly the items Y of it. Y is then empty for every superset I too, so

    s(I) = sum over non-empty D within Y of (-1)^(|D| + 1) s(I - D)

Each set hands its smallest such Y, its witness, on to its supersets. If Y is one item, the set has the same
transactions as the subset without it, and shares that one's children in place of having its own.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numba import types

from mining.core.arrays import Int32s, Int64s, Sets
from mining.core.control import Control
from mining.core.errors import ResultLimitError
from mining.core.patterns import Patterns
from mining.itemsets.expansion.chains import Chains, chains_of, deal
from mining.itemsets.expansion.rows import emitted_rows
from mining.itemsets.prefix_tree import find_rank
from mining.kernels.deduction import bounds
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.machine import Pointer, Record, local_array, pointer, popcount, trailing_zeros, wide
from mining.kernels.sink import claim, emit, emit_start, push, should_stop
from mining.kernels.stacks import Records
from mining.kernels.vectors import CELLS, sort_into

_MOST_NODES = 2**30
_LONGEST = 32  # a longer set with children of its own would have more subsets than that
_SHORT = 5
_FIRST_ROOM = 1 << 22  # nodes
_STEP = 1 << 15  # nodes between pauses
_NODE = np.dtype(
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


class _Tree(NamedTuple):
    """Node 0 is the empty set."""

    nodes: Records
    ranks: Int32s  # the last of each set
    links: Int32s


class _Walk(NamedTuple):
    following: Int64s  # by depth: the next node to visit
    last: Int64s  # and the end of its siblings
    ends: Int64s  # the numbers of nodes and of links so far
    work: Int32s
    space: Int64s


_local_space = local_array(types.int64, 2 << _SHORT)


@inline
def _is_shared(node: Record) -> bool:
    return bool(popcount(wide(node.witness)) == 1)


@borrowing
@inline
def _node(tree: _Tree, number: int) -> Record:
    return tree.nodes[np.uint32(number)]


@borrowing
@inline
def _link_subsets(
    tree: _Tree, number: int, length: int, unknown: int, ranks: Pointer, size: int, links: Pointer
) -> int:
    """Keep the `ranks` that extend all the node's subsets, each with its row of links. Returns how many.

    The first links of each row are `unknown`.
    """
    own, width = pointer(tree.links, _node(tree, number).links), length + 1
    for position in range(unknown - 1, -1, -1):
        subset, kept = _node(tree, own[position]), 0
        for option in range(size):
            found = find_rank(
                pointer(tree.ranks, 0), wide(subset.first_child), wide(subset.children), ranks[option]
            )
            if kept < option and found >= 0:
                for later in range(position + 1, length):
                    links[kept * width + later] = links[option * width + later]
            ranks[kept], links[kept * width + position] = ranks[option], found
            kept += found >= 0
        size = kept
    return size


@borrowing
@inline
def _subset_counts(tree: _Tree, links: Pointer, within: int, space: Pointer) -> Pointer:
    """The counts of a set without each choice of the positions `within`, by the number of that choice."""
    counts, nodes, removed = space, pointer(space, 1 << popcount(within)), 0
    for choice in range(1, 1 << popcount(within)):
        removed = removed - within & within
        # Later items go first, so the earlier ones keep their positions.
        later = choice & choice - 1
        theirs = pointer(tree.links, _node(tree, nodes[later]).links) if later else links
        nodes[choice] = theirs[trailing_zeros(removed)]
        counts[choice] = _node(tree, nodes[choice]).count
    return counts


@borrowing
@inline
def _inherited_witness(tree: _Tree, links: Pointer, length: int) -> int:
    best = -1
    for position in range(length):
        theirs = wide(_node(tree, links[position]).witness)
        theirs += theirs & -1 << position  # later items move up one place
        best = theirs if theirs != 0 and popcount(theirs) < popcount(best) else best
    return max(best, 0)


@borrowing
@inline
def _by_witness(tree: _Tree, links: Pointer, witness: int, space: Pointer) -> int:
    counts, total = _subset_counts(tree, links, witness, space), 0
    for removed in range(1, 1 << popcount(witness)):
        total += counts[removed] if popcount(removed) & 1 else -counts[removed]
    return total


@borrowing
@routine
def _by_bounds(tree: _Tree, links: Pointer, length: int, count: int, space: Pointer) -> tuple[int, int]:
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
def _derive(tree: _Tree, listed: int, links: Pointer, length: int, space: Pointer) -> tuple[int, int]:
    """The count and the witness of a set, given its links and what the source lists for it."""
    if listed > 0:
        return listed, 0
    witness = _inherited_witness(tree, links, length)
    if witness == 0:
        return _by_bounds(tree, links, length, -listed, space)
    count = _by_witness(tree, links, witness, space)
    for position in range(length if popcount(witness) > 1 else 0):
        witness = 1 << position if _node(tree, links[position]).count == count else witness
    return count, witness


@borrowing
@inline
def _lower_bound(tree: _Tree, links: Pointer, length: int) -> int:
    return bounds(_subset_counts(tree, links, (1 << length) - 1, _local_space()), length)[0]


@borrowing
@inline
def _is_ruled_out(tree: _Tree, links: Pointer, length: int, min_count: int) -> bool:
    """A quick test of a short set that is not listed. A constant length compiles to code with no loops."""
    witnesses = 0
    if length > _SHORT:
        return False
    for position in range(length):
        witnesses |= _node(tree, links[position]).witness
    if witnesses:
        return False
    if length == 3:
        return _lower_bound(tree, links, wide(3)) < min_count
    if length == 4:
        return _lower_bound(tree, links, wide(4)) < min_count
    return _lower_bound(tree, links, wide(_SHORT)) < min_count


@borrowing
@inline
def _third_items(tree: _Tree, chains: Chains, pair: int, min_count: int, out: Pointer, size: int) -> int:
    """To the `size` listed ranks, add each c with which the pair ab may have a lower bound that is frequent.

    That bound is the greatest of ab + ac - a, ab + bc - b and ac + bc - c, and c is no rarer than b.
    """
    ab = _node(tree, pair)
    a, b = _node(tree, tree.links[ab.links + 1]), _node(tree, tree.links[ab.links])
    if max(ab.count + a.most - a.count, a.most + b.most - b.count) < min_count:
        return size
    ranks, counts, from_a = pointer(tree.ranks, 0), pointer(chains.counts, 0), ab.count - a.count
    from_b, most = b.most + ab.count - b.count, b.most
    for sibling in range(a.first_child, pair):
        rank, ac = ranks[sibling], _node(tree, sibling).count
        bound = max(from_a + ac, from_b, ac + most - _node(tree, 1 + rank).count)
        out[size] = rank
        size += (bound >= min_count) & (counts[rank] == 0)
    return size


@borrowing
@routine
def _add_children(
    tree: _Tree,
    chains: Chains,
    number: int,
    length: int,
    ends: Pointer,
    min_count: int,
    work: Pointer,
    space: Pointer,
) -> None:
    """Give a node of this length its children. `ends` has the numbers of nodes and links so far."""
    node, ranks, width = _node(tree, number), pointer(tree.ranks, ends[0]), length + 1
    size = deal(chains, wide(node.chain), length, work)
    if length == 2:
        size = _third_items(tree, chains, number, min_count, work, size)
    if length <= 2:  # no pair is derivable
        sort_into(ranks, work, size)
        size = _link_subsets(tree, number, length, length, ranks, size, work)
    else:
        sibling = wide(_node(tree, tree.links[node.links + length - 1]).first_child)
        for option in range(number - sibling):
            ranks[option], work[option * width + length - 1] = tree.ranks[sibling + option], sibling + option
        size = _link_subsets(tree, number, length, length - 1, ranks, number - sibling, work)
    node.first_child, node.children, node.most = ends[0], 0, 0
    counts, heads = pointer(chains.counts, 0), pointer(chains.heads, 0)
    for option in range(size):
        rank, links = ranks[option], pointer(work, option * width)
        links[length] = number
        if counts[rank] == 0 and _is_ruled_out(tree, links, width, min_count):
            continue
        count, witness = _derive(tree, wide(counts[rank]), links, width, space)
        if count < min_count:
            continue
        child = _node(tree, ends[0])
        child.links, child.count, child.witness, child.chain = ends[1], count, witness, heads[rank]
        counts[rank] = heads[rank] = 0
        if _is_shared(child):
            twin = _node(tree, links[trailing_zeros(witness)])
            child.first_child, child.children = twin.first_child, twin.children
        else:
            for position in range(width):
                pointer(tree.links, ends[1])[position] = links[position]
            ends[1] += width
        ranks[node.children] = rank
        node.children, node.most = node.children + 1, max(node.most, count)
        ends[0] += 1


@borrowing
@kernel
def _descend(tree: _Tree, chains: Chains, min_count: int, depth: int, walk: _Walk) -> int:
    """Add nodes, from this depth on. Returns -1 when done, or the depth reached when it is time to pause."""
    following, last, ends, work, space = walk
    pause = ends[0] + _STEP
    for _ in range(_STEP):
        if depth < 0 or ends[0] > pause or 8 << depth > len(space):
            break
        number = following[depth]
        if number == last[depth]:
            depth -= 1
            continue
        following[depth] += 1
        if not _is_shared(_node(tree, number)):
            depth += 1
            following[depth] = ends[0]
            _add_children(
                tree, chains, number, depth, pointer(ends, 0), min_count, pointer(work, 0), pointer(space, 0)
            )
            last[depth] = ends[0]
    return depth


def _grown(tree: _Tree, chains: Chains, min_count: int, control: Control) -> _Tree:
    """From the single items to all frequent sets."""
    size, depth = int(tree.nodes[0]["children"]) + 1, 0
    following, last, ends = np.ones(_LONGEST, np.int64), np.full(_LONGEST, size), np.array([size, 1])
    work = np.empty(size * _LONGEST + CELLS, np.int32)
    while depth >= 0:
        control.check()
        control.report(following[0] / size)
        if ends[0] > min(control.max_results, _MOST_NODES) + 1:
            raise ResultLimitError("Too many itemsets.")
        nodes, links = ends + np.array([1, _LONGEST]) * (_STEP + size)
        tree = _Tree(*map(_with_room, tree, (nodes, nodes, links)))
        depth = _descend(
            tree,
            chains,
            min_count,
            depth,
            _Walk(following, last, ends, work, np.empty(64 << depth, np.int64)),
        )
    return tree


def _with_room(array: Records, needed: int) -> Records:
    if needed <= len(array):
        return array
    longer = np.empty(2 * needed, array.dtype)
    longer[: len(array)] = array
    return longer


@kernel
def _list_sets(tree: _Tree, items: Int32s, following: Int64s, last: Int64s, sink: Record) -> None:
    depth, following[0], last[0] = 0, 1, len(items) + 1
    while depth >= 0 and not should_stop(sink):
        number = following[depth]
        if number == last[depth]:
            depth -= 1
            continue
        following[depth] += 1
        if depth == 0 and not claim(sink):
            continue
        node = _node(tree, number)
        push(sink, depth, items[tree.ranks[number]])
        emit(sink, depth + 1, sink.start_optional, wide(node.count))
        if node.children:
            depth += 1
            following[depth], last[depth] = node.first_child, node.first_child + node.children


def _seedling(counts: Int64s, chains: Chains, transaction_count: int, rows: int) -> _Tree:
    """The tree of the single items, with room that costs nothing until it is used."""
    size, room = len(counts) + 1, 2 * rows + _FIRST_ROOM
    tree = _Tree(np.zeros(room, _NODE), np.empty(room, np.int32), np.zeros(8 * room, np.int32))
    tree.nodes[0] = 0, 1, len(counts), transaction_count, 0, 0, 0
    tree.nodes["count"][1:size], tree.nodes["chain"][1:size] = counts, chains.heads[: len(counts)]
    tree.ranks[1:size], chains.heads[:] = np.arange(len(counts)), 0
    return tree


def from_non_derivable(source: Patterns, control: Control) -> pl.DataFrame:
    """An item in every transaction is in no longer row of the source, and is optional in every result."""
    n, sets = source.transaction_count, Sets.from_column(source.frame["items"])
    counts, lower, upper = (source.frame[name].to_numpy() for name in ("count", "lower_bound", "upper_bound"))
    singles = np.flatnonzero(sets.lengths == 1)
    everywhere, singles = singles[counts[singles] == n], singles[counts[singles] < n]
    items, ranks = sets.items[sets.offsets[singles]], np.full(len(source.catalogue), -1, np.int32)
    ranks[items] = np.arange(len(items))
    signed = np.where((counts == lower) | (counts == upper), -counts, counts)
    chains = chains_of(sets, signed, ranks, control.stage(0.2))
    tree = _seedling(counts[singles], chains, n, len(source))
    tree = _grown(tree, chains, source.details["min_count"], control.stage(0.55))

    def list_sets(sink: Record) -> None:
        emit_start(sink, n)
        _list_sets(tree, items, np.empty(len(items) + 1, np.int64), np.empty(len(items) + 1, np.int64), sink)

    return emitted_rows(source, list_sets, control.stage(0.25), sets.items[sets.offsets[everywhere]].tolist())
