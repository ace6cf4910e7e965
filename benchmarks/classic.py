"""The textbook algorithms against their namesakes in PyFIM and mlxtend, and the two summaries.

Every side runs on one thread, from data already in its own form. PyFIM and we only count, so that the search
is measured and not the making of Python objects; mlxtend cannot, so against it we list the rows too.
"""

from collections.abc import Iterator
from functools import partial

import fim
import numpy as np
import pandas as pd
from mlxtend import frequent_patterns

from benchmarks.datasets import as_lists, is_available, load
from benchmarks.harness import Timing, best_of, capped, duration, ratio, table
from mining import count, mine, summarize

CASES = {
    "chess": 1918,
    "mushroom": 813,
    "connect": 54046,
    "retail": 200,
    "T10I4D100K": 100,
    "BMS-WebView-1": 60,
}
# Thresholds at which mlxtend ends in seconds, and its Apriori fits in memory.
MLXTEND_CASES = {"chess": 2400, "mushroom": 2000, "Groceries": 30, "BMS-WebView-1": 400}
_MLXTEND_SECONDS = 15


def _ours(name: str, min_count: int, algorithm: str, listed: bool = False) -> Timing:
    kind = "closed" if algorithm == "charm" else "frequent"
    run = partial(mine if listed else count, load(name), kind, algorithm=algorithm, threads=1)
    run(min_count=min_count)  # compiles
    seconds, answer = best_of(lambda: run(min_count=min_count), runs=3)
    found = len(answer) if listed else answer
    assert found == count(load(name), kind, min_count=min_count), f"{algorithm} and auto differ on {name}"
    return Timing(seconds, found)


def against_pyfim() -> Iterator[list[str]]:
    for name in filter(is_available, CASES):
        data, min_count = load(name), CASES[name]
        rows = as_lists(data)
        dropped = (
            2 ** int((data.item_counts == len(data)).sum()) - 1
        )  # PyFIM omits sets that are in every row
        for algorithm in "apriori", "fpgrowth", "eclat":
            ours = _ours(name, min_count, algorithm)
            theirs = best_of(partial(getattr(fim, algorithm), rows, supp=-min_count, report="#"), runs=3)
            assert sum(theirs.answer.values()) + dropped == ours.answer, f"PyFIM differs on {name}"
            slower = ratio(ours.seconds / theirs.seconds)
            yield [f"{name} {min_count}", algorithm, duration(ours.seconds), duration(theirs.seconds), slower]


def _mlxtend(name: str, min_count: int, algorithm: str) -> Timing:
    data = load(name)
    cells = np.zeros((len(data), data.item_count), bool)
    cells[np.repeat(np.arange(len(data)), np.diff(data.rows.offsets)), data.rows.items] = True
    frame, support = pd.DataFrame(cells), (min_count - 0.5) / len(data)  # it can lose sets on the threshold
    return best_of(
        lambda: len(getattr(frequent_patterns, algorithm)(frame, support)), runs=2, enough_seconds=1
    )


def against_mlxtend() -> Iterator[list[str]]:
    for name in filter(is_available, MLXTEND_CASES):
        min_count = MLXTEND_CASES[name]
        for algorithm in "apriori", "fpgrowth":
            ours = _ours(name, min_count, algorithm, listed=True)
            theirs, failure = capped(_mlxtend, name, min_count, algorithm, seconds=_MLXTEND_SECONDS)
            start = [f"{name} {min_count}", algorithm, duration(ours.seconds)]
            if failure:
                yield [*start, failure, ""]
            else:
                assert theirs.answer == ours.answer, f"mlxtend differs on {name}"
                yield [*start, duration(theirs.seconds), ratio(theirs.seconds / ours.seconds)]


def on_diffsets() -> Iterator[list[str]]:
    for name in filter(is_available, CASES):
        times = (duration(_ours(name, CASES[name], algorithm).seconds) for algorithm in ("declat", "charm"))
        yield [f"{name} {CASES[name]}", *times]


def summaries() -> Iterator[list[object]]:
    for name in filter(is_available, ("mushroom", "chess", "retail", "Groceries")):
        for method in "compression", "max_entropy":
            run = partial(summarize, load(name), method, threads=1)
            run(max_patterns=1)  # compiles
            seconds, found = best_of(run, runs=1)
            share = found.details["bits_after"] / found.details["bits_before"]
            yield [
                name,
                method,
                duration(seconds),
                len(found),
                found.details["stopped_because"],
                f"{share:.1%}",
            ]


def main() -> None:
    table(
        "Classic algorithms against PyFIM",
        ["Data", "Algorithm", "Ours", "PyFIM", "Our time over theirs"],
        against_pyfim(),
    )
    table(
        "Classic algorithms against mlxtend",
        ["Data", "Algorithm", "Ours", "mlxtend", "Speed-up"],
        against_mlxtend(),
    )
    table("The algorithms on diffsets", ["Data", "declat", "charm"], on_diffsets())
    table(
        "Summaries with default settings",
        ["Data", "Method", "Time", "Itemsets", "Stopped because", "Size after"],
        summaries(),
    )


if __name__ == "__main__":
    main()
