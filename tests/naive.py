"""Slow, obvious references, straight from the definitions. Rows and itemsets are frozensets of labels."""

from collections import defaultdict
from itertools import combinations


def subsets(items, smallest=0):
    return [
        frozenset(s) for size in range(smallest, len(items) + 1) for s in combinations(sorted(items), size)
    ]


def support(rows, items):
    return sum(items <= row for row in rows)


def frequent(rows, min_count):
    """Grow each frequent set by every later item of the rows that hold it."""
    found, waiting = {}, [((), rows)]
    while waiting:
        items, holders = waiting.pop()
        extended = defaultdict(list)
        for row in holders:
            for item in row:
                if not items or item > items[-1]:
                    extended[*items, item].append(row)
        for larger, its_holders in extended.items():
            if len(its_holders) >= min_count:
                found[frozenset(larger)] = len(its_holders)
                waiting.append((larger, its_holders))
    return found


def bounds(rows, items):
    return bounds_from({s: support(rows, s) for s in subsets(items)}, items)


def bounds_from(supports, items):
    lower, upper = [0], []
    for x in subsets(items)[:-1]:
        value = sum((-1) ** (len(items - x - y) + 1) * supports[x | y] for y in subsets(items - x)[:-1])
        (upper if len(items - x) % 2 else lower).append(value)
    return max(lower), min(upper)


def itemsets(rows, kind, min_count):
    """Itemsets of one kind, with their counts."""
    found = frequent([frozenset(row) for row in rows], min_count)
    s = {**found, frozenset(): len(rows)}
    extensions = defaultdict(list)  # the counts of the frequent sets with one more item
    for x, count in found.items():
        for a in x:
            extensions[x - {a}].append(count)
    belongs = {
        "frequent": lambda x: True,
        "closed": lambda x: s[x] not in extensions[x],
        "maximal": lambda x: not extensions[x],
        "generators": lambda x: all(s[x - {a}] != s[x] for a in x),
        "disjunction_free": lambda x: all(
            s[x] != s[x - {a}] + s[x - {b}] - s[x - {a, b}] for a in x for b in x
        ),
        "non_derivable": lambda x: len(set(bounds_from(s, x))) == 2,
    }[kind]
    return {x: count for x, count in found.items() if belongs(x)}
