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

from mining.core.arrays import Int32s, Int64s, Mask, Sets, offsets_of
from mining.core.control import Control
from mining.core.errors import ResultLimitError
from mining.core.patterns import Patterns
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.output import Output
from mining.itemsets.prefix_tree import find_rank
from mining.itemsets.search import frame_of
from mining.kernels.deduction import bounds
from mining.kernels.encoding import Census, Encoding
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.listings import rows_of
from mining.kernels.machine import Pointer, Record, pointer, popcount, trailing_zeros, wide
from mining.kernels.set_index import build_index
from mining.kernels.sink import claim, emit, emit_start, push, should_stop
from mining.kernels.stacks import Records

_MOST_NODES = 2**30
_LONGEST = 32  # a longer set with children of its own would have more subsets than that
_FIRST_ROOM = 1 << 22  # nodes
_STEP = 1 << 15  # nodes between pauses
_NODE = np.dtype(
    [
        ("links", np.int64),  # where they start: for each item from the root down, the set without it
        ("first_child", np.int32),
        ("children", np.int32),
        ("count", np.int32),
        ("witness", np.int32),  # a bit for each position; 0 where there is none
        ("row", np.int32),  # in the source, or -1
        ("most", np.int32),  # the highest count of a child
    ]
)


class _Listed(NamedTuple):
    """The source, by parent and then by last rank. The parent of a single item is one past the last row."""

    first: Int64s  # by parent
    ranks: Int32s
    rows: Int64s
    counts: Int64s
    on_bound: Mask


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


@inline
def _is_shared(node: Record) -> bool:
    return bool(popcount(wide(node.witness)) == 1)


@borrowing
@inline
def _node(tree: _Tree, number: int) -> Record:
    return tree.nodes[np.uint32(number)]


@borrowing
@inline
def _link_subsets(tree: _Tree, number: int, length: int, ranks: Pointer, size: int, links: Pointer) -> int:
    """Keep the `ranks` that extend all the node's subsets, each with its row of links. Returns how many."""
    own, width = pointer(tree.links, _node(tree, number).links), length + 1
    for position in range(length - 2, -1, -1):
        subset, kept = _node(tree, own[position]), 0
        for option in range(size):
            found = find_rank(
                pointer(tree.ranks, 0), wide(subset.first_child), wide(subset.children), ranks[option]
            )
            if kept < option and found >= 0:
                for later in range(position + 1, width):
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
def _derive(
    tree: _Tree, listed: _Listed, row: int, links: Pointer, length: int, space: Pointer
) -> tuple[int, int]:
    """The count and the witness of a set, given its links and its row in the source."""
    if row >= 0 and not listed.on_bound[row]:
        return listed.counts[row], 0
    witness = _inherited_witness(tree, links, length)
    if witness == 0:
        return _by_bounds(tree, links, length, listed.counts[row] if row >= 0 else 0, space)
    count = _by_witness(tree, links, witness, space)
    for position in range(length if popcount(witness) > 1 else 0):
        witness = 1 << position if _node(tree, links[position]).count == count else witness
    return count, witness


@borrowing
@inline
def _triple_bound(tree: _Tree, pair: int, sibling: int) -> int:
    """No less than the lower bound of the union of ab and ac. On sparse data, it rules out most of them."""
    ab, ac = _node(tree, pair), _node(tree, sibling)
    a, b, c = (
        _node(tree, tree.links[ab.links + 1]),
        _node(tree, tree.links[ab.links]),
        _node(tree, 1 + tree.ranks[sibling]),
    )
    return int(max(ab.count + ac.count - a.count, b.most + max(ab.count - b.count, ac.count - c.count)))


@borrowing
@routine
def _add_children(
    tree: _Tree,
    listed: _Listed,
    number: int,
    length: int,
    ends: Pointer,
    min_count: int,
    work: Pointer,
    space: Pointer,
) -> None:
    """Give a node of this length its children. `ends` has the numbers of nodes and links so far."""
    node, ranks, width = _node(tree, number), pointer(tree.ranks, ends[0]), length + 1
    sibling = wide(_node(tree, tree.links[node.links + length - 1]).first_child)
    place, last = (listed.first[node.row], listed.first[node.row + 1]) if node.row >= 0 else (0, 0)
    size, waiting = 0, place
    for option in range(last - place if length == 1 else number - sibling):  # no pair is derivable
        other = sibling + (listed.ranks[place + option] if length == 1 else option)
        is_listed = waiting < last and listed.ranks[waiting] == tree.ranks[other]
        waiting += is_listed
        if length != 2 or is_listed or _triple_bound(tree, number, other) >= min_count:
            ranks[size], work[size * width + length - 1] = tree.ranks[other], other
            work[size * width + length] = number
            size += 1
    node.first_child, node.children, node.most = ends[0], 0, 0
    for option in range(_link_subsets(tree, number, length, ranks, size, work)):
        rank, links, row = ranks[option], pointer(work, option * width), -1
        if place < last and listed.ranks[place] == rank:
            row, place = listed.rows[place], place + 1
        count, witness = _derive(tree, listed, row, links, width, space)
        if count < min_count:
            continue
        child = _node(tree, ends[0])
        child.links, child.count, child.witness, child.row = ends[1], count, witness, row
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
def _descend(tree: _Tree, listed: _Listed, min_count: int, depth: int, walk: _Walk) -> int:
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
                tree, listed, number, depth, pointer(ends, 0), min_count, pointer(work, 0), pointer(space, 0)
            )
            last[depth] = ends[0]
    return depth


