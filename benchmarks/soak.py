"""10,000 jobs of every kind from 20 clients, while one of two workers is killed again and again.

It stops with an error if a request fails, a job is lost, or a result is not the library's. Memory is that of
the API and of the worker that is spared, since a kill would hide a leak.

Usage: python -m benchmarks.soak [JOBS [SET-UP]]
"""

import json
import random
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import psutil

from app.specs import SPECS, parse_spec
from app.specs.base import SourceJob
from app.store.claims import MAX_ATTEMPTS
from benchmarks.generated import baskets
from benchmarks.harness import table
from benchmarks.serving import Connection, as_file, upload
from mining import Control, Patterns, Transactions
from tests.service.harness import SETUPS, Client, Deployment
from tests.service.harness.deployment import family, kill
from tests.service.harness.servers import missing_servers

JOBS, CLIENTS, WORKSPACES = 10_000, 20, 4
_JOBS_BETWEEN_KILLS = 60  # on average
_JOBS_BETWEEN_SAMPLES = 50  # of memory
_WAITS_UNTIL_LOST = 10  # of 30 seconds
# A source is named by its kind.
_SPECS: list[dict[str, Any]] = [
    {"kind": "frequent", "min_count": 3},
    {"kind": "frequent", "top_k": 100, "min_length": 2},
    {"kind": "closed", "min_count": 5},
    {"kind": "maximal", "min_count": 5},
    {"kind": "generators", "min_count": 10},
    {"kind": "non_derivable", "min_count": 10},
    {"kind": "disjunction_free", "min_count": 10},
    {"kind": "rules", "min_count": 15, "min_confidence": 0.6},
    {"kind": "significance", "min_count": 30, "samples": 19, "seed": 1},
    {"kind": "threshold_scan", "min_count": 20, "time_limit": 600},
    {"kind": "summarize", "max_patterns": 2, "min_count": 30},
    {"kind": "bundles", "max_bundles": 2, "max_length": 2},
    {"kind": "contrast", "group": ["length>=6"], "min_count": 30},
    {"kind": "expand", "source_job_id": "closed"},
    {"kind": "recount", "source_job_id": "rules"},
    {"kind": "recommend", "source_job_id": "rules", "limit": 1},
]


class Case(NamedTuple):
    spec: dict[str, Any]
    expected: pl.DataFrame


def _library_results(data: Transactions) -> list[pl.DataFrame]:
    assert {spec["kind"] for spec in _SPECS} == SPECS.keys(), "a kind of job is missing"
    by_kind: dict[str, Patterns] = {}
    frames = []
    for spec in _SPECS:
        found = by_kind.get(spec.get("source_job_id", ""))
        source = found and SourceJob("", found, lambda found=found: found, lambda: data, True)
        by_kind[spec["kind"]] = parse_spec({"dataset_id": "", **spec}).run(data, Control(), source)
        frames.append(by_kind[spec["kind"]].to_polars().cast({pl.Enum: pl.String}))
        assert len(frames[-1]), spec
    return frames


def _cases(client: Client, data: Transactions, expected: list[pl.DataFrame]) -> Iterator[Case]:
    dataset_id, by_kind = upload(client, as_file(data)), {}
    for spec, rows in zip(_SPECS, expected, strict=True):
        sent = {"dataset_id": dataset_id, **spec}
        if "source_job_id" in spec:
            sent["source_job_id"] = by_kind[spec["source_job_id"]]
        by_kind[spec["kind"]] = client.run(**sent)["id"]
        yield Case(sent, rows)


def _request(client: Client, path: str, body: object = None, **parameters: Any) -> bytes:
    with closing(Connection(client)) as connection:
        return connection.read(path, body, **parameters)


