"""The best-scoring pairs of numbers among many, kept in a heap with the worst on top."""

from typing import NamedTuple, Self

import numpy as np

from mining.core.arrays import Floats, Int64s
from mining.kernels.jit import borrowing, routine


class Shortlist(NamedTuple):
    scores: Floats  # 0 where there is no pair
    pairs: Int64s  # two 32-bit numbers each

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(np.zeros(size), np.zeros(size, np.int64))

    @classmethod
    def best_of(cls, lists: list[Self]) -> Self:
        """The pairs of several shortlists, best first, cut to the size of one."""
        scores, pairs = map(np.concatenate, zip(*lists, strict=True))
        best = np.lexsort((pairs, -scores))[: min(len(lists[0].scores), int(np.count_nonzero(scores)))]
        return cls(scores[best], pairs[best])

    def entries(self) -> list[tuple[float, int, int]]:
        halves = np.divmod(self.pairs, 1 << 32)
        return list(zip(self.scores.tolist(), halves[0].tolist(), halves[1].tolist(), strict=True))


@borrowing
@routine
def admit(shortlist: Shortlist, score: float, first: int, second: int) -> None:
    """Replace the worst pair. The caller has seen that `score` is above `scores[0]`."""
    scores, pairs = shortlist
    hole = 0
    while 2 * hole + 1 < len(scores):
        left, right = 2 * hole + 1, min(2 * hole + 2, len(scores) - 1)
        child = right if scores[right] < scores[left] else left
        if scores[child] >= score:
            break
        scores[hole], pairs[hole], hole = scores[child], pairs[child], child
    scores[hole], pairs[hole] = score, first << 32 | second
