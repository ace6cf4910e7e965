"""A prefix tree that grows by batches of paths. Node 0 is the root, and a child comes after its parent."""

import numpy as np

from mining.core.arrays import Int32s, Int64s, Sets
from mining.kernels.jit import borrowing, inline, kernel
from mining.kernels.set_index import item_hash

_ITEM_BITS = 32


@borrowing
@inline
def _place_of(edge: int, edges: Int64s, table: Int32s) -> int:
    place = item_hash(edge) & len(table) - 1
    while table[place] and edges[table[place]] != edge:
        place = (place + 1) & len(table) - 1
    return place


@kernel
def _rehash(edges: Int64s, size: int, table: Int32s) -> None:
    for node in range(1, size):
        table[_place_of(edges[node], edges, table)] = node


@kernel
def _descend(paths: Sets, nodes: Int32s, edges: Int64s, size: int, table: Int32s) -> int:
    for row in range(len(nodes)):
        for cell in range(paths.offsets[row], paths.offsets[row + 1]):
            edge = np.int64(nodes[row]) << _ITEM_BITS | paths.items[cell]
            place = _place_of(edge, edges, table)
            if not table[place]:
                edges[size], table[place] = edge, size
                size += 1
            nodes[row] = table[place]
    return size


@kernel
def lowest_below(parents: Int32s, values: Int32s) -> None:
    """Lower each node's value to the lowest in its subtree."""
    for node in range(len(parents) - 1, 0, -1):
        values[parents[node]] = min(values[parents[node]], values[node])


class Tree:
    def __init__(self) -> None:
        self.size = 1
        self._edges = np.zeros(1, np.int64)  # of each node, its parent above its item
        self._table = np.zeros(2, np.int32)  # open addressing; a node, or 0 where free

    @property
    def parents(self) -> Int32s:
        return (self._edges[: self.size] >> _ITEM_BITS).astype(np.int32)

    @property
    def items(self) -> Int32s:
        return self._edges[: self.size].astype(np.int32)

    def descend(self, starts: Int32s, paths: Sets) -> Int32s:
        """The node that each path leads to from its start. Those that are missing are added in turn."""
        if (most := self.size + len(paths.items)) > len(self._edges):
            edges = np.empty(1 << most.bit_length(), np.int64)
            edges[: self.size] = self._edges[: self.size]
            self._edges, self._table = edges, np.zeros(2 * len(edges), np.int32)
            _rehash(self._edges, self.size, self._table)
        nodes = starts.copy()
        self.size = _descend(paths, nodes, self._edges, self.size, self._table)
        return nodes