def _grown(tree: _Tree, listed: _Listed, min_count: int, control: Control) -> _Tree:
    """From the single items to all frequent sets."""
    size, depth = int(tree.nodes[0]["children"]) + 1, 0
    following, last, ends = np.ones(_LONGEST, np.int64), np.full(_LONGEST, size), np.array([size, 1])
    work = np.empty(size * _LONGEST, np.int32)
    while depth >= 0:
        control.check()
        control.report(following[0] / size)
        if ends[0] > min(control.max_results, _MOST_NODES) + 1:
            raise ResultLimitError("Too many itemsets.")
        nodes, links = ends + np.array([1, _LONGEST]) * (_STEP + size)
        tree = _Tree(*map(_with_room, tree, (nodes, nodes, links)))
        depth = _descend(
            tree,
            listed,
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


def _by_parent(frame: pl.DataFrame, items: Int32s, item_count: int, control: Control) -> _Listed:
    offsets, ranks = Encoding(
        Census.take(Sets.from_column(frame["items"]), item_count, control), items
    ).ranked_rows
    sets, firsts = Sets(offsets, ranks[: offsets[-1]]), offsets[:-1]
    parents = rows_of(
        build_index(sets), Sets(offsets - np.arange(len(offsets)), np.delete(sets.items, firsts))
    )
    control.check()
    parents[parents < 0] = len(parents)
    rows = np.argsort(parents.astype(np.int64) << 32 | ranks[firsts])
    counts = frame["count"].to_numpy(writable=True)
    on_bound = (frame["lower_bound"] == frame["count"]) | (frame["upper_bound"] == frame["count"])
    first = offsets_of(np.bincount(parents, minlength=len(parents) + 1))
    return _Listed(first, ranks[firsts[rows]], rows, counts, on_bound.to_numpy(writable=True))


def _seedling(listed: _Listed, transaction_count: int) -> _Tree:
    """The tree of the single items, with room that costs nothing until it is used."""
    rows = listed.rows[listed.first[-2] :]
    size, room = len(rows) + 1, len(rows) + _FIRST_ROOM
    tree = _Tree(np.zeros(room, _NODE), np.empty(room, np.int32), np.zeros(8 * room, np.int32))
    tree.nodes[0] = 0, 1, len(rows), transaction_count, 0, -1, 0
    tree.nodes["count"][1:size], tree.nodes["row"][1:size] = listed.counts[rows], rows
    tree.ranks[1:size] = np.arange(len(rows))
    return tree


def from_non_derivable(source: Patterns, control: Control) -> pl.DataFrame:
    """An item in every transaction is in no longer row of the source, and is optional in every result."""
    n, min_count, item_count = source.transaction_count, source.details["min_count"], len(source.catalogue)
    everywhere, frame = (source.frame.filter(side) for side in (pl.col("count") == n, pl.col("count") < n))
    singles = frame.filter(pl.col("items").list.len() == 1).sort(
        "count", descending=True, maintain_order=True
    )
    items = singles["items"].list.first().to_numpy().astype(np.int32)
    listed = _by_parent(frame, items, item_count, control.stage(0.3))
    tree = _grown(_seedling(listed, n), listed, min_count, control.stage(0.5))

    def list_sets(sink: Record) -> None:
        emit_start(sink, n)
        _list_sets(tree, items, np.empty(len(items) + 1, np.int64), np.empty(len(items) + 1, np.int64), sink)

    # Of the data, an output asks only for the numbers of transactions and items.
    data = Transactions(Sets(np.zeros(n + 1, np.int64), items[:0]), source.catalogue)
    query = Query("frequent", min_count)
    output = Output(
        data,
        query,
        control.stage(0.1),
        limit=control.max_results,
        keep=True,
    )
    output.run(list_sets, optional=everywhere["items"].list.first().to_list())
    control.check_size(output.rows)
    return frame_of(output.journals, data, query, control.stage(0.1))
