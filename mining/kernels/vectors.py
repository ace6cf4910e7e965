"""Operations on many words or cells at a time. LLVM lowers them to whatever vectors the processor has.

A bit set is a pointer to `span` words, where `span` is a multiple of `WORDS`. An array of int32 cells that
these operations read or write must have `CELLS` spare cells at its end.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mining.core.arrays import Int64s
from mining.kernels.jit import inline, kernel
from mining.kernels.machine import (
    FEATURES,
    I1,
    I32,
    I64,
    NOTHING,
    Pointer,
    call_llvm,
    local_array,
    operation,
    pointer,
)

LINE = 8  # words in a cache line
WORDS = 8 if "+avx512vpopcntdq" in FEATURES else 4  # int64 lanes in a vector
CELLS = 16  # int32 lanes in a vector
BITS = 64 * WORDS

_WORD_VECTOR, _CELL_VECTOR = ir.VectorType(I64, WORDS), ir.VectorType(I32, CELLS)
_Words, _Cells = types.CPointer(types.int64), types.CPointer(types.int32)

local_cells = local_array(types.int32, CELLS)


def _load(builder: Any, address: Any, vector: Any = _WORD_VECTOR) -> Any:
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=4)


def _store(builder: Any, value: Any, address: Any) -> Any:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4)
    return NOTHING


def _broadcast(builder: Any, value: Any, vector: Any = _WORD_VECTOR) -> Any:
    first = builder.insert_element(vector(None), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, vector.count)(None))


def _lane_bits(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(truths.type.count)), I64)


def _and(builder: Any, a: Any, b: Any, flip: Any) -> Any:
    return builder.and_(_load(builder, a), builder.xor(_load(builder, b), _broadcast(builder, flip)))


def _weigh(builder: Any, a: Any, b: Any, flip: int, shifts: Any, span: Any) -> Any:
    entry, loop, end = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    word, before = builder.phi(I64), builder.phi(_WORD_VECTOR)
    both = _and(builder, builder.gep(a, [word]), builder.gep(b, [word]), I64(flip))
    ones = call_llvm(builder, f"llvm.ctpop.v{WORDS}i64", _WORD_VECTOR, both)
    total = builder.add(before, builder.shl(ones, _load(builder, builder.gep(shifts, [word]))))
    following = builder.add(word, I64(WORDS))
    for phi, first, later in (word, I64(0), following), (before, _WORD_VECTOR(None), total):
        phi.add_incoming(first, entry)
        phi.add_incoming(later, loop)
    builder.cbranch(builder.icmp_signed("<", following, span), loop, end)
    builder.position_at_end(end)
    return call_llvm(builder, f"llvm.vector.reduce.add.v{WORDS}i64", I64, total)


@operation(types.int64, _Words, _Words, _Words, types.int64)
def count_common(builder: Any, a: Any, b: Any, shifts: Any, span: Any) -> Any:
    """The weight of the rows in both sets. Each bit of word w weighs `1 << shifts[w]`."""
    return _weigh(builder, a, b, 0, shifts, span)


@operation(types.int64, _Words, _Words, _Words, types.int64)
def count_missing(builder: Any, a: Any, b: Any, shifts: Any, span: Any) -> Any:
    """The weight of the rows that only the first set has."""
    return _weigh(builder, a, b, -1, shifts, span)


@operation(types.void, _Words, types.int64, _Words, _Words, types.int64)
def add_bits(builder: Any, counters: Any, planes: Any, words: Any, starts: Any, size: Any) -> Any:
    """Add the vectors at these `starts`, of which there is a multiple of 8, to a counter for each bit.

    Vector p of `counters` has bit p of each counter. The one after the `planes`, at least 3, notes overflow.
    """
    with cgutils.for_range_slice(builder, I64(0), size, I64(8)) as (first, _):
        places = [builder.load(builder.gep(starts, [builder.add(first, I64(row))])) for row in range(8)]
        carries = [_load(builder, builder.gep(words, [place])) for place in places]
        for plane in range(3):  # full adders, each level on half as many
            address, addends, carries = builder.gep(counters, [I64(plane * WORDS)]), carries, []
            total = _load(builder, address)
            for a, b in zip(addends[::2], addends[1::2], strict=True):
                odd = builder.xor(a, b)
                carries.append(builder.or_(builder.and_(a, b), builder.and_(odd, total)))
                total = builder.xor(odd, total)
            _store(builder, total, address)
        carry, end = cgutils.alloca_once_value(builder, carries[0]), builder.mul(planes, I64(WORDS))
        with cgutils.for_range_slice(builder, I64(3 * WORDS), end, I64(WORDS)) as (word, _):
            total = _load(builder, builder.gep(counters, [word]))
            _store(builder, builder.xor(total, builder.load(carry)), builder.gep(counters, [word]))
            builder.store(builder.and_(total, builder.load(carry)), carry)
        overflow = builder.gep(counters, [end])
        _store(builder, builder.or_(_load(builder, overflow), builder.load(carry)), overflow)
    return NOTHING


@operation(types.void, _Words, _Words, _Words, types.int64, types.int64)
def _store_and(builder: Any, out: Any, a: Any, b: Any, flip: Any, span: Any) -> Any:
    with cgutils.for_range_slice(builder, I64(0), span, I64(WORDS)) as (word, _):
        both = _and(builder, builder.gep(a, [word]), builder.gep(b, [word]), flip)
        _store(builder, both, builder.gep(out, [word]))
    return NOTHING


@operation(types.int64, _Words, _Words, types.int64)
def nonzero_lanes(builder: Any, a: Any, b: Any, flip: Any) -> Any:
    """A bit for each word of one vector, set where `a & (b ^ flip)` is not 0."""
    return _lane_bits(builder, builder.icmp_signed("!=", _and(builder, a, b, flip), _WORD_VECTOR(None)))


@operation(types.int64, _Words, types.int64, types.int64)
def matching_lanes(builder: Any, words: Any, mask: Any, pattern: Any) -> Any:
    """A bit for each of `LINE` words, set where `word & mask == pattern`."""
    line = ir.VectorType(I64, LINE)
    masked = builder.and_(_load(builder, words, line), _broadcast(builder, mask, line))
    return _lane_bits(builder, builder.icmp_signed("==", masked, _broadcast(builder, pattern, line)))


@operation(types.void, _Words)
def transpose(builder: Any, block: Any) -> Any:
    """Transpose 64 words as a square of bits, by swapping ever smaller corners, all in registers."""
    places = [builder.gep(block, [I64(word)]) for word in range(0, 64, WORDS)]
    rows = [_load(builder, place) for place in places]
    for size in 32, 16, 8, 4, 2, 1:
        low = sum(1 << bit for bit in range(64) if not bit & size)
        lanes = ir.VectorType(I32, WORDS)([lane ^ size % WORDS for lane in range(WORDS)])
        swapped = []
        for index, own in enumerate(rows):
            other = builder.shuffle_vector(rows[index ^ size // WORDS], own, lanes)
            upper = [bool((index * WORDS + lane) & size) for lane in range(WORDS)]
            up, down = (shift(other, _WORD_VECTOR([size] * WORDS)) for shift in (builder.shl, builder.lshr))
            moved = builder.select(ir.VectorType(ir.IntType(1), WORDS)([int(u) for u in upper]), down, up)
            stays = _WORD_VECTOR([low << size if u else low for u in upper])
            swapped.append(builder.xor(moved, builder.and_(builder.xor(moved, own), stays)))
        rows = swapped
    for row, place in zip(rows, places, strict=True):
        _store(builder, row, place)
    return NOTHING


@operation(types.void, _Cells, _Cells)
def copy_cells(builder: Any, out: Any, cells: Any) -> Any:
    return _store(builder, _load(builder, cells, _CELL_VECTOR), out)


@operation(types.int64, _Cells, types.int64, types.int64, types.int32)
def copy_below(builder: Any, out: Any, address: Any, width: Any, limit: Any) -> Any:
    """Copy `CELLS` integers of 2 or 4 bytes into cells. Returns the first place that reaches the limit."""
    below = cgutils.alloca_once(builder, I64)
    with builder.if_else(builder.icmp_signed("==", width, I64(2))) as cases:
        for case, element in zip(cases, (ir.IntType(16), I32), strict=True):
            with case:
                vector = ir.VectorType(element, CELLS)
                values = builder.load(builder.inttoptr(address, vector.as_pointer()), align=1)
                _store(builder, builder.zext(values, _CELL_VECTOR), out)
                limits = _broadcast(builder, builder.trunc(limit, element), vector)
                builder.store(_lane_bits(builder, builder.icmp_unsigned("<", values, limits)), below)
    return builder.cttz(builder.not_(builder.load(below)), I1(1))


@operation(types.void, _Cells, types.int32)
def fill_cells(builder: Any, out: Any, value: Any) -> Any:
    return _store(builder, _broadcast(builder, value, _CELL_VECTOR), out)


@operation(types.void, _Cells, _Cells, types.int32)
def insert_cell(builder: Any, out: Any, cells: Any, value: Any) -> Any:
    """Put a value in its place among `CELLS` sorted cells. The last one drops out."""
    before, new = _load(builder, cells, _CELL_VECTOR), _broadcast(builder, value, _CELL_VECTOR)
    moved_up = builder.shuffle_vector(before, new, _CELL_VECTOR([CELLS, *range(CELLS - 1)]))
    larger = call_llvm(builder, f"llvm.smax.v{CELLS}i32", _CELL_VECTOR, moved_up, new)
    return _store(builder, call_llvm(builder, f"llvm.smin.v{CELLS}i32", _CELL_VECTOR, before, larger), out)


@operation(types.void, types.int64, types.int64, _Cells)
def store_narrow(builder: Any, address: Any, width: Any, cells: Any) -> Any:
    """Write `CELLS` cells at an address, as integers of 1, 2 or 4 bytes."""
    values = _load(builder, cells, _CELL_VECTOR)
    for size in 1, 2, 4:
        with builder.if_then(builder.icmp_signed("==", width, I64(size))):
            narrow = ir.VectorType(ir.IntType(8 * size), CELLS)
            builder.store(
                builder.trunc(values, narrow), builder.inttoptr(address, narrow.as_pointer()), align=1
            )
    return NOTHING


@operation(types.int64, _Cells, types.int64, types.int32)
def count_less(builder: Any, cells: Any, length: Any, value: Any) -> Any:
    """The value's place once the cells are sorted."""
    total = cgutils.alloca_once_value(builder, I64(0))
    with cgutils.for_range_slice(builder, I64(0), length, I64(CELLS)) as (start, _):
        some = _load(builder, builder.gep(cells, [start]), _CELL_VECTOR)
        true = builder.icmp_signed("<", some, _broadcast(builder, value, _CELL_VECTOR))
        used = call_llvm(builder, "llvm.smin.i64", I64, builder.sub(length, start), I64(CELLS))
        lanes = builder.and_(_lane_bits(builder, true), builder.sub(builder.shl(I64(1), used), I64(1)))
        builder.store(builder.add(builder.load(total), builder.ctpop(lanes)), total)
    return builder.load(total)


