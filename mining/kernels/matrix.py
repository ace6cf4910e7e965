"""Dense data: one bit set of rows for each item, on a stack of words.

A node of the search owns no columns. It has a bit set of its own rows, and entries that point at the columns
of a matrix further down the stack, so a step down costs one AND. When enough work has run on a matrix that
has grown stale, `repack` makes the node a smaller one: without the rows it has lost, and with equal rows
merged. A row that stands for w transactions appears once for each set bit of w, in words of that weight, so
counting stays a population count and a shift.
"""

from typing import NamedTuple

import numpy as np

from mining.kernels.jit import inline, routine
from mining.kernels.machine import Pointer, Record, pointer, popcount, shift_right, trailing_zeros
from mining.kernels.vectors import WORDS, clear, count_common, count_missing, span_for, transpose

_SLOT_BITS = 32
_HASH_FACTOR = -0x61C8864680B583EB  # 2^64 over the golden ratio
_SHORT_SPAN = 4 * WORDS  # is counted whole, which is quicker than a branch
_SPARE_ROWS = 3  # beyond the slack, so that a stretch seldom just misses it
_PLANES = 32  # bits in a weight

NODE = np.dtype(
    [
        (name, np.int64)
        for name in (
            # The matrix. Places are offsets into the stack of words.
            "shifts",  # by word: the log of its rows' weight
            "columns",
            "items",  # by slot
            "span",  # words in a column
            "words",  # those of them in use
            "packed_columns",  # columns when equal rows were last merged
            # The node.
            "by_rows",  # where its matrix is again, as `bit_rows` says, or 0
            "slots",  # in that one
            "rows",  # its bit set, followed by `critical` more
            "critical",
            "entries",  # count and slot of each watched item, then of each candidate by rising count
            "next",  # earlier entries are watched: handled elsewhere, but they may still extend the set
            "end",
            "counted",  # the last candidates, whose subsets are counted already
            "length",
            "optional",
            "count",
            "work",  # done by this thread when the node was opened or repacked
            "spent",  # the same for tests of outsiders, or -1 if it has none
            "top",  # the first free word
        )
    ]
)


@inline
def entry_of(count: int, slot: int) -> int:
    return count << _SLOT_BITS | slot


@inline
def count_of(entry: int) -> int:
    return entry >> _SLOT_BITS


@inline
def slot_of(entry: int) -> int:
    return entry & (1 << _SLOT_BITS) - 1


class Matrix(NamedTuple):
    """A node's matrix as plain values, which stay in registers while a loop writes to the stack."""

    shifts: Pointer
    columns: Pointer
    span: int
    words: int


@inline
def matrix_of(stack: Pointer, node: Record) -> Matrix:
    return Matrix(pointer(stack, node.shifts), pointer(stack, node.columns), node.span, node.words)


@inline
def column_of(matrix: Matrix, entry: int) -> Pointer:
    return pointer(matrix.columns, slot_of(entry) * matrix.span)


@inline
def whole_vectors(words: int) -> int:
    return (words + WORDS - 1) & -WORDS


@inline
def count_in(matrix: Matrix, rows: Pointer, entry: int) -> int:
    """How many transactions of these rows hold the entry's item."""
    column = column_of(matrix, entry)
    if matrix.words == 1:
        return int(popcount(rows[0] & column[0]) << matrix.shifts[0])
    if matrix.words <= WORDS:
        return int(count_common(rows, column, matrix.shifts, WORDS))  # compiles to no loop
    return int(count_common(rows, column, matrix.shifts, matrix.span))


