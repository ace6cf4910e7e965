"""How a depth-first search shares its branches among threads and workers, and how it pauses.

A node's position is the path to it: at each depth, minus the number of its parent's candidates that were
left, itself included. Positions therefore rise, as tuples, in the order of the search. They depend on the
data and the query alone: no choice that changes the order of candidates may depend on the processor, the
threads or earlier work, since workers with different processors may share one search.

A search covers the positions from `sink.start` to before `sink.end`. Every thread walks the shared nodes:
those above either bound, and those of the first `sink.shared_levels`. Each child of a shared node is a task.
"""

from mining.kernels.jit import borrowing, inline, routine
from mining.kernels.machine import Pointer, Record, int32s_at, int64s_at, stopped
from mining.kernels.sink import claim

SKIP, PASS, TAKE = range(3)  # leave the node out; go below it without listing it; list it and go below
_BEFORE, _ACROSS, _FROM = range(3)


@inline
def _side(path: Pointer, length: int, bound: Pointer, bound_length: int) -> int:
    """Whether the branch at this path lies all before the bound, across it, or all from it on."""
    for depth in range(min(length, bound_length)):
        if path[depth] != bound[depth]:
            return _BEFORE if path[depth] < bound[depth] else _FROM
    return _ACROSS if length < bound_length else _FROM


@borrowing
@routine
def _share_out(sink: Record, depth: int) -> int:
    path = int32s_at(sink.path)
    start = _side(path, depth + 1, int32s_at(sink.start), sink.start_depth)
    end = _side(path, depth + 1, int32s_at(sink.end), sink.end_depth)
    sink.shared_depth = depth
    if start == _BEFORE or end == _FROM:
        return SKIP
    if start == _ACROSS or end == _ACROSS or depth < sink.shared_levels:
        sink.shared_depth += 1
    if start == _FROM and claim(sink):
        sink.task_depth = depth + 1
        sink.tasks_taken += 1
        return TAKE
    return PASS if sink.shared_depth > depth else SKIP


@inline
def is_shared(sink: Record, depth: int) -> bool:
    """Whether all threads walk the children of the open node at this depth, so that none may leave early."""
    return bool(depth <= sink.shared_depth)


@inline
def enter(sink: Record, depth: int, left: int) -> int:
    """What to do with the next child of the node at this depth, which has this many candidates left.

    Call it for each child in turn. Nodes below one that is taken may go without, if they are soon done.
    """
    int32s_at(sink.path)[depth] = -left
    if is_shared(sink, depth):
        verdict = _share_out(sink, depth)
        if verdict != TAKE or sink.shared_depth > depth or sink.tasks_taken == 1:  # so each run gets on
            return verdict
    if stopped(int64s_at(sink.pause)):
        sink.paused_depth, sink.flag = depth + 1, sink.pause
        return SKIP
    return TAKE
