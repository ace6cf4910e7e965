"""By-definition references for bounds and summaries. Rows and itemsets are frozensets of labels."""

from collections import Counter
from math import log2

import numpy as np
from scipy.optimize import linprog

from tests.naive import subsets, support


def _holding(rows, itemsets):
    return np.array([[itemset <= row for row in rows] for itemset in itemsets])


def interval(known, asked):
    """One variable for every possible row. None if no dataset has these supports."""
    rows = subsets(asked.union(*known))
    holds, goal = _holding(rows, [*known, frozenset()]), _holding(rows, [asked])[0]
    low, high = (linprog(sign * goal, A_eq=holds, b_eq=[*known.values(), 1]) for sign in (1.0, -1.0))
    return (low.fun, -high.fun) if low.success else None


def max_entropy(known, items):
    """The share of every possible row, by iterative scaling."""
    rows = subsets(items)
    shares = np.full(len(rows), 1 / len(rows))
    for _ in range(300):
        for holds, wanted in zip(_holding(rows, known), known.values(), strict=True):
            now = shares[holds].sum()
            shares *= np.where(holds, wanted / now, (1 - wanted) / (1 - now))
    return dict(zip(rows, shares, strict=True))


def entropy_bits(shares):
    return -sum(share * log2(share) for share in shares.values())


def cover(rows, itemsets):
    """For each row, the entries of the code table that encode it."""
    ordered = sorted(itemsets, key=lambda x: (-len(x), -support(rows, x), sorted(x)))
    covers = []
    for row in rows:
        used = []
        for itemset in ordered:
            if itemset <= row:
                used.append(itemset)
                row = row - itemset
        covers.append(used + [frozenset([item]) for item in row])
    return covers


def encoded_bits(rows, itemsets):
    counts = Counter(item for row in rows for item in row)
    usage = Counter(entry for used in cover(rows, itemsets) for entry in used)
    code = {entry: -log2(uses / usage.total()) for entry, uses in usage.items()}
    table = sum(code[entry] - sum(log2(counts[item] / counts.total()) for item in entry) for entry in usage)
    return table + sum(uses * code[entry] for entry, uses in usage.items())
