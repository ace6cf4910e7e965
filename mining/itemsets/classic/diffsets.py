"""Diffsets (Zaki and Gouda, "Fast vertical mining using diffsets"), as sorted lists of transactions.

d(PX) is t(P) - t(PX): what the prefix loses by adding X. Then d(PXY) = d(PY) - d(PX) = t(PX) - t(PY), and
s(PXY) = s(PX) - |d(PXY)|. A top class holds tid-sets where those are smaller; all below it hold diffsets.
"""

import numpy as np

from mining.core.arrays import Int32s
from mining.itemsets.classic.classes import add_member
from mining.kernels.jit import inline, routine
from mining.kernels.lists import Lists, Projection, keep_ranks
from mining.kernels.machine import Pointer, Record, pointer
from mining.kernels.stacks import Records, with_room


@routine
def fill_root(
    lists: Lists, work: Projection, size: int, root: Record, members: Records, cells: Int32s
) -> Int32s:
    """Make members of the first `root.end` of `work.ranks`. Returns the cells, which may have grown."""
    found, root.end = root.end, 0
    size, _ = keep_ranks(work, size, found)
    root.has_diffsets = 2 * size > found * root.count
    cells = with_room(cells, size + 1)
    ends, passed = np.empty(found, np.int64), np.zeros(found, np.int64)
    for slot in range(found):
        ends[slot], count = root.top, work.counts[slot]
        root.next = min(slot, root.watched)
        length = root.count - count if root.has_diffsets else count
        add_member(root, members, lists.items[work.ranks[slot]], count, length)
    root.next = root.watched
    # After the real cells, each member meets one past the last row, to end its diffset.
    for cell in range(size + found * root.has_diffsets):
        slot, row = (work.cells[cell], work.rows[cell]) if cell < size else (cell - size, root.count)
        for listed in range(passed[slot], row) if root.has_diffsets else range(row, row + 1):
            cells[ends[slot]] = listed
            ends[slot] += 1
        passed[slot] = row + 1
    return cells


@inline
def room_to_join(parent: Record, x: Record, others: int) -> int:
    """The most cells that joining x with this many members can add, and one to write past them."""
    return int(parent.top + 1 + (parent.top if parent.has_diffsets else others * x.size))


@inline
def join(parent: Record, child: Record, x: Record, y: Record, cells: Pointer, min_count: int) -> int:
    """Write d(PXY) at the child's top, and return s(PXY); or any count below `min_count` if it is rare."""
    whole, part = (y, x) if parent.has_diffsets else (x, y)
    a, a_end, b, b_end = whole.start, whole.start + whole.size, part.start, part.start + part.size
    out, size, most = pointer(cells, child.top), 0, x.count - min_count
    while a < a_end and b < b_end and size <= most:
        left, right = cells[a], cells[b]
        out[size] = left
        size, a, b = size + (left < right), a + (left <= right), b + (left >= right)
    if size + a_end - a <= most:
        for rest in range(a_end - a):
            out[size + rest] = cells[a + rest]
    return int(x.count - size - (a_end - a))
