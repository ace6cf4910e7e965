"""Fisher's exact test of two-by-two tables, in logarithms, so that the strongest still have an order."""

import math

import numpy as np

from mining.core.arrays import Floats, Int64s
from mining.kernels.jit import inline, kernel, routine

_SAME = 1e-7  # tables whose log chances are this close are equally likely
_NEGLIGIBLE = 1e-17


def log_p_values(
    hits: Int64s, size: Int64s, other_hits: Int64s, other_size: Int64s, inflation: Floats
) -> Floats:
    """Two-sided, on tables that are shrunk by `inflation` and rounded towards no difference."""
    is_ahead = hits * other_size >= other_hits * size  # either group may be named first
    own, size, other_size = (
        np.where(is_ahead, [hits, size, other_size], [other_hits, other_size, size]) / inflation
    )
    size, everyone = np.rint(size), np.rint(size) + np.rint(other_size)
    total = np.minimum(np.rint((hits + other_hits) / inflation), everyone)
    own = np.floor(own)
    tables = np.column_stack(
        [own.clip(total + size - everyone, np.minimum(total, size)), size, total, everyone]
    )
    out = np.empty(len(tables))
    _test(tables.astype(np.int64), out)
    return np.where(own * everyone > total * size, out, 0)  # rounding may have taken it past no difference


@inline
def _log_choices(pool: int, taken: int) -> float:
    return math.lgamma(pool + 1) - math.lgamma(taken + 1) - math.lgamma(pool - taken + 1)


@routine
def _log_chance(hits: int, size: int, total: int, everyone: int) -> float:
    return (
        _log_choices(size, hits) + _log_choices(everyone - size, total - hits) - _log_choices(everyone, total)
    )


@routine
def _upper_tail(hits: int, size: int, total: int, everyone: int) -> float:
    """The chance of at least these hits over that of just these. They must not lie below the likeliest."""
    tail = term = 1.0
    while hits < min(size, total) and term > _NEGLIGIBLE * tail:
        term *= (size - hits) / (hits + 1) * (total - hits) / (everyone - size - total + hits + 1)
        tail += term
        hits += 1
    return tail


@kernel
def _test(tables: Int64s, out: Floats) -> None:
    for row in range(len(out)):
        hits, size, total, everyone = tables[row, 0], tables[row, 1], tables[row, 2], tables[row, 3]
        if hits < (size + 1) * (total + 1) // (everyone + 2):  # seen from the other group, they are many
            hits, size = total - hits, everyone - size
        chance, other = _log_chance(hits, size, total, everyone), everyone - size
        # The other tail starts at the other group's fewest hits, from its likeliest up, that are as unlikely.
        low = max((other + 1) * (total + 1) // (everyone + 2), total - hits + 1)
        high = end = min(other, total) + 1
        while low < high:
            middle = (low + high) // 2
            if _log_chance(middle, other, total, everyone) <= chance + _SAME:
                high = middle
            else:
                low = middle + 1
        tails = _upper_tail(hits, size, total, everyone)
        if low < end:
            tails += math.exp(_log_chance(low, other, total, everyone) - chance) * _upper_tail(
                low, other, total, everyone
            )
        out[row] = min(chance + math.log(tails), 0.0)
