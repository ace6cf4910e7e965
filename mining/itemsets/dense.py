"""The depth-first search on a bit matrix.

A node's entries are its watched items and then its candidates, by rising count. The child for one candidate
takes the later ones as its candidates, and watches all earlier entries. For generators, a node also keeps the
critical rows of each item added here: those that hold all of the set but that item (DefMe, by Soulet and
Rioult).
"""

from mining.core.arrays import Int64s
from mining.itemsets.kinds import (
    CLOSED,
    FREQUENT,
    GENERATORS,
    MAXIMAL,
    add_perfect,
    add_twins,
    is_worth_extending,
    stays_generator,
    watches,
)
from mining.itemsets.outsiders import has_outsider, needs_columns
from mining.kernels.bit_rows import frequent_slots, saving_by_rows
from mining.kernels.branches import SKIP, TAKE, enter, is_shared
from mining.kernels.jit import inline, routine
from mining.kernels.machine import Pointer, Record, pointer
from mining.kernels.matrix import (
    column_of,
    count_in,
    count_of,
    entry_of,
    lacks_at_most,
    live_row_count,
    matrix_of,
    repack,
    repack_size,
    slot_of,
    stretch_for,
    whole_vectors,
)
from mining.kernels.sink import emit, push, push_optional, should_stop
from mining.kernels.stacks import Records, with_aligned_room
from mining.kernels.vectors import WORDS, copy_words, intersect, is_subset, meets, nonzero_lanes, subtract

# What repacking costs, in vector operations.
_COST_PER_BLOCK = 1600 // WORDS  # to transpose 64 rows of 64 columns
_COST_PER_ROW = 25  # to find its equal
_COST_PER_TEST = 2  # of work, for each vector of a watched item that a leaf counts
_FEWER_COLUMNS = 3  # with this many gone since the last merge, a good share of the rows will merge again
_FEWEST_TO_WEED = 4  # candidates; with fewer, too few sets lie below to repay counting the watched items


@inline
def _insert_candidate(entries: Pointer, end: int, entry: int) -> None:
    """Keep rising counts. Ties stay in the order of arrival, which no repacking changes."""
    while end > 0 and count_of(entries[end - 1]) > count_of(entry):
        entries[end] = entries[end - 1]
        end -= 1
    entries[end] = entry


@inline
def _keep_frequent(stack: Pointer, goal: Record, node: Record, source: Pointer, size: int) -> int:
    """Count these entries in the node's rows, and make the frequent ones its first entries."""
    matrix, rows, min_count = matrix_of(stack, node), pointer(stack, node.rows), goal.min_count
    entries, kept = pointer(stack, node.entries), 0
    for position in range(size):
        entry = source[position]
        count = count_in(matrix, rows, entry)
        entries[kept] = entry_of(count, slot_of(entry))
        kept += count >= min_count
    return kept


@inline
def _is_covered(stack: Pointer, node: Record, watched: Pointer, size: int) -> bool:
    """Whether a watched item is in all of the node's rows. Two vectors of them rule out nearly all."""
    matrix, rows, first, last = matrix_of(stack, node), pointer(stack, node.rows), 0, node.span - WORDS
    if last > WORDS:
        while not meets(pointer(rows, first), pointer(rows, first), WORDS):
            first += WORDS
        while not meets(pointer(rows, last), pointer(rows, last), WORDS):
            last -= WORDS
    for position in range(size - 1, -1, -1):
        column = column_of(matrix, watched[position])
        lacking = nonzero_lanes(pointer(rows, first), pointer(column, first), -1)
        if last > first:
            lacking |= nonzero_lanes(pointer(rows, last), pointer(column, last), -1)
        if lacking == 0 and is_subset(rows, column, matrix.span):
            return True
    return False


@inline
def _any_is_frequent(stack: Pointer, goal: Record, node: Record, watched: Pointer, size: int) -> bool:
    matrix, rows, position = matrix_of(stack, node), pointer(stack, node.rows), size - 1
    slack = node.count - goal.min_count
    if slack == 0:
        return _is_covered(stack, node, watched, size)
    stretch = stretch_for(matrix, node.count, slack)
    if stretch >= matrix.span:
        while position >= 0 and count_in(matrix, rows, watched[position]) < goal.min_count:
            position -= 1
    else:
        while position >= 0 and not lacks_at_most(matrix, rows, watched[position], slack, stretch):
            position -= 1
    goal.work += _COST_PER_TEST * (size - position) * min(stretch, matrix.span) // WORDS
    return position >= 0


