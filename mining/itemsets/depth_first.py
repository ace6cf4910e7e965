"""The search for frequent, closed, maximal and generator itemsets.

It starts on lists, where the branch of a rank has the ranks before it as candidates and watches those after
it. Each projection keeps only what is frequent, so the data get denser on the way down. As soon as a bit
matrix would be cheaper, at the very top for dense data, `dense` takes the branch over. It hands a node back
only when that needs columns for its `outsiders`.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mining.core.arrays import Int64s
from mining.core.control import Control
from mining.core.query import UNLIMITED_LENGTH, Query
from mining.core.transactions import Transactions
from mining.itemsets.dense import search_matrix
from mining.itemsets.kinds import (
    CLOSED,
    CODES,
    GENERATORS,
    GOAL,
    MAXIMAL,
    add_perfect,
    add_twins,
    is_worth_extending,
    stays_generator,
    watches,
)
from mining.itemsets.output import Output
from mining.itemsets.outsiders import (
    Outsiders,
    begin_branch,
    pays_to_leave_out,
    project_again,
    share_an_outsider,
)
from mining.itemsets.start import Start
from mining.itemsets.twins import without_twins
from mining.kernels.branches import SKIP, TAKE, enter
from mining.kernels.encoding import Census, Encoding
from mining.kernels.jit import borrowing, kernel, routine
from mining.kernels.lists import (
    Lists,
    Projection,
    cell_counts,
    find_frequent,
    gather_below,
    keep_ranks,
    lists_of,
    narrowed,
    no_lists,
    projection_for,
)
from mining.kernels.machine import Record, pointer, wide
from mining.kernels.matrix import NODE, matrix_size
from mining.kernels.packing import pack, packed_size, sort_by_falling_count, start_matrix
from mining.kernels.sink import emit, push, should_stop
from mining.kernels.stacks import Records, with_aligned_room
from mining.kernels.vectors import aligned_words
from mining.kernels.witnesses import Witnesses

# Measured costs of the next level down, in nanoseconds. Only their ratios matter. Lists and matrices order
# candidates differently, so these must be the same on every processor.
_PER_PAIR, _PER_BLOCK, _BLOCK_ROWS = 1.5, 0.45, 512  # on a matrix
_PER_WORD, _PER_ROW, _ROW_SLOTS = 1.0, 0.6, 256  # on a matrix that has its rows too
_DEEP, _PER_DEEP_WORD = 4, 10.0  # there, a child of this many times the threshold goes on with long columns
_COUNTING_WATCHED = 2.5  # and for maximal sets, each leaf counts the watched items in those
_PER_BRANCH, _PER_OCCURRENCE, _PER_CELL = 100.0, 6.0, 1.5  # on lists
_WATCHING = 1.7  # watched items cost a matrix more again on the levels below
_AT_THE_TOP = 5.0  # so does width: unless the data are really dense, every branch would have to repack
_PREPARING = 0.08  # of the progress, which the search then has to catch up with
_FIRST_STACK = 1 << 14  # words
_FEW_BRANCHES = 128  # with fewer, the largest is too big a task for one thread


@kernel
def _costs(
    rows: int, candidates: int, occurrences: int, columns: int, cells: int, whole: bool
) -> tuple[float, float, float]:
    """Of a node's children: on lists, on a matrix, and on a matrix that has its rows too."""
    read = cells / max(rows, 1) * (1.0 if whole else 0.5)
    on_lists = candidates * _PER_BRANCH + occurrences * (_PER_OCCURRENCE + _PER_CELL * read)
    pairs = candidates * (columns - candidates / 2)
    by_columns = (pairs + 4 * columns) * (_PER_PAIR + _PER_BLOCK * (rows // _BLOCK_ROWS + 1))
    by_rows = (candidates + columns) * rows / 64 * _PER_WORD + candidates * _PER_BRANCH + cells * _PER_ROW
    by_rows += occurrences * _PER_ROW * (2 + (columns if whole else candidates / 2) // _ROW_SLOTS)
    return on_lists / (_WATCHING if whole else 1.0), by_columns, by_rows


@borrowing
@routine
def _stays_on_lists(work: Projection, goal: Record, node: Record) -> bool:
    occurrences, cells = cell_counts(work, node.next, node.end)
    whole = watches(goal) and node.spent < 0
    on_lists, by_columns, by_rows = _costs(node.count, node.next, occurrences, node.end, cells, whole)
    per_deep_word = _PER_DEEP_WORD * (_COUNTING_WATCHED if goal.kind == MAXIMAL else 1.0)
    for slot in range(node.next):
        by_rows += (work.counts[slot] >= _DEEP * goal.min_count) * per_deep_word * node.count / 64
    return on_lists < min(by_columns, by_rows)


@borrowing
@routine
def _visit(
    lists: Lists, pivot: int, work: Projection, goal: Record, sink: Record, node: Record, ours: bool
) -> int:
    """Project on the pivot, which is the node's last item, and list the node if it is `ours`.

    Returns the gathered cells. Leaves `node.next` candidates in `work`, and watched ranks up to `node.end`.
    """
    node.next = node.end = 0
    if not watches(goal) and node.length == sink.max_length:
        if ours:
            emit(sink, node.length, node.optional, node.count)
        return 0
    origins = pointer(lists.occurrences, lists.first[pivot])
    if node.spent >= 0 and share_an_outsider(goal.outsiders, origins, node.count):
        return 0
    limit = len(lists.items) if watches(goal) and node.spent < 0 else pivot
    size = gather_below(lists, pivot, limit, work)
    frequent = find_frequent(work, size, limit, goal.min_count)
    ranks, counts, items = pointer(work.ranks, 0), pointer(work.counts, 0), pointer(lists.items, 0)
    candidates = kept = 0
    for position in range(frequent):
        rank, count = ranks[position], wide(counts[position])
        if count == node.count:
            if rank > pivot:
                return 0
            if rank < pivot:
                add_perfect(goal, sink, node, items[rank])
        elif goal.kind != GENERATORS or stays_generator(
            goal, sink, node.length, node.length, items[rank], count
        ):
            ranks[kept], counts[kept] = rank, count
            kept += 1
            candidates += rank < pivot
    if ours and (goal.kind != MAXIMAL or kept == 0):
        emit(sink, node.length, node.optional, node.count)
    if node.length < goal.deepest and is_worth_extending(sink, node, candidates):
        node.next, node.end = candidates, kept
    return size


@borrowing
@routine
def _next_branch(
    lists: Lists, work: Projection, nodes: Records, depth: int, goal: Record, sink: Record
) -> int:
    """Visit the children of the node at this depth, up to one with candidates. Returns its cells, or 0."""
    parent, node = nodes[depth], nodes[depth + 1]
    while is_worth_extending(sink, parent, parent.next) and not should_stop(sink):
        verdict = enter(sink, depth, parent.next)
        parent.next -= 1
        pivot = goal.outsiders.pivot = parent.next
        if verdict == SKIP:
            continue
        if depth == 0:
            sink.progress = 1 - lists.first[pivot + 1] / len(lists.occurrences)
        push(sink, parent.length, lists.items[pivot])
        node.count, ours = lists.first[pivot + 1] - lists.first[pivot], verdict == TAKE
        can_leave_out = goal.kind == CLOSED and depth == 0 and not goal.twins
        has_outsiders = can_leave_out and pays_to_leave_out(lists, pivot, goal.min_count)
        node.spent = goal.outsiders.spent if has_outsiders else -1
        while True:
            node.length, node.optional = parent.length + 1, parent.optional
            add_twins(goal, sink, node, wide(lists.items[pivot]))
            size = _visit(lists, pivot, work, goal, sink, node, ours)
            if node.spent < 0 or node.next == 0 or not _stays_on_lists(work, goal, node):
                break
            node.spent, ours = -1, False  # only a matrix can do without the outsiders
        if node.next:
            return size
    return 0


@kernel
def _search(
    top: Lists, columns: Int64s, work: Projection, nodes: Records, goal: Record, sink: Record
) -> None:
    """Search from `nodes[0]`, on the bit `columns` if there are any, else on the `top` lists."""
    words = aligned_words(wide(_FIRST_STACK))
    if len(columns):
        size, node = len(top.items), nodes[0]
        words = with_aligned_room(words, matrix_size(size, len(columns) // size), wide(0))
        start_matrix(pointer(words, 0), wide(0), node, node.count, top.items, work, size)
        for word in range(len(columns)):
            words[node.columns + word] = columns[word]
        search_matrix(words, nodes, wide(0), wide(0), goal, sink)
        return

    levels = [top]
    nodes[0].next = len(top.items)
    while len(levels):
        root = depth = len(levels)
        lists, node = levels[root - 1], nodes[root]
        size = _next_branch(lists, work, nodes, root - 1, goal, sink)
        start, candidates, kept = wide(0), node.next, node.end
        if size == 0:
            levels.pop()
        elif _stays_on_lists(work, goal, node):
            size, row_count = keep_ranks(work, size, kept)
            levels.append(narrowed(lists, work, size, row_count, candidates, kept))
        else:
            sort_by_falling_count(work, candidates)
            while True:
                words = with_aligned_room(
                    words, start + packed_size(node, work, candidates, kept, watches(goal)), start
                )
                row_count = pack(words, start, node, lists.items, work, size, candidates, kept, watches(goal))
                if node.spent >= 0:
                    begin_branch(pointer(words, 0), goal.outsiders, node, lists, work, row_count)
                node.work = goal.work
                words, depth = search_matrix(words, nodes, root, depth, goal, sink)
                if depth < 0:
                    break
                node = nodes[depth]
                size, kept = project_again(
                    pointer(words, 0), goal.outsiders, sink, node, lists, work, goal.min_count
                )
                start, candidates, node.spent = node.top, node.end - node.next, -1


def _witnesses(start: Start, data: Transactions, query: Query, top: Lists, control: Control) -> Witnesses:
    """The rows that lack an included item are out of sight from the start."""
    witnesses, encoding = Witnesses(), start.encoding
    if query.kind == "generators" and query.include:
        census = Census.take(data.rows, data.item_count, control)
        encoding = Encoding(census, census.by_falling_count(np.append(encoding.items, query.include)))
        top = lists_of(encoding, stage=control.stage(0.5))
    if query.kind == "generators" and len(top.first) > 1:
        witnesses.fill(encoding, top, control.stage(1, of_rest=True))
    return witnesses


def prepare(
    start: Start, data: Transactions, query: Query, deepest: int = UNLIMITED_LENGTH
) -> Callable[[Output], None]:
    """What it returns may be run many times, on different spans. Closed sets may be cut at the `deepest`."""
    encoding, control = start.encoding, start.encoding.census.control.child(span=(0, _PREPARING))
    whole, twins = query.kind in ("closed", "maximal"), None
    if (
        whole and query.min_length <= len(start.required) + 1
    ):  # else the search counts on one item a candidate
        encoding, twins = without_twins(encoding)
    size, cells = len(encoding.items), int(encoding.counts.sum())
    on_lists, by_columns, _ = _costs(encoding.row_count, size, cells, size, cells, whole)
    on_matrix = size > 0 and _AT_THE_TOP * by_columns <= on_lists
    stage = control.stage(0.5 if query.kind == "generators" else 1)
    columns = encoding.bit_columns(stage) if on_matrix else np.empty(0, np.int64)
    top = no_lists(encoding) if on_matrix else lists_of(encoding, whole, stage)
    witnesses = _witnesses(start, data, query, top, control.stage(1, of_rest=True))

    def run(threads: int, sink: Record) -> None:
        sink["shared_levels"] = on_matrix and size < _FEW_BRANCHES and threads > 1
        work = projection_for(top)
        work.ranks[:size], work.counts[:size] = np.arange(size), encoding.counts
        nodes = np.zeros(size + 2, NODE)
        nodes[0]["length"], nodes[0]["optional"] = len(start.required), len(start.optional)
        nodes[0]["count"], nodes[0]["spent"] = encoding.row_count, -1
        outsiders = Outsiders(encoding, top)
        fields = CODES[query.kind], query.min_count, deepest, 0 if twins is None else twins.ctypes.data, 0
        goal = np.array([(*fields, witnesses.index, outsiders.record)], GOAL)[0]
        _search(top, columns, work, nodes, goal, sink)

    return lambda output: start.run(output, partial(run, output.control.threads))