@inline
def stretch_for(matrix: Matrix, count: int, slack: int) -> int:
    """Words in which an item that half of the rows lack should use up the slack."""
    if matrix.span <= _SHORT_SPAN:
        return matrix.span
    return whole_vectors(2 * (slack + _SPARE_ROWS) * matrix.span // count + 1)


@inline
def lacks_at_most(matrix: Matrix, rows: Pointer, entry: int, slack: int, stretch: int) -> bool:
    """Whether at most `slack` transactions of these rows lack the item. The heaviest words go first."""
    column, end = column_of(matrix, entry), matrix.span
    while end > 0 and slack >= 0:
        start = max(end - stretch, 0)
        slack -= count_missing(
            pointer(rows, start), pointer(column, start), pointer(matrix.shifts, start), end - start
        )
        end = start
    return slack >= 0


@inline
def matrix_size(columns: int, span: int) -> int:
    """Words that `lay_out` takes."""
    return (columns + 2) * span + whole_vectors(2 * columns)


@inline
def lay_out(node: Record, start: int, columns: int, words: int) -> None:
    """Place a matrix, the node's own bit sets and its entries on the stack."""
    node.words, node.span = words, span_for(64 * words)
    node.shifts, node.by_rows = start, 0
    node.rows = start + node.span
    node.columns = node.rows + (1 + node.critical) * node.span
    node.items = node.columns + columns * node.span
    node.entries = node.items + columns
    node.top = whole_vectors(node.entries + columns)
    node.end = columns


@inline
def repack_size(node: Record) -> int:
    """Words that `repack` may use: the new matrix, then the merged rows, their weights and a hash table."""
    sources = node.end + node.critical + 1
    merging: int = 64 * node.words * (sources // 64 + 6) + 65 * (sources + 128)
    return matrix_size(sources, node.span) + merging


@inline
def _merge_rows(
    stack: Pointer,
    node: Record,
    sources: Pointer,
    source_count: int,
    key_count: int,
    space: Pointer,
    most: int,
) -> int:
    """Write each distinct row to `space`: its weight, then a bit for each source column.

    Rows are equal if they agree in the first `key_count` columns; of the others, a merged row keeps the AND.
    """
    groups = (source_count + 63) >> 6
    size, bits = groups + 1, 4
    while 1 << bits < 2 * most:
        bits += 1
    table = pointer(space, (most + 1) * size)
    keys = pointer(table, 1 << bits)
    blocks = pointer(keys, groups)
    clear(table, 1 << bits)
    for group in range(groups):
        width = max(key_count - 64 * group, 0)
        keys[group] = -1 if width >= 64 else (1 << width) - 1
    distinct = 0
    for word in range(node.words):
        live = 0
        for own in range(1 + node.critical):
            live |= stack[node.rows + own * node.span + word]
        if live == 0:
            continue
        for source in range(source_count):
            blocks[source] = stack[sources[source] + word]
        for group in range(groups):
            transpose(pointer(blocks, 64 * group))
        weight = 1 << stack[node.shifts + word]
        while live:
            row = pointer(blocks, trailing_zeros(live))
            live &= live - 1
            mixed = 0
            for group in range(groups):
                mixed = (mixed ^ shift_right(mixed, 32) ^ row[64 * group] & keys[group]) * _HASH_FACTOR
            place = shift_right(mixed, 64 - bits)
            while True:
                if table[place] == 0:
                    distinct += 1
                    table[place] = distinct * size
                    space[distinct * size] = weight
                    for group in range(groups):
                        space[distinct * size + 1 + group] = row[64 * group]
                    break
                merged, differs = pointer(space, table[place]), 0
                for group in range(groups):
                    differs |= (merged[1 + group] ^ row[64 * group]) & keys[group]
                if differs == 0:
                    merged[0] += weight
                    for group in range(groups):
                        merged[1 + group] &= row[64 * group]
                    break
                place = (place + 1) & (1 << bits) - 1
    return int(distinct)


@routine
def live_row_count(stack: Pointer, node: Record) -> int:
    """The matrix rows in the node's own bit sets, which are disjoint."""
    own, live = pointer(stack, node.rows), 0
    for word in range((1 + node.critical) * node.span):
        live += popcount(own[word])
    return live


@inline
def _write_planes(
    stack: Pointer,
    node: Record,
    merged: Pointer,
    distinct: int,
    source_count: int,
    planes: int,
    blocks: Pointer,
) -> None:
    """Turn merged rows back into columns, one weight at a time."""
    groups = (source_count + 63) >> 6
    clear(pointer(stack, node.shifts), (1 + source_count) * node.span)
    word = 0
    while planes:
        plane, row = trailing_zeros(planes), 0
        planes &= planes - 1
        while row < distinct:
            filled = 0
            while row < distinct and filled < 64:
                for group in range(groups):
                    blocks[64 * group + filled] = merged[row * (groups + 1) + 1 + group]
                filled += merged[row * (groups + 1)] >> plane & 1
                row += 1
            if filled:
                for group in range(groups):
                    transpose(pointer(blocks, 64 * group))
                for source in range(source_count):
                    stack[node.rows + source * node.span + word] = blocks[source] & shift_right(
                        -1, 64 - filled
                    )
                stack[node.shifts + word] = plane
                word += 1


@routine
def repack(stack: Pointer, node: Record, count_watched: bool) -> None:
    """Give the node a matrix of its own, if that is smaller.

    Unless `count_watched`, a watched item is only ever tested for being in all rows, so more rows can merge.
    """
    own, watched, candidates = 1 + node.critical, node.next, node.end - node.next
    source_count = own + candidates + watched
    sources = pointer(stack, node.top + matrix_size(source_count, node.span))
    space = pointer(sources, source_count)
    entries, items = pointer(stack, node.entries), pointer(stack, node.items)
    for source in range(own):
        sources[source] = node.rows + source * node.span
    for slot in range(node.end):  # backwards, so that the candidates come first
        sources[own + slot] = node.columns + slot_of(entries[node.end - 1 - slot]) * node.span
    key_count = source_count if count_watched else own + candidates
    distinct = _merge_rows(stack, node, sources, source_count, key_count, space, live_row_count(stack, node))

    size = ((source_count + 63) >> 6) + 1
    merged, plane_sizes = pointer(space, size), pointer(space, (distinct + 1) * size)
    clear(plane_sizes, _PLANES)
    for row in range(distinct):
        weight = merged[row * size]
        while weight:
            plane_sizes[trailing_zeros(weight)] += 1
            weight &= weight - 1
    words = planes = 0
    for plane in range(_PLANES):
        words += (plane_sizes[plane] + 63) >> 6
        planes |= (plane_sizes[plane] > 0) << plane
    node.packed_columns = key_count - own
    if span_for(64 * words) >= node.span:
        return

    lay_out(node, node.top, node.end, words)
    _write_planes(stack, node, merged, distinct, source_count, planes, plane_sizes)
    for position in range(node.end):
        entry, slot = entries[position], node.end - 1 - position
        stack[node.items + slot] = items[slot_of(entry)]
        stack[node.entries + position] = entry_of(count_of(entry), slot)
