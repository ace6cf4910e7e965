"""Split itemsets into rules.

Each item of an itemset in turn either moves to the consequent or stays in the antecedent. Both choices prune.
Moving an item can only lower the confidence (Agrawal and Srikant). Keeping one can never turn a non-generator
into a generator, and the antecedents of minimal and of productive rules are all generators.

Supports come from a table. One that the table lacks is requested, and every rule that depends on it is left
out, so that what is written is always right and is complete when nothing was requested.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Int64s, Sets
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.machine import Pointer, pointer, stopped
from mining.kernels.set_index import SetIndex, find_set, item_hash, prefetch_subsets

LEFT, RIGHT, DROPPED = 1, 2, 4  # where an item stands; DROPPED is out of the antecedent for one comparison
UNKNOWN, YES, NO = 0, 1, 2
ALL, MINIMAL, PRODUCTIVE = 0, 1, 2
_ABSENT, _TOO_COMMON = -1, -2
RULES, REQUESTS, REQUESTED_ITEMS, FULL = range(4)


class Table(NamedTuple):
    rows: SetIndex
    counts: Int64s  # one for each row, then the empty set's
    singles: Int32s  # the row of each item on its own, or -1
    is_generator: NDArray[np.int8]  # filled in as rows are met; threads can only write the same answer
    lists_generators: bool  # every generator that may be an antecedent has a row


class Itemsets(NamedTuple):
    sets: Sets
    counts: Int64s
    max_antecedent_counts: Int64s  # by the itemset's count, from min_confidence
    max_count_products: Int64s  # of the two sides, likewise from min_lift


class SideLimits(NamedTuple):
    basis: int
    sides: NDArray[np.int8]  # for each item, LEFT, RIGHT or both
    max_left: int
    max_right: int


class RuleBuffer(NamedTuple):
    rules: Int32s  # three numbers a rule: its itemset, and the table rows of its two sides
    requests: Sets  # has room for as many sets as items
    hashes: Int64s  # of the requests
    used: Int64s  # RULES, REQUESTS, REQUESTED_ITEMS written so far, and whether one did not fit: FULL


class _Work(NamedTuple):
    """The itemset in hand. The pointers have one element for each of its items."""

    items: Pointer
    hashes: Pointer
    roles: Pointer
    rest: Pointer  # the row of the itemset without this item
    subset: Pointer
    size: int


@borrowing
@routine
def _request(work: _Work, out: RuleBuffer, length: int, key: int) -> None:
    number, start = out.used[REQUESTS], out.used[REQUESTED_ITEMS]
    if start + length > len(out.requests.items):
        out.used[FULL] = 1
        return
    for i in range(length):
        out.requests.items[start + i] = work.subset[i]
    out.requests.offsets[number + 1] = start + length
    out.hashes[number] = key
    out.used[REQUESTS], out.used[REQUESTED_ITEMS] = number + 1, start + length


@borrowing
@inline
def _gather(work: _Work, roles: int, end: int) -> tuple[int, int]:
    """Copy to `subset` the items before `end` that have one of these roles. Returns its length and hash."""
    length = key = 0
    for i in range(end):
        chosen = (work.roles[i] & roles) != 0
        work.subset[length] = work.items[i]
        key ^= work.hashes[i] * chosen
        length += chosen
    return length, key


@borrowing
@inline
def _row_of(work: _Work, table: Table, out: RuleBuffer, roles: int, end: int, request: bool) -> int:
    length, key = _gather(work, roles, end)
    if length == 0:
        return len(table.counts) - 1
    row: int = find_set(table.rows, work.subset, length, key)
    if row < 0 and request:
        _request(work, out, length, key)
    return row


@borrowing
@routine
def _is_generator(work: _Work, table: Table, out: RuleBuffer, end: int) -> bool:
    """Whether the antecedent's items before `end` are known to form one."""
    row = _row_of(work, table, out, LEFT, end, not table.lists_generators)
    if row < 0:
        return False
    if table.is_generator[row] == UNKNOWN:
        verdict = YES
        for i in range(end):
            if work.roles[i] == LEFT:
                work.roles[i] = DROPPED
                smaller = _row_of(work, table, out, LEFT, end, True)
                work.roles[i] = LEFT
                if smaller < 0:
                    verdict = UNKNOWN
                elif table.counts[smaller] == table.counts[row]:
                    verdict = NO
                    break
        if verdict == UNKNOWN:
            return False
        table.is_generator[row] = verdict
    return bool(table.is_generator[row] == YES)


@borrowing
@routine
def _is_matched(work: _Work, table: Table, out: RuleBuffer, count: int, left_count: int) -> bool:
    """Whether the rule without its dropped items is known to be at least as confident."""
    left = _row_of(work, table, out, LEFT, work.size, True)
    both = _row_of(work, table, out, LEFT | RIGHT, work.size, True)
    return bool(min(left, both) >= 0 and table.counts[both] * left_count >= count * table.counts[left])


@borrowing
@routine
def _is_productive(
    work: _Work, table: Table, out: RuleBuffer, count: int, left_count: int, flag: Int64s
) -> bool:
    requests = out.used[REQUESTS]
    # Most rules that fail do so against a rule with one item fewer.
    for i in range(work.size):
        if work.roles[i] == LEFT:
            work.roles[i] = DROPPED
            matched = _is_matched(work, table, out, count, left_count)
            work.roles[i] = LEFT
            if matched:
                return False
    # Count in binary through every choice of items to drop. A last carry through them all restores them.
    failed = out.used[REQUESTS] != requests
    i = 0
    while i < work.size:
        if work.roles[i] == LEFT and not failed:
            work.roles[i] = DROPPED
            failed = _is_matched(work, table, out, count, left_count) or out.used[FULL] or stopped(flag)
            i = 0
        else:
            if work.roles[i] == DROPPED:
                work.roles[i] = LEFT
            i += 1
    return not failed and out.used[REQUESTS] == requests


