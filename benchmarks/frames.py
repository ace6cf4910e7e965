"""From a pandas frame to a Polars frame of frequent itemsets, against mlxtend and rusket.

Each side's conversions are timed. A peer is given the quickest of its ways in and of its searches. All must
find as many itemsets with the same sum of counts.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

import mining
from benchmarks.datasets import is_available, load
from benchmarks.harness import Timing, best_of, capped, duration, ratio, table
from mining import mlxtend as layer

_PEER_SECONDS = 20


class Case(NamedTuple):
    data: str
    layout: str
    min_count: int


CASES = [
    Case("Groceries", "order lines", 10),
    Case("Groceries", "one-hot", 10),
    Case("Online Retail", "order lines", 100),
    Case("Online Retail", "one-hot", 100),
    Case("retail", "order lines", 20),
    Case("mushroom", "one-hot", 813),
    Case("million rows", "order lines", 200),
]


def _frame(case: Case) -> tuple[pd.DataFrame, float]:
    """With a threshold that no rounding can move."""
    data = load(case.data)
    names = ("item " + data.catalogue.keys).to_numpy()
    support = (case.min_count - 0.5) / len(data)
    if case.layout == "order lines":
        return pd.DataFrame({"order_id": data.rows.owners(), "product": names[data.rows.items]}), support
    cells = np.zeros((len(data), data.item_count), np.bool_)
    cells[data.rows.owners(), data.rows.items] = True
    return pd.DataFrame(cells, columns=names), support


def _timed(case: Case, run: Callable[[], pl.DataFrame]) -> Timing:
    seconds, found = best_of(run)
    return Timing(seconds, (len(found), round(found["support"].sum() * len(load(case.data)))))


def _mlxtend(case: Case) -> Timing:
    from mlxtend.frequent_patterns import fpgrowth

    frame, support = _frame(case)

    def run() -> pl.DataFrame:
        one_hot = frame
        if case.layout == "order lines":  # far quicker than its TransactionEncoder, or a crosstab
            (rows, orders), (columns, names) = (pd.factorize(frame[name]) for name in frame)
            cells = np.zeros((len(orders), len(names)), np.bool_)
            cells[rows, columns] = True
            one_hot = pd.DataFrame(cells, columns=names, copy=False)
        found = fpgrowth(one_hot, support, use_colnames=True)
        return pl.DataFrame({"items": list(map(list, found["itemsets"])), "support": found["support"]})

    return _timed(case, run)


def _rusket(case: Case, miner: str) -> Timing:
    import rusket

    frame, support = _frame(case)

    def run() -> pl.DataFrame:
        if case.layout == "one-hot":
            return pl.from_pandas(getattr(rusket, miner)(frame, support))
        matrix, names = rusket.from_transactions_csr(frame)  # quicker than its from_transactions
        return pl.from_pandas(getattr(rusket, miner)(matrix, support, column_names=names))

    return _timed(case, run)


def _ours(case: Case) -> Timing:
    frame, support = _frame(case)
    mining.mine(frame, min_support=support)  # compiles
    return _timed(case, lambda: mining.mine(frame, min_support=support).to_polars())


def _against_peers() -> Iterator[list[str]]:
    for case in (case for case in CASES if is_available(case.data)):
        ours = _ours(case)
        row = [f"{case.data} {case.min_count}", case.layout, f"{ours.answer[0]:,}", duration(ours.seconds)]
        peers = {
            "mlxtend": [_mlxtend],
            "rusket": [partial(_rusket, miner=name) for name in ("fpgrowth", "eclat")],
        }
        for peer, ways in peers.items():
            runs = [capped(way, case, seconds=_PEER_SECONDS) for way in ways]
            timings = [run.answer for run in runs if run.answer]
            assert all(each.answer == ours.answer for each in timings), f"{case}: {peer} has {timings}"
            seconds = min((each.seconds for each in timings), default=0)
            speedup = ratio(seconds / ours.seconds)
            row.append(f"{duration(seconds)}: {speedup}" if timings else str(runs[0].failure))
        yield row


def _same_calls() -> Iterator[list[str]]:
    from mlxtend import frequent_patterns

    frame, support = _frame(CASES[1])
    itemsets = layer.fpgrowth(frame, support, use_colnames=True)
    calls = {
        "fpgrowth": {"df": frame, "min_support": support, "use_colnames": True},
        "fpmax": {"df": frame, "min_support": support, "use_colnames": True},
        "association_rules": {"df": itemsets, "metric": "lift", "min_threshold": 1.2345},
    }
    for name, arguments in calls.items():
        getattr(layer, name)(**arguments)  # compiles
        ours, theirs = (
            best_of(partial(getattr(each, name), **arguments)) for each in (layer, frequent_patterns)
        )
        assert len(ours.answer) == len(theirs.answer)
        times = duration(ours.seconds), duration(theirs.seconds), ratio(theirs.seconds / ours.seconds)
        yield [f"`{name}`", f"{len(ours.answer):,}", *times]


def main() -> None:
    title = "From pandas to Polars"
    table(
        title, ["Data, `min_count`", "Frame", "Itemsets", "Itemsmith", "mlxtend", "rusket"], _against_peers()
    )
    if is_available("Groceries"):
        table(
            "`mining.mlxtend` on Groceries", ["Call", "Rows", "Itemsmith", "mlxtend", "Faster"], _same_calls()
        )


if __name__ == "__main__":
    main()
