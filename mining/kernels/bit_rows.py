"""A sparse matrix a second time, by rows: for each row, a bit set of the slots that it holds.

Most items are not frequent in a child that has few of the matrix's rows. Counting by columns takes all rows
of all items to learn that. Adding up the child's few rows takes hundreds of items at a step.
"""

from numba import types

from mining.kernels.jit import borrowing, inline, routine
from mining.kernels.machine import (
    Pointer,
    Record,
    leading_zeros,
    local_array,
    pointer,
    popcount,
    trailing_zeros,
)
from mining.kernels.vectors import BITS, WORDS, add_bits, clear, nonzero_lanes

_GROUP = 8  # rows that `add_bits` takes at a step
_UNROLLED = 4  # rows taken from a word between branches

_local_counters = local_array(types.int64, 33 * WORDS)


@inline
def stride_for(slots: int) -> int:
    return (slots + 63) >> 6


@inline
def bit_rows_size(words: int, slots: int) -> int:
    """The rows of a matrix of this many words, an empty row, then room for a child's slots and its rows."""
    return (64 * words + 1) * stride_for(slots) + WORDS + slots + 64 * words + 2 * _GROUP


@inline
def saving_by_rows(words: int, rows: int, slots: int) -> int:
    """Vector operations saved for a child with this many rows, if few of the slots are frequent in it."""
    by_columns = slots * (words // WORDS + 3)
    return by_columns - 3 * words - rows - (slots // BITS + 1) * (rows + 40)


@inline
def _list_rows(rows: Pointer, words: int, stride: int, starts: Pointer) -> int:
    """Where each of the rows starts, and then the empty row until a group is full. Returns how many rows."""
    size = 0
    for word in range(words):
        bits, out = rows[word], pointer(starts, size)
        size += popcount(bits)
        while True:
            for row in range(_UNROLLED):
                out[row] = (64 * word + trailing_zeros(bits)) * stride
                bits &= bits - 1
            if bits == 0:
                break
            out = pointer(out, _UNROLLED)
    for row in range(_GROUP):
        starts[size + row] = 64 * words * stride
    return size


@borrowing
@routine
def frequent_slots(
    stack: Pointer, parent: Record, rows: Pointer, slots: int, min_count: int
) -> tuple[Pointer, int]:
    """Which of the first `slots` are in at least `min_count` of these rows, from the last, and how many."""
    stride, counters = stride_for(parent.slots), _local_counters()
    found = pointer(stack, parent.by_rows + (64 * parent.words + 1) * stride + WORDS)
    starts, size = pointer(found, parent.slots), 0
    row_count = _list_rows(rows, parent.words, stride, starts)
    planes = max(64 - leading_zeros(min_count - 1), 3)
    overflow, head_start = pointer(counters, planes * WORDS), (1 << planes) - min_count
    for first in range((slots - 1) // BITS * WORDS, -1, -WORDS):
        for plane in range(planes):
            for word in range(WORDS):
                counters[plane * WORDS + word] = -(head_start >> plane & 1)
        clear(overflow, WORDS)
        add_bits(counters, planes, pointer(stack, parent.by_rows + first), starts, row_count)
        words = nonzero_lanes(overflow, overflow, 0)
        while words:
            word = 63 - leading_zeros(words)
            words ^= 1 << word
            bits = overflow[word]
            while bits:
                bit = 63 - leading_zeros(bits)
                bits ^= 1 << bit
                found[size] = 64 * (first + word) + bit
                size += found[size] < slots
    return found, size
