"""The search for frequent, closed, maximal and generator itemsets.

It starts on lists, where the branch of a rank has the ranks before it as candidates and watches those after
it. Each projection keeps only what is frequent, so the data get denser on the way down. As soon as a bit
matrix would be cheaper, at the very top for dense data, `dense` takes the branch over.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mining.core.arrays import Int32s, Int64s
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.itemsets.dense import insert_candidate, search_matrix
from mining.itemsets.kinds import (
    CODES,
    GENERATORS,
    GOAL,
    MAXIMAL,
    add_perfect,
    is_worth_extending,
    stays_generator,
    watches,
)
from mining.itemsets.output import Output
from mining.itemsets.start import Start
from mining.kernels.branches import SKIP, TAKE, enter
from mining.kernels.encoding import Census, Encoding
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.lists import (
    Lists,
    Projection,
    deliver,
    find_frequent,
    gather,
    keep_ranks,
    lists_of,
    no_lists,
    projection_for,
    write_columns,
    write_rows,
)
from mining.kernels.machine import Pointer, Record, pointer, shift_right, wide
from mining.kernels.matrix import NODE, entry_of, lay_out, matrix_size
from mining.kernels.sink import emit, push, should_stop
from mining.kernels.stacks import Records, with_aligned_room
from mining.kernels.vectors import aligned_words, clear, span_for
from mining.kernels.witnesses import Witnesses

# Measured costs of the next level down, in nanoseconds. Only their ratios matter. Lists and matrices order
# candidates differently, so these must be the same on every processor.
_PER_PAIR, _PER_BLOCK, _BLOCK_ROWS = 1.5, 0.45, 512  # on a matrix
_PER_BRANCH, _PER_OCCURRENCE, _PER_CELL = 100.0, 6.0, 1.5  # on lists
_WATCHING = 1.7  # watched items cost a matrix more again on the levels below
_AT_THE_TOP = 5.0  # so does width: unless the data are really dense, every branch would have to repack
_NEVER_MERGED = 2**31
_FIRST_STACK = 1 << 14  # words
_FEW_BRANCHES = 128  # with fewer, the largest is too big a task for one thread


@kernel
def _matrix_over_lists(
    rows: int, candidates: int, occurrences: int, columns: int, cells: int, whole: bool
) -> float:
    """The cost of a node's children on a matrix, over their cost on lists."""
    pairs = candidates * (columns - candidates / 2)
    on_matrix = (pairs + 4 * columns) * (_PER_PAIR + _PER_BLOCK * (rows // _BLOCK_ROWS + 1))
    read = cells / max(rows, 1) * (1.0 if whole else 0.5)
    on_lists = candidates * _PER_BRANCH + occurrences * (_PER_OCCURRENCE + _PER_CELL * read)
    return on_matrix * (_WATCHING if whole else 1.0) / on_lists


@borrowing
@routine
def _start_matrix(
    stack: Pointer,
    node: Record,
    row_count: int,
    items: Int32s,
    work: Projection,
    candidates: int,
    columns: int,
) -> None:
    """Set up all but the columns of a matrix for the ranks in `work`, where each row is one transaction."""
    node.critical, node.packed_columns, node.next = 0, _NEVER_MERGED, columns - candidates
    lay_out(node, 0, columns, (row_count + 63) >> 6)
    clear(stack, node.columns)
    for word in range(node.words):
        stack[node.rows + word] = shift_right(-1, max(64 * word + 64 - row_count, 0))
    entries = pointer(stack, node.entries)
    for position in range(columns):
        slot = columns - 1 - position
        stack[node.items + slot] = items[work.ranks[slot]]
        insert_candidate(entries, min(position, node.next), position, entry_of(wide(work.counts[slot]), slot))


@borrowing
@routine
def _visit(
    lists: Lists,
    pivot: int,
    work: Projection,
    goal: Record,
    sink: Record,
    witnesses: Record,
    node: Record,
    ours: bool,
) -> tuple[int, int, int]:
    """Project on the pivot, which is the node's last item, and list the node if it is `ours`.

    Returns the gathered cells, the candidates to go on with, and those plus the watched ranks.
    """
    if not watches(goal) and node.length == sink.max_length:
        if ours:
            emit(sink, node.length, node.optional, node.count)
        return 0, 0, 0
    size = gather(lists, pivot, work)
    frequent = find_frequent(work, size, len(lists.items) if watches(goal) else pivot, goal.min_count)
    ranks, counts, items = pointer(work.ranks, 0), pointer(work.counts, 0), pointer(lists.items, 0)
    candidates = kept = 0
    for position in range(frequent):
        rank, count = ranks[position], wide(counts[position])
        if count == node.count:
            if rank > pivot:
                return 0, 0, 0
            if rank < pivot:
                add_perfect(goal, sink, node, items[rank])
        elif goal.kind != GENERATORS or stays_generator(
            sink, witnesses, node.length, node.length, items[rank], count
        ):
            ranks[kept], counts[kept] = rank, count
            kept += 1
            candidates += rank < pivot
    if ours and (goal.kind != MAXIMAL or kept == 0):
        emit(sink, node.length, node.optional, node.count)
    return size, candidates if is_worth_extending(sink, node, candidates) else 0, kept


@inline
def _narrow(
    lists: Lists, work: Projection, size: int, row_count: int, candidates: int, kept: int, whole: int
) -> Lists:
    rows = write_rows(work, size, row_count)
    first, free, items = (
        np.zeros(candidates + 1, np.int64),
        np.empty(candidates, np.int64),
        np.empty(kept, np.int32),
    )
    for slot in range(kept):
        items[slot] = lists.items[work.ranks[slot]]
    for slot in range(candidates):
        free[slot], first[slot + 1] = first[slot], first[slot] + work.counts[slot]
    occurrences = np.empty(first[candidates], np.int64)
    deliver(rows, wide(0), row_count, candidates, whole, free, occurrences)
    return Lists(rows.items, occurrences, first, items)


@kernel
def _search(
    top: Lists,
    columns: Int64s,
    work: Projection,
    nodes: Records,
    goal: Record,
    sink: Record,
    witnesses: Record,
) -> None:
    """Search from `nodes[0]`, on the bit `columns` if there are any, else on the `top` lists."""
    words = aligned_words(wide(_FIRST_STACK))
    if len(columns):
        size, root = len(top.items), nodes[0]
        words = with_aligned_room(words, matrix_size(size, len(columns) // size), wide(0))
        _start_matrix(pointer(words, 0), root, root.count, top.items, work, size, size)
        for word in range(len(columns)):
            words[root.columns + word] = columns[word]
        search_matrix(words, nodes, wide(0), goal, sink, witnesses)
        return

    levels = [top]
    nodes[0].next = len(top.items)
    while len(levels) and not should_stop(sink):
        depth = len(levels) - 1
        lists, parent, node = levels[depth], nodes[depth], nodes[depth + 1]
        if not is_worth_extending(sink, parent, parent.next):
            levels.pop()
            continue
        verdict = enter(sink, depth, parent.next)
        parent.next -= 1
        pivot = parent.next
        if verdict == SKIP:
            continue
        if depth == 0:
            sink.progress = 1 - lists.first[pivot + 1] / len(lists.occurrences)
        push(sink, parent.length, lists.items[pivot])
        node.length, node.optional = parent.length + 1, parent.optional
        node.count = lists.first[pivot + 1] - lists.first[pivot]
        size, candidates, kept = _visit(lists, pivot, work, goal, sink, witnesses, node, verdict == TAKE)
        if candidates == 0:
            continue

        size, row_count = keep_ranks(work, size, kept)
        occurrences = 0
        for slot in range(candidates):
            occurrences += work.counts[slot]
        if _matrix_over_lists(row_count, candidates, occurrences, kept, size, watches(goal)) <= 1:
            words = with_aligned_room(words, matrix_size(kept, span_for(row_count)), wide(0))
            _start_matrix(pointer(words, 0), node, row_count, lists.items, work, candidates, kept)
            write_columns(work, size, pointer(words, node.columns), kept, node.span)
            node.work = goal.work
            words = search_matrix(words, nodes, depth + 1, goal, sink, witnesses)
        else:
            levels.append(_narrow(lists, work, size, row_count, candidates, kept, wide(watches(goal))))
            node.next = candidates


def _witnesses(start: Start, data: Transactions, query: Query, on_matrix: bool) -> Witnesses:
    if query.kind != "generators" or (on_matrix and not query.include):
        return Witnesses()
    if not query.include:
        return Witnesses(start.encoding)
    census = Census.take(data.rows, data.item_count, start.encoding.census.control)
    return Witnesses(
        Encoding(census, census.by_falling_count(np.append(start.encoding.items, query.include)))
    )


def prepare(start: Start, data: Transactions, query: Query) -> Callable[[Output], None]:
    """What it returns may be run many times, on different spans."""
    encoding = start.encoding
    size, cells, whole = len(encoding.items), int(encoding.counts.sum()), query.kind in ("closed", "maximal")
    on_matrix = (
        size > 0
        and _AT_THE_TOP * _matrix_over_lists(encoding.row_count, size, cells, size, cells, whole) <= 1
    )
    columns = encoding.bit_columns() if on_matrix else np.empty(0, np.int64)
    top = no_lists(encoding) if on_matrix else lists_of(encoding, whole)
    witnesses = _witnesses(start, data, query, on_matrix)

    def run(threads: int, sink: Record) -> None:
        sink["shared_levels"] = on_matrix and size < _FEW_BRANCHES and threads > 1
        work = projection_for(top)
        work.ranks[:size], work.counts[:size] = np.arange(size), encoding.counts
        nodes = np.zeros(size + 2, NODE)
        nodes[0]["length"], nodes[0]["optional"] = len(start.required), len(start.optional)
        nodes[0]["count"] = encoding.row_count
        goal = np.array([(CODES[query.kind], query.min_count, 0)], GOAL)[0]
        _search(top, columns, work, nodes, goal, sink, witnesses.index)

    return lambda output: start.run(output, partial(run, output.control.threads))
