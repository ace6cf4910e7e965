"""The significance procedure by its definition. A matrix is a tuple of frozensets of labels."""

import math
from collections import Counter
from itertools import combinations, pairwise, product
from statistics import mean, stdev

from mining import Control
from tests import naive


def samples_of(study, count):
    """A study's first samples, as matrices."""
    sampler, labels = study.sampler(Control(1)), study.design.data.catalogue.labels.to_list()
    matrices = []
    for number in range(count):
        sample = sampler.as_transactions(sampler.draw(number, Control(1)), Control(1))
        offsets, items = (array.tolist() for array in sample.rows)
        rows = [items[start:end] for start, end in pairwise(offsets)]
        assert all(row == sorted(set(row)) for row in rows)
        matrices.append(tuple(frozenset(labels[item] for item in row) for row in rows))
    return matrices


def matrices_like(rows):
    """Every matrix with the same row and column sums."""
    counts = Counter(item for row in rows for item in row)
    choices = [map(frozenset, combinations(sorted(counts), len(row))) for row in rows]
    return [m for m in product(*choices) if Counter(item for row in m for item in row) == counts]


def score(rows, items, count, expected):
    n = len(rows)
    frequencies = [naive.support(rows, {item}) / n for item in items]
    if count <= expected * (1 + 1e-6):
        return 0.0
    p = math.prod(frequencies)
    phi = 1 - p * sum((1 - f) / f for f in frequencies) / (1 - p)
    rest = (n - count) * math.log((n - count) / (n - expected)) if count < n else 0
    return (count * math.log(count / expected) + rest) / phi


def fitted_expectation(rows, known=(), tiles=(), rounds=400):
    """Expected counts, by iterative scaling of a separate distribution over all item subsets for each row."""
    items = frozenset().union(*rows)
    states = naive.subsets(items)
    chances = [dict.fromkeys(states, 1 / len(states)) for _ in rows]
    everyone = range(len(rows))
    features = [([r], len) for r in everyone]
    features += [(everyone, frozenset(s).issubset) for s in [*([item] for item in items), *known]]
    features += [
        (among, lambda state, inside=frozenset(inside): len(state & inside)) for among, inside in tiles
    ]
    for _ in range(rounds):
        for among, feature in features:
            values = {state: feature(state) for state in states}
            moments = [
                [sum(p * values[s] ** k for s, p in chances[r].items()) for k in (1, 2)] for r in among
            ]
            missing = sum(feature(rows[r]) for r in among) - sum(first for first, _ in moments)
            step = max(-1, min(1, missing / sum(second - first**2 for first, second in moments)))
            for r in among:
                weights = {state: p * math.exp(step * values[state]) for state, p in chances[r].items()}
                total = sum(weights.values())
                chances[r] = {state: weight / total for state, weight in weights.items()}
    return lambda itemset: sum(p for row in chances for state, p in row.items() if itemset <= state)


def table(rows, samples, family_of, score_of, alpha):
    """The result rows by itemset. `family_of(matrix)` gives counts by itemset."""
    observed = {x: score_of(x, count) for x, count in family_of(rows).items()}
    by_chance = [[score_of(x, count) for x, count in family_of(sample).items()] for sample in samples]
    b = len(samples)
    adjusted = {
        x: (1 + sum(max(s, default=0) >= t for s in by_chance)) / (b + 1) for x, t in observed.items()
    }

    def rate(t):
        reached = sum(s >= t for s in observed.values())
        return (reached + sum(s >= t for scores in by_chance for s in scores)) / ((b + 1) * reached)

    rates = {t: rate(t) for t in observed.values()}
    found = {}
    for x, own in observed.items():
        count, counts = naive.support(rows, x), [naive.support(sample, x) for sample in samples]
        found[x] = {
            "count": count,
            "expected_count": mean(counts),
            "ratio": count / mean(counts),
            "z_score": (count - mean(counts)) / stdev(counts),
            "score": own,
            "p_value": (1 + sum(c >= count for c in counts)) / (b + 1),
            "adjusted_p_value": adjusted[x],
            "q_value": min(1, *(r for t, r in rates.items() if t <= own))
            if min(adjusted.values()) <= alpha
            else 1,
            "significant": adjusted[x] <= alpha,
        }
    return found
