"""Bounds on an itemset's count from the counts of its subsets (Calders and Goethals).

With the itemset's own count taken as 0, a Moebius transform gives, for each subset, the number of rows that
hold exactly that part of the itemset, give or take the unknown count. None of those numbers can be negative.
"""

from mining.kernels.jit import inline
from mining.kernels.machine import Pointer, popcount


@inline
def bounds(counts: Pointer, length: int) -> tuple[int, int]:
    """`counts[m]` is the count of the itemset without the items whose bits are in m. They are overwritten."""
    size = 1 << length
    counts[0] = 0
    for position in range(length):
        bit = 1 << position
        for pair in range(size >> 1):
            removed = pair + (pair & -bit)
            counts[removed + bit] -= counts[removed]
    lower, upper = 0, counts[1]
    for removed in range(1, size):
        if popcount(removed) & 1:
            upper = min(upper, counts[removed])
        else:
            lower = max(lower, -counts[removed])
    return lower, upper