@borrowing
@inline
def _judge(
    work: _Work, table: Table, out: RuleBuffer, basis: int, max_count: int, length: int, key: int
) -> int:
    """The row of the antecedent in `subset`; _ABSENT if the search must go on without it; or _TOO_COMMON."""
    row: int = find_set(table.rows, work.subset, length, key)
    if row >= 0:
        return row if table.counts[row] <= max_count else _TOO_COMMON
    if basis == ALL or not table.lists_generators:
        _request(work, out, length, key)
    return _TOO_COMMON if basis == ALL else _ABSENT


@borrowing
@inline
def _find_rests(work: _Work, table: Table, out: RuleBuffer, limits: SideLimits, max_count: int) -> None:
    """Judge each item as a consequent on its own. One that cannot move alone cannot move with others."""
    whole = 0
    for i in range(work.size):
        whole ^= work.hashes[i]
    prefetch_subsets(table.rows, pointer(table.counts, 0), whole, work.hashes, work.size)
    for i in range(1, work.size):
        work.subset[i - 1] = work.items[i]
    for i in range(work.size):
        work.rest[i] = _TOO_COMMON
        if limits.sides[work.items[i]] & RIGHT:
            key = whole ^ work.hashes[i]
            work.rest[i] = _judge(work, table, out, limits.basis, max_count, work.size - 1, key)
        work.subset[i] = work.items[i]


@borrowing
@inline
def _emit(
    work: _Work,
    table: Table,
    out: RuleBuffer,
    itemsets: Itemsets,
    number: int,
    left: int,
    right: int,
    basis: int,
    flag: Int64s,
) -> None:
    """Write a confident rule, if it has the lift and belongs to the basis. `right` is -1 if not yet found."""
    if basis != ALL and not _is_generator(work, table, out, work.size):
        return
    count = itemsets.counts[number]
    if right < 0:
        right = _row_of(work, table, out, RIGHT, work.size, True)
    if right < 0 or table.counts[left] * table.counts[right] > itemsets.max_count_products[count]:
        return
    if basis == PRODUCTIVE and not _is_productive(work, table, out, count, table.counts[left], flag):
        return
    at = 3 * out.used[RULES]
    if at == len(out.rules):
        out.used[FULL] = 1
        return
    out.rules[at], out.rules[at + 1], out.rules[at + 2] = number, left, right
    out.used[RULES] += 1


@borrowing
@inline
def _split(
    work: _Work,
    table: Table,
    out: RuleBuffer,
    itemsets: Itemsets,
    number: int,
    limits: SideLimits,
    flag: Int64s,
) -> None:
    size, basis, max_count = work.size, limits.basis, itemsets.max_antecedent_counts[itemsets.counts[number]]
    last_forced = -1  # the last item that may not stay
    for i in range(size):
        work.hashes[i], work.roles[i] = item_hash(work.items[i]), LEFT
        if not limits.sides[work.items[i]] & LEFT:
            last_forced = i
    _find_rests(work, table, out, limits, max_count)

    moved = i = 0
    while not (out.used[FULL] or stopped(flag)):
        if i < size and moved < min(limits.max_right, size - 1):
            left = work.rest[i]
            work.roles[i] = RIGHT
            if moved and left != _TOO_COMMON:
                length, key = _gather(work, LEFT, size)
                left = _judge(work, table, out, basis, max_count, length, key)
            if left != _TOO_COMMON:
                moved += 1
                if left >= 0 and i >= last_forced and size - moved <= limits.max_left:
                    right = table.singles[work.items[i]] if moved == 1 else -1
                    _emit(work, table, out, itemsets, number, left, right, basis, flag)
                i += 1
                continue
        elif moved:
            moved -= 1
            i -= 1
            while work.roles[i] != RIGHT:
                i -= 1
        else:
            return
        work.roles[i] = LEFT
        i += 1
        can_stay = limits.sides[work.items[i - 1]] & LEFT and i - moved <= limits.max_left
        if not can_stay or (basis != ALL and i < size and not _is_generator(work, table, out, i)):
            i = size


@kernel
def split_itemsets(
    table: Table,
    itemsets: Itemsets,
    start: int,
    end: int,
    limits: SideLimits,
    out: RuleBuffer,
    scratch: tuple[Int64s, Int32s],
    flag: Int64s,
) -> int:
    """Returns `end`, or the itemset at which the output filled up.

    The scratch arrays have three elements, and one, for each item of the longest itemset.
    """
    numbers, subset = scratch
    hashes, roles, rest = (
        pointer(numbers, 0),
        pointer(numbers, len(subset)),
        pointer(numbers, 2 * len(subset)),
    )
    offsets = itemsets.sets.offsets
    for number in range(start, end):
        items, size = pointer(itemsets.sets.items, offsets[number]), offsets[number + 1] - offsets[number]
        if size < 2:
            continue
        work = _Work(items, hashes, roles, rest, pointer(subset, 0), size)
        _split(work, table, out, itemsets, number, limits, flag)
        if out.used[FULL] or stopped(flag):
            return number
    return end
