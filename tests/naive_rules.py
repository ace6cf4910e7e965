"""Rules and their measures, straight from the definitions."""

import math
from fractions import Fraction

from tests import naive


def rules(rows, min_count=1, min_confidence=0, min_lift=0, basis="all", among=None):
    """{(antecedent, consequent): (count, antecedent count, consequent count)}, `among` some itemsets."""
    rows = [frozenset(row) for row in rows]
    s = {**naive.frequent(rows, min_count), frozenset(): len(rows)}
    closed, generators = (naive.itemsets(rows, kind, min_count) for kind in ("closed", "generators"))

    def confidence(left, right):
        return Fraction(s[left | right], s[left])

    belongs = {
        "all": lambda left, right: True,
        "minimal": lambda left, right: left in generators and left | right in closed,
        "productive": lambda left, right: all(
            confidence(left, right) > confidence(smaller, right) for smaller in naive.subsets(left)[:-1]
        ),
    }[basis]
    return {
        (left, both - left): (s[both], s[left], s[both - left])
        for both in s
        if among is None or both in among
        for left in naive.subsets(both, 1)[:-1]
        if confidence(left, both - left) >= Fraction(str(min_confidence))
        and confidence(left, both - left) * len(rows) / s[both - left] >= Fraction(str(min_lift))
        and belongs(left, both - left)
    }


def _over(top, bottom):
    if bottom == 0:
        return None if top == 0 else math.inf
    return float(top / bottom)


def measures(both, left, right, n):
    """From counts, by the textbook formulas in exact fractions. Both sides must occur."""
    ab, a, b = Fraction(both, n), Fraction(left, n), Fraction(right, n)
    return {
        "support": float(ab),
        "antecedent_support": float(a),
        "consequent_support": float(b),
        "confidence": float(ab / a),
        "lift": float(ab / a / b),
        "leverage": float(ab - a * b),
        "conviction": _over(1 - b, 1 - ab / a),
        "zhangs_metric": _over(ab - a * b, max(ab * (1 - a), a * (b - ab))),
        "jaccard": float(ab / (a + b - ab)),
        "certainty": _over(ab / a - b, 1 - b),
        "kulczynski": float((ab / a + ab / b) / 2),
        "cosine": both / math.sqrt(left * right),
        "odds_ratio": _over(ab * (1 - a - b + ab), (a - ab) * (b - ab)),
    }