def _run_job(client: Client, case: Case) -> dict[str, Any]:
    job = json.loads(_request(client, "/v1/jobs", case.spec, wait=30))
    path = f"/v1/jobs/{job['id']}"
    for _ in range(_WAITS_UNTIL_LOST):
        job = job if job["finished_at"] else json.loads(_request(client, path, wait=30))
    if job["status"] == "failed" and (job["error"]["code"], job["attempts"]) == ("worker_lost", MAX_ATTEMPTS):
        return job
    if job["status"] != "succeeded":
        raise SystemExit(f"A job is lost or has failed: {job}")
    if not pl.read_parquet(_request(client, f"{path}/export", format="parquet")).equals(case.expected):
        raise SystemExit(f"A result is not the library's: {job}")
    return job


def _kill_at_random(service: Deployment, ended: Sequence[object], stop: threading.Event) -> int:
    """Twice a pool process, then the whole worker, which is started again; and so on."""
    rng, kills, victim = random.Random(0), 0, service.worker
    while True:
        due = len(ended) + rng.uniform(0.5, 1.5) * _JOBS_BETWEEN_KILLS
        while len(ended) < due:
            if stop.wait(0.05):
                return kills
        processes = family(victim)
        if (kills := kills + 1) % 3:
            kill(rng.choice(processes[2:]))  # after the supervisor and Celery's own
        else:
            kill(*processes)
            victim = service.start_worker()


def _megabytes(parent: psutil.Process) -> float:
    total = 0
    for process in family(parent):
        with suppress(psutil.NoSuchProcess):
            total += (usage := process.memory_info()).rss - usage.shared
    return total / 1e6


def _soak(service: Deployment, data: Transactions, expected: list[pl.DataFrame], jobs: int) -> list[object]:
    spared = service.start(separately=True).worker
    service.start_worker()
    accounts = [service.client() for _ in range(WORKSPACES)]
    cases = {client.key: list(_cases(client, data, expected)) for client in accounts}
    ended: list[tuple[str, int]] = []
    memory: list[tuple[float, float]] = []
    stop = threading.Event()

    def work(number: int, client: Client) -> None:
        rng = random.Random(number)
        try:
            for _ in range(jobs // CLIENTS):
                job = _run_job(client, rng.choice(cases[client.key]))
                ended.append((job["status"], job["attempts"]))
                if len(ended) % _JOBS_BETWEEN_SAMPLES == 0:
                    memory.append((_megabytes(service.api), _megabytes(spared)))
                    print(f"{len(ended):,}", end="\r", file=sys.stderr)
                if stop.is_set():
                    return
        except BaseException:
            stop.set()
            raise

    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        kills = pool.submit(_kill_at_random, service, ended, stop)
        try:
            list(pool.map(work, range(CLIENTS), accounts * (CLIENTS // WORKSPACES)))
        finally:
            stop.set()
    succeeded, retried = (
        sum(status == "succeeded" for status, _ in ended),
        sum(tries > 1 for _, tries in ended),
    )
    levels = (
        ", ".join(f"{median(quarter):.0f}" for quarter in np.array_split(sizes, 4))
        for sizes in np.transpose(memory)
    )
    return [service.setup, kills.result(), f"{succeeded:,}", retried, len(ended) - succeeded, *levels]


def _runs(jobs: int, setups: Sequence[str]) -> Iterator[list[object]]:
    # Items that pass through a file are numbered by their text, and that order breaks ties.
    generated = baskets(1000, 100, 4, 10)
    data = Transactions.from_rows(line.split(",") for line in as_file(generated).decode().splitlines())
    expected = _library_results(data)
    for setup in setups:
        with Deployment(setup, lease_seconds=10) as service:
            yield _soak(service, data, expected, jobs)


def main(jobs: str = str(JOBS), *setups: str) -> None:
    table(
        f"{int(jobs):,} jobs of all kinds from {CLIENTS} clients: none lost, no request failed",
        [
            "Database",
            "Kills",
            "Equal to the library",
            "Retried",
            "Killed thrice",
            "API, MB in each quarter",
            "Worker",
        ],
        _runs(int(jobs), setups or (SETUPS[:1] if missing_servers() else SETUPS)),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
