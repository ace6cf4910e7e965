"""Recommendations for one basket."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mining.core.arrays import Sets
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.results.names import find_items
from mining.rules.recommend.choice import choose
from mining.rules.recommend.index import RuleIndex, index_rules, rules_at


def recommend(
    rules: Patterns,
    items: Sequence[str],
    limit: int = 10,
    by: str = "confidence",
    index: RuleIndex | None = None,
) -> dict[str, Any]:
    """The best items to add to a basket, as `data`, each with its `rule`; and the basket's `unknown_items`.

    To serve many baskets one by one, pass the `index` that `index_rules(rules, by)` gives.
    """
    if isinstance(items, str):
        raise InvalidParameterError(
            "items is a list of items, not one string.", reason="invalid_value", parameters=["items"]
        )
    if limit < 1:
        raise InvalidParameterError(
            f"limit must be at least 1, not {limit}.",
            reason="invalid_value",
            parameters=["limit"],
            at_least=1,
        )
    index = index or index_rules(rules, by)
    names = list(dict.fromkeys(map(str, items)))
    known = find_items(rules.catalogue, index.name_hashes, index.name_items, names)
    basket, limit = Sets.from_lists([list(known.values())]), min(limit, len(rules.catalogue) + 1)
    _, found, ranks = choose(index, basket, limit, np.empty(0, np.int32), np.zeros(1, np.int64))
    chosen = rules.present(rules_at(rules, index, ranks, found)).to_dicts()
    return {
        "data": [
            {"item": item, "rule": rule}
            for item, rule in zip(rules.catalogue.labels.gather(found), chosen, strict=True)
        ],
        "unknown_items": [name for name in names if name not in known],
    }
