"""The search for non-derivable (Calders and Goethals) and disjunction-free (Bykowski and Rigotti) itemsets.

Both are judged by their subsets' counts, and every subset of one is of the same kind. So the search goes by
length over one shared prefix tree, which holds the sets whose supersets may still qualify. A set's ranks fall
from the root down; it is extended by its earlier siblings. Each node links to its subsets that lack one item,
so every subset's count is a step from another's. Counting comes first, as most candidates are not frequent.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mining.core.arrays import Floats, Int32s, Int64s
from mining.core.control import Control
from mining.itemsets.output import Output
from mining.itemsets.prefix_tree import find_child, with_children
from mining.itemsets.start import frequent_extensions
from mining.kernels.counting import Occurrences, count_with, occurrences_for, open_branch, rows_with
from mining.kernels.deduction import bounds
from mining.kernels.encoding import Census, Encoding
from mining.kernels.jit import inline, kernel, routine
from mining.kernels.lists import Projection, find_frequent, gather, projection_for
from mining.kernels.machine import Pointer, Record, pointer, trailing_zeros, wide
from mining.kernels.sink import claim, emit, note, push, should_stop
from mining.kernels.stacks import with_room

_OPERATIONS_PER_PAIR = 3  # of items; a rough count of the bit set operations in all levels
_RANK, _COUNT, _LINKS = range(3)  # a new node is these, with a link for each of its items
_FIRST_BUFFER = 1 << 12
_LISTS_SHARE = 0.2  # of the progress, for listing each item's rows
_SETUP_SHARE = 0.15  # of the progress
_LEVEL_SHARE = 0.25  # of the progress that is left, as the number of levels is not known


class SubsetTree(NamedTuple):
    """Laid out as `prefix_tree` says."""

    ranks: Int32s  # the last of each set
    counts: Int32s
    first_link: Int64s
    links: Int32s  # for each item of a set, from the root down: the node of the set without it
    first_child: Int64s


class Level(NamedTuple):
    length: int  # of the sets to find
    min_count: int
    by_bounds: bool  # non-derivable, or else disjunction-free
    branches: Int64s  # for each rank, its first node one item shorter; and one more
    included: Int32s  # by rank: 1 if every result must hold it
    include_count: int
    progress: Floats  # by rank: how far the search is when its branch begins


@inline
def _without(tree: SubsetTree, node: int, position: int) -> int:
    return int(pointer(tree.links, pointer(tree.first_link, 0)[node])[position])


@inline
def _link_subsets(tree: SubsetTree, node: int, rank: int, length: int, links: Pointer) -> bool:
    """Find the subsets of a node's set plus a rank. False if one is not in the tree."""
    for position in range(length - 1):
        links[position] = find_child(tree.ranks, tree.first_child, _without(tree, node, position), rank)
        if links[position] < 0:
            return False
    links[length - 1] = node
    return True


@inline
def _bounds(tree: SubsetTree, links: Pointer, length: int, space: Int64s) -> tuple[int, int]:
    counts, nodes = pointer(space, 0), pointer(space, 1 << length)
    for removed in range(1, 1 << length):
        # Later items go first, so the earlier ones keep their positions.
        position, later = trailing_zeros(removed), removed & removed - 1
        nodes[removed] = _without(tree, nodes[later], position) if later else links[position]
        counts[removed] = pointer(tree.counts, 0)[nodes[removed]]
    return bounds(counts, length)


@inline
def _is_disjunction_free(tree: SubsetTree, links: Pointer, length: int, count: int) -> bool:
    for a in range(length):
        without_a = wide(tree.counts[links[a]])
        if count == without_a:
            return False
        for b in range(a):
            if count == without_a + tree.counts[links[b]] - tree.counts[_without(tree, links[a], b)]:
                return False
    return True


