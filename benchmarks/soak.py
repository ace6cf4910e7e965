"""500 mixed jobs from 20 clients, first undisturbed and then while workers are killed at random.

It stops with an error if a request fails, a job is lost, or a result is not the library's.
"""

import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl
import psutil

from app.specs import parse_spec
from app.store.claims import MAX_ATTEMPTS
from benchmarks.datasets import baskets
from benchmarks.harness import duration, table
from benchmarks.serving import Connection, as_file, upload
from mining import Control, Transactions
from tests.service.harness import SETUPS, Client, Deployment
from tests.service.harness.deployment import family, kill
from tests.service.harness.servers import missing_servers

JOBS, CLIENTS, WORKSPACES, WORKERS = 500, 20, 4, 2
_SECONDS_BETWEEN_KILLS = 2.5  # on average; a worker takes about this long to start
_LOST_SECONDS = 180
_SPECS: list[dict[str, Any]] = [
    {"kind": "frequent", "min_count": 3},
    {"kind": "frequent", "top_k": 100, "min_length": 2},
    {"kind": "closed", "min_count": 5},
    {"kind": "maximal", "min_count": 5},
    {"kind": "generators", "min_count": 10},
    {"kind": "non_derivable", "min_count": 10},
    {"kind": "disjunction_free", "min_count": 10},
    {"kind": "rules", "min_count": 20, "min_confidence": 0.6},
    {"kind": "significance", "min_count": 30, "samples": 19, "seed": 1},
]


class Outcome(NamedTuple):
    attempts: int
    gave_up: bool  # its process was killed in every attempt


def _run_job(
    connection: Connection, dataset_id: str, spec: dict[str, Any], expected: pl.DataFrame
) -> Outcome:
    job = connection.json("/v1/jobs", {"dataset_id": dataset_id, **spec}, wait=30)
    path, deadline = f"/v1/jobs/{job['id']}", time.monotonic() + _LOST_SECONDS
    while job["finished_at"] is None:
        if time.monotonic() > deadline:
            raise SystemExit(f"A job is lost: {job}")
        job = connection.json(path, wait=30)
    if job["status"] == "failed" and (job["error"]["code"], job["attempts"]) == ("worker_lost", MAX_ATTEMPTS):
        return Outcome(job["attempts"], gave_up=True)
    if not pl.read_parquet(connection.read(f"{path}/export", format="parquet")).equals(expected):
        raise SystemExit(f"A result is not the library's: {job}")
    return Outcome(job["attempts"], gave_up=False)


def _kill_at_random(service: Deployment, workers: list[Any], stop: threading.Event) -> int:
    """In turn a pool process and a whole worker, which is then started again."""
    chooser, kills = random.Random(0), 0
    while not stop.wait(chooser.uniform(0.5, 1.5) * _SECONDS_BETWEEN_KILLS):
        victim = chooser.randrange(len(workers))
        processes = family(workers[victim])
        if kills % 2:
            kill(*processes)
            workers[victim] = service.start_worker()
        else:
            kill(chooser.choice(processes[2:]))  # after the supervisor and Celery's own
        kills += 1
    return kills


def _megabytes(*parents: psutil.Process) -> int:
    total = 0
    for process in (member for parent in parents for member in family(parent)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss  # shared pages count once
    return round(total / 1e6)


def _soak(
    service: Deployment, workers: list[Any], data: Transactions, expected: list[pl.DataFrame], killing: bool
) -> list[object]:
    accounts = [service.client() for _ in range(WORKSPACES)]
    datasets = {client.key: upload(client, as_file(data)) for client in accounts}
    outcomes: list[Outcome] = []
    memory: list[int] = []
    recording, stop = threading.Lock(), threading.Event()

    def work(number: int, client: Client) -> None:
        connection, chooser = Connection(client), random.Random(number)
        for _ in range(JOBS // CLIENTS):
            choice = chooser.randrange(len(_SPECS))
            outcome = _run_job(connection, datasets[client.key], _SPECS[choice], expected[choice])
            with recording:
                outcomes.append(outcome)
                if len(outcomes) % (JOBS // 4) == 0:
                    memory.append(_megabytes(service.api, *workers))

    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        kills = pool.submit(_kill_at_random, service, workers, stop) if killing else None
        try:
            list(pool.map(work, range(CLIENTS), accounts * (CLIENTS // WORKSPACES)))
            seconds = time.perf_counter() - started
        finally:
            stop.set()
    gave_up, retried = Counter(each.gave_up for each in outcomes), sum(each.attempts > 1 for each in outcomes)
    return [
        service.setup,
        kills.result() if kills else 0,
        gave_up[False],
        retried,
        gave_up[True],
        duration(seconds),
        ", ".join(map(str, memory)),
    ]


def _expected(data: Transactions, spec: dict[str, Any]) -> pl.DataFrame:
    return parse_spec({"dataset_id": "", **spec}).run(data, Control(), None).to_polars()


def _runs() -> Iterator[list[object]]:
    # Items that pass through a file are numbered by their text, and that order breaks ties.
    generated = baskets(3000, 200, 5, 30)
    data = Transactions.from_rows(line.split(",") for line in as_file(generated).decode().splitlines())
    expected = [_expected(data, spec) for spec in _SPECS]
    for setup in SETUPS[:1] if missing_servers() else SETUPS:
        with Deployment(setup, lease_seconds=5) as service:
            workers = [service.start(separately=True).worker]
            workers += [service.start_worker() for _ in range(WORKERS - 1)]
            for killing in False, True:
                yield _soak(service, workers, data, expected, killing)


def main() -> None:
    table(
        f"{JOBS} mixed jobs from {CLIENTS} clients on {WORKERS} workers: none lost, no request failed",
        [
            "Database",
            "Kills",
            "Equal to the library",
            "Retried",
            "Killed thrice",
            "Time",
            "MB at each quarter",
        ],
        _runs(),
    )


if __name__ == "__main__":
    main()
