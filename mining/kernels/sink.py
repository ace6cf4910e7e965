"""Where a search puts what it finds. Each thread has a sink; `mining.itemsets.output` empties them.

A search keeps the current itemset on the sink's two stacks: required items, and optional ones (perfect
extensions), of which every subset has the same count. `emit` reports that family. A counting sink only adds
up its size. A keeping sink writes a journal of (depth, item, count) entries: "put this item at this depth;
if the count is not 0, the stack up to here is a row". Rows share their prefixes, so most take one entry.
A sink that `folds` writes a large family as one fold for each length (see `mining.kernels.folding`).

All threads walk the same sequence of tasks and `claim` each one; exactly one gets it. The journal is cut into
segments by task, so putting the segments in task order gives the same rows for any number of threads.
"""

import numpy as np

from mining.kernels.jit import inline, kernel, routine
from mining.kernels.machine import Record, call_back, fetch_add, int32s_at, int64s_at, pointer, stopped

ENTRY = 3  # cells in a journal entry
NOTE = -1  # the depth of an entry that holds two more numbers for the next row
# A depth of NOTE - n makes the next row a fold: it takes n of the optional items, whose number is the item.
_FEWEST_FOLDED = 3  # optional items; fewer give no more rows than they would folds
_MOST_OPTIONAL = 56  # up to here a family's size, and each step towards it, fits in 63 bits

SINK = np.dtype(
    [
        (name, np.int64)
        for name in (
            "min_length",
            "max_length",
            "start_length",  # how many required items the search starts with
            "start_optional",  # and how many optional ones
            "rows",  # found since the last drain
            "rows_allowed",  # before the next drain
            "huge_length",  # with `huge_optional`, a family whose size only Python's integers can hold
            "huge_optional",
            "written",  # how much of the required stack the journal already has
            "used",  # journal entries
            "capacity",  # journal entries; 0 for a counting sink
            "folds",
            "is_full",
            "segment_count",
            "segment_task",  # the task of the open segment
            "seen",  # tasks that this thread has walked past
            "task",  # the last one that it took
            # For `mining.kernels.branches`.
            "shared_levels",
            "shared_depth",  # of the deepest open node that is shared
            "start_depth",
            "end_depth",
            "task_depth",
            "tasks_taken",
            "paused_depth",  # of the first node that a pause left out, or 0
            # Addresses.
            "path",
            "start",
            "end",
            "pause",  # shared by all threads
            "required",
            "optional",
            "choices",
            "journal",
            "segments",  # pairs of a task and its first entry
            "next_task",  # shared by all threads
            "flag",
            "drain",
        )
    ]
    + [("progress", np.float64)]
)


@inline
def push(sink: Record, depth: int, item: int) -> None:
    int32s_at(sink.required)[depth] = item
    sink.written = min(sink.written, depth)


@inline
def push_optional(sink: Record, depth: int, item: int) -> None:
    int32s_at(sink.optional)[depth] = item


@inline
def should_stop(sink: Record) -> bool:
    return bool(stopped(int64s_at(sink.flag)))


@inline
def claim(sink: Record) -> bool:
    """Step to the next task, and say whether it is this thread's."""
    if sink.task < sink.seen:
        sink.task = fetch_add(int64s_at(sink.next_task), 1)
    sink.seen += 1
    return bool(sink.task == sink.seen - 1)


@inline
def _append(sink: Record, depth: int, item: int, count: int) -> None:
    entry = pointer(int32s_at(sink.journal), ENTRY * sink.used)
    entry[0], entry[1], entry[2] = depth, item, count
    sink.used += 1


@inline
def _make_room(sink: Record, entries: int) -> None:
    if sink.used + entries > sink.capacity:
        sink.is_full = 1
        call_back(sink.drain)
    if sink.segment_task != sink.task:
        segment = pointer(int64s_at(sink.segments), 2 * sink.segment_count)
        segment[0], segment[1] = sink.task, sink.used
        sink.segment_count += 1
        sink.segment_task = sink.task
        sink.written = 0


@inline
def _write_row(sink: Record, length: int, count: int) -> None:
    _make_room(sink, length)
    required = int32s_at(sink.required)
    for depth in range(sink.written, length - 1):
        _append(sink, depth, required[depth], 0)
    _append(sink, length - 1, required[length - 1], count)
    sink.written = length


@routine
def _write_family(sink: Record, length: int, optional: int, count: int) -> None:
    """Write the required items with each subset of the optional ones that gives an allowed length."""
    extras, choices = int32s_at(sink.optional), int32s_at(sink.choices)
    if length >= sink.min_length:
        _write_row(sink, length, count)
    depth, choice = length, 0
    while not should_stop(sink):
        if choice < optional and depth < sink.max_length and depth + optional - choice >= sink.min_length:
            push(sink, depth, extras[choice])
            choices[depth] = choice
            depth, choice = depth + 1, choice + 1
            if depth >= sink.min_length:
                _write_row(sink, depth, count)
        elif depth > length:
            depth -= 1
            choice = choices[depth] + 1
        else:
            return


@routine
def _write_folds(sink: Record, length: int, optional: int, count: int) -> None:
    """Put all the optional items on the stack, and then report it once for each allowed length."""
    _make_room(sink, length + 3 * optional)
    stack, extras = int32s_at(sink.required), int32s_at(sink.optional)
    for choice in range(optional):
        push(sink, length + choice, extras[choice])
    for depth in range(sink.written, length + optional):
        _append(sink, depth, stack[depth], 0)
    sink.written = length + optional
    for taken in range(max(sink.min_length - length, 0), min(sink.max_length - length, optional) + 1):
        if 0 < taken < optional:
            _append(sink, NOTE - taken, optional, 0)
        _append(sink, length + taken - 1, stack[length + taken - 1], count)


@routine
def _count_trimmed_family(sink: Record, length: int, optional: int) -> int:
    """Count a family that the length limits cut, or that is huge. Returns 0 if it has no rows."""
    fewest, most = max(sink.min_length - length, 0), min(sink.max_length - length, optional)
    if fewest > most:
        return 0
    if optional > _MOST_OPTIONAL:
        sink.huge_length, sink.huge_optional = length, optional
        call_back(sink.drain)
        return 1
    ways = 1
    for taken in range(most + 1):
        if taken >= fewest:
            sink.rows += ways
        ways = ways * (optional - taken) // (taken + 1)
    return 1


@inline
def emit(sink: Record, length: int, optional: int, count: int) -> None:
    """Report the first `length` required items with every subset of the first `optional` optional ones."""
    if length >= sink.min_length and length + optional <= sink.max_length and optional <= _MOST_OPTIONAL:
        sink.rows += 1 << optional
    elif _count_trimmed_family(sink, length, optional) == 0:
        return
    if sink.rows > sink.rows_allowed:
        call_back(sink.drain)
    if sink.folds and optional >= _FEWEST_FOLDED:
        _write_folds(sink, length, optional, count)
    elif sink.capacity and optional:
        _write_family(sink, length, optional, count)
    elif sink.capacity:
        _write_row(sink, length, count)


@inline
def note(sink: Record, length: int, first: int, second: int) -> None:
    """Attach two numbers to the row of this length that is emitted next."""
    if sink.capacity:
        _make_room(sink, length + 1)
        _append(sink, NOTE, first, second)


@kernel
def emit_start(sink: Record, count: int) -> None:
    """Report the family that the search starts from."""
    if sink.start_depth == 0 and claim(sink):
        emit(sink, sink.start_length, sink.start_optional, count)
