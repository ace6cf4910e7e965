"""Choosing the best items for baskets.

A basket walks only those antecedents that it holds. Once its list is full, it leaves out every subtree whose
best rule could not get on the list.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Int64s, Sets
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.machine import Pointer, pointer, stopped, wide
from mining.rules.recommend.index import NO_RANK, RuleIndex

_FREE, _HELD, _LISTED = 0, 1, 2


class Choices(NamedTuple):
    """The items for each basket, best first, end to end."""

    lengths: Int32s
    items: Int32s
    ranks: Int32s  # of each item's rule, or `NO_RANK` for one that only fills the list


class _Work(NamedTuple):
    states: NDArray[np.uint8]  # of each item; all are free between baskets
    queue: Int32s  # the nodes that a basket has reached


@borrowing
@inline
def _offer(
    item: int, rank: int, items: Pointer, ranks: Pointer, size: int, limit: int, state: Pointer
) -> int:
    """Put an item on a list that is sorted by rank, or move it up. Returns the list's new size."""
    place = size
    if state[item] == _LISTED:
        place -= 1
        while items[place] != item:
            place -= 1
        if ranks[place] < rank:
            return size
    elif size == limit:
        place -= 1
        state[items[place]] = _FREE
    else:
        size += 1
    while place and ranks[place - 1] > rank:
        items[place], ranks[place] = items[place - 1], ranks[place - 1]
        place -= 1
    items[place], ranks[place], state[item] = item, rank, _LISTED
    return size


@kernel
def _choose(
    index: RuleIndex, baskets: Sets, limit: int, fillers: Int32s, work: _Work, flag: Int64s, out: Choices
) -> int:
    state, waiting, best_ranks = pointer(work.states, 0), pointer(work.queue, 0), pointer(index.best_ranks, 0)
    first_rule, first_child = pointer(index.first_rule, 0), pointer(index.first_child, 0)
    rule_items, rule_ranks = pointer(index.rule_items, 0), pointer(index.rule_ranks, 0)
    child_items, child_nodes = pointer(index.child_items, 0), pointer(index.child_nodes, 0)
    used = wide(0)
    for row in range(len(out.lengths)):
        if stopped(flag):
            break
        items, ranks = pointer(out.items, used), pointer(out.ranks, used)
        size, to_beat, head, tail = wide(0), wide(NO_RANK), wide(0), wide(0)
        for cell in range(baskets.offsets[row], baskets.offsets[row + 1]):
            item = baskets.items[cell]
            if item >= 0 and state[item] == _FREE:
                state[item] = _HELD
                if index.roots[item]:
                    waiting[tail] = index.roots[item]
                    tail += 1
        while head < tail:
            node = waiting[head]
            head += 1
            for rule in range(first_rule[node], first_rule[node + 1]):
                if rule_ranks[rule] >= to_beat:
                    break
                if state[rule_items[rule]] != _HELD:
                    size = _offer(rule_items[rule], rule_ranks[rule], items, ranks, size, limit, state)
                    if size == limit:
                        to_beat = ranks[size - 1]
            if best_ranks[node] < to_beat:
                for child in range(first_child[node], first_child[node + 1]):
                    if state[child_items[child]] == _HELD:
                        if best_ranks[child_nodes[child]] >= to_beat:
                            break
                        waiting[tail] = child_nodes[child]
                        tail += 1
        for item in fillers:
            if size == limit:
                break
            if state[item] == _FREE:
                items[size], ranks[size] = item, NO_RANK
                size += 1
        for place in range(size):
            state[items[place]] = _FREE
        for cell in range(baskets.offsets[row], baskets.offsets[row + 1]):
            state[max(baskets.items[cell], 0)] = _FREE
        out.lengths[row] = size
        used += size
    return used


def choose(index: RuleIndex, baskets: Sets, limit: int, fillers: Int32s, flag: Int64s) -> Choices:
    """At most `limit` items a basket: by rules, and then the first `fillers` that it lacks.

    A basket's items may come in any order, and -1 stands for one that the rules do not know.
    """
    count = len(baskets.offsets) - 1
    out = Choices(*(np.zeros(size, np.int32) for size in (count, count * limit, count * limit)))
    work = _Work(np.zeros(len(index.roots) + 1, np.uint8), np.empty(len(index.best_ranks), np.int32))
    used = _choose(index, baskets, limit, fillers, work, flag, out)
    return Choices(out.lengths, out.items[:used], out.ranks[:used])