@inline
def _narrow_critical_rows(stack: Pointer, parent: Record, node: Record, column: Pointer) -> None:
    span = node.span
    for own in range(1, node.critical):
        intersect(
            pointer(stack, node.rows + own * span), pointer(stack, parent.rows + own * span), column, span
        )
    subtract(pointer(stack, node.rows + node.critical * span), pointer(stack, parent.rows), column, span)


@inline
def _keeps_critical_rows(stack: Pointer, node: Record, column: Pointer) -> bool:
    own = node.critical
    while own > 0 and meets(pointer(stack, node.rows + own * node.span), column, node.span):
        own -= 1
    return bool(own == 0)


@inline
def _sort_candidates(stack: Pointer, goal: Record, sink: Record, node: Record, size: int) -> int:
    """Of the frequent entries, set the perfect ones aside and order the rest. Returns how many are left."""
    entries, kept = pointer(stack, node.entries), 0
    for position in range(size):
        entry = entries[position]
        item, count = stack[node.items + slot_of(entry)], count_of(entry)
        if count == node.count:
            add_perfect(goal, sink, node, item)
        elif goal.kind != GENERATORS or (
            _keeps_critical_rows(stack, node, column_of(matrix_of(stack, node), entry))
            and stays_generator(goal, sink, node.length, node.length - node.critical, item, count)
        ):
            _insert_candidate(entries, kept, entry)
            kept += 1
    return kept


@inline
def _look_ahead(stack: Pointer, goal: Record, sink: Record, node: Record, candidates: int) -> bool:
    """If the set is frequent with all of its candidates, no other below it is maximal: jump to that one."""
    matrix, entries, rows = matrix_of(stack, node), pointer(stack, node.entries), pointer(stack, node.rows)
    spare, count = pointer(stack, whole_vectors(node.entries + candidates)), count_of(entries[0])
    intersect(spare, rows, column_of(matrix, entries[0]), node.span)
    for position in range(1, candidates):
        count = count_in(matrix, spare, entries[position])
        if count < goal.min_count:
            return False
        intersect(spare, spare, column_of(matrix, entries[position]), node.span)
    intersect(rows, rows, spare, node.span)
    node.count = count
    for position in range(candidates):
        add_perfect(goal, sink, node, stack[node.items + slot_of(entries[position])])
    return True


@inline
def _frequent_together(stack: Pointer, goal: Record, node: Record, candidates: int) -> int:
    """How many of the last candidates the set is frequent with, all at once, and so in any choice."""
    matrix, entries, rows = matrix_of(stack, node), pointer(stack, node.entries), pointer(stack, node.rows)
    spare, first = pointer(stack, whole_vectors(node.entries + candidates)), candidates - 1
    while first > 0:
        intersect(spare, rows, column_of(matrix, entries[first]), node.span)
        if count_in(matrix, spare, entries[first - 1]) < goal.min_count:
            break
        rows, first = spare, first - 1
    return candidates - max(first, 0)


@inline
def _add_watched(
    stack: Pointer, goal: Record, node: Record, candidates: int, watched: Pointer, size: int, weed: bool
) -> None:
    """Put the watched items before the candidates."""
    first = node.entries
    node.entries += candidates
    if weed:
        goal.work += size * node.span // WORDS
        size = _keep_frequent(stack, goal, node, watched, size)
    else:
        copy_words(pointer(stack, node.entries), watched, size)
    copy_words(pointer(stack, node.entries + size), pointer(stack, first), candidates)
    node.next = size


