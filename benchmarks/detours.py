"""`top_k` and `expand` against a plain search for the same itemsets, on one thread."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.datasets import is_available, load
from benchmarks.harness import duration, ratio, table
from benchmarks.processors import best_on_one_thread, on_each_processor
from mining import Patterns, expand, mine
from mining.core.query import Kind

_TOP_DATA = "chess", "connect", "retail", "T10I4D100K", "BMS-WebView-1", "Online Retail", "heavy tail"
_TOP_K = 100, 10_000, 150_000, 300_000
_EXPANDED = {
    "chess": 1279,
    "mushroom": 400,
    "retail": 5,
    "T10I4D100K": 10,
    "long dense rows": 450,
    "heavy tail": 10,
}

Cells = dict[str, list[str]]  # by row


def _time(work: Callable[[], Patterns]) -> tuple[float, Patterns]:
    work()  # compiles
    return best_on_one_thread(work, runs=3, enough_seconds=3)


def _against_search(work: Callable[[], Patterns], name: str, kind: Kind) -> str:
    seconds, found = _time(work)
    plain, expected = _time(partial(mine, load(name), kind, min_count=found.summary["min_count"], threads=1))
    if len(found) != len(expected):
        raise SystemExit(f"{name}, {kind}: {len(found)} rows, and a search gives {len(expected)}")
    return f"{duration(seconds)} **{ratio(seconds / plain)}**"


def _top_k() -> Cells:
    kinds: tuple[Kind, ...] = "frequent", "closed"
    return {
        f"{name}, {kind}": [
            _against_search(partial(mine, load(name), kind, top_k=k, threads=1), name, kind) for k in _TOP_K
        ]
        for name in filter(is_available, _TOP_DATA)
        for kind in kinds
    }


def _expansions() -> Cells:
    kinds: tuple[Kind, ...] = "closed", "non_derivable", "maximal"
    return {
        f"{name}, {min_count}": [
            _against_search(
                partial(expand, mine(load(name), kind, min_count=min_count), threads=1), name, "frequent"
            )
            for kind in kinds
        ]
        for name, min_count in _EXPANDED.items()
        if is_available(name)
    }


def _print(title: str, header: list[str], work: Callable[[], Cells]) -> None:
    answers: dict[str, Any] = on_each_processor(work)
    rows = (
        [name, *map("; ".join, zip(*(cells[name] for cells in answers.values()), strict=True))]
        for name in next(iter(answers.values()))
    )
    table(f"{title}: with {'; with '.join(answers)}", header, rows)


def main() -> None:
    _print(
        "`top_k`, and its time over that of a search", ["Data, kind", *(f"Top {k:,}" for k in _TOP_K)], _top_k
    )
    header = ["Data, `min_count`", "From closed", "From non-derivable", "From maximal"]
    _print("`expand`, and its time over that of a search", header, _expansions)


if __name__ == "__main__":
    main()
