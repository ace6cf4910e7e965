"""What one long search would gain from 8 and 64 workers, worked out on one core.

The search runs once, and pauses often to note its position, its processor time and its rows.
PostgreSQL is timed as it hands out parts and takes blocks. Then the parts are played on a clock, with the
workers' own rules for pausing and dividing. Claims, endings and blocks pass through the database one by one.

Usage: python -m benchmarks.fleet [dense] [sparse]
"""

import heapq
import sys
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import polars as pl

from app.core.settings import Settings
from app.store import claims, jobs
from app.store.blocks import encode_blocks
from app.store.models import Dataset
from app.store.results import write_blocks
from app.store.runs import RunWriter, histograms, read_run, runs_of
from app.store.setup import set_up
from benchmarks.generated import dense_rows, quest
from benchmarks.harness import duration, ratio, table
from mining import Control, Transactions
from mining.core.query import Query
from mining.itemsets.search import prepare
from mining.itemsets.shifts import Shift, work_shift
from mining.itemsets.spans import WHOLE, Position, Span, divide
from mining.kernels.arranged import as_frame
from mining.kernels.listings import in_default_order
from mining.results.merging import Layout
from tests.service.harness import Deployment
from tests.service.harness.servers import missing_servers
from worker.runners import pacing
from worker.runners.merge import FEWEST_RANGE_ROWS

_WAKING_SECONDS = 0.1  # from a wake-up to a mapped dataset, beside preparing the search
_SAMPLE_RUNS, _SAMPLE_ROWS = 200, 2_000_000
_SECONDS = 600
_SEARCHES = {
    "dense": (lambda: dense_rows(5000, 300), Query("maximal", 95, min_length=19)),
    "sparse": (lambda: quest(100_000, 40, 10), Query("closed", 4, min_length=22)),
}


class Profile(NamedTuple):
    positions: list[Position]
    seconds: list[float]  # up to each position
    rows: list[int]  # likewise
    preparing: float
    sample: pl.DataFrame  # of its rows, in the default order


class Costs(NamedTuple):
    """In seconds."""

    claim: float
    ending: float
    added_part: float
    stored_row: float  # in the database
    run_row: float  # on a worker, to compress it
    merged_row: float  # on a worker, to read, merge and compress it
    planned_run: float  # to read its histogram and place its rows
    opened_run: float  # by each range that reads from it


def profile_of(data: Transactions, query: Query) -> Profile:
    control = Control(1)
    kept: deque[pl.DataFrame] = deque(maxlen=4000)
    shift = Shift(lambda _: True, 2**30, lambda _, rows: kept.append(as_frame(rows, control)))
    work_shift(
        prepare(data, query, control), data, query, [WHOLE], shift, control, 2**62
    )  # loads the kernels
    started, search = time.process_time(), prepare(data, query, control)
    preparing, rest = time.process_time() - started, [WHOLE]
    positions, seconds, rows = [WHOLE.start], [0.0], [0]
    while rest:
        started = time.process_time()
        rest, found, _ = work_shift(search, data, query, rest, shift, control, 2**62)
        positions.append(rest[0].start if rest else WHOLE.end)
        seconds.append(seconds[-1] + time.process_time() - started)
        rows.append(rows[-1] + found)
    return Profile(positions, seconds, rows, preparing, in_default_order(pl.concat(kept))[-_SAMPLE_ROWS:])


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def costs_on_postgres(sample: pl.DataFrame) -> Costs:
    with Deployment("postgres") as site:
        database, settings, control = site.database, Settings(api_key=site.key), Control(1)
        set_up(settings, database)
        database = type(database)(Settings(database_url=site.settings["database_url"]), durable=False)
        with database.write() as session:
            numbers = dict.fromkeys(["transaction_count", "item_count", "size_bytes"], 1)
            dataset = Dataset(workspace="default", name="", layout="", sha256="", report={}, **numbers)
            session.add(dataset)
            session.flush()
            spec = {"dataset_id": dataset.id, "kind": "maximal", "time_limit": 600}
            job_id = jobs.add_job(session, "default", spec, None, settings).id
        names, held = map(str, count()), []

        def claim() -> None:
            with database.write() as session:
                held.append(claims.claim_part(session, next(names), settings))

        def end(added: int, writer: RunWriter | None = None) -> None:
            with database.write() as session:
                part = claims.NewPart({"listing": 0, "spans": [[[-100] * 12, [-99]]]}, 0)
                job = claims.finish(session, held.pop(), 0, lambda _: [part] * added)
                if writer:
                    writer.record(session, job)

        claim()
        added_part = _seconds(lambda: end(128)) / 128
        for _ in range(63):
            claim()
        claiming, ending = [], []
        for number in range(_SAMPLE_RUNS):
            claiming.append(_seconds(claim))
            writer = RunWriter(database, held[-1], control)
            writer.write(0, [number], sample.gather_every(_SAMPLE_RUNS, number), 64)
            ending.append(_seconds(lambda writer=writer: end(1, writer)))

        runs, blocks = runs_of(database, job_id, 0), []
        compressing = _seconds(lambda: blocks.extend(encode_blocks(sample)))
        storing = _seconds(
            lambda: write_blocks(database, held[-1], held[-1].token, enumerate(blocks), control)
        )
        edges = np.linspace(0, sample.height, 129).astype(int)
        planning = _seconds(lambda: Layout(lambda: histograms(database, runs, control)).cuts(edges))
        opening = _seconds(lambda: [list(read_run(database, run, 0, 1, control)) for run in runs])
        merging = _seconds(
            lambda: in_default_order(
                pl.concat(rows for run in runs for rows in read_run(database, run, 0, run.row_count, control))
            )
        )
        database.close()
    by_row = (each / sample.height for each in (storing, compressing, merging + compressing))
    return Costs(
        float(np.median(claiming)),
        float(np.median(ending)),
        added_part,
        *by_row,
        planning / len(runs),
        opening / len(runs),
    )


