"""Many clients paging at once, with the load from `wrk`, today and in release 0.1.0."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import is_available, load
from benchmarks.harness import duration, ratio, table
from benchmarks.release import Release, has_release
from benchmarks.serving import Connection, as_file, upload
from tests.service.harness import Deployment, until
from tests.service.harness.servers import missing_servers

CLIENTS = 50
_LOAD_SECONDS, _ROUNDS = 2, 3
_SCRIPT = Path(__file__).with_suffix(".lua")
_CASES = (("on", "idle"), ("random", "idle"), ("apart", "idle"), ("on", "on every core"))
_MANNERS = {"on": "in turn", "random": "at random", "apart": "at random, a filter each"}


class Load(NamedTuple):
    rate: float  # requests a second
    median: float
    p99: float


def large_case() -> tuple[str, int, int]:
    """A dataset, a count that gives millions of itemsets, and a higher one."""
    return ("chess", 1279, 2397) if is_available("chess") else ("long dense rows", 350, 450)


class _Server:
    def __init__(self, service: Deployment) -> None:
        name, low, self._high = large_case()
        self._client = service.start().admin
        connection = Connection(self._client)
        self._dataset_id = upload(self._client, as_file(load(name)))
        path, page = connection.first_page(self._dataset_id, "frequent", min_count=low)
        self._url, self._rows = f"{service.url}{path}/results", page["total"]
        self.sorted_page = connection.json(f"{path}/results", sort="-length", offset=1000)["data"]
        for client in range(CLIENTS):
            connection.read(f"{path}/results", min_count=client)
        self._wrk("on", 1)

    def under_load(self, manner: str, worker: str) -> Load:
        if worker == "idle":
            return self._wrk(manner, _LOAD_SECONDS)
        client = self._client
        job_id = client.submit(self._dataset_id, "significance", min_count=self._high, samples=1_000_000)
        until(lambda: client.job(job_id)["progress"] > 0)
        measured = self._wrk(manner, _LOAD_SECONDS)
        client.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()  # a 409 would mean that it had ended
        return measured

    def _wrk(self, manner: str, seconds: int) -> Load:
        command = ["wrk", f"-t{CLIENTS}", f"-c{CLIENTS}", f"-d{seconds}", "--timeout", "30", "-s", _SCRIPT]
        command += ["-H", f"Authorization: Bearer {self._client.key}", self._url]
        command += ["--", self._rows, CLIENTS, manner]
        output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
        *figures, failures = map(float, output.splitlines()[-1].split())
        if failures:
            raise SystemExit(f"Some requests failed:\n{output}")
        return Load(*figures)


def _rows(setup: str) -> Iterator[list[str]]:
    with ExitStack() as running:
        now, then = (_Server(running.enter_context(kind(setup))) for kind in (Deployment, Release))
        if now.sorted_page != then.sorted_page:
            raise SystemExit("The two releases give different pages")
        for manner, worker in _CASES:
            rounds = [[each.under_load(manner, worker) for each in (then, now)] for _ in range(_ROUNDS)]
            theirs, ours = map(max, zip(*rounds, strict=True))
            rates = f"{ours.rate:,.0f}", f"{theirs.rate:,.0f}", f"**{ratio(ours.rate / theirs.rate)}**"
            yield [setup, _MANNERS[manner], worker, *rates, duration(ours.median), duration(ours.p99)]


def main() -> None:
    if not (shutil.which("wrk") and has_release()):
        print("\nMany clients paging: this needs `wrk`, and the repository's history.")
        return
    setups = ["sqlite"] if missing_servers() else ["sqlite", "postgres"]
    table(
        f"{CLIENTS} clients paging, on the server's own cores",
        ["Database", "Pages", "Worker", "Requests a second", "In 0.1.0", "Ratio", "Median", "p99"],
        (row for setup in setups for row in _rows(setup)),
    )


if __name__ == "__main__":
    main()
