"""dEclat (Zaki and Gouda): Eclat's search on diffsets, which shrink where tid-sets stay large."""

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
from mining.itemsets.classic.diffsets import fill_root, join, room_to_join
from mining.itemsets.kinds import is_worth_extending
from mining.itemsets.output import Output
from mining.itemsets.start import Start
from mining.kernels.jit import kernel
from mining.kernels.lists import Lists, Projection
from mining.kernels.machine import Record, pointer
from mining.kernels.sink import emit, should_stop
from mining.kernels.stacks import Records, with_room


@kernel
def _search(lists: Lists, work: Projection, classes: Records, min_count: int, sink: Record) -> None:
    members, cells, root = np.empty(0, MEMBER), np.empty(0, np.int32), classes[0]
    for pivot in range(len(lists.items) - 1, -1, -1):
        if not take_root(lists, pivot, root, sink):
            continue
        size, root.end = read_root(lists, pivot, work, min_count, root, sink)
        emit(sink, root.length, root.optional, root.count)
        if not is_worth_extending(sink, root, root.end):
            continue
        members = with_room(members, root.end)
        cells = fill_root(lists, work, size, root, members, cells)

        depth = 0
        while depth >= 0 and not should_stop(sink):
            parent, child = classes[depth], classes[depth + 1]
            if parent.next == parent.end:
                depth -= 1
                continue
            members = with_room(members, 2 * parent.end - parent.next)
            x, later = members[parent.next], parent.end - parent.next - 1
            step_down(parent, child, x, sink)
            if is_worth_extending(sink, child, later):
                cells, child.has_diffsets = with_room(cells, room_to_join(parent, x, later)), True
                for position in range(parent.next, parent.end):
                    y = members[position]
                    count = join(parent, child, x, y, pointer(cells, 0), min_count)
                    if count == x.count:
                        add_optional(child, y.item, sink)
                    elif count >= min_count:
                        add_member(child, members, y.item, count, x.count - count)
                depth += 1
            emit(sink, child.length, child.optional, child.count)


def search(start: Start, output: Output) -> None:
    run(_search, start, output)
