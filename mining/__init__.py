"""Frequent itemset mining: arrays in, arrays out.

Names load on first use, so that a process which only reads files or pages results never imports Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mining.absence import why_absent as why_absent
    from mining.control import Control as Control
    from mining.errors import MiningError as MiningError
    from mining.expansion.expand import expand as expand
    from mining.itemsets.search import count as count
    from mining.itemsets.search import mine as mine
    from mining.lookup import look_up as look_up
    from mining.patterns import Patterns as Patterns
    from mining.recounting.recount import recount as recount
    from mining.rules.recommend import index_rules as index_rules
    from mining.rules.recommend import recommend as recommend
    from mining.rules.search import mine_rules as mine_rules
    from mining.scan import threshold_scan as threshold_scan
    from mining.significance.assess import assess_significance as assess_significance
    from mining.summaries.summarize import summarize as summarize
    from mining.support_bounds import bounds as bounds
    from mining.transactions import Transactions as Transactions

_HOMES = {
    "Control": "mining.control",
    "MiningError": "mining.errors",
    "Patterns": "mining.patterns",
    "Transactions": "mining.transactions",
    "bounds": "mining.support_bounds",
    "assess_significance": "mining.significance.assess",
    "count": "mining.itemsets.search",
    "expand": "mining.expansion.expand",
    "index_rules": "mining.rules.recommend",
    "look_up": "mining.lookup",
    "mine": "mining.itemsets.search",
    "mine_rules": "mining.rules.search",
    "recommend": "mining.rules.recommend",
    "recount": "mining.recounting.recount",
    "summarize": "mining.summaries.summarize",
    "threshold_scan": "mining.scan",
    "why_absent": "mining.absence",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mining' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
