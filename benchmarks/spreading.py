"""Searches through the service that outgrow a worker: in their result, and in their time.

Usage: python -m benchmarks.spreading [result] [workers]
"""

import io
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from sqlalchemy import select

from app.store.models import Job, Part
from benchmarks.datasets import is_available, load
from benchmarks.generated import dense_rows, quest
from benchmarks.harness import best_of, duration, peak_megabytes, ratio, table
from benchmarks.serving import Connection, as_file, upload
from mining import Control, Transactions, count, mine
from mining.core.arrays import Sets
from mining.kernels.counting import count_itemsets
from mining.warm import warm_main_search
from tests.service.harness import Deployment
from tests.service.harness.client import until
from tests.service.harness.deployment import COMMAND, family, kill
from tests.service.harness.servers import missing_servers

_BUDGET = 10**9
_CONNECT = {"min_count": 30_000, "max_results": 200_000_000}
_ROUNDS = 3  # of one worker and then two; each side has its best
_RARE_ITEM_PLACE = 33  # by falling count; the filter keeps the rows that hold it
SEARCHES = {
    "dense": (lambda: dense_rows(5000, 300), {"kind": "maximal", "min_count": 168, "min_length": 16}, 200),
    "sparse": (lambda: quest(200_000, 40, 10), {"kind": "closed", "min_count": 38, "min_length": 17}, 200),
}
_NAMESPACE, _NEAR, _FAR = "itemsmith-bench", "198.18.0.1", "198.18.0.2"  # a range set aside for benchmarks


def _check_rows(rows: list[dict[str, Any]]) -> None:
    """They differ, are in the default order, and have the counts that the data give."""
    data = load("connect")
    sets = Sets.from_lists(data.catalogue.resolve(row["items"]) for row in rows)
    keys = [(-row["count"], len(row["items"])) for row in rows]
    assert count_itemsets(data, sets, Control()).tolist() == [row["count"] for row in rows]
    assert keys == sorted(keys)
    assert len({tuple(row["items"]) for row in rows}) == len(rows) > 0