class Outcome(NamedTuple):
    seconds: float
    searching: float
    parts: int
    database_seconds: float


class _Play:
    """Each worker is a generator that yields how long it is busy."""

    def __init__(self, profile: Profile, costs: Costs, workers: int) -> None:
        self.profile, self.costs, self.workers = profile, costs, workers
        self.rng = np.random.default_rng(0)
        self.now = self.database_free = self.database_seconds = 0.0
        self.waiting, self.open, self.parts, self.runs = deque([[WHOLE]]), 1, 0, 0

    def in_database(self, seconds: float) -> float:
        self.database_free = max(self.database_free, self.now) + seconds
        self.database_seconds += seconds
        return self.database_free - self.now

    def searcher(self) -> Iterator[float]:
        profile, costs, is_ready = self.profile, self.costs, False
        while self.open:
            if not self.waiting:
                yield pacing.STANDBY_SECONDS
                continue
            spans, self.parts = self.waiting.popleft(), self.parts + 1
            shortest = (
                pacing.first_seconds(profile.preparing, profile.seconds[-1])
                if spans == [WHOLE]
                else pacing.soonest_seconds(self.workers)
            )
            yield self.in_database(costs.claim)
            yield 0 if is_ready else _WAKING_SECONDS + profile.preparing
            is_ready = True
            rest, rows = yield from self.shift(spans, shortest)
            yield rows * costs.run_row
            yield self.in_database(rows * costs.stored_row)
            yield self.in_database(costs.ending)
            shares = divide(rest, pacing.shares_wanted(self.open - 1, self.workers)) if rest else []
            self.open, self.runs = self.open + len(shares) - 1, self.runs + (rows > 0)
            self.waiting += shares
            self.in_database(len(shares) * costs.added_part)

    def shift(self, spans: list[Span], shortest: float) -> Generator[float, None, tuple[list[Span], int]]:
        positions, seconds, found = self.profile[:3]
        started, glance, rows = self.now, shortest, 0
        for number, span in enumerate(spans):
            first, end = (bisect_left(positions, bound) for bound in span)
            for step in range(first, end):
                if (worked := self.now - started) >= glance:
                    glance = worked + pacing.glance_seconds(self.open, self.workers)
                    is_hungry = pacing.should_divide(self.open, self.workers, worked, self.rng.random())
                    if is_hungry or worked >= pacing.LONGEST_SECONDS:
                        return [Span(positions[step], span.end), *spans[number + 1 :]], rows
                rows += found[step + 1] - found[step]
                yield seconds[step + 1] - seconds[step]
        return [], rows

    def merger(self, ranges: list[float]) -> Iterator[float]:
        costs = self.costs
        while ranges:
            rows = ranges.pop()
            yield self.in_database(costs.claim)
            yield self.runs * costs.opened_run + rows * costs.merged_row
            yield self.in_database(rows * costs.stored_row + costs.ending)

    def until_done(self, workers: list[Iterator[float]]) -> None:
        events = [(self.now, number) for number in range(len(workers))]
        while events:
            self.now, number = heapq.heappop(events)
            if (seconds := next(workers[number], None)) is not None:
                heapq.heappush(events, (self.now + seconds, number))

    def outcome(self) -> Outcome:
        costs, total = self.costs, self.profile.rows[-1]
        self.until_done([self.searcher() for _ in range(self.workers)])
        searching, ranges = self.now, pacing.ranges_wanted(total // FEWEST_RANGE_ROWS, self.workers)
        self.now += (
            self.runs * costs.planned_run + ranges * costs.added_part + 2 * (costs.claim + costs.ending)
        )
        left = [total / ranges] * ranges
        self.until_done([self.merger(left) for _ in range(self.workers)])
        return Outcome(self.now, searching, self.parts + ranges + 2, self.database_seconds)


def report(name: str, profile: Profile, costs: Costs) -> None:
    rates = [
        duration(costs.claim),
        duration(costs.ending),
        f"{1e-6 / costs.stored_row:.1f} million a second",
        f"{1e-6 / costs.merged_row:.1f} million a second",
        duration(costs.planned_run),
        duration(costs.opened_run),
    ]
    steps = [
        "A claim",
        "A part's end",
        "Rows stored",
        "Rows merged, by a worker",
        "Placing a run",
        "Opening a run",
    ]
    table("PostgreSQL, with 128 parts open", steps, [rates])
    stretch = _SECONDS / profile.seconds[-1]
    stretched = profile._replace(seconds=[each * stretch for each in profile.seconds])

    def rows(profile: Profile) -> Iterator[list[object]]:
        alone = _Play(profile, costs, 1).outcome().seconds
        for workers in 2, 8, 64, 256:
            seconds, searching, parts, busy = _Play(profile, costs, workers).outcome()
            times = map(duration, (searching, seconds - searching, busy))
            yield [f"{profile.seconds[-1]:.0f} s", workers, parts, *times, f"**{ratio(alone / seconds)}**"]

    table(
        f"The {name} search, with {profile.rows[-1]:,} rows: as measured, and stretched to ten minutes",
        ["On one core", "Workers", "Parts", "Searching", "Merging", "The database is busy for", "Speed-up"],
        chain(rows(profile), rows(stretched)),
    )


def main(*names: str) -> None:
    for name in () if missing_servers() else names or _SEARCHES:
        make, query = _SEARCHES[name]
        profile = profile_of(make(), query)
        report(name, profile, costs_on_postgres(profile.sample))


if __name__ == "__main__":
    main(*sys.argv[1:])
