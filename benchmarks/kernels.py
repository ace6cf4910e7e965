"""`mining.count` against PyFIM's C and Goethals' program, and on two threads.

Usage: python -m benchmarks.kernels [FIMI_FILE:MIN_COUNT ...]
"""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.datasets import as_lists, is_available, load
from benchmarks.harness import Timing, best_of, capped, duration, mean_ratio, ratio, table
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
}
PYFIM_TARGETS: dict[Kind, str] = {"frequent": "s", "closed": "c", "maximal": "m", "generators": "g"}
# Whole-process seconds on one core, recorded once: the program is no Python package, so it is not rerun.
NDI_SECONDS = {
    "chess": 0.26,
    "mushroom": 0.82,
    "connect": 1.06,
    "retail": 14.02,
    "T10I4D100K": 16.41,
    "BMS-WebView-1": 0.76,
}
_PEER_SECONDS = 20


def _pyfim(rows: list[list[int]], algorithm: str, target: str, min_count: int) -> Timing:
    import fim

    run = partial(getattr(fim, algorithm), rows, target=target, report="#")
    loading = best_of(lambda: run(supp=-len(rows) - 1), runs=3, enough_seconds=0.3)
    seconds, spectrum = best_of(lambda: run(supp=-min_count), runs=3, enough_seconds=0.7)
    # PyFIM drops the set of the items that are in every row, so sets with that count are not compared.
    found = sum(int(sets) for (_, support), sets in spectrum.items() if support < len(rows))
    return Timing(seconds - loading.seconds, found)


def _against_pyfim(cases: dict[str, int], alone: dict[tuple[str, Kind], Timing]) -> Iterator[list[str]]:
    ratios: dict[Kind, list[float]] = {kind: [] for kind in PYFIM_TARGETS}
    for name, min_count in cases.items():
        data, cells = load(name), []
        rows = as_lists(data)
        for kind, target in PYFIM_TARGETS.items():
            ours = alone[name, kind]
            runs = [
                capped(_pyfim, rows, algorithm, target, min_count, seconds=_PEER_SECONDS)
                for algorithm in ("fpgrowth", "eclat")
            ]
            finished = [run.answer for run in runs if run.answer]
            if not finished:
                cells.append(f"{duration(ours.seconds)}; PyFIM {runs[0].failure}")
                continue
            expected = ours.answer - (0 if kind == "maximal" else count(data, kind, min_count=len(data)))
            if any(run.answer != expected for run in finished):
                raise SystemExit(f"{name}, {kind}: we count {expected}, PyFIM {finished}")
            theirs = min(finished).seconds
            ratios[kind].append(theirs / ours.seconds)
            cells.append(f"{duration(ours.seconds)}, {duration(theirs)}: **{ratio(ratios[kind][-1], 1.5)}**")
        yield [f"{name}, {min_count}", *cells]
    yield [
        "Geometric mean",
        *(f"**{mean_ratio(values, 3)}**" if values else "" for values in ratios.values()),
    ]


def _two_threads(cases: dict[str, int], alone: dict[tuple[str, Kind], Timing]) -> Iterator[list[str]]:
    for name, min_count in cases.items():
        cells = []
        for kind in (*PYFIM_TARGETS, "non_derivable"):
            one = alone.get((name, kind))
            if one is None or one.seconds <= 0.1:
                cells.append("")
                continue
            two = best_of(partial(count, load(name), kind, min_count=min_count, threads=2))
            if two.answer != one.answer:
                raise SystemExit(f"{name}, {kind}: {one.answer} on one thread, {two.answer} on two")
            cells.append(ratio(one.seconds / two.seconds, 1.7))
        if any(cells):
            yield [name, *cells]


def main(files: list[str] | None = None) -> None:
    named = {path: int(min_count) for path, _, min_count in (file.rpartition(":") for file in files or [])}
    cases = named or {name: min_count for name, min_count in CASES.items() if is_available(name)}
    alone: dict[tuple[str, Kind], Timing] = {}
    for name, min_count in cases.items():
        for kind in (*PYFIM_TARGETS, *(["non_derivable"] if name in NDI_SECONDS and not named else [])):
            count(load(name), kind, min_count=len(load(name)) // 2 + 1)  # compiles
            alone[name, kind] = best_of(partial(count, load(name), kind, min_count=min_count, threads=1))
    table(
        "Counting on one thread: ours, PyFIM's, ratio (target: mean 3x, each 1.5x)",
        ["Data, `min_count`", *PYFIM_TARGETS],
        _against_pyfim(cases, alone),
    )
    table(
        "Non-derivable itemsets on one thread (target: 5x)",
        ["Data", "Ours", "Goethals' program, recorded", "Ratio"],
        (
            [
                name,
                duration(ours.seconds),
                duration(NDI_SECONDS[name]),
                ratio(NDI_SECONDS[name] / ours.seconds, 5),
            ]
            for (name, kind), ours in alone.items()
            if kind == "non_derivable"
        ),
    )
    table(
        "Two threads against one, cases over 0.1 s (target: 1.7x)",
        ["Data", *PYFIM_TARGETS, "non_derivable"],
        _two_threads(cases, alone),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
