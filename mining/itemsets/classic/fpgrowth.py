"""FP-growth (Han, Pei and Yin): depth first, on prefix trees of the transactions.

Transactions enter a tree commonest item first, and the nodes of each item are linked. The paths above an
item's nodes, without what is rare on them, make its conditional tree, which holds all its extensions.

A tree is a run of four-cell entries. Entry 0 is the root. Entry s, from 1 to the number of items, heads the
list of the item in slot s, and holds that item and its count. The nodes follow.
"""

import numpy as np

from mining.core.arrays import Int32s, Int64s, Sets
from mining.itemsets.classic.classes import add_optional
from mining.itemsets.kinds import is_worth_extending
from mining.itemsets.output import Output
from mining.itemsets.start import Start
from mining.kernels.jit import inline, kernel
from mining.kernels.machine import Pointer, Record, pointer, wide
from mining.kernels.sink import claim, emit, push, should_stop
from mining.kernels.stacks import Records, with_room
from mining.kernels.vectors import clear

_PARENT, _SLOT, _COUNT, _LINK, _WIDTH = range(5)
_ITEM = _PARENT  # in a head
_TREE = np.dtype(
    [
        ("length", np.int64),  # required items in the itemset that the tree is for
        ("optional", np.int64),  # items in all of its transactions
        ("start", np.int64),  # on the stack of cells
        ("slots", np.int64),  # still to extend by; they are taken from the last
        ("size", np.int64),  # entries
    ]
)


@inline
def _entry(cells: Pointer, number: int) -> Pointer:
    return pointer(cells, _WIDTH * number)


@inline
def _add_head(tree: Record, cells: Pointer, item: int, count: int) -> None:
    tree.slots += 1
    tree.size = tree.slots + 1
    head = _entry(cells, tree.slots)
    head[_ITEM], head[_COUNT], head[_LINK] = item, count, 0


@inline
def _table_mask(nodes: int) -> int:
    mask = 3
    while mask < 2 * nodes:
        mask = 2 * mask + 1
    return mask


@inline
def _child(tree: Record, cells: Pointer, table: Pointer, mask: int, parent: int, slot: int) -> int:
    """Find or make a node. `table` holds the tree's nodes, hashed by parent and slot."""
    head = _entry(cells, slot)
    if head[_LINK] and _entry(cells, head[_LINK])[_PARENT] == parent:
        return int(head[_LINK])
    place = (parent * 0x9E3779B1 + slot * 0x85EBCA6B) >> 8 & mask
    while table[place]:
        node = _entry(cells, table[place])
        if node[_PARENT] == parent and node[_SLOT] == slot:
            return int(table[place])
        place = (place + 1) & mask
    node = _entry(cells, tree.size)
    node[_PARENT], node[_SLOT], node[_COUNT], node[_LINK] = parent, slot, 0, head[_LINK]
    table[place] = head[_LINK] = tree.size
    tree.size += 1
    return int(tree.size - 1)


@kernel
def _plant(rows: Sets, items: Int32s, counts: Int64s, tree: Record, stack: Int32s) -> None:
    """Build the tree of all transactions."""
    cells, mask = pointer(stack, 0), _table_mask(rows.offsets[-1])
    table = np.zeros(mask + 1, np.int32)
    for rank in range(len(items)):
        _add_head(tree, cells, items[rank], counts[rank])
    for row in range(len(rows.offsets) - 1):
        node = 0
        for cell in range(rows.offsets[row], rows.offsets[row + 1]):
            node = _child(tree, cells, pointer(table, 0), mask, node, rows.items[cell] + 1)
            _entry(cells, node)[_COUNT] += 1


@inline
def _count_paths(source: Pointer, slot: int, tally: Pointer) -> int:
    """Count the slots on the paths above a slot's nodes. Returns the total length of the paths."""
    clear(tally, slot)
    steps, leaf = 0, _entry(source, slot)
    while leaf[_LINK]:
        node = leaf = _entry(source, leaf[_LINK])
        while node[_PARENT]:
            node = _entry(source, node[_PARENT])
            tally[node[_SLOT]] += leaf[_COUNT]
            steps += 1
    return steps


