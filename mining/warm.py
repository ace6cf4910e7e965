"""Compiling kernels before they are needed. `python -m mining.warm` compiles them all."""

from contextlib import suppress
from dataclasses import replace
from typing import get_args

import numpy as np
import polars as pl
from numba.core.event import Listener, install_listener
from numba.core.registry import cpu_target

import mining
from mining.core.context import Context
from mining.core.query import Algorithm, Kind
from mining.core.transactions import Transactions
from mining.kernels.folding import Folded
from mining.summaries.options import Method


def _sample() -> Transactions:
    """Has more than 64 frequent items, so that it reaches the kernels for long rows as well as short ones."""
    return Transactions.from_rows([row, row + 1, row + 2, 100 + row % 3] for row in range(80))


class _NotCachedError(Exception):
    pass


class _RefuseToCompile(Listener):  # type: ignore[misc]
    def on_start(self, event: object) -> None:
        raise _NotCachedError

    def on_end(self, event: object) -> None:
        pass


def load_compiler() -> None:
    """The slowest step in loading a first kernel. It starts no thread, so it may come before a fork."""
    cpu_target.target_context.refresh()


def warm_main_search() -> None:
    """Get ready for the commonest jobs."""
    mining.mine(_sample(), kind="frequent", min_count=2)
    fold = Folded(np.arange(2, dtype=np.uint8), np.zeros(1, np.int64), np.array([[0, 1, 2]], np.int32))
    fold.unfold(np.empty(2, np.uint8))


def warm_from_cache() -> bool:
    """The same, but give up, with False, if that would take compiling."""
    with suppress(_NotCachedError), install_listener("numba:compile", _RefuseToCompile()):
        warm_main_search()
        return True
    return False


def warm_the_rest() -> None:
    """In the order in which they are likely to be needed."""
    data = _sample()
    people = pl.Series("customer", [str(row % 40) for row in range(len(data))])
    orders = replace(data, context=Context(customers=people))
    mining.look_up(orders, ["100"])
    mining.find_bundles(orders.select(np.arange(6 * len(data)) % len(data)))
    for kind in get_args(Kind):
        mining.mine(data, kind=kind, min_count=2)
    mining.recount(data, mining.mine_rules(data, min_count=2))
    mining.mine(orders, "closed", min_count=1, min_customers=2)
    mining.contrast(data, target="100")
    mining.recount(data, itemsets=[["0", "1"]])
    mining.recommend_for(data, mining.mine_rules(data, min_count=2, basis="minimal"))
    mining.expand(mining.mine(data, kind="closed", min_count=1))
    mining.expand(mining.mine(data, kind="non_derivable", min_count=1))
    mining.assess_significance(data, min_count=2, samples=19)
    mining.assess_significance(data, min_count=2, samples=19, null_model="columns")
    mining.assess_significance(data, min_count=2, samples=19, known_itemsets=[["0", "1"]])
    sparse = Transactions.from_rows([row % 500, 500 + row % 499] for row in range(2000))
    mining.assess_significance(sparse, min_count=2, samples=19)
    for method in get_args(Method):
        mining.summarize(data, method)
    for algorithm in get_args(Algorithm):
        mining.count(data, "closed" if algorithm == "charm" else "frequent", min_count=1, algorithm=algorithm)


if __name__ == "__main__":
    warm_the_rest()
