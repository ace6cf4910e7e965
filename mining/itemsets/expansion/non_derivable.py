"""From non-derivable itemsets: every other frequent itemset's count follows from those of its subsets.

The frequent sets are rebuilt in a prefix tree, depth first, with ranks that fall from the root down and rise
among siblings. So all of a set's subsets come before it. Its count is listed in the source, or is derived.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Sets
from mining.core.control import Control
from mining.core.errors import ResultLimitError
from mining.core.patterns import Patterns
from mining.itemsets.expansion.chains import Chains, chains_of, deal
from mining.itemsets.expansion.derivation import NODE, Tree, derive, is_ruled_out, is_shared, node_of
from mining.itemsets.expansion.rows import emitted_rows
from mining.itemsets.prefix_tree import find_rank
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.machine import Pointer, Record, pointer, prefetch, trailing_zeros, wide
from mining.kernels.sink import claim, emit, emit_start, push, should_stop
from mining.kernels.stacks import Records
from mining.kernels.vectors import CELLS, WORDS, count_less, sort_into

_MOST_NODES = 2**30
_LONGEST = 32  # a longer set with children of its own would have more subsets than that
_FEW_CHILDREN = 8 * WORDS  # are all compared with a rank, a vector at a time
_FIRST_ROOM = 1 << 22  # nodes
_STEP = 1 << 15  # nodes between pauses


class _Walk(NamedTuple):
    following: Int64s  # by depth: the next node to visit
    last: Int64s  # and the end of its siblings
    ends: Int64s  # the numbers of nodes and of links so far
    work: Int32s
    space: Int64s


@inline
def _find_child(ranks: Pointer, first: int, children: int, rank: int) -> int:
    if children > _FEW_CHILDREN:
        return find_rank(ranks, first, children, rank)
    before = count_less(pointer(ranks, first), children, np.int32(rank))
    return int(first + before | -((before == children) | (ranks[first + before] != rank)))


@borrowing
@inline
def _link_subsets(
    tree: Tree,
    number: int,
    length: int,
    unknown: int,
    ranks: Pointer,
    size: int,
    links: Pointer,
    live: Pointer,
) -> int:
    """Find the first links, which are `unknown`, of the node's set with each of the `ranks`: a row each.

    Returns how many have all those subsets, and puts their places in `live`.
    """
    own, all_ranks = pointer(tree.links, node_of(tree, number).links), pointer(tree.ranks, 0)
    for position in range(unknown if size else 0):
        prefetch(pointer(all_ranks, node_of(tree, own[position]).first_child))
    for option in range(size):
        live[option] = option
    for position in range(unknown - 1, -1, -1):
        subset, kept = node_of(tree, own[position]), 0
        first, children = wide(subset.first_child), wide(subset.children)
        for place in range(size):
            option = live[place]
            found = _find_child(all_ranks, first, children, wide(ranks[option]))
            prefetch(pointer(tree.nodes, found))
            live[kept], links[option * (length + 1) + position] = option, found
            kept += found >= 0
        size = kept
    return size


@borrowing
@inline
def _third_items(tree: Tree, chains: Chains, pair: int, min_count: int, out: Pointer, size: int) -> int:
    """To the `size` listed ranks, add each c with which the pair ab may have a lower bound that is frequent.

    That bound is the greatest of ab + ac - a, ab + bc - b and ac + bc - c, and c is no rarer than b.
    """
    ab = node_of(tree, pair)
    a, b = node_of(tree, tree.links[ab.links + 1]), node_of(tree, tree.links[ab.links])
    if max(ab.count + a.most - a.count, a.most + b.most - b.count) < min_count:
        return size
    ranks, counts, from_a = pointer(tree.ranks, 0), pointer(chains.counts, 0), ab.count - a.count
    from_b, most = b.most + ab.count - b.count, b.most
    for sibling in range(a.first_child, pair):
        rank, ac = ranks[sibling], node_of(tree, sibling).count
        bound = max(from_a + ac, from_b, ac + most - node_of(tree, 1 + rank).count)
        out[size] = rank
        size += (bound >= min_count) & (counts[rank] == 0)
    return size


@borrowing
@routine
def _add_children(
    tree: Tree,
    chains: Chains,
    number: int,
    length: int,
    ends: Pointer,
    min_count: int,
    work: Pointer,
    space: Pointer,
) -> None:
    """Give a node of this length its children. `ends` has the numbers of nodes and links so far."""
    node, ranks, width = node_of(tree, number), pointer(tree.ranks, ends[0]), length + 1
    live, work = work, pointer(work, node_of(tree, 0).children)
    size = deal(chains, wide(node.chain), length, work)
    if length == 2:
        size = _third_items(tree, chains, number, min_count, work, size)
    if length <= 2:  # no pair is derivable
        sort_into(ranks, work, size)
        size = _link_subsets(tree, number, length, length, ranks, size, work, live)
    else:
        sibling = wide(node_of(tree, tree.links[node.links + length - 1]).first_child)
        for option in range(number - sibling):
            ranks[option], work[option * width + length - 1] = tree.ranks[sibling + option], sibling + option
        size = _link_subsets(tree, number, length, length - 1, ranks, number - sibling, work, live)
    node.first_child, node.children, node.most = ends[0], 0, 0
    counts, heads = pointer(chains.counts, 0), pointer(chains.heads, 0)
    for place in range(size):
        rank, links = ranks[live[place]], pointer(work, live[place] * width)
        links[length] = number
        if counts[rank] == 0 and is_ruled_out(tree, links, width, min_count):
            continue
        count, witness = derive(tree, wide(counts[rank]), links, width, space)
        if count < min_count:
            continue
        child = node_of(tree, ends[0])
        child.links, child.count, child.witness, child.chain = ends[1], count, witness, heads[rank]
        counts[rank] = heads[rank] = 0
        if is_shared(child):
            twin = node_of(tree, links[trailing_zeros(witness)])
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
def _descend(tree: Tree, chains: Chains, min_count: int, depth: int, walk: _Walk) -> int:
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
        if not is_shared(node_of(tree, number)):
            depth += 1
            following[depth] = ends[0]
            _add_children(
                tree, chains, number, depth, pointer(ends, 0), min_count, pointer(work, 0), pointer(space, 0)
            )
            last[depth] = ends[0]
    return depth


def _grown(tree: Tree, chains: Chains, min_count: int, control: Control) -> Tree:
    """From the single items to all frequent sets."""
    size, depth = int(tree.nodes[0]["children"]) + 1, 0
    following, last, ends = np.ones(_LONGEST, np.int64), np.full(_LONGEST, size), np.array([size, 1])
    work = np.empty(size * (_LONGEST + 1) + CELLS, np.int32)
    while depth >= 0:
        control.check()
        control.report(following[0] / size)
        if ends[0] > min(control.max_results, _MOST_NODES) + 1:
            raise ResultLimitError("Too many itemsets.")
        nodes, links = ends + np.array([1, _LONGEST]) * (_STEP + size + CELLS)
        tree = Tree(*map(_with_room, tree, (nodes, nodes, links)))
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
def _list_sets(tree: Tree, items: Int32s, following: Int64s, last: Int64s, sink: Record) -> None:
    depth, following[0], last[0] = 0, 1, len(items) + 1
    while depth >= 0 and not should_stop(sink):
        number = following[depth]
        if number == last[depth]:
            depth -= 1
            continue
        following[depth] += 1
        if depth == 0 and not claim(sink):
            continue
        node = node_of(tree, number)
        push(sink, depth, items[tree.ranks[number]])
        emit(sink, depth + 1, sink.start_optional, wide(node.count))
        if node.children:
            depth += 1
            following[depth], last[depth] = node.first_child, node.first_child + node.children


def _seedling(counts: Int64s, chains: Chains, transaction_count: int, rows: int) -> Tree:
    """The tree of the single items, with room that costs nothing until it is used."""
    size, room = len(counts) + 1, 2 * rows + _FIRST_ROOM
    tree = Tree(np.zeros(room, NODE), np.empty(room, np.int32), np.zeros(8 * room, np.int32))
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

    def grow() -> Callable[[Record], None]:
        chains = chains_of(sets, signed, ranks, control.stage(0.2))
        tree = _seedling(counts[singles], chains, n, len(source))
        tree = _grown(tree, chains, source.details["min_count"], control.stage(0.55))

        def list_sets(sink: Record) -> None:
            emit_start(sink, n)
            following, last = np.empty((2, len(items) + 1), np.int64)
            _list_sets(tree, items, following, last, sink)

        return list_sets

    return emitted_rows(source, grow(), control.stage(0.25), sets.items[sets.offsets[everywhere]].tolist())
