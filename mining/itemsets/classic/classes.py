"""Zaki's equivalence classes, on a stack: what Eclat, dEclat and CHARM share.

A class is a prefix and its members: the items that extend it to a frequent set, by rising support, each with
its transactions. Joining a member with every later one gives the class below it. The class of each single
item is one thread's task; it is read from the rows that hold the item, which are numbered afresh from 0.
"""

from collections.abc import Callable

import numpy as np

from mining.itemsets.output import Output
from mining.itemsets.start import Start
from mining.kernels.jit import borrowing, inline, routine
from mining.kernels.lists import Lists, Projection, find_frequent, gather, lists_of, projection_for
from mining.kernels.machine import Record
from mining.kernels.sink import claim, push, push_optional, should_stop
from mining.kernels.stacks import Records

# `start` and `size` say where a member's transactions are on the stack of cells.
MEMBER = np.dtype([(name, np.int64) for name in ("item", "count", "start", "size")])
CLASS = np.dtype(
    [
        (name, np.int64)
        for name in (
            "length",  # required items in the prefix
            "optional",  # items in all of its transactions
            "count",  # its transactions
            "first",  # member
            "next",  # member to extend
            "end",  # of the members
            "top",  # of the cells
            "has_diffsets",
            "watched",  # the members before this one are never extended (CHARM)
            "key",  # a hash of the prefix's transactions (CHARM)
        )
    ]
)


def run(search: Callable[..., None], start: Start, output: Output, whole_rows: bool = False) -> None:
    lists, min_count = lists_of(start.encoding, whole_rows), output.query.min_count
    depth = len(lists.items) + 1
    start.run(
        output, lambda sink: search(lists, projection_for(lists), np.zeros(depth, CLASS), min_count, sink)
    )


@borrowing
@inline
def take_root(lists: Lists, pivot: int, root: Record, sink: Record) -> bool:
    """Begin the class of one item, if it falls to this thread."""
    if should_stop(sink) or not claim(sink):
        return False
    sink.progress = 1 - lists.first[pivot + 1] / len(lists.occurrences)
    push(sink, sink.start_length, lists.items[pivot])
    root.length, root.optional = sink.start_length + 1, sink.start_optional
    root.count = lists.first[pivot + 1] - lists.first[pivot]
    root.first = root.next = root.end = root.top = 0
    return True


@borrowing
@routine
def read_root(
    lists: Lists, pivot: int, work: Projection, min_count: int, root: Record, sink: Record
) -> tuple[int, int]:
    """Gather the pivot's rows, and leave its members in `work.ranks`. Returns the cells and the members."""
    size, members = gather(lists, pivot, work), 0
    for position in range(find_frequent(work, size, pivot, min_count)):
        rank, count = work.ranks[position], work.counts[position]
        if count == root.count:
            add_optional(root, lists.items[rank], sink)
        else:
            work.ranks[members], work.counts[members] = rank, count
            members += 1
    return size, members


@inline
def step_down(parent: Record, child: Record, member: Record, sink: Record) -> None:
    """Begin the empty class below the parent's next member."""
    push(sink, parent.length, member.item)
    parent.next += 1
    child.length, child.optional, child.count = parent.length + 1, parent.optional, member.count
    child.first = child.next = child.end = parent.end
    child.top = parent.top


@inline
def add_optional(prefix: Record, item: int, sink: Record) -> None:
    push_optional(sink, prefix.optional, item)
    prefix.optional += 1


@borrowing
@inline
def add_member(prefix: Record, members: Records, item: int, count: int, size: int) -> None:
    """Add a member, in the order of support, whose transactions are the next `size` cells."""
    place = prefix.end
    while place > prefix.next and members[place - 1].count > count:
        members[place] = members[place - 1]
        place -= 1
    member = members[place]
    member.item, member.count, member.start, member.size = item, count, prefix.top, size
    prefix.end += 1
    prefix.top += size
