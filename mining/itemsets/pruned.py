"""The search for frequent itemsets under `distinct` and `min_customers`.

One household's standing order of 40 items has 2^40 frequent subsets, so failing sets must not be reached at
all. The main search merges equal rows and forgets whose they were; this one is plain occurrence deliver
(Uno, Kiyomi and Arimura) on rows in the order of their customers, and extends only the sets that pass.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, Sets
from mining.core.control import Control
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.constraints import Constraints
from mining.itemsets.output import Output
from mining.kernels.branches import PASS, SKIP, TAKE, enter
from mining.kernels.encoding import Census, Encoding
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.machine import Pointer, Record, pointer, prefetch
from mining.kernels.sink import emit, emit_start, push, should_stop
from mining.kernels.stacks import with_room

_ROWS_AHEAD = 8  # about one memory latency of tallying

# A set that waits its turn: its last rank, its length less the root's, how many siblings are left with it,
# and its occurrences on the stack.
_NODE = np.dtype([(name, np.int64) for name in ("rank", "depth", "left", "start", "count")])


class _Problem(NamedTuple):
    rows: Sets  # rising ranks
    customers: Int32s  # by row
    items: Int32s  # by rank
    groups: Int32s  # by rank
    min_count: int
    min_customers: int


@borrowing
@inline
def _tally(problem: _Problem, rows: Pointer, node: Record, tallies: Pointer, seen: Pointer) -> int:
    """For each earlier rank in the node's rows: its count, its customers and the last of them."""
    offsets, ranks, found = pointer(problem.rows.offsets, 0), pointer(problem.rows.items, 0), 0
    for place in range(node.count):
        prefetch(pointer(offsets, rows[min(place + 2 * _ROWS_AHEAD, node.count - 1)]))
        ahead = rows[min(place + _ROWS_AHEAD, node.count - 1)]
        prefetch(pointer(ranks, offsets[ahead]))
        prefetch(pointer(problem.customers, ahead))
        row = rows[place]
        cell, customer = offsets[row], pointer(problem.customers, 0)[row] + 1
        while cell < offsets[row + 1] and ranks[cell] < node.rank:
            tally = pointer(tallies, 3 * ranks[cell])
            seen[found] = ranks[cell]
            found += tally[0] == 0
            tally[0] += 1
            tally[1] += tally[2] != customer
            tally[2] = customer
            cell += 1
    return found


@borrowing
@inline
def _deliver(problem: _Problem, stack: Pointer, node: Record, ends: Pointer) -> None:
    """Hand each of the node's rows to the children that it holds: the ranks whose `ends` are set."""
    offsets, ranks = pointer(problem.rows.offsets, 0), pointer(problem.rows.items, 0)
    for place in range(node.start, node.start + node.count):
        row = stack[place]
        cell = offsets[row]
        while cell < offsets[row + 1] and ranks[cell] < node.rank:
            if ends[ranks[cell]]:
                stack[ends[ranks[cell]]] = row
                ends[ranks[cell]] += 1
            cell += 1


@kernel
def _search(
    problem: _Problem, tallies: Int64s, ends: Int64s, seen: Int32s, path: Int32s, sink: Record
) -> None:
    width, row_count = len(problem.items), len(problem.customers)
    stack, nodes, waiting = np.arange(row_count).astype(np.int32), np.zeros(2, _NODE), 1
    nodes[1].rank, nodes[1].count = width, row_count
    while waiting and not should_stop(sink):
        nodes[0] = nodes[waiting]  # its children take its place
        node, waiting = nodes[0], waiting - 1
        length = sink.start_length + node.depth
        verdict = enter(sink, node.depth - 1, node.left) if node.depth else PASS
        if verdict == SKIP:
            continue
        if node.depth == 1:
            sink.progress = 1 - node.start / (row_count + problem.rows.offsets[-1])
        if node.depth:
            push(sink, length - 1, problem.items[node.rank])
            path[node.depth - 1] = problem.groups[node.rank]
        if verdict == TAKE:
            emit(sink, length, 0, node.count)
        if length >= sink.max_length:
            continue
        found = _tally(problem, pointer(stack, node.start), node, pointer(tallies, 0), pointer(seen, 0))
        nodes, top = with_room(nodes, waiting + found + 1), node.start + node.count
        node, others = nodes[0], waiting
        for rank in seen[:found]:
            passes = tallies[3 * rank] >= problem.min_count and tallies[3 * rank + 1] >= problem.min_customers
            for depth in range(node.depth * passes):
                passes &= path[depth] != problem.groups[rank]
            if passes:
                waiting += 1
                child = nodes[waiting]
                child.rank, child.depth, child.left = rank, node.depth + 1, waiting - others
                child.start, child.count = top, tallies[3 * rank]
                ends[rank] = top
                top += child.count
        if top > node.start + node.count:
            stack = with_room(stack, top)
            _deliver(problem, pointer(stack, 0), node, pointer(ends, 0))
        for rank in seen[:found]:
            tallies[3 * rank] = tallies[3 * rank + 1] = tallies[3 * rank + 2] = ends[rank] = 0


def prepare(data: Transactions, query: Query, control: Control) -> Callable[[Output], object] | None:
    """None if there can be no result."""
    groups, include = Constraints(data, query).groups, list(query.include)
    rows = np.flatnonzero(data.rows.sums(np.isin(data.rows.items, include)) == len(include))
    rows = rows[np.argsort(data.customer_numbers[rows], kind="stable")]
    customers = data.customer_numbers[rows]
    if len(rows) < query.min_count or len(np.unique(customers)) < query.min_customers:
        return None
    if len(np.unique(groups[include])) < len(include):
        return None
    census = Census.take(data.rows.select(rows), data.item_count, control)
    allowed = (census.counts >= query.min_count) & ~np.isin(groups, groups[include])
    allowed[list(query.exclude)] = False
    items = census.by_falling_count(np.flatnonzero(allowed))
    ranked = Encoding(census, items).ranked_rows
    problem = _Problem(ranked, customers, items, groups[items], query.min_count, query.min_customers)

    def run(sink: Record) -> None:
        emit_start(sink, len(rows))
        tallies, ends = np.zeros(3 * len(items), np.int64), np.zeros(len(items), np.int64)
        seen, path = np.empty((2, len(items) + 1), np.int32)
        _search(problem, tallies, ends, seen, path, sink)

    return lambda output: output.run(run, query.include)
