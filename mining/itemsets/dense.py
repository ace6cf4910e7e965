"""The depth-first search on a bit matrix.

A node's entries are its watched items and then its candidates, by rising count. The child for one candidate
takes the later ones as its candidates, and watches all earlier entries. For generators, a node also keeps the
critical rows of each item added here: those that hold all of the set but that item (DefMe, by Soulet and
Rioult).
"""

from mining.core.arrays import Int64s
from mining.itemsets.kinds import (
    CLOSED,
    GENERATORS,
    MAXIMAL,
    add_perfect,
    is_worth_extending,
    stays_generator,
    watches,
)
from mining.kernels.branches import SKIP, TAKE, enter, is_shared
from mining.kernels.jit import inline, routine
from mining.kernels.machine import Pointer, Record, pointer, popcount
from mining.kernels.matrix import (
    column_of,
    count_in,
    count_of,
    entry_of,
    live_row_count,
    matrix_of,
    repack,
    repack_size,
    slot_of,
    whole_vectors,
)
from mining.kernels.sink import emit, push, should_stop
from mining.kernels.stacks import Records, with_aligned_room
from mining.kernels.vectors import WORDS, intersect, is_subset, meets, subtract

# What repacking costs, in vector operations.
_COST_PER_BLOCK = 200  # to transpose 64 rows of 64 columns
_COST_PER_ROW = 20  # to find its equal
_FEWER_COLUMNS = 3  # with this many gone since the last merge, a good share of the rows will merge again


@inline
def insert_candidate(entries: Pointer, first: int, end: int, entry: int) -> None:
    """Keep rising counts. Ties stay in the order of arrival, which no repacking changes."""
    while end > first and count_of(entries[end - 1]) > count_of(entry):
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
    """Whether a watched item is in all of the node's rows. One word of them rules out nearly all."""
    matrix, rows, word = matrix_of(stack, node), pointer(stack, node.rows), 0
    for other in range(1, min(node.words, WORDS)):
        word = other if popcount(rows[other]) > popcount(rows[word]) else word
    while rows[word] == 0:
        word += 1
    sample = rows[word]
    for position in range(size):
        column = column_of(matrix, watched[position])
        if sample & ~column[word] == 0 and is_subset(rows, column, matrix.span):
            return True
    return False


@inline
def _any_is_frequent(stack: Pointer, goal: Record, node: Record, watched: Pointer, size: int) -> bool:
    matrix, rows, position = matrix_of(stack, node), pointer(stack, node.rows), size - 1
    while position >= 0 and count_in(matrix, rows, watched[position]) < goal.min_count:
        position -= 1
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
def _sort_candidates(
    stack: Pointer, goal: Record, sink: Record, witnesses: Record, node: Record, size: int
) -> int:
    """Of the frequent entries, set the perfect ones aside and order the rest. Returns how many are left."""
    entries, kept = pointer(stack, node.entries), 0
    for position in range(size):
        entry = entries[position]
        item, count = stack[node.items + slot_of(entry)], count_of(entry)
        if count == node.count:
            add_perfect(goal, sink, node, item)
        elif goal.kind != GENERATORS or (
            _keeps_critical_rows(stack, node, column_of(matrix_of(stack, node), entry))
            and stays_generator(sink, witnesses, node.length, node.length - node.critical, item, count)
        ):
            insert_candidate(entries, 0, kept, entry)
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
def _add_watched(stack: Pointer, goal: Record, parent: Record, node: Record, candidates: int) -> None:
    """Put the watched items before the candidates. On dense data, counting them would weed out too few."""
    watched, size, first = pointer(stack, parent.entries), parent.next - 1, node.entries
    node.entries += candidates
    if node.span == WORDS or 2 * node.count <= parent.count:
        goal.work += size * node.span // WORDS
        size = _keep_frequent(stack, goal, node, watched, size)
    else:
        for position in range(size):
            stack[node.entries + position] = watched[position]
    for position in range(candidates):
        stack[node.entries + size + position] = stack[first + position]
    node.next = size


