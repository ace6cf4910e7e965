"""Eclat (Zaki, "Scalable algorithms for association mining"): depth first, by intersecting tid-sets.

t(PXY) is t(PX) & t(PY), and its size is the support. A tid-set is a bit vector over the transactions of the
class's first item, so that it stays short on sparse data.
"""

import numpy as np

from mining.itemsets.classic.classes import (
    MEMBER,
    add_member,
    add_optional,
    read_root,
    run,
    step_down,
    take_root,
)
from mining.itemsets.kinds import is_worth_extending
from mining.itemsets.output import Output
from mining.itemsets.start import Start
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.lists import Lists, Projection, keep_ranks, write_columns
from mining.kernels.machine import Pointer, Record, pointer
from mining.kernels.sink import emit, should_stop
from mining.kernels.stacks import Records, with_room
from mining.kernels.vectors import clear, count_common, intersect, span_for


@borrowing
@inline
def _join(
    parent: Record, child: Record, members: Records, words: Pointer, min_count: int, sink: Record
) -> None:
    """Fill the class below the member just taken. The stack starts with one empty tid-set."""
    x = members[parent.next - 1]
    ours, span = pointer(words, x.start), x.size
    for later in range(parent.next, parent.end):
        y = members[later]
        count = count_common(ours, pointer(words, y.start), words, span)
        if count == x.count:
            add_optional(child, y.item, sink)
        elif count >= min_count:
            intersect(pointer(words, child.top), ours, pointer(words, y.start), span)
            add_member(child, members, y.item, count, span)


@kernel
def _search(lists: Lists, work: Projection, classes: Records, min_count: int, sink: Record) -> None:
    members, words, root = np.empty(0, MEMBER), np.empty(0, np.int64), classes[0]
    for pivot in range(len(lists.items) - 1, -1, -1):
        if not take_root(lists, pivot, root, sink):
            continue
        size, found = read_root(lists, pivot, work, min_count, root, sink)
        emit(sink, root.length, root.optional, root.count)
        if not is_worth_extending(sink, root, found):
            continue
        size, row_count = keep_ranks(work, size, found)
        root.top = span = span_for(row_count)
        members, words = with_room(members, found), with_room(words, (found + 1) * span)
        clear(pointer(words, 0), span)
        write_columns(work, size, pointer(words, span), found, span)
        for slot in range(found):
            add_member(root, members, lists.items[work.ranks[slot]], work.counts[slot], span)

        depth = 0
        while depth >= 0 and not should_stop(sink):
            parent, child = classes[depth], classes[depth + 1]
            if parent.next == parent.end:
                depth -= 1
                continue
            step_down(parent, child, members[parent.next], sink)
            later = parent.end - parent.next
            if is_worth_extending(sink, child, later):
                if child.end + later > len(members) or child.top + later * span > len(words):
                    members = with_room(members, child.end + later)
                    words = with_room(words, child.top + later * span)
                _join(parent, child, members, pointer(words, 0), min_count, sink)
                depth += 1
            emit(sink, child.length, child.optional, child.count)


def search(start: Start, output: Output) -> None:
    run(_search, start, output)
