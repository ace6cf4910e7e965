"""From closed itemsets: a frequent itemset's count is the highest count of a closed set that holds it.

So this is a depth-first search with the closed sets as its rows, which takes a maximum where a search of
transactions takes a sum. An item in all of a node's rows is perfect, as it is there. A node hands each of its
rarer candidates a list of rows. For the commonest few dozen, it turns its rows into `masks`, where those that
have become equal are merged. Once few candidates are left for many rows, one table gives all their subsets.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numba import types

from mining.core.arrays import Int32s, Int64s
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.itemsets.expansion.masks import MOST_DIGIT_BITS, highest_bit, level_table, merge_sets, sort_sets
from mining.itemsets.expansion.rows import emitted_rows
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.lists import cell_at
from mining.kernels.machine import (
    Pointer,
    Record,
    int32s_at,
    local_array,
    pointer,
    popcount,
    prefetch,
    step,
    trailing_zeros,
    uint8s_at,
    wide,
)
from mining.kernels.sink import claim, emit, push, push_optional, should_stop
from mining.kernels.stacks import Records, with_aligned_room
from mining.kernels.vectors import CELLS, aligned_words, sort_into

_LENGTH_BITS = 6  # a longer set has more subsets than any result has rows
_TABLE_ITEMS = 15  # at most, so that it stays in the processor's cache
_CELLS_A_ROW = 24  # of a table, at most
_AHEAD = 16  # rows that are on their way from memory
_SAMPLED_CELLS = 1 << 17  # are enough to tell the common items
_MOST_THREADS = 4  # each opens the root for itself
_NODE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "length",
            "optional",
            "lists",  # on the stack: for each candidate with a list, its rank, its first row and its end
            "lists_left",
            "items",  # on the stack, by bit
            "bits_left",
            "start",  # of the masks
            "end",
            "top",  # the first free word
        )
    ]
)


class _Source(NamedTuple):
    """On a list, a row is one word: its first cell, its length and its level."""

    cells: int  # the address of the sets' items, end to end
    width: int  # bytes in a cell
    level_bits: int
    longest: int
    ranks: Int32s  # by item, from the commonest
    items: Int32s  # by rank
    counts: Int64s  # by level


class _Work(NamedTuple):
    """One thread's space. Between nodes, the first three are all 0."""

    tally: Int64s  # by item
    bits: Int64s  # by item
    places: Int64s  # by item: where the next row of its list goes
    seen: Int32s
    ranks: Int32s
    table: Int32s


_local_words = local_array(types.int64, 64)


@inline
def _cells_of(source: _Source, row: int) -> tuple[int, int]:
    first = row >> source.level_bits + _LENGTH_BITS
    return first, first + (row >> source.level_bits & (1 << _LENGTH_BITS) - 1)


@borrowing
@inline
def _tally(source: _Source, work: _Work, rows: Pointer, size: int) -> tuple[int, int]:
    """Returns how many items it has put in `work.seen`, and the highest level."""
    tally, seen, found, level = pointer(work.tally, 0), pointer(work.seen, 0), 0, 0
    for row in range(size):
        prefetch(
            uint8s_at(source.cells + source.width * _cells_of(source, rows[min(row + _AHEAD, size - 1)])[0])
        )
        cell, end = _cells_of(source, rows[row])
        level = max(level, rows[row] & (1 << source.level_bits) - 1)
        while cell < end:
            item, cell = cell_at(source.cells, source.width, cell), step(cell)
            if tally[item] == 0:
                seen[found] = item
                found += 1
            tally[item] += 1
    return found, level


@inline
def _add_perfect(sink: Record, node: Record, item: int) -> None:
    for depth in range(node.optional):
        if int32s_at(sink.optional)[depth] == item:
            return
    push_optional(sink, node.optional, item)
    node.optional += 1