@inline
def _open(
    stack: Pointer, goal: Record, sink: Record, witnesses: Record, parent: Record, node: Record, ours: bool
) -> int:
    """Visit the child for the parent's next candidate, and list it if it is `ours`.

    Returns its number of candidates to go on with, or -1 if no later sibling can be maximal either.
    """
    siblings, position = pointer(stack, parent.entries), parent.next - 1
    entry, later = siblings[position], parent.end - parent.next
    push(sink, parent.length, stack[parent.items + slot_of(entry)])
    if not watches(goal) and (later == 0 or parent.length + 1 == sink.max_length):
        if ours:
            emit(sink, parent.length + 1, parent.optional, count_of(entry))
        return 0

    node.shifts, node.columns, node.items = parent.shifts, parent.columns, parent.items
    node.span, node.words = parent.span, parent.words
    node.length, node.optional, node.count = parent.length + 1, parent.optional, count_of(entry)
    node.rows, node.critical = parent.top, parent.critical + (goal.kind == GENERATORS)
    node.entries = node.rows + (1 + node.critical) * node.span
    column = column_of(matrix_of(stack, node), entry)
    intersect(pointer(stack, node.rows), pointer(stack, parent.rows), column, node.span)
    if goal.kind == CLOSED and _is_covered(stack, node, siblings, position):
        return 0

    goal.work += (later + node.critical + 1) * node.span // WORDS
    frequent = _keep_frequent(stack, goal, node, pointer(siblings, parent.next), later)
    if frequent and goal.kind == GENERATORS:
        _narrow_critical_rows(stack, parent, node, column)
    candidates = _sort_candidates(stack, goal, sink, witnesses, node, frequent)
    if goal.kind != MAXIMAL:
        if ours:
            emit(sink, node.length, node.optional, node.count)
    elif candidates == 0 or _look_ahead(stack, goal, sink, node, candidates):
        if ours and not _any_is_frequent(stack, goal, node, siblings, position):
            emit(sink, node.length, 0, node.count)
        return -1 if frequent == later else 0
    elif _is_covered(stack, node, siblings, position):
        return 0
    if not is_worth_extending(sink, node, candidates):
        return 0

    node.next = 0
    if watches(goal):
        _add_watched(stack, goal, parent, node, candidates)
    node.end = node.next + candidates
    node.top = whole_vectors(node.entries + node.end)
    node.packed_columns, node.work = parent.packed_columns, goal.work
    return candidates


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
    words: Int64s, nodes: Records, root: int, depth: int, goal: Record, sink: Record, witnesses: Record
) -> tuple[int, int]:
    """Search on from this depth. Returns -1 when done, or the depth reached and the words that it needs."""
    stack = pointer(words, 0)
    while depth >= root and not should_stop(sink):
        node = nodes[depth]
        if not is_worth_extending(sink, node, node.end - node.next):
            depth -= 1
            continue
        if _should_repack(stack, goal, node):
            if node.top + repack_size(node) > len(words):
                return depth, node.top + repack_size(node)
            _repack(stack, goal, node)
        needed = node.top + (node.critical + 3) * node.span + 2 * node.end + 2 * WORDS
        if needed > len(words):
            return depth, needed

        verdict = enter(sink, depth, node.end - node.next)
        node.next += 1
        if depth == 0:
            sink.progress = 1 - (node.end - node.next + 1) / len(nodes)
        if verdict != SKIP:
            candidates = _open(stack, goal, sink, witnesses, node, nodes[depth + 1], verdict == TAKE)
            if candidates > 0:
                depth += 1
            elif candidates < 0 and not is_shared(sink, depth):
                depth -= 1
    return -1, 0


@routine
def search_matrix(
    words: Int64s, nodes: Records, root: int, goal: Record, sink: Record, witnesses: Record
) -> Int64s:
    """Search below `nodes[root]`. Returns the stack, which may have grown."""
    depth = root
    while depth >= root:
        depth, needed = _descend(words, nodes, root, depth, goal, sink, witnesses)
        words = with_aligned_room(words, needed, nodes[depth].top)
    return words