@routine
def _judge(
    tree: SubsetTree, level: Level, sink: Record, new: Pointer, is_wanted: bool, space: Int64s
) -> bool:
    """List a frequent candidate if it is of the kind. Returns whether a superset may be too."""
    links, length, count = pointer(new, _LINKS), level.length, wide(new[_COUNT])
    if level.by_bounds:
        lower, upper = _bounds(tree, links, length, space)
        is_listed, goes_on = lower < upper, lower < count < upper
        if is_listed and is_wanted:
            note(sink, length, lower, upper)
    else:
        is_listed = goes_on = _is_disjunction_free(tree, links, length, count)
    if is_listed and is_wanted:
        emit(sink, length, 0, count)
    return bool(goes_on)


@inline
def _partners(occurrences: Occurrences, tree: SubsetTree, level: Level, pivot: int, work: Projection) -> int:
    """Put the ranks that may share a set with the pivot in `work.ranks`."""
    if level.length == 2 and occurrences.span == 0:
        return find_frequent(work, gather(occurrences.lists, pivot, work), pivot, level.min_count)
    first, end = (
        (1, pivot + 1) if level.length == 2 else (tree.first_child[pivot + 1], tree.first_child[pivot + 2])
    )
    for node in range(first, end):
        work.ranks[node - first] = tree.ranks[node]
    return end - first


@kernel
def _extend(
    occurrences: Occurrences, work: Projection, tree: SubsetTree, level: Level, sink: Record
) -> Int32s:
    """List the sets of one length in the branches that this thread claims. Returns the new nodes."""
    length, items = level.length, occurrences.lists.items
    found, used = np.empty(_FIRST_BUFFER, np.int32), 0
    space = np.empty(2 << length if level.by_bounds else 0, np.int64)
    places, path = np.empty(len(items), np.int64), np.empty(length, np.int32)
    for pivot in range(len(level.branches) - 2, -1, -1):
        if level.branches[pivot] == level.branches[pivot + 1] or not claim(sink):
            continue
        sink.progress = level.progress[pivot]
        partners = _partners(occurrences, tree, level, pivot, work)
        branch = open_branch(occurrences, pivot, work, partners, places)
        for node in range(level.branches[pivot], level.branches[pivot + 1]):
            if should_stop(sink):
                return found[:0]
            ancestor, included = node, 0
            for depth in range(length - 2, -1, -1):
                path[depth] = tree.ranks[ancestor]
                push(sink, depth, items[path[depth]])
                included += level.included[path[depth]]
                ancestor = _without(tree, ancestor, depth)
            first = tree.first_child[_without(tree, node, length - 2)]
            ranks, options = pointer(tree.ranks, first), node - first
            if length == 2:
                ranks, options = pointer(work.ranks, 0), partners
            found = with_room(found, used + options * (_LINKS + length))
            rows = rows_with(branch, places, pointer(path, 1), length - 2)
            for option in range(options):
                rank = ranks[option]
                count = count_with(branch, places, rows, rank)
                new = pointer(found, used)
                if count >= level.min_count and _link_subsets(tree, node, rank, length, pointer(new, _LINKS)):
                    new[_RANK], new[_COUNT] = rank, count
                    push(sink, length - 1, items[rank])
                    is_wanted = (
                        included + level.included[rank] == level.include_count and length >= sink.min_length
                    )
                    if _judge(tree, level, sink, new, is_wanted, space) and length < sink.max_length:
                        used += _LINKS + length
    return found[:used]


@kernel
def _list_items(items: Int32s, counts: Int64s, total: int, by_bounds: bool, sink: Record) -> None:
    if claim(sink):
        for position in range(len(items)):
            push(sink, 0, items[position])
            if by_bounds:
                note(sink, 1, 0, total)
            emit(sink, 1, 0, counts[position])


@kernel
def _count_children(new: Int32s, width: int, children: Int64s) -> None:
    for parent in range(width - 1, len(new), width):  # a node's last link is its parent
        children[new[parent]] += 1


