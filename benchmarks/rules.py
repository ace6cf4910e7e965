"""Association rules against PyFIM's `arules` and rusket.

Every side starts from transactions in its own form and ends with the rules and their counts in memory. PyFIM
lists only rules with one item in the consequent, and rusket only all rules, so each case has the one peer
that gives the same rules. Both sides must find as many rules, with the same sum of counts.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.datasets import as_lists, is_available, load
from benchmarks.harness import Timing, best_of, capped, duration, ratio, table
from mining import mine_rules

_PEER_SECONDS = 40
_BELOW_TIES = 1e-9  # the peers compare confidences as floats


class Case(NamedTuple):
    data: str
    min_count: int
    min_confidence: float
    peer: str


CASES = [
    Case("chess", 1918, 0.8, "PyFIM"),
    Case("mushroom", 850, 0.8, "PyFIM"),
    Case("retail", 5, 0.5, "PyFIM"),
    Case("Groceries", 2, 0.9, "PyFIM"),
    Case("heavy tail", 12, 0.3, "PyFIM"),
    Case("chess", 2490, 0.8, "rusket"),
    Case("Groceries", 4, 0.01, "rusket"),
]


def _pyfim(case: Case) -> Timing:
    import fim

    percent = 100 * (case.min_confidence - _BELOW_TIES)
    run = partial(fim.arules, as_lists(load(case.data)), -case.min_count, percent, 2, report="abh", mode="o")
    seconds, rules = best_of(run, runs=3)
    return Timing(seconds, (len(rules), sum(rule[2] for rule in rules)))


def _rusket(case: Case) -> Timing:
    import rusket

    data = load(case.data)
    matrix = csr_matrix((np.ones(len(data.rows.items), np.bool_), data.rows.items, data.rows.offsets))
    support, confidence = (case.min_count - 0.5) / len(data), case.min_confidence - _BELOW_TIES
    # Its rules take most of the time, whichever of its searches finds the itemsets.
    search = min(
        (
            best_of(partial(miner, matrix, min_support=support), runs=2)
            for miner in (rusket.fpgrowth, rusket.eclat)
        ),
        key=lambda timing: timing.seconds,
    )
    run = partial(rusket.association_rules, search.answer, len(data), min_threshold=confidence)
    seconds, rules = best_of(partial(run, return_metrics=["support", "confidence"]), runs=3)
    return Timing(search.seconds + seconds, (len(rules), int((rules["support"] * len(data)).round().sum())))


def _ours(case: Case, threads: int | None) -> Timing:
    run = partial(
        mine_rules,
        load(case.data),
        min_count=case.min_count,
        min_confidence=case.min_confidence,
        max_consequent_length=1 if case.peer == "PyFIM" else None,
        threads=threads,
    )
    run()  # compiles
    seconds, rules = best_of(run, runs=3)
    return Timing(seconds, (len(rules), rules.frame["count"].sum()))


def against_peers() -> Iterator[list[str]]:
    for case in CASES:
        if not is_available(case.data):
            continue
        one, every = _ours(case, 1), _ours(case, None)
        row = [f"{case.data} {case.min_count}", str(case.min_confidence), f"{one.answer[0]:,}"]
        row += [duration(one.seconds), duration(every.seconds), case.peer]
        theirs, failure = capped(_pyfim if case.peer == "PyFIM" else _rusket, case, seconds=_PEER_SECONDS)
        if failure:
            yield [*row, failure, "", ""]
        elif theirs.answer != one.answer:
            raise SystemExit(f"{case}: the peer has {theirs.answer}, and we have {one.answer}")
        else:
            speedups = ratio(theirs.seconds / one.seconds), ratio(theirs.seconds / every.seconds)
            yield [*row, duration(theirs.seconds), *speedups]


def main() -> None:
    header = ["Data, min_count", "Confidence", "Rules", "One thread", "All threads", "Peer", "Its time"]
    header += ["Faster, one thread", "Faster, all threads"]
    table("Rules", header, against_peers())


if __name__ == "__main__":
    main()