@inline
def _insert_paths(
    source: Pointer, slot: int, new_slots: Pointer, tree: Record, cells: Pointer, table: Pointer, mask: int
) -> None:
    path, leaf = pointer(new_slots, slot), _entry(source, slot)
    clear(table, mask + 1)
    while leaf[_LINK]:
        node = leaf = _entry(source, leaf[_LINK])
        length = at = 0
        while node[_PARENT]:
            node = _entry(source, node[_PARENT])
            path[length] = new_slots[node[_SLOT]]
            length += path[length] != 0
        for step in range(length - 1, -1, -1):
            at = _child(tree, cells, table, mask, at, path[step])
            _entry(cells, at)[_COUNT] += leaf[_COUNT]


@inline
def _is_one_path(tree: Record, cells: Pointer) -> bool:
    """With one node a slot, whether each hangs from the one before."""
    above, slot = 0, 1
    while slot <= tree.slots and _entry(cells, _entry(cells, slot)[_LINK])[_PARENT] == above:
        above, slot = _entry(cells, slot)[_LINK], slot + 1
    return bool(slot > tree.slots and tree.size == 2 * tree.slots + 1)


@inline
def _list_path(tree: Record, cells: Pointer, sink: Record) -> None:
    """On a single path, every combination is frequent, with the count of its lowest node."""
    for slot in range(1, tree.slots + 1):
        head = _entry(cells, slot)
        push(sink, tree.length, head[_ITEM])
        emit(sink, tree.length + 1, tree.optional, wide(head[_COUNT]))
        add_optional(tree, head[_ITEM], sink)


@kernel
def _grow(top: Int32s, trees: Records, spare: Int32s, min_count: int, sink: Record) -> None:
    stack, depth, slots = np.empty(0, np.int32), 0, trees[0].slots
    tally, table = pointer(spare, 0), pointer(spare, 2 * slots + 2)
    while depth >= 0 and not should_stop(sink):
        parent, tree = trees[depth], trees[depth + 1]
        slot = parent.slots
        if slot == 0:
            depth -= 1
            continue
        parent.slots -= 1
        if depth == 0:
            if not claim(sink):
                continue
            sink.progress = 1 - slot / slots
        tree.length, tree.optional, tree.slots = parent.length + 1, parent.optional, 0
        tree.start = parent.start + _WIDTH * parent.size if depth else 0
        if tree.start + _WIDTH * parent.size > len(stack):
            stack = with_room(stack, tree.start + _WIDTH * parent.size)
        source, cells = pointer(stack, parent.start) if depth else pointer(top, 0), pointer(stack, tree.start)
        count, steps = wide(_entry(source, slot)[_COUNT]), 0
        push(sink, parent.length, _entry(source, slot)[_ITEM])

        if is_worth_extending(sink, tree, slot - 1):
            steps = _count_paths(source, slot, tally)
            for earlier in range(1, slot):
                item, together, tally[earlier] = _entry(source, earlier)[_ITEM], tally[earlier], 0
                if together == count:
                    add_optional(tree, item, sink)
                elif together >= min_count:
                    _add_head(tree, cells, item, together)
                    tally[earlier] = tree.slots
        emit(sink, tree.length, tree.optional, count)

        if tree.slots > 1:
            _insert_paths(source, slot, tally, tree, cells, table, _table_mask(min(steps, parent.size)))
        if tree.slots > 1 and not _is_one_path(tree, cells):
            depth += 1
        else:
            _list_path(tree, cells, sink)


def search(start: Start, output: Output) -> None:
    encoding = start.encoding
    rows, trees = encoding.ranked_rows, np.zeros(len(encoding.items) + 2, _TREE)
    top = np.empty(_WIDTH * (len(trees) + len(rows.items)), np.int32)
    _plant(rows, encoding.items, encoding.counts, trees[0], top)
    trees[0]["length"], trees[0]["optional"] = len(start.required), len(start.optional)
    spare = 2 * len(trees) + 4 * (trees[0]["size"] + 1)  # a tally, a path, and the table of any smaller tree
    start.run(
        output, lambda sink: _grow(top, trees.copy(), np.empty(spare, np.int32), output.query.min_count, sink)
    )
