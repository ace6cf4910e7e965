"""`mining.count` against PyFIM's C and Goethals' program, and on two threads.

Usage: python -m benchmarks.kernels [FIMI_FILE:MIN_COUNT ...]
"""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.datasets import is_available, load
from benchmarks.harness import best_of, duration, ratio, table
from benchmarks.processors import best_on_one_thread
from benchmarks.pyfim import Case, compare
from mining import count
from mining.core.query import Kind

CASES = {
    "chess": 1279,
    "mushroom": 82,
    "connect": 30000,
    "retail": 5,
    "T10I4D100K": 10,
    "BMS-WebView-1": 36,
    "Groceries": 2,
    "Online Retail": 50,
    "long dense rows": 350,
    "heavy tail": 10,
    "million rows": 50,
    "long sparse rows": 500,
    "accident reports": 60_000,
}
KINDS: tuple[Kind, ...] = "frequent", "closed", "maximal", "generators"
# Whole-process seconds on one core, recorded once: the program is no Python package, so it is not rerun.
NDI_SECONDS = {
    "chess": 0.26,
    "mushroom": 0.82,
    "connect": 1.06,
    "retail": 14.02,
    "T10I4D100K": 16.41,
    "BMS-WebView-1": 0.76,
}
_PEER_SECONDS = 45
_LONGER = "long dense rows", "heavy tail", "million rows", "long sparse rows"  # enough work for two threads


def _non_derivable() -> Iterator[list[str]]:
    for name, theirs in NDI_SECONDS.items():
        if is_available(name):
            run = partial(count, load(name), "non_derivable", min_count=CASES[name], threads=1)
            run()  # compiles
            ours = best_on_one_thread(run).seconds
            yield [name, duration(ours), duration(theirs), ratio(theirs / ours)]


def two_threads() -> Iterator[list[str]]:
    for name in _LONGER:
        cells = []
        for kind in KINDS:
            run = partial(count, load(name), kind, min_count=CASES[name])
            one, two = (best_of(partial(run, threads=threads), runs=3) for threads in (1, 2))
            if two.answer != one.answer:
                raise SystemExit(f"{name}, {kind}: {one.answer} on one thread, {two.answer} on two")
            cells.append(ratio(one.seconds / two.seconds))
        yield [name, *cells]


def main(files: list[str] | None = None) -> None:
    named = {path: int(min_count) for path, _, min_count in (file.rpartition(":") for file in files or [])}
    chosen = named or {name: min_count for name, min_count in CASES.items() if is_available(name)}
    cases = {name: Case(partial(load, name), min_count) for name, min_count in chosen.items()}
    compare("Counting on one thread", cases, KINDS, ("fpgrowth", "eclat"), _PEER_SECONDS)
    if not named:
        header = ["Data", "Ours", "Goethals' program, recorded", "Ratio"]
        table("Non-derivable itemsets on one thread", header, _non_derivable())
        table("Two threads against one", ["Data", *KINDS], two_threads())


if __name__ == "__main__":
    main(sys.argv[1:])
