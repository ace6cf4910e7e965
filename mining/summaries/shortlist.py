"""The best-scoring pairs of numbers among many, kept in a heap with the worst on top."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mining.core.arrays import Floats, Int64s
from mining.core.control import Control
from mining.kernels.jit import borrowing, routine

_CELLS_A_SHARE = 500_000
_FEWEST_SHARES, _MOST_SHARES = 4, 64


class Pair(NamedTuple):
    score: float
    first: int
    second: int
    rows: int  # that hold both


class Shortlist(NamedTuple):
    scores: Floats  # 0 where there is no pair
    pairs: Int64s  # two 32-bit numbers each
    counts: Int64s


def best_pairs(
    size: int, cells: int, fill: Callable[[int, int, Shortlist, Int64s], object], control: Control
) -> list[Pair]:
    """At most `size` pairs, best first. `fill(share, shares, shortlist, flag)` does one share of the search.

    The number of shares follows the `cells` of the data and not the threads, so ties always fall alike.
    """
    shares = min(max(cells // _CELLS_A_SHARE, _FEWEST_SHARES), _MOST_SHARES)
    scores, (pairs, counts) = np.zeros((shares, size)), np.zeros((2, shares, size), np.int64)
    control.spread(
        lambda share, flag: fill(share, shares, Shortlist(scores[share], pairs[share], counts[share]), flag),
        range(shares),
    )
    best = np.lexsort((pairs.ravel(), -scores.ravel()))[: min(size, int(np.count_nonzero(scores)))]
    columns = scores.ravel()[best], *np.divmod(pairs.ravel()[best], 1 << 32), counts.ravel()[best]
    return list(map(Pair, *(column.tolist() for column in columns)))


@borrowing
@routine
def admit(shortlist: Shortlist, score: float, first: int, second: int, count: int) -> None:
    """Replace the worst pair. The caller has seen that `score` is above `scores[0]`."""
    scores, pairs, counts = shortlist
    hole = 0
    while 2 * hole + 1 < len(scores):
        left, right = 2 * hole + 1, min(2 * hole + 2, len(scores) - 1)
        child = right if scores[right] < scores[left] else left
        if scores[child] >= score:
            break
        scores[hole], pairs[hole], counts[hole], hole = scores[child], pairs[child], counts[child], child
    scores[hole], pairs[hole], counts[hole] = score, first << 32 | second, count
