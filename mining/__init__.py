"""Frequent itemset mining: arrays in, arrays out.

Names load on first use, so that a process which only reads files or pages results never imports Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mining.control import Control as Control
    from mining.errors import MiningError as MiningError
    from mining.itemsets.search import count as count
    from mining.itemsets.search import mine as mine
    from mining.patterns import Patterns as Patterns
    from mining.summaries.summarize import summarize as summarize
    from mining.support_bounds import bounds as bounds
    from mining.transactions import Transactions as Transactions

_HOMES = {
    "Control": "mining.control",
    "MiningError": "mining.errors",
    "Patterns": "mining.patterns",
    "Transactions": "mining.transactions",
    "bounds": "mining.support_bounds",
    "count": "mining.itemsets.search",
    "mine": "mining.itemsets.search",
    "summarize": "mining.summaries.summarize",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mining' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