@borrowing
@routine
def _open_list(
    source: _Source,
    work: _Work,
    stack: Pointer,
    rows: Pointer,
    size: int,
    limit: int,
    node: Record,
    sink: Record,
) -> int:
    """Lay out a node from its `top` on, with the ranks below the limit as candidates. Returns its count."""
    tally, bits, places = pointer(work.tally, 0), pointer(work.bits, 0), pointer(work.places, 0)
    seen, ranks, levels = pointer(work.seen, 0), pointer(work.ranks, 0), (1 << source.level_bits) - 1
    (found, level), candidates = _tally(source, work, rows, size), 0
    for position in range(found):
        item = seen[position]
        rank = source.ranks[item]
        if rank < limit and tally[item] == size:
            _add_perfect(sink, node, item)
        is_candidate = (rank < limit) & (tally[item] < size)
        seen[candidates], tally[item] = rank, tally[item] * is_candidate
        candidates += is_candidate
    sort_into(ranks, seen, candidates)
    masked = min(candidates, 63 - source.level_bits)
    node.items, node.lists = node.top, node.top + 64
    node.bits_left, node.lists_left = (1 << masked) - 1 << source.level_bits, candidates - masked
    node.start = node.lists + 3 * node.lists_left
    for slot in range(candidates):
        item = source.items[ranks[slot]]
        if slot < masked:
            stack[node.items + source.level_bits + slot], bits[item] = item, 1 << source.level_bits + slot
        else:
            own, places[item] = pointer(stack, node.lists + 3 * (slot - masked)), node.start
            own[0], own[1], own[2] = ranks[slot], node.start, node.start + tally[item]
            node.start += tally[item]
    masks, has_lists = pointer(stack, node.start), node.lists_left > 0
    for row in range(size if candidates else 0):
        word = rows[row]
        (cell, end), mask = _cells_of(source, word), word & levels
        while cell < end:
            item, cell = cell_at(source.cells, source.width, cell), step(cell)
            mask |= bits[item]
            if has_lists:
                place = places[item]
                stack[place], places[item] = word, place + (place > 0)  # word 0 takes those with no list
        masks[row] = mask
    for slot in range(candidates):
        item = source.items[ranks[slot]]
        tally[item] = bits[item] = places[item] = 0
    kept = sort_sets(masks, size, source.level_bits, masked, pointer(masks, size)) if candidates else 0
    node.top = node.end = node.start + kept
    return int(source.counts[level])


@borrowing
@inline
def _split_masks(source: _Source, stack: Pointer, parent: Record, node: Record, sink: Record) -> int:
    """Give the rows of the highest candidate to the node, and without it to the parent. Returns its count."""
    bit, levels = highest_bit(parent.bits_left), (1 << source.level_bits) - 1
    first, in_all, in_any, level = parent.end, -1, 0, 0
    while first > parent.start and stack[first - 1] >> bit:
        first -= 1
        in_all, in_any, level = (
            in_all & stack[first],
            in_any | stack[first],
            max(level, stack[first] & levels),
        )
    parent.bits_left ^= 1 << bit
    perfect, size = in_all & parent.bits_left, parent.end - first
    node.items, node.lists_left, node.bits_left = parent.items, 0, in_any & parent.bits_left & ~perfect
    node.start, node.end, node.top = parent.top, parent.top + size, parent.top + size
    theirs, ours, kept = pointer(stack, first), pointer(stack, node.start), node.bits_left | levels
    for row in range(size):
        ours[row] = theirs[row] & kept
    start, end = merge_sets(pointer(stack, parent.start), first - parent.start, ours, size, perfect, levels)
    parent.start, parent.end = parent.start + start, parent.start + end
    push(sink, parent.length, stack[node.items + bit])
    while perfect:
        push_optional(sink, node.optional, stack[node.items + trailing_zeros(perfect)])
        node.optional, perfect = node.optional + 1, perfect & perfect - 1
    return int(source.counts[level])


@borrowing
@routine
def _list_by_table(source: _Source, work: _Work, stack: Pointer, node: Record, sink: Record) -> None:
    """List all that is left below the node."""
    masks, bits, width = pointer(stack, node.start), node.bits_left, popcount(node.bits_left)
    table = level_table(masks, node.end - node.start, source.level_bits, bits, pointer(work.table, 0))
    items, counts, length = _local_words(), pointer(source.counts, 0), node.length
    for slot in range(width):
        items[slot], bits = stack[node.items + trailing_zeros(bits)], bits & bits - 1
    subsets, lefts, optionals = _local_words(), _local_words(), _local_words()
    depth, subset, left, optional = 0, 0, (1 << width) - 1, node.optional
    while True:
        slot = highest_bit(left)
        left ^= 1 << slot
        child, others, candidates, more = subset | 1 << slot, left, 0, optional
        level = table[child]
        while others:
            other, others = trailing_zeros(others), others & others - 1
            theirs = table[child | 1 << other]
            push_optional(sink, more, items[other])
            more += theirs == level
            candidates |= ((theirs != level) & (theirs > 0)) << other
        push(sink, length + depth, items[slot])
        emit(sink, length + depth + 1, more, counts[level])
        if candidates:
            subsets[depth], lefts[depth], optionals[depth] = subset, left, optional
            depth, subset, left, optional = depth + 1, child, candidates, more
        while left == 0:
            if depth == 0:
                return
            depth -= 1
            subset, left, optional = subsets[depth], lefts[depth], optionals[depth]


