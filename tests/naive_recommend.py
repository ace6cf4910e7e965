"""Recommendations by their definition, from plain rows and a list of rules."""

from collections import Counter
from fractions import Fraction


def single_rules(rows, rules):
    """For each antecedent and each item of a consequent, the figures of the rule to that item alone."""

    def count(items):
        return sum(set(items) <= set(row) for row in rows)

    listed_first = sorted(rules, key=lambda rule: len(rule["consequent"]) > 1)
    pairs = dict.fromkeys(
        (tuple(rule["antecedent"]), item)
        for rule in listed_first
        if rule["count"]
        for item in rule["consequent"]
    )
    singles = []
    for antecedent, item in pairs:
        both, left, right = count([*antecedent, item]), count(antecedent), count([item])
        singles.append(
            {
                "item": item,
                "antecedent": list(antecedent),
                "count": both,
                "antecedent_count": left,
                "consequent_count": right,
                "support": float(Fraction(both, len(rows))),
                "confidence": float(Fraction(both, left)),
                "lift": float(Fraction(both * len(rows), left * right)),
            }
        )
    return sorted(singles, key=lambda rule: (-rule["count"], len(rule["antecedent"])))


def best_rules(singles, basket, by):
    best = {}
    for rule in sorted(singles, key=lambda rule: (-rule[by], -rule["confidence"], -rule["lift"])):
        if set(rule["antecedent"]) <= set(basket) and rule["item"] not in basket:
            best.setdefault(rule["item"], rule)
    return list(best.values())


def popular(rows):
    counts = Counter(item for row in rows for item in set(row))
    return sorted(counts, key=lambda item: (-counts[item], item))