@inline
def _relatives(
    stack: Pointer, goal: Record, parent: Record, node: Record
) -> tuple[Pointer, int, Pointer, int, bool]:
    """The entries that the node inherits to watch, their number, and the same for its candidates.

    Also says whether all of them are known to be frequent.
    """
    later, slots = parent.end - parent.next, parent.end if watches(goal) else parent.end - parent.next
    if parent.by_rows == 0 or saving_by_rows(node.words, node.count, slots) <= 0:
        siblings = pointer(stack, parent.entries)
        return siblings, parent.next - 1, pointer(siblings, parent.next), later, False
    found, size = frequent_slots(stack, parent, pointer(stack, node.rows), slots, goal.min_count)
    if not watches(goal):
        return found, 0, found, size, True
    own = 0
    while found[own] != later:
        own += 1
    return found, own, pointer(found, own + 1), size - own - 1, True


@inline
def _open(stack: Pointer, goal: Record, sink: Record, parent: Record, node: Record, ours: bool) -> int:
    """Visit the child for the parent's next candidate, and list it if it is `ours`.

    Returns its number of candidates to go on with, or -1 if no later sibling can be maximal either.
    """
    entry, later = stack[parent.entries + parent.next - 1], parent.end - parent.next
    item = stack[parent.items + slot_of(entry)]
    push(sink, parent.length, item)
    if not watches(goal) and (later == 0 or parent.length + 1 == sink.max_length):
        if ours:
            emit(sink, parent.length + 1, parent.optional, count_of(entry))
        return 0

    node.shifts, node.columns, node.items = parent.shifts, parent.columns, parent.items
    node.span, node.words, node.by_rows = parent.span, parent.words, 0
    node.length, node.optional, node.count = parent.length + 1, parent.optional, count_of(entry)
    add_twins(goal, sink, node, item)
    node.rows, node.critical = parent.top, parent.critical + (goal.kind == GENERATORS)
    node.entries = node.rows + (1 + node.critical) * node.span
    column = column_of(matrix_of(stack, node), entry)
    intersect(pointer(stack, node.rows), pointer(stack, parent.rows), column, node.span)
    watched, watched_count, options, size, is_weeded = _relatives(stack, goal, parent, node)
    # A set that is only just frequent is maximal if it is closed, which is the quicker test.
    must_be_closed = goal.kind == CLOSED or (goal.kind == MAXIMAL and node.count == goal.min_count)
    if must_be_closed and _is_covered(stack, node, watched, watched_count):
        return 0

    goal.work += (size + node.critical + 1) * node.span // WORDS
    frequent = _keep_frequent(stack, goal, node, options, size)
    if frequent and goal.kind == GENERATORS:
        _narrow_critical_rows(stack, parent, node, column)
    candidates = _sort_candidates(stack, goal, sink, node, frequent)
    node.spent = -1 if parent.spent < 0 else goal.outsiders.spent
    if goal.kind == MAXIMAL:
        if candidates == 0 or _look_ahead(stack, goal, sink, node, candidates):
            if ours and (must_be_closed or not _any_is_frequent(stack, goal, node, watched, watched_count)):
                emit(sink, node.length, 0, node.count)
            return -1 if frequent == later else 0
        if _is_covered(stack, node, watched, watched_count):
            return 0
    if node.spent >= 0 and has_outsider(stack, goal.outsiders, sink, node):
        return 0
    only_counts = goal.kind == FREQUENT and sink.capacity == 0  # so itemsets need not be told apart
    node.counted = _frequent_together(stack, goal, node, candidates) if only_counts else 0
    if ours and goal.kind != MAXIMAL:
        emit(sink, node.length, node.optional + node.counted, node.count)
    if (
        candidates == node.counted
        or node.length >= goal.deepest
        or not is_worth_extending(sink, node, candidates)
    ):
        return 0

    node.next = 0
    if watches(goal):
        # On dense data, counting the watched items would weed out too few.
        has_shrunk = node.span == WORDS or 2 * node.count <= parent.count
        weed = has_shrunk and not is_weeded and candidates >= _FEWEST_TO_WEED
        _add_watched(stack, goal, node, candidates, watched, watched_count, weed)
    node.end = node.next + candidates
    node.top = whole_vectors(node.entries + node.end)
    node.packed_columns, node.work = parent.packed_columns, goal.work
    return candidates


