"""Apriori (Agrawal and Srikant): one length at a time, with a pass over the transactions for each.

The frequent sets are a prefix tree, with ranks falling from the root down. A candidate joins a set with an
earlier sibling, and is pruned unless all its subsets are in the tree. Pairs are counted in a triangular
matrix. For longer sets, transactions go down the tree some thousands at a time, as a bit each.

As in Borgelt's version, a child with its parent's count is perfect: it is not extended, but becomes optional
in every set below that parent.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, Sets, offsets_of
from mining.core.errors import MemoryLimitError
from mining.itemsets.output import Output
from mining.itemsets.prefix_tree import find_child, with_children
from mining.itemsets.start import Start
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.machine import Record, pointer, wide
from mining.kernels.sink import claim, emit, push, push_optional, should_stop
from mining.kernels.vectors import clear, count_common, intersect, meets, span_for

_BLOCK = 4096  # transactions that go down the tree together
_BATCH = 1 << 22  # candidates counted in one pass
_SMALLEST_BATCH = 1 << 12  # fewer are not worth another thread's pass
_MOST_NODES = 50_000_000  # about 2 GB while the tree grows


class Tree(NamedTuple):
    """Laid out as `prefix_tree` says."""

    ranks: Int32s
    counts: Int32s
    parents: Int32s
    first_child: Int64s


class Joins(NamedTuple):
    """Candidates that extend the consecutive nodes from `first`, whose sets have `len(path) - 1` items."""

    first: int
    starts: Int64s  # of each node's candidates, and one more
    ranks: Int32s
    counts: Int32s
    path: Int64s  # the nodes from the root down to the one at hand


@borrowing
@inline
def _walk_to(tree: Tree, node: int, path: Int64s) -> int:
    """Move the path to a node. Returns the first depth that changed."""
    depth = len(path) - 1
    while depth > 0 and path[depth] != node:
        path[depth], node, depth = node, tree.parents[node], depth - 1
    return depth + 1


@borrowing
@inline
def _is_perfect(tree: Tree, node: int) -> bool:
    return bool(tree.counts[node] == tree.counts[tree.parents[node]])


@borrowing
@routine
def _generate(tree: Tree, joined: Joins, sink: Record) -> None:
    ranks, path, end = pointer(joined.ranks, 0), joined.path, 0
    for node in range(joined.first, joined.first + len(joined.starts) - 1):
        start = end
        if not _is_perfect(tree, node) and not should_stop(sink):
            for sibling in range(tree.first_child[tree.parents[node]], node):
                ranks[end] = tree.ranks[sibling]
                end += 1
        _walk_to(tree, node, path)
        for dropped in range(1, len(path) - 1 if end > start else 0):
            subset = path[dropped - 1]
            for depth in range(dropped + 1, len(path)):
                subset = find_child(tree.ranks, tree.first_child, subset, tree.ranks[path[depth]])
                if _is_perfect(tree, subset):
                    break  # it has no children to ask
            else:
                child, last, candidate, kept = (
                    tree.first_child[subset],
                    tree.first_child[subset + 1],
                    start,
                    start,
                )
                while candidate < end and child < last:
                    ours, theirs = ranks[candidate], tree.ranks[child]
                    ranks[kept] = ours
                    kept += ours == theirs
                    candidate, child = candidate + (ours <= theirs), child + (ours >= theirs)
                end = kept
        joined.starts[node - joined.first + 1] = end


@borrowing
@routine
def _count_pairs(rows: Sets, joined: Joins, sink: Record) -> None:
    """The candidates of rank r are all ranks below it, so a batch is a band of a triangular matrix."""
    ranks = pointer(rows.items, 0)
    for row in range(len(rows.offsets) - 1):
        for cell in range(rows.offsets[row] + 1, rows.offsets[row + 1]):
            line = ranks[cell] + 1 - joined.first
            if 0 <= line < len(joined.starts) - 1 and not should_stop(sink):
                counts = pointer(joined.counts, joined.starts[line])
                for earlier in range(rows.offsets[row], cell):
                    counts[ranks[earlier]] += 1


@borrowing
@routine
def _count_sets(rows: Sets, tree: Tree, joined: Joins, words: Int64s, sink: Record) -> None:
    row_count, path, ranks = len(rows.offsets) - 1, joined.path, pointer(rows.items, 0)
    span, item_count = span_for(min(row_count, _BLOCK)), tree.first_child[1] - 1
    # The rows of each rank; an empty set; and the rows that reach each node of the path.
    columns, empty = pointer(words, 0), pointer(words, item_count * span)
    for block in range(0, row_count, _BLOCK):
        clear(columns, (item_count + 1) * span)
        for row in range(min(_BLOCK, row_count - block)):
            for cell in range(rows.offsets[block + row], rows.offsets[block + row + 1]):
                columns[ranks[cell] * span + (row >> 6)] |= 1 << (row & 63)
        clear(pointer(path, 0), len(path))
        for line in range(len(joined.starts) - 1):
            if joined.starts[line] == joined.starts[line + 1] or should_stop(sink):
                continue
            for depth in range(_walk_to(tree, joined.first + line, path), len(path)):
                column = pointer(columns, tree.ranks[path[depth]] * span)
                above = pointer(empty, (depth - 1) * span) if depth > 1 else column
                intersect(pointer(empty, depth * span), above, column, span)
            reached = pointer(empty, (len(path) - 1) * span)
            if meets(reached, reached, span):
                for candidate in range(joined.starts[line], joined.starts[line + 1]):
                    column = pointer(columns, joined.ranks[candidate] * span)
                    joined.counts[candidate] += count_common(reached, column, empty, span)


@borrowing
@inline
def _becomes_optional(tree: Tree, node: int, rank: int, count: int) -> bool:
    """Whether a child is perfect, and was not so one level up."""
    return bool(
        count == tree.counts[node]
        and not _is_perfect(tree, find_child(tree.ranks, tree.first_child, tree.parents[node], rank))
    )


@routine
def _list_frequent(tree: Tree, joined: Joins, items: Int32s, min_count: int, sink: Record) -> int:
    """Emit the frequent candidates, and keep only those in `joined`. Returns how many."""
    path, length, kept, start = joined.path, sink.start_length + len(joined.path), 0, 0
    optional = np.full(len(path), sink.start_optional)  # for the set of each node of the path
    clear(pointer(path, 0), len(path))
    for line in range(len(joined.starts) - 1):
        node, first = joined.first + line, kept
        for candidate in range(start, joined.starts[line + 1]):
            if joined.counts[candidate] >= min_count:
                joined.ranks[kept], joined.counts[kept] = joined.ranks[candidate], joined.counts[candidate]
                kept += 1
        start, joined.starts[line + 1] = joined.starts[line + 1], kept
        if first == kept or should_stop(sink):
            continue
        for depth in range(_walk_to(tree, node, path), len(path)):
            push(sink, sink.start_length + depth - 1, items[tree.ranks[path[depth]]])
            above, optional[depth] = path[depth - 1], optional[depth - 1]
            for child in range(tree.first_child[above], tree.first_child[above + 1] if above else 0):
                if _becomes_optional(tree, above, tree.ranks[child], tree.counts[child]):
                    push_optional(sink, optional[depth], items[tree.ranks[child]])
                    optional[depth] += 1
        options = optional[-1]
        for perfect in True, False:
            for child in range(first, kept):
                rank, count = joined.ranks[child], wide(joined.counts[child])
                if _becomes_optional(tree, node, rank, count) if perfect else count < tree.counts[node]:
                    push(sink, length - 1, items[rank])
                    emit(sink, length, options, count)
                    push_optional(sink, options, items[rank])
                    options += perfect
    return kept


@kernel
def _extend(
    rows: Sets, items: Int32s, tree: Tree, joined: Joins, words: Int64s, min_count: int, sink: Record
) -> int:
    _generate(tree, joined, sink)
    clear(pointer(joined.counts, 0), joined.starts[-1])
    if len(joined.path) == 2:
        _count_pairs(rows, joined, sink)
    elif joined.starts[-1]:
        _count_sets(rows, tree, joined, words, sink)
    return _list_frequent(tree, joined, items, min_count, sink)


@kernel
def _claim(sink: Record) -> bool:
    return not should_stop(sink) and claim(sink)


@kernel
def _list_items(items: Int32s, counts: Int64s, sink: Record) -> None:
    for rank in range(len(items) if claim(sink) else 0):
        push(sink, sink.start_length, items[rank])
        emit(sink, sink.start_length + 1, sink.start_optional, counts[rank])


def _grown(tree: Tree, first: int, child_counts: Int64s, ranks: Int32s, counts: Int32s) -> Tree:
    """The tree with children for its last level, which starts at node `first`."""
    size = len(tree.ranks)
    return Tree(
        np.append(tree.ranks, ranks),
        np.append(tree.counts, counts),
        np.append(tree.parents, np.repeat(np.arange(first, size, dtype=np.int32), child_counts)),
        with_children(tree.first_child, np.pad(child_counts, (first, 0))),
    )


def _next_level(start: Start, output: Output, rows: Sets, tree: Tree, first: int, length: int) -> Tree:
    parents, items = tree.parents[first:], start.encoding.items
    earlier_siblings = np.arange(first, len(tree.ranks)) - tree.first_child[parents]
    joins = offsets_of(earlier_siblings * (tree.counts[first:] < tree.counts[parents]))
    step = min(max(joins[-1] // output.control.threads + 1, _SMALLEST_BATCH), _BATCH)
    cuts = np.union1d(np.searchsorted(joins, np.arange(0, joins[-1], step)), [0, len(parents)]).tolist()
    found: dict[int, tuple[Int64s, Int32s, Int32s]] = {}

    def extend(sink: Record) -> None:
        words = np.empty((len(items) + length + 1) * _BLOCK // 64, np.int64)
        for low, high in pairwise(cuts):
            if _claim(sink):
                ranks, counts = np.empty((2, joins[high] - joins[low]), np.int32)
                starts, path = np.zeros(high - low + 1, np.int64), np.zeros(length + 1, np.int64)
                joined = Joins(first + low, starts, ranks, counts, path)
                kept = _extend(rows, items, tree, joined, words, output.query.min_count, sink)
                found[low] = np.diff(starts), ranks[:kept].copy(), counts[:kept].copy()
                if len(tree.ranks) + sum(len(part[1]) for part in list(found.values())) > _MOST_NODES:
                    raise MemoryLimitError(
                        f"apriori keeps all frequent itemsets in memory, and there are over {_MOST_NODES:,}. "
                        "Raise the threshold, or use another algorithm.",
                        reason="apriori_memory",
                        parameters=["algorithm"],
                    )

    output.run(extend, start.required, start.optional)
    if output.is_past_limit:
        return tree
    return _grown(tree, first, *map(np.concatenate, zip(*map(found.get, sorted(found)), strict=True)))


def search(start: Start, output: Output) -> None:
    encoding, size = start.encoding, len(start.encoding.items)
    start.run(output, partial(_list_items, encoding.items, encoding.counts))
    zero = np.zeros(1, np.int32)
    root = Tree(zero, zero + encoding.row_count, zero, np.ones(2, np.int64))
    tree = _grown(
        root, 0, np.array([size]), np.arange(size, dtype=np.int32), encoding.counts.astype(np.int32)
    )
    rows, first, length = encoding.ranked_rows, 1, 1
    while first < len(tree.ranks) and len(start.required) + length < output.query.max_length:
        first, tree = len(tree.ranks), _next_level(start, output, rows, tree, first, length)
        length += 1
        output.control.report(1 - 2 / (length + 1))
