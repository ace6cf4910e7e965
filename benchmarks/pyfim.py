"""`mining.count` against the quickest of several of PyFIM's algorithms, both on one thread."""

import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.datasets import as_lists
from benchmarks.harness import OUT_OF_TIME, Timing, capped, duration, ratio, table
from benchmarks.processors import best_on_one_thread, on_each_processor
from mining import Transactions, count
from mining.core.query import Kind

_TARGETS = {"frequent": "s", "closed": "c", "maximal": "m", "generators": "g"}


class Case(NamedTuple):
    make: Callable[[], Transactions]
    min_count: int


def _ours(cases: Mapping[str, Case], kinds: Sequence[Kind]) -> dict[tuple[str, Kind], Timing]:
    timings = {}
    for name, (make, min_count) in cases.items():
        data = make()
        for kind in kinds:
            # PyFIM drops the set of the items that are in every row, so that count is not compared.
            everywhere = 0 if kind == "maximal" else count(data, kind, min_count=len(data))
            run = partial(count, data, kind, min_count=min_count, threads=1)
            run()  # compiles
            seconds, found = best_on_one_thread(run, enough_seconds=0.7)
            timings[name, kind] = Timing(seconds, found - everywhere)
    return timings


def _run(rows: list[list[int]], algorithm: str, kind: Kind, min_count: int, most_seconds: float) -> Timing:
    """Less its time to load the lists. The process ends if a run takes much longer than the most."""
    import fim

    run = partial(getattr(fim, algorithm), rows, target=_TARGETS[kind], report="#")
    loading = best_on_one_thread(lambda: run(supp=-len(rows) - 1), runs=3, enough_seconds=0.1).seconds

    def search() -> dict[tuple[int, int], float]:
        signal.setitimer(signal.ITIMER_PROF, loading + most_seconds)
        return dict(run(supp=-min_count))

    seconds, spectrum = best_on_one_thread(search, runs=3, enough_seconds=0.5)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return Timing(
        seconds - loading, sum(int(n) for (_, support), n in spectrum.items() if support < len(rows))
    )


def _theirs(
    rows: list[list[int]], algorithms: Sequence[str], kind: Kind, min_count: int, most_seconds: float
) -> Timing | str:
    """The best time, or why there is none."""
    timings, why = [], "crashes"
    for algorithm in algorithms:
        timing, failure = capped(
            _run, rows, algorithm, kind, min_count, most_seconds, seconds=600, start="fork"
        )
        if timing is not None:
            timings.append(timing)
            most_seconds = min(most_seconds, 1.2 * timing.seconds + 0.1)
        elif failure == OUT_OF_TIME:
            why = f"over {most_seconds:g} s"
    return min(timings) if timings else why


def compare(
    title: str,
    cases: Mapping[str, Case],
    kinds: Sequence[Kind],
    algorithms: Sequence[str],
    most_seconds: float,
) -> None:
    """Print a table, with a row for each case and processor."""
    ours = on_each_processor(_ours, cases, kinds)
    ratios: dict[tuple[str, Kind], list[float]] = {(each, kind): [] for each in ours for kind in kinds}

    def cell(name: str, kind: Kind, theirs: Timing | str) -> str:
        parts = [theirs if isinstance(theirs, str) else duration(theirs.seconds)]
        for processor, timings in ours.items():
            seconds, found = timings[name, kind]
            parts.append(duration(seconds))
            if isinstance(theirs, str):
                continue
            if found != theirs.answer:
                raise SystemExit(f"{name}, {kind}, {processor}: we count {found}, PyFIM {theirs.answer}")
            ratios[processor, kind].append(theirs.seconds / seconds)
            parts[-1] += f" **{ratio(theirs.seconds / seconds)}**"
        return "; ".join(parts)

    def lines() -> Iterator[list[str]]:
        for name, (make, min_count) in cases.items():
            rows = as_lists(make())
            cells = (
                cell(name, kind, _theirs(rows, algorithms, kind, min_count, most_seconds)) for kind in kinds
            )
            yield [f"{name}, {min_count}", *cells]
        for processor in ours:
            means = (ratios[processor, kind] for kind in kinds)
            yield [
                f"Geometric mean, {processor}",
                *(f"**{ratio(geometric_mean(each))}**" if each else "" for each in means),
            ]

    table(
        f"{title}: PyFIM; {'; '.join(f'ours with {name}' for name in ours)}",
        ["Data, `min_count`", *kinds],
        lines(),
    )
