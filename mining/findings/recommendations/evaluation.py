"""How often a hidden item is recommended, by the rules and by popularity alone."""

from dataclasses import replace
from typing import Any

import numpy as np

from mining.core.arrays import Int32s, Mask, Sets
from mining.core.control import Control
from mining.findings.recommendations.scoring import Scorer
from mining.kernels.transposition import rows_at
from mining.rules.recommend.choice import Choices

_ALL_SEEN = (
    "The rules were mined from these transactions, or from some that cannot be told apart from them, so a "
    "hit rate would flatter them. Evaluate on other transactions, such as those of a later period."
)


def _hits(scorer: Scorer, baskets: Sets, hidden: Int32s, control: Control) -> int:
    def count(rows: slice, choices: Choices) -> int:
        return int((np.repeat(hidden[rows], choices.lengths) == choices.items).sum())

    return sum(scorer.map(baskets, count, control))


def evaluate(
    scorer: Scorer, popular: Int32s, baskets: Sets, seen: Mask, seed: int, control: Control
) -> dict[str, Any]:
    """For a summary. Transactions that the rules have `seen` are left out.

    A hidden item that the rules do not know is a miss, as it would be in use.
    """
    usable = baskets.lengths > 1
    rows = np.flatnonzero(usable & ~seen)
    rest = rows_at(baskets, rows, control.stage(0.05))
    cells = rest.offsets[:-1] + np.random.default_rng(seed).integers(rest.lengths)
    hidden = rest.items[cells]
    rest.items[cells] = -1

    no_roots = np.zeros_like(scorer.index.roots)
    no_roots.setflags(write=False)
    no_rules = replace(scorer, index=scorer.index._replace(roots=no_roots), fillers=popular)
    hits = _hits(scorer, rest, hidden, control.stage(0.85))
    popular_hits = _hits(no_rules, rest, hidden, control.stage(0.1))
    figures: dict[str, Any] = {
        "hit_rate": hits / len(rows) if len(rows) else None,
        "popular_hit_rate": popular_hits / len(rows) if len(rows) else None,
        "evaluated_count": len(rows),
        "left_out_count": int(usable.sum()) - len(rows),
    }
    return figures | ({"not_evaluated_because": _ALL_SEEN} if usable.any() and not len(rows) else {})
