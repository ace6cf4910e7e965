"""The prefix tree of the level-wise searches.

Node 0 is the empty set, and the nodes of each length follow those of the one before. The children of a node
lie from `first_child[node]` to `first_child[node + 1]`, with rising ranks.
"""

import numpy as np

from mining.core.arrays import Int32s, Int64s, offsets_of
from mining.kernels.jit import borrowing, inline
from mining.kernels.machine import Pointer, pointer


@inline
def find_rank(ranks: Pointer, first: int, size: int, rank: int) -> int:
    """Which of `size` nodes from the `first` has this rank, or -1."""
    if size == 0:
        return -1
    while size > 1:
        half = size >> 1
        first += half & ~(rank - ranks[first + half] >> 63)  # a comparison would compile to a branch
        size -= half
    return int(first) if ranks[first] == rank else -1


@borrowing
@inline
def find_child(ranks: Int32s, first_child: Int64s, node: int, rank: int) -> int:
    """The node's child with this rank, or -1."""
    return find_rank(pointer(ranks, 0), first_child[node], first_child[node + 1] - first_child[node], rank)


def with_children(first_child: Int64s, children: Int64s) -> Int64s:
    """`first_child` after each node has gained this many children. Only those of the last level may."""
    moved = first_child + offsets_of(children)
    return np.append(moved, np.full(moved[-1] - first_child[-1], moved[-1]))