def _as_set(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(pl.col("items").list.join(" "), "count").sort("items")


def _large_result() -> Iterator[list[object]]:
    data = load("connect")
    frequent = np.argsort(-data.item_counts)[: (data.item_counts >= _CONNECT["min_count"]).sum()]
    item = data.catalogue.labels[int(frequent[:_RARE_ITEM_PLACE][-1])]
    with Deployment("sqlite", worker_memory_bytes=_BUDGET) as service:
        http = Connection(service.start(separately=True).admin)
        dataset_id = upload(service.admin, as_file(data))

        def timed(step: str, started: float, rows: int) -> list[object]:
            seconds, peak = time.perf_counter() - started, peak_megabytes(service.api.pid)
            return [step, f"{rows:,}", duration(seconds), f"{peak:,.0f}"]

        http.run(dataset_id, "frequent", min_count=60_000)
        started, job = time.perf_counter(), http.run(dataset_id, "frequent", **_CONNECT)
        assert job["status"] == "succeeded", job
        total, path = job["summary"]["result_count"], f"/v1/jobs/{job['id']}"
        yield timed(f"The job; {job['size_bytes'] / 1e6:,.0f} MB are stored", started, total)
        assert total == count(data, min_count=_CONNECT["min_count"])

        pages = {}
        for step, query in {
            "First page": {},
            "Last page": {"offset": total - 100},
            "A new filter": {"contains": item},
            "Its next page": {"contains": item, "offset": 100},
            "A new sort, by length": {"sort": "-length"},
            "A page from its middle": {"sort": "-length", "offset": total // 2},
        }.items():
            started, pages[step] = time.perf_counter(), http.json(f"{path}/results", **query)
            yield timed(step, started, pages[step]["total"])
            _check_rows(pages[step]["data"])
        assert [row["count"] for row in pages["First page"]["data"]] == mine(data, top_k=100).frame["count"][
            :100
        ].to_list()
        assert {row["count"] for row in pages["Last page"]["data"]} == {_CONNECT["min_count"]}
        longest = len(pages["A new sort, by length"]["data"][0]["items"])
        assert count(data, min_count=_CONNECT["min_count"], min_length=longest + 1) == 0

        started, file = time.perf_counter(), http.read(f"{path}/export", format="parquet", contains=item)
        rows = pl.read_parquet(file)
        yield timed("The filter's Parquet export", started, rows.height)
        assert _as_set(rows).equals(_as_set(mine(data, include_items=[item], **_CONNECT).to_polars()))
        started, file = time.perf_counter(), http.read(f"{path}/export", format="parquet")
        yield timed("The whole Parquet export", started, total)
        counts = pq.read_table(io.BytesIO(file), columns=["count"])["count"]
        assert len(counts) == total
        assert pl.Series(counts).is_sorted(descending=True)


@contextmanager
def _far_machine(service: Deployment) -> Iterator[dict[str, Any]]:
    """How to start a worker with its own data folder and, where we may make one, its own network."""
    settings: dict[str, Any] = {"data_dir": service.folder / "far", "threads": 1}
    inside = f"ip netns exec {_NAMESPACE}"
    if missing_servers("ip") or subprocess.run(["ip", "netns", "add", _NAMESPACE], check=False).returncode:
        yield settings
        return
    with ExitStack() as cleanup:
        cleanup.callback(subprocess.run, ["ip", "netns", "delete", _NAMESPACE], check=True)
        for command in (
            f"ip link add itemsmith-near type veth peer name far netns {_NAMESPACE}",
            f"ip address add {_NEAR}/30 dev itemsmith-near",
            "ip link set itemsmith-near up",
            f"{inside} ip address add {_FAR}/30 dev far",
            f"{inside} ip link set far up",
        ):
            subprocess.run(command.split(), check=True)
        with (service.postgres.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write(f"host all all {_FAR}/32 password\n")
        for server in service.postgres, service.redis:
            server.stop()
            server.hosts = (*server.hosts, _NEAR)
            server.start()
        urls = {
            name: service.settings[name].replace("127.0.0.1", _NEAR)
            for name in ("database_url", "broker_url")
        }
        yield settings | urls | {"program": (*inside.split(), *COMMAND, "worker")}


def _ceiling(data: Transactions, spec: dict[str, Any]) -> float:
    """What the machine gives two copies of a search that share nothing but its caches and memory."""
    copies = [data, data.select(np.arange(len(data)))]

    def at_once(searches: int) -> float:
        with ThreadPoolExecutor(searches) as pool:
            return best_of(
                lambda: list(pool.map(partial(count, threads=1, **spec), copies[:searches])), 2
            ).seconds

    return 2 * at_once(1) / at_once(2)


def _two_workers() -> Iterator[list[object]]:
    with Deployment("postgres", lease_seconds=10) as service, _far_machine(service) as far:
        print(
            f"The second worker has {'its own' if 'program' in far else 'the same'} network.", file=sys.stderr
        )
        service.command("migrate")
        service.start_api()
        service.start_worker(threads=1)
        client = service.admin

        def stored(query: Any) -> Any:
            with service.database.read() as session:
                return session.execute(query).all()

        def outcome(job_id: str) -> tuple[float, bytes, dict[str, Any]]:
            """From submit to success, by the server's clock. A long poll would use the workers' cores."""
            while not (job := client.job(job_id))["finished_at"]:
                time.sleep(2)
            began, ended = (datetime.fromisoformat(job[name]) for name in ("created_at", "finished_at"))
            seconds = (ended - began).total_seconds()
            assert job["status"] == "succeeded", job
            return seconds, sha256(Connection(client).read(f"/v1/jobs/{job_id}/export")).digest(), job

        for name, (make, spec, shorter) in SEARCHES.items():
            dataset_id, spec = upload(client, as_file(make())), {**spec, "max_results": 200_000_000}
            warm_up = {
                **spec,
                "min_count": shorter,
            }  # long enough to reach every worker, and load its kernels
            client.run(dataset_id, **warm_up)
            alone, together = [], []
            for round_number in range(_ROUNDS):
                alone.append(outcome(client.submit(dataset_id, **spec)))
                second = service.start_worker(**far)
                client.run(dataset_id, **warm_up)
                together.append(outcome(client.submit(dataset_id, **spec)))
                if round_number < _ROUNDS - 1:
                    service.stop(second)
            one, two = (min(seconds for seconds, _, _ in runs) for runs in (alone, together))
            ((parts,),) = stored(select(Job.part_count).filter_by(id=together[-1][2]["id"]))

            job_id = client.submit(dataset_id, **spec)
            time.sleep(two / 2)
            pids = [process.pid for process in family(second)]
            until(lambda pids=pids: stored(select(Part.number).where(Part.pid.in_(pids))))
            kill(*family(second))
            killed, rows_after_kill, job = outcome(job_id)
            assert {rows for _, rows, _ in alone + together} == {rows_after_kill}
            found = f"{job['summary']['result_count']:,}"
            each_round = ", ".join(ratio(a[0] / b[0]) for a, b in zip(alone, together, strict=True))
            yield [
                name,
                found,
                duration(one),
                duration(two),
                parts,
                f"**{ratio(one / two)}**",
                each_round,
                ratio(_ceiling(make(), SEARCHES[name][1] | {"min_count": shorter})),
                duration(killed),
            ]


def main(*topics: str) -> None:
    warm_main_search()  # a worker that compiles it goes on to compile the rest, beside its jobs
    if "result" in (topics or ["result"]) and is_available("connect"):
        table(
            f"connect at min_count {_CONNECT['min_count']:,}, with a worker budget of {_BUDGET / 1e9:g} GB",
            ["Step", "Rows", "Time", "API's peak so far, MB"],
            _large_result(),
        )
    if "workers" in (topics or ["workers"]) and not missing_servers():
        table(
            "Workers of one thread, on PostgreSQL and Redis; all runs give the same file",
            [
                "Search",
                "Rows",
                "One worker",
                "Two",
                "Parts",
                "Speed-up",
                "In each round",
                "Of two separate searches",
                "Two, one killed halfway",
            ],
            _two_workers(),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
