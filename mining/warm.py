"""Compiling kernels before they are needed. `python -m mining.warm` compiles them all."""

from typing import get_args

from numba.core.event import install_recorder

import mining
from mining.query import Algorithm, Kind
from mining.summaries.options import Method
from mining.transactions import Transactions


def _sample() -> Transactions:
    """Has more than 64 frequent items, so that it reaches the kernels for long rows as well as short ones."""
    return Transactions.from_rows([row, row + 1, row + 2, 100 + row % 3] for row in range(80))


def warm_main_search() -> bool:
    """Get ready for the commonest jobs. True if that took compiling, and not just reading the cache."""
    with install_recorder("numba:compile") as compiled:
        mining.mine(_sample(), kind="frequent", min_count=2)
    return bool(compiled.buffer)


def warm_the_rest() -> None:
    """In the order in which they are likely to be needed."""
    data = _sample()
    for kind in get_args(Kind):
        mining.mine(data, kind=kind, min_count=2)
    mining.recount(data, mining.mine_rules(data, min_count=2))
    mining.recount(data, itemsets=[["0", "1"]])
    for kind in "closed", "non_derivable":
        mining.expand(mining.mine(data, kind=kind, min_count=1))
    mining.assess_significance(data, min_count=2, samples=19)
    mining.assess_significance(data, min_count=2, samples=19, null_model="columns")
    mining.assess_significance(data, min_count=2, samples=19, known_itemsets=[["0", "1"]])
    for method in get_args(Method):
        mining.summarize(data, method)
    for algorithm in get_args(Algorithm):
        mining.count(data, "closed" if algorithm == "charm" else "frequent", min_count=1, algorithm=algorithm)


if __name__ == "__main__":
    warm_the_rest()