@kernel
def _add_nodes(new: Int32s, length: int, tree: SubsetTree, free: Int64s) -> None:
    for start in range(0, len(new), _LINKS + length):
        fields = pointer(new, start)
        parent = fields[_LINKS + length - 1]
        node = free[parent]
        free[parent] += 1
        tree.ranks[node], tree.counts[node] = fields[_RANK], fields[_COUNT]
        tree.first_link[node] = first = len(tree.links) - (len(tree.ranks) - node) * length
        for position in range(length):
            pointer(tree.links, first)[position] = fields[_LINKS + position]


def _longer(array: Any, extra: int) -> Any:
    longer = np.empty(len(array) + extra, array.dtype)
    longer[: len(array)] = array
    return longer


def _grown(tree: SubsetTree, found: list[Int32s], length: int, control: Control) -> SubsetTree:
    """The tree with one more level. Each parent's children are in one of the arrays, in order."""
    size, width = len(tree.ranks), _LINKS + length
    added = sum(map(len, found)) // width
    children = np.zeros(size, np.int64)
    control.each(lambda new: _count_children(new, width, children), found)
    first_child = with_children(tree.first_child, children)
    ranks, counts, first_link = (_longer(array, added) for array in tree[:3])
    grown = SubsetTree(ranks, counts, first_link, _longer(tree.links, added * length), first_child)
    free = first_child[:size].copy()
    control.each(lambda new: _add_nodes(new, length, grown, free), found)
    return grown


def search(output: Output) -> None:
    data, query, control = output.data, output.query, output.control
    by_bounds = query.kind == "non_derivable"
    holders, frequent = frequent_extensions(data, query, control.stage(_SETUP_SHARE))
    if holders.row_count < query.min_count:
        return
    # Subsets that lack an included item are needed too, so the rows stay whole.
    census = Census.take(data.rows, data.item_count, holders.control) if query.include else holders
    items = census.by_falling_count(np.append(frequent, np.array(query.include, np.int64)))
    extendable = items[census.counts[items] < len(data)]
    singles = items if by_bounds else extendable
    if query.min_length == 1 and len(query.include) < 2:
        singles = singles[np.isin(singles, query.include)] if query.include else singles
        output.run(lambda sink: _list_items(singles, census.counts[singles], len(data), by_bounds, sink))

    encoding, size = Encoding(census, extendable), len(extendable)
    occurrences = occurrences_for(
        encoding, _OPERATIONS_PER_PAIR * size * size / 2, control.stage(_LISTS_SHARE)
    )
    included = np.isin(extendable, query.include).astype(np.int32)
    rank, count, links = np.array([-1], np.int32), np.array([len(data)], np.int32), np.empty(0, np.int32)
    root = SubsetTree(rank, count, np.zeros(1, np.int64), links, np.ones(2, np.int64))
    new = np.column_stack([np.arange(size), encoding.counts, np.zeros(size)]).astype(np.int32)
    tree, branches, length = _grown(root, [new.ravel()], 1, control), np.arange(1, size + 2), 2
    while branches[0] < branches[-1] and length <= query.max_length and not output.is_past_limit:
        control.stage(_LEVEL_SHARE, of_rest=True)
        # A branch costs about as much as its pivot has rows, and the commonest pivots come last.
        left = np.cumsum(encoding.counts * (np.diff(branches) > 0))
        progress = control.progress + _LEVEL_SHARE * (1 - control.progress) * (1 - left / left[-1])
        level = Level(length, query.min_count, by_bounds, branches, included, len(query.include), progress)
        found = output.run(partial(_extend_on_thread, occurrences, tree, level))
        tree = _grown(tree, found, length, control)
        branches, length = tree.first_child[branches], length + 1


def _extend_on_thread(occurrences: Occurrences, tree: SubsetTree, level: Level, sink: Record) -> Int32s:
    return _extend(occurrences, projection_for(occurrences.lists), tree, level, sink)