@inline
def _room_for(source: _Source, rows: int, cells: int) -> int:
    """Words that a node may take."""
    return cells + 2 * rows + 3 * min(cells, len(source.items)) + 64 + (1 << MOST_DIGIT_BITS)


@borrowing
@routine
def _descend(
    source: _Source, work: _Work, words: Int64s, nodes: Records, depth: int, sink: Record
) -> tuple[int, int]:
    """Search on from this depth. Returns -1 when done, or the depth reached and the words that it needs."""
    stack = pointer(words, 0)
    while depth >= 0 and not should_stop(sink):
        parent, node = nodes[depth], nodes[depth + 1]
        node.length, node.optional, node.top = depth + 1, parent.optional, parent.top
        size, width = parent.end - parent.start, popcount(parent.bits_left)
        if parent.lists_left:
            own = pointer(stack, parent.lists + 3 * (parent.lists_left - 1))
            rank, rows, size = own[0], pointer(stack, own[1]), own[2] - own[1]
            needed = node.top + _room_for(source, size, size * source.longest)
            if needed > len(words):
                return depth, needed
            parent.lists_left -= 1
            if depth == 0 and not claim(sink):
                continue
            push(sink, depth, source.items[rank])
            count = _open_list(source, work, stack, rows, size, rank, node, sink)
        elif width > _TABLE_ITEMS or (1 << width) - 1 > _CELLS_A_ROW * size:
            if node.top + size > len(words):
                return depth, node.top + size
            count = _split_masks(source, stack, parent, node, sink)
            if depth == 0 and not claim(sink):
                continue
        else:
            if width and (depth > 0 or claim(sink)):
                _list_by_table(source, work, stack, parent, sink)
            depth -= 1
            continue
        if depth == 0:
            sink.progress = 1 - (parent.lists_left + width) / len(source.items)
        emit(sink, depth + 1, node.optional, count)
        depth += node.bits_left != 0
    return -1, 0


@kernel
def _search(source: _Source, work: _Work, rows: Int64s, cells: int, nodes: Records, sink: Record) -> None:
    words, root = aligned_words(1 + _room_for(source, len(rows), cells)), nodes[0]
    root.top = 1
    count = _open_list(
        source, work, pointer(words, 0), pointer(rows, 0), len(rows), len(source.items), root, sink
    )
    if claim(sink):
        emit(sink, 0, root.optional, count)
    depth = wide(0)
    while depth >= 0:
        depth, needed = _descend(source, work, words, nodes, depth, sink)
        words = with_aligned_room(words, needed, nodes[depth].top)


def from_closed(source: Patterns, control: Control) -> pl.DataFrame:
    sets, counts = source.frame["items"].rechunk().to_arrow(), source.frame["count"].to_numpy()
    offsets, item_count = sets.offsets.to_numpy(), len(source.catalogue)
    lengths = np.diff(offsets)
    longest = int(lengths.max())
    control.check_size(2**longest - 1)
    cells = sets.values.to_numpy()
    cells = cells.astype(np.promote_types(cells.dtype, np.uint16), copy=False)
    sample = cells[offsets[0] : offsets[-1] : len(cells) // _SAMPLED_CELLS + 1]
    items = np.argsort(-np.bincount(sample, minlength=item_count), kind="stable").astype(np.int32)
    ranks = np.empty_like(items)
    ranks[items] = np.arange(item_count)
    firsts = np.append(0, np.flatnonzero(counts[1:] != counts[:-1]) + 1)
    by_level, levels = np.unique(np.append(0, counts[firsts]), return_inverse=True)
    level_bits = len(by_level).bit_length()
    rows = offsets[:-1] << _LENGTH_BITS
    rows |= lengths
    rows <<= level_bits
    rows |= np.repeat(levels[1:], np.diff(firsts, append=len(counts)))
    closed = _Source(cells.ctypes.data, cells.itemsize, level_bits, longest, ranks, items, by_level)

    def search(sink: Record) -> None:
        tally, bits, places = np.zeros((3, item_count), np.int64)
        seen, in_order = np.empty((2, item_count + CELLS), np.int32)
        work = _Work(tally, bits, places, seen, in_order, np.empty(2 << _TABLE_ITEMS, np.int32))
        _search(closed, work, rows, len(cells), np.zeros(longest + 2, _NODE), sink)

    return emitted_rows(
        source, search, control.child(span=(0, 1), threads=min(control.threads, _MOST_THREADS))
    )
