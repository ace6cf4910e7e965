"""Slow, obvious references, straight from the definitions. Rows and itemsets are frozensets of labels."""

from itertools import combinations


def subsets(items, smallest=0):
    return [
        frozenset(s) for size in range(smallest, len(items) + 1) for s in combinations(sorted(items), size)
    ]


def support(rows, items):
    return sum(items <= row for row in rows)


def frequent(rows, min_count):
    items = frozenset().union(*rows)
    found, level = {}, {frozenset()}
    while level:
        counts = {s: support(rows, s) for s in {s | {item} for s in level for item in items - s}}
        level = {s for s, count in counts.items() if count >= min_count}
        found |= {s: counts[s] for s in level}
    return found


def bounds(rows, items):
    lower, upper = [0], [len(rows)]
    supports = {s: support(rows, s) for s in subsets(items)}
    for x in subsets(items)[:-1]:
        value = sum((-1) ** (len(items - j) + 1) * count for j, count in supports.items() if x <= j < items)
        (upper if len(items - x) % 2 else lower).append(value)
    return max(lower), min(upper)


def itemsets(rows, kind, min_count):
    """Itemsets of one kind, with their counts."""
    rows = [frozenset(row) for row in rows]
    everything = frozenset().union(*rows)
    found = frequent(rows, min_count)
    s = {**found, frozenset(): len(rows)}
    belongs = {
        "frequent": lambda x: True,
        "closed": lambda x: all(s.get(x | {a}) != s[x] for a in everything - x),
        "maximal": lambda x: all(x | {a} not in s for a in everything - x),
        "generators": lambda x: all(s[x - {a}] != s[x] for a in x),
        "disjunction_free": lambda x: all(
            s[x] != s[x - {a}] + s[x - {b}] - s[x - {a, b}] for a in x for b in x
        ),
        "non_derivable": lambda x: len(set(bounds(rows, x))) == 2,
    }[kind]
    return {x: count for x, count in found.items() if belongs(x)}
