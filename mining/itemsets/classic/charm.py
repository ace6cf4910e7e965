"""CHARM (Zaki and Hsiao): closed itemsets, by searching itemsets and their diffsets together.

For a member X and a later member Y of a class, it uses four properties:

1. t(X) = t(Y): Y joins X, and leaves the class.
2. t(X) within t(Y): Y joins X.
3. t(X) around t(Y): Y becomes a member below X, and leaves the class.
4. Otherwise: Y becomes a member below X.

X is then closed unless a set found earlier holds it and has the same transactions, which a hash of the
transactions finds. Threads share no such table, so a class also watches the items of earlier top classes, and
is dropped once one of them is in all its transactions. `max_length` keeps long sets out of the table, so with
it the earlier members are watched too.
"""

import numpy as np

from mining.core.arrays import Int64s
from mining.core.query import UNLIMITED_LENGTH
from mining.itemsets.classic.classes import MEMBER, add_member, run, step_down, take_root
from mining.itemsets.classic.diffsets import fill_root, join, room_to_join
from mining.itemsets.output import Output
from mining.itemsets.start import Start
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.lists import Lists, Projection, find_frequent, gather
from mining.kernels.machine import Pointer, Record, int32s_at, pointer
from mining.kernels.set_index import item_hash
from mining.kernels.sink import emit, push, should_stop
from mining.kernels.stacks import Records, with_room

_LEFT = 0  # the count of a member that has left its class
_KEY, _COUNT, _LENGTH, _CHAIN, _ITEMS = range(5)  # a closed set in `found`, whose first cell is its own size
_FIRST_BUCKETS = 16


@inline
def _absorb(prefix: Record, item: int, sink: Record) -> None:
    push(sink, prefix.length, item)
    prefix.length += 1


@routine
def _read_root(lists: Lists, pivot: int, work: Projection, min_count: int, root: Record, sink: Record) -> int:
    """Leave the watched ranks and then the members in `work`. Returns its cells, or -1 to drop the class."""
    size = gather(lists, pivot, work)
    frequent = find_frequent(work, size, len(lists.items), min_count)
    ranks, counts = work.ranks[:frequent].copy(), work.counts[:frequent].copy()
    root.watched = root.key = 0
    for position in range(frequent - 1, -1, -1):
        rank, count = ranks[position], counts[position]
        if count < root.count:
            work.ranks[root.end], work.counts[root.end] = rank, count
            root.end += 1
            root.watched += rank > pivot
        elif rank > pivot:
            return -1
        elif rank < pivot:
            _absorb(root, lists.items[rank], sink)
    for row in range(root.count):
        root.key += item_hash(row)
    return size


@borrowing
@routine
def _fill_class(
    parent: Record, child: Record, members: Records, cells: Pointer, min_count: int, sink: Record
) -> bool:
    """Fill the class below the member just taken. False if a watched item is in all its transactions."""
    x, key = members[parent.next - 1], 0
    for cell in range(x.start, x.start + x.size):
        key += item_hash(cells[cell])
    child.key, child.has_diffsets = parent.key - key if parent.has_diffsets else key, True
    watched_end = parent.watched if sink.max_length == UNLIMITED_LENGTH else parent.next - 1
    for position in range(parent.first, parent.end):
        y, is_later = members[position], position >= parent.next
        if y.count == _LEFT or not (is_later or position < watched_end):
            continue
        count = join(parent, child, x, y, cells, min_count)
        if count == x.count and not is_later:
            return False
        if count == x.count:
            _absorb(child, y.item, sink)  # properties 1 and 2
        elif count >= min_count:
            add_member(child, members, y.item, count, x.count - count)  # properties 3 and 4
            child.next += not is_later
        if is_later and count == y.count and count >= min_count:
            y.count = _LEFT  # properties 1 and 3
    child.watched = child.next
    return True


@borrowing
@routine
def _is_subsumed(found: Int64s, buckets: Int64s, prefix: Record, sink: Record) -> bool:
    items, at = int32s_at(sink.required), buckets[prefix.key & len(buckets) - 1]
    while at:
        if found[at + _KEY] == prefix.key and found[at + _COUNT] == prefix.count:
            shared = 0
            for theirs in range(at + _ITEMS, at + _ITEMS + found[at + _LENGTH]):
                for ours in range(prefix.length):
                    shared += found[theirs] == items[ours]
            if shared == prefix.length:
                return True
        at = found[at + _CHAIN]
    return False


@routine
def _remember(found: Int64s, buckets: Int64s, prefix: Record, sink: Record) -> tuple[Int64s, Int64s]:
    at = found[0]
    found = with_room(found, at + _ITEMS + prefix.length)
    found[at + _KEY], found[at + _COUNT], found[at + _LENGTH] = prefix.key, prefix.count, prefix.length
    for position in range(prefix.length):
        found[at + _ITEMS + position] = int32s_at(sink.required)[position]
    found[0] = at + _ITEMS + prefix.length
    if found[0] > 2 * _ITEMS * len(buckets):
        buckets, at = np.zeros(4 * len(buckets), np.int64), 1
    while at < found[0]:
        bucket = found[at + _KEY] & len(buckets) - 1
        found[at + _CHAIN], buckets[bucket] = buckets[bucket], at
        at += _ITEMS + found[at + _LENGTH]
    return found, buckets


@kernel
def _search(lists: Lists, work: Projection, classes: Records, min_count: int, sink: Record) -> None:
    members, cells, root = np.empty(0, MEMBER), np.empty(0, np.int32), classes[0]
    found = np.empty(1, np.int64)
    for pivot in range(len(lists.items) - 1, -1, -1):
        if not take_root(lists, pivot, root, sink):
            continue
        size = _read_root(lists, pivot, work, min_count, root, sink)
        if size < 0:
            continue
        emit(sink, root.length, 0, root.count)
        if root.watched == root.end:
            continue
        members = with_room(members, root.end)
        cells = fill_root(lists, work, size, root, members, cells)
        found[0], buckets = 1, np.zeros(_FIRST_BUCKETS, np.int64)

        depth = 0
        while depth >= 0 and not should_stop(sink):
            parent, child = classes[depth], classes[depth + 1]
            if parent.next == parent.end or parent.length >= sink.max_length:
                depth -= 1
                continue
            members = with_room(members, 2 * parent.end - parent.first)
            x = members[parent.next]
            step_down(parent, child, x, sink)
            if x.count == _LEFT:
                continue
            cells = with_room(cells, room_to_join(parent, x, parent.end - parent.first))
            is_new = _fill_class(parent, child, members, pointer(cells, 0), min_count, sink)
            if is_new and not _is_subsumed(found, buckets, child, sink):
                found, buckets = _remember(found, buckets, child, sink)
                emit(sink, child.length, 0, child.count)
                depth += 1


def search(start: Start, output: Output) -> None:
    run(_search, start, output, whole_rows=True)
