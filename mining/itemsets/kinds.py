"""What sets the four depth-first kinds apart. Both phases of the search ask here.

A node is an itemset, its rows, and its candidates: the items that may be added below it. Closed and maximal
sets also watch the items that other branches add, since one of those may extend the set. A candidate in all
of the node's rows is perfect. It is never branched on:

| Kind       | A perfect candidate      | A node is listed                          | Known as            |
|------------|--------------------------|-------------------------------------------|---------------------|
| frequent   | is optional from here on | always                                    | Eclat, LCM          |
| closed     | joins the set            | unless a watched item is in all its rows  | LCM, DCI-Closed     |
| maximal    | joins the set            | if no candidate or watched item is frequent | MAFIA, LCMmax     |
| generators | is dropped               | if each of its items has a witness row    | DefMe               |

No test needs an earlier result, so threads share nothing.
"""

import numpy as np

from mining.itemsets.outsiders import OUTSIDERS
from mining.kernels.jit import inline
from mining.kernels.machine import Record, int32s_at, wide
from mining.kernels.sink import push, push_optional
from mining.kernels.witnesses import WITNESSES, has_witnesses

FREQUENT, CLOSED, MAXIMAL, GENERATORS = range(4)
CODES = {"frequent": FREQUENT, "closed": CLOSED, "maximal": MAXIMAL, "generators": GENERATORS}

GOAL = np.dtype(
    [
        ("kind", np.int64),
        ("min_count", np.int64),
        ("deepest", np.int64),  # a set of this length is not extended, except by perfect candidates
        ("twins", np.int64),  # the address of each item's next twin, or 0
        ("work", np.int64),  # vector operations so far
        ("witnesses", WITNESSES),
        ("outsiders", OUTSIDERS),
    ]
)


@inline
def watches(goal: Record) -> bool:
    return bool(goal.kind == CLOSED or goal.kind == MAXIMAL)


@inline
def add_twins(goal: Record, sink: Record, node: Record, item: int) -> None:
    """Follow an item that has joined the set with those that it stands for."""
    while goal.twins and int32s_at(goal.twins)[item] >= 0:
        item = wide(int32s_at(goal.twins)[item])
        push(sink, node.length, item)
        node.length += 1


@inline
def add_perfect(goal: Record, sink: Record, node: Record, item: int) -> None:
    if goal.kind == FREQUENT:
        push_optional(sink, node.optional, item)
        node.optional += 1
    elif goal.kind != GENERATORS:
        push(sink, node.length, item)
        node.length += 1
        add_twins(goal, sink, node, wide(item))


@inline
def stays_generator(goal: Record, sink: Record, length: int, projected: int, item: int, count: int) -> bool:
    """Whether the first `projected` of `length` items keep a witness when `item` is added."""
    if projected == 0:
        return True
    push(sink, length, item)
    return has_witnesses(goal.witnesses, int32s_at(sink.required), length + 1, projected, count)


@inline
def is_worth_extending(sink: Record, node: Record, candidates: int) -> bool:
    reach = node.length + node.optional + candidates
    return bool(candidates > 0 and node.length < sink.max_length and reach >= sink.min_length)
