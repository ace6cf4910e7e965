"""Frequent itemset mining: arrays in, arrays out.

Names load on first use, so that a process which only reads files or pages results never imports Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mining.core.control import Control as Control
    from mining.core.errors import MiningError as MiningError
    from mining.core.patterns import Patterns as Patterns
    from mining.core.transactions import Transactions as Transactions
    from mining.findings.recount import recount as recount
    from mining.itemsets.expansion.expand import expand as expand
    from mining.itemsets.scan import threshold_scan as threshold_scan
    from mining.itemsets.search import count as count
    from mining.itemsets.search import mine as mine
    from mining.lookup.absence import why_absent as why_absent
    from mining.lookup.facts import look_up as look_up
    from mining.rules.recommend import index_rules as index_rules
    from mining.rules.recommend import recommend as recommend
    from mining.rules.search import mine_rules as mine_rules
    from mining.significance.assess import assess_significance as assess_significance
    from mining.summaries.bounds import bounds as bounds
    from mining.summaries.summarize import summarize as summarize

_HOMES = {
    "Control": "mining.core.control",
    "MiningError": "mining.core.errors",
    "Patterns": "mining.core.patterns",
    "Transactions": "mining.core.transactions",
    "bounds": "mining.summaries.bounds",
    "assess_significance": "mining.significance.assess",
    "count": "mining.itemsets.search",
    "expand": "mining.itemsets.expansion.expand",
    "index_rules": "mining.rules.recommend",
    "look_up": "mining.lookup.facts",
    "mine": "mining.itemsets.search",
    "mine_rules": "mining.rules.search",
    "recommend": "mining.rules.recommend",
    "recount": "mining.findings.recount",
    "summarize": "mining.summaries.summarize",
    "threshold_scan": "mining.itemsets.scan",
    "why_absent": "mining.lookup.absence",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mining' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