@inline
def _list_last_two(stack: Pointer, goal: Record, sink: Record, node: Record) -> None:
    """Most nodes are one of the last two children, or below them. Frequent sets need no `_open` there."""
    matrix, last, length = matrix_of(stack, node), stack[node.entries + node.end - 1], node.length
    item = stack[node.items + slot_of(last)]
    if node.end - node.next == 2:
        entry, rows = stack[node.entries + node.next], pointer(stack, node.top)
        intersect(rows, pointer(stack, node.rows), column_of(matrix, entry), node.span)
        count = count_in(matrix, rows, last)
        is_perfect = count == count_of(entry)
        goal.work += 2 * node.span // WORDS
        push(sink, length, stack[node.items + slot_of(entry)])
        push_optional(sink, node.optional, item)
        emit(sink, length + 1, node.optional + is_perfect, count_of(entry))
        if count >= goal.min_count and not is_perfect:
            push(sink, length + 1, item)
            emit(sink, length + 2, node.optional, count)
    push(sink, length, item)
    emit(sink, length + 1, node.optional, count_of(last))


@inline
def _should_repack(stack: Pointer, goal: Record, node: Record) -> bool:
    """Repack once the work below the node, done and foreseen, has reached what repacking costs."""
    candidates = node.end - node.next
    if node.span == WORDS or candidates < 3:
        return False
    groups = ((node.end if watches(goal) else candidates) >> 6) + 1
    work = goal.work - node.work + candidates * candidates * node.span // (2 * WORDS)
    work -= groups * _COST_PER_BLOCK * node.words
    if work < 0:
        return False
    rows, columns = live_row_count(stack, node), node.end if goal.kind == MAXIMAL else candidates
    is_stale = rows <= 32 * node.words or columns + _FEWER_COLUMNS <= min(node.packed_columns, 64)
    return bool(is_stale and work >= groups * _COST_PER_ROW * rows * (1 + node.critical))


@routine
def _repack(stack: Pointer, goal: Record, node: Record) -> None:
    entries, candidates = pointer(stack, node.entries), node.end - node.next
    watched = _keep_frequent(stack, goal, node, entries, node.next if watches(goal) else 0)
    for position in range(candidates):
        entries[watched + position] = entries[node.next + position]
    node.next, node.end, node.work = watched, watched + candidates, goal.work
    repack(stack, node, goal.kind != CLOSED)


@routine
def _descend(
    words: Int64s, nodes: Records, root: int, depth: int, goal: Record, sink: Record
) -> tuple[int, int]:
    """Search on from this depth. Returns -1 when done, or the depth reached and the words that it needs."""
    stack = pointer(words, 0)
    while depth >= root and not should_stop(sink):
        node = nodes[depth]
        left = node.end - node.next
        if left == node.counted or not is_worth_extending(sink, node, left):
            depth -= 1
            continue
        if node.spent >= 0 and needs_columns(goal.outsiders, node):
            return depth, -1
        if _should_repack(stack, goal, node):
            if node.top + repack_size(node) > len(words):
                return depth, node.top + repack_size(node)
            _repack(stack, goal, node)
        needed = node.top + (node.critical + 3) * node.span + 2 * node.end + 2 * WORDS
        if needed > len(words):
            return depth, needed

        if goal.kind == FREQUENT and left <= 2 and node.counted == 0 and not is_shared(sink, depth):
            _list_last_two(stack, goal, sink, node)
            depth -= 1
            continue
        verdict = enter(sink, depth, left)
        node.next += 1
        if depth == 0:
            sink.progress = 1 - left / len(nodes)
        if verdict != SKIP:
            candidates = _open(stack, goal, sink, node, nodes[depth + 1], verdict == TAKE)
            if candidates > 0:
                depth += 1
            elif candidates < 0 and not is_shared(sink, depth):
                depth -= 1
    return -1, 0


@routine
def search_matrix(
    words: Int64s, nodes: Records, root: int, depth: int, goal: Record, sink: Record
) -> tuple[Int64s, int]:
    """Search below `nodes[root]`, on from this depth. Returns the stack, which may have grown.

    Also returns -1 when done, or the depth of a node that needs columns for its outsiders.
    """
    needed = 0
    while depth >= root and needed >= 0:
        depth, needed = _descend(words, nodes, root, depth, goal, sink)
        words = with_aligned_room(words, needed, nodes[depth].top)
    return words, depth
