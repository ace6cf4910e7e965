"""Closed sets as words: a bit for each item, above the bits of a level, which stands for the set's count.

Levels rise with the count, from 1. An array of such words is kept sorted, with each set once, so the sets
that hold the highest item are at its end (as in Borgelt's split and merge).
"""

from mining.kernels.jit import borrowing, inline, routine
from mining.kernels.machine import Pointer, leading_zeros, pointer, popcount, trailing_zeros
from mining.kernels.vectors import WORDS, clear

MOST_DIGIT_BITS = 11
_FEW_WORDS = 32 * WORDS  # are sorted by comparing all pairs


@inline
def highest_bit(word: int) -> int:
    return int(63 - leading_zeros(word))


@inline
def _sort_by_digit(words: Pointer, size: int, shift: int, bits: int, out: Pointer, starts: Pointer) -> None:
    digits, total = (1 << bits) - 1, 0
    clear(starts, digits + 1)
    for word in range(size):
        starts[words[word] >> shift & digits] += 1
    for digit in range(digits + 1):
        starts[digit], total = total, total + starts[digit]
    for word in range(size):
        digit = words[word] >> shift & digits
        out[starts[digit]] = words[word]
        starts[digit] += 1


@borrowing
@routine
def sort_sets(words: Pointer, size: int, level_bits: int, item_count: int, spare: Pointer) -> int:
    """Sort, and keep each set's highest level. Returns how many are left.

    `spare` has room for the words and for the values of a digit.
    """
    ordered, starts, levels = words, pointer(spare, size), (1 << level_bits) - 1
    if size > _FEW_WORDS:
        passes = -(-item_count // min(highest_bit(size), MOST_DIGIT_BITS))
        bits = -(-item_count // passes)
        for shift in range(level_bits, level_bits + item_count, bits):
            _sort_by_digit(ordered, size, shift, bits, spare, starts)
            ordered, spare = spare, ordered
    else:
        ordered = spare
        clear(ordered, size)  # equal words leave gaps
        for place in range(size):
            less = 0
            for other in range(size):
                less += words[other] < words[place]
            ordered[less] = words[place]
    kept, last = 0, -1
    for place in range(size):
        word = ordered[place]
        kept += word > last | levels
        words[kept - 1] = last = max(word, last)
    return kept


@inline
def _has_all(words: Pointer, size: int, others: Pointer, count: int, shared: int, levels: int) -> bool:
    for other in range(count - 1, -1, -1):
        place, left, wanted = 0, size, others[other] | shared | levels
        while left > 1:
            half = left >> 1
            place, left = place + (half & ~(wanted - words[place + half] >> 63)), left - half
        if words[place] | levels != wanted:
            return False
    return True


@inline
def merge_sets(
    words: Pointer, size: int, others: Pointer, count: int, shared: int, levels: int
) -> tuple[int, int]:
    """Add `count` other sets, each with the `shared` bits, to the words, which have room for them after them.

    Returns where the words now start and end. A set that is there has its true count already.
    """
    if size > 2 * count * highest_bit(size | 1) > 0 and _has_all(words, size, others, count, shared, levels):
        return 0, size
    start = end = size + count
    while size > 0 and count > 0:
        ours, theirs, start = words[size - 1], others[count - 1] | shared, start - 1
        words[start] = max(ours, theirs)
        size, count = size - (ours | levels >= theirs), count - (theirs | levels >= ours)
    for left in range(size + count - 1, -1, -1):
        start -= 1
        words[start] = words[left] if size else others[left] | shared
    return start, end


@borrowing
@routine
def level_table(words: Pointer, size: int, level_bits: int, items: int, space: Pointer) -> Pointer:
    """For each subset of the `items` bits, as a number, the highest level of a set that holds it, or 0.

    It overwrites the words, and takes room for two such tables.
    """
    width, levels = popcount(items), (1 << level_bits) - 1
    items |= levels
    while items & items + 1:  # close the lowest gap between the items
        below = (items ^ items + 1) >> 1
        gap = trailing_zeros(items & ~below) - popcount(below)
        for place in range(size):
            words[place] = words[place] & below | words[place] >> gap & ~below
        items = below | items >> gap & ~below
    table, other, half = space, pointer(space, 1 << width), 1 << width - 1
    clear(table, 1 << width)
    for place in range(size):
        table[words[place] >> level_bits] = words[place] & levels
    # Each pass takes in the supersets by the lowest bit, and makes that bit the highest. So all are one loop.
    for _ in range(width):
        for subset in range(half):
            lacking, holding = table[2 * subset], table[2 * subset + 1]
            other[subset], other[half + subset] = max(lacking, holding), holding
        table, other = other, table
    return table
