"""From a projection of lists to a node's first matrix, in which each row is one transaction."""

from mining.core.arrays import Int32s, Int64s
from mining.kernels.bit_rows import bit_rows_size, saving_by_rows, stride_for
from mining.kernels.jit import borrowing, inline, routine
from mining.kernels.lists import Projection, cell_counts, keep_ranks, write_bits
from mining.kernels.machine import Pointer, Record, pointer, shift_right, wide
from mining.kernels.matrix import entry_of, lay_out, matrix_size, whole_vectors
from mining.kernels.vectors import clear, span_for

_NEVER_MERGED = 2**31


@borrowing
@routine
def start_matrix(
    stack: Pointer, start: int, node: Record, row_count: int, items: Int32s, work: Projection, columns: int
) -> None:
    """Set up all but the columns, for the first ranks in `work`: the candidates, then the watched ones."""
    node.critical, node.counted, node.packed_columns = 0, 0, _NEVER_MERGED
    lay_out(node, start, columns, (row_count + 63) >> 6)
    clear(pointer(stack, start), node.columns - start)
    for word in range(node.words):
        stack[node.rows + word] = shift_right(-1, max(64 * word + 64 - row_count, 0))
    ranks, counts = pointer(work.ranks, 0), pointer(work.counts, 0)
    for slot in range(columns):
        stack[node.items + slot] = pointer(items, 0)[ranks[slot]]
        stack[node.entries + columns - 1 - slot] = entry_of(wide(counts[slot]), slot)


@borrowing
@inline
def sort_by_falling_count(work: Projection, candidates: int) -> None:
    """Ties keep their order. Ranks follow the counts in the whole data, so most are nearly in place."""
    ranks, counts = pointer(work.ranks, 0), pointer(work.counts, 0)
    for position in range(1, candidates):
        rank, count, slot = ranks[position], counts[position], position
        while slot > 0 and counts[slot - 1] < count:
            ranks[slot], counts[slot] = ranks[slot - 1], counts[slot - 1]
            slot -= 1
        ranks[slot], counts[slot] = rank, count


@borrowing
@inline
def _pays_by_rows(work: Projection, span: int, candidates: int, columns: int, watches: bool) -> bool:
    occurrences, cells = cell_counts(work, candidates, columns)
    saving = saving_by_rows(span, occurrences // candidates, columns if watches else candidates // 2)
    return candidates * saving > 2 * cells + span * columns


@borrowing
@routine
def packed_size(node: Record, work: Projection, candidates: int, columns: int, watches: bool) -> int:
    """The most words that `pack` takes."""
    span = span_for(node.count)
    by_rows = _pays_by_rows(work, span, candidates, columns, watches)
    return matrix_size(columns, span) + by_rows * whole_vectors(bit_rows_size(span, columns))


@borrowing
@routine
def pack(
    words: Int64s,
    start: int,
    node: Record,
    items: Int32s,
    work: Projection,
    size: int,
    candidates: int,
    columns: int,
    watches: bool,
) -> int:
    """Make the matrix of the gathered cells, from this word on. Returns its number of rows."""
    stack = pointer(words, 0)
    size, row_count = keep_ranks(work, size, columns)
    start_matrix(stack, start, node, row_count, items, work, columns)
    node.next, stride = columns - candidates, wide(0)
    if _pays_by_rows(work, span_for(node.count), candidates, columns, watches):
        node.by_rows, node.slots = node.top, columns
        node.top += whole_vectors(bit_rows_size(node.words, columns))
        stride = stride_for(columns)
        clear(pointer(stack, node.by_rows), (64 * node.words + 1) * stride)
    clear(pointer(stack, node.columns), columns * node.span)
    write_bits(work, size, pointer(stack, node.columns), node.span, pointer(stack, node.by_rows), stride)
    return row_count