@inline
def intersect(out: Pointer, a: Pointer, b: Pointer, span: int) -> None:
    _store_and(out, a, b, 0, span)


@inline
def copy_words(out: Pointer, words: Pointer, length: int) -> None:
    """In whole vectors, so it may read and write a few words more."""
    _store_and(out, words, words, 0, length)


@inline
def subtract(out: Pointer, a: Pointer, b: Pointer, span: int) -> None:
    _store_and(out, a, b, -1, span)


@inline
def _any_and(a: Pointer, b: Pointer, flip: int, span: int) -> bool:
    word = 0
    while word < span and nonzero_lanes(pointer(a, word), pointer(b, word), flip) == 0:
        word += WORDS
    return word < span


@inline
def meets(a: Pointer, b: Pointer, span: int) -> bool:
    return _any_and(a, b, 0, span)


@inline
def is_subset(a: Pointer, b: Pointer, span: int) -> bool:
    return not _any_and(a, b, -1, span)


@inline
def clear(words: Pointer, length: int) -> None:
    for word in range(length):
        words[word] = 0


@inline
def sort_into(out: Pointer, cells: Pointer, length: int) -> None:
    """Sort distinct cells. At 16 comparisons a step, this beats a branching sort up to thousands of cells."""
    for position in range(length):
        out[count_less(cells, length, cells[position])] = cells[position]


@kernel
def aligned_words(length: int) -> Int64s:
    """Unset words that start on a cache line, where vector loads are twice as fast."""
    words = np.empty(length + LINE, np.int64)
    start = -(np.int64(words.ctypes.data) >> 3) % LINE
    return words[start : start + length]


@inline
def span_for(bits: int) -> int:
    """Words in a bit set of this many bits: whole vectors, and at least one."""
    return max((bits + BITS - 1) // BITS, 1) * WORDS
