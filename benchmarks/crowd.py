"""50 clients that look up, export, stall, disconnect, sort and recommend, beside 1,000 event streams.

Each sort and index is built during the run. It stops with an error if a request ends in anything but its
answer or a 429 with `Retry-After`.
"""

import http.client
import multiprocessing
import random
import resource
import selectors
import shutil
import socket
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from typing import Any

import numpy as np
import psutil

from app.core.settings import Settings
from app.sample import ORDERS
from benchmarks.big import big_service, kept_job
from benchmarks.harness import duration, peak_megabytes, table
from benchmarks.serving import BusyError, Connection
from tests.service.harness import Client, until

CLIENTS, STREAMS, SECONDS = 50, 1000, 60
RULES = {"kind": "rules", "min_count": 24, "min_confidence": 0.1}
_PROBE_PAUSE = 0.02
_STALL_SECONDS = 8
_MEASURES = ("lift", "confidence", "leverage", "conviction", "jaccard", "cosine")


def _follow_and_probe(url: str, key: str, running: str, page: str) -> tuple[dict[str, list[float]], int]:
    """In a process of its own, so that the other clients' GIL is not measured. Also counts events."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    client, streams, events = Client(url, key), selectors.DefaultSelector(), 0
    request = f"GET {running}/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n\r\n".encode()
    for _ in range(STREAMS):
        stream = socket.create_connection((client.base_url.host, client.base_url.port))
        stream.sendall(request)
        assert stream.recv(2**16).startswith(b"HTTP/1.1 200")
        streams.register(stream, selectors.EVENT_READ, stream)
    client.patch(running, json={"name": "followed"})
    times: dict[str, list[float]] = {"/readyz": [], page: []}
    end = time.monotonic() + SECONDS

    def probe(path: str) -> None:
        connection = Connection(client)
        while (start := time.monotonic()) < end:
            connection.read(path)
            times[path].append(time.monotonic() - start)
            time.sleep(_PROBE_PAUSE)

    with ThreadPoolExecutor() as pool:
        probes = pool.map(probe, times)
        while time.monotonic() < end:
            for ready, _ in streams.select(0):
                text = ready.data.recv(2**16)
                assert text, "a stream was closed"
                events += text.count(b"data:")
            time.sleep(0.1)
        list(probes)
    return times, events


def _requests(
    dataset: str, rules: str, labels: list[str]
) -> dict[str, Callable[[Connection, random.Random], Any]]:
    def basket(rng: random.Random) -> dict[str, Any]:
        return {"items": rng.sample(labels, 2)}

    def export(connection: Connection, rng: random.Random, **options: Any) -> http.client.HTTPResponse:
        return connection.open(f"{rules}/export", format=rng.choice(["csv", "jsonl", "parquet"]), **options)

    def read_all(response: http.client.HTTPResponse) -> None:
        while response.read(2**20):
            pass

    def stall(connection: Connection, rng: random.Random) -> None:
        response = export(connection, rng, limit=200_000)
        time.sleep(_STALL_SECONDS)
        read_all(response)

    return {
        "Look up in the dataset": lambda connection, rng: connection.json(f"{dataset}/lookup", basket(rng)),
        "Look up in the rules": lambda connection, rng: connection.json(f"{rules}/lookup", basket(rng)),
        "Export 200,000 rules": lambda connection, rng: read_all(export(connection, rng, limit=200_000)),
        f"The same, stalled for {_STALL_SECONDS} s": stall,
        "Start a whole export, and leave": lambda connection, rng: export(connection, rng).read(2**20),
        "Sort": lambda connection, rng: connection.json(
            f"{rules}/results", sort=rng.choice("+-") + rng.choice(_MEASURES)
        ),
        "Recommend": lambda connection, rng: connection.json(
            f"{rules}/recommend", basket(rng) | {"by": rng.choice(_MEASURES[:2])}
        ),
    }


def _private_megabytes(process: psutil.Process) -> float:
    usage = process.memory_info()
    return (usage.rss - usage.shared) / 1e6


def main() -> None:
    with big_service(threads=1) as (service, dataset_id):
        client = service.admin
        job = kept_job(client, dataset_id, "crowd", **RULES)
        shutil.rmtree(service.settings["data_dir"] / "cache")
        service.stop(service.api)
        service.start_api()
        dataset, rules = f"/v1/datasets/{dataset_id}", f"/v1/jobs/{job['id']}"
        labels = [row["item"] for row in client.get(f"{dataset}/items?limit=500").json()["data"]]
        requests = _requests(dataset, rules, labels)
        sample = client.upload(ORDERS)
        running = client.submit(sample, "significance", min_count=30, samples=1_000_000)
        until(lambda: client.job(running)["progress"])
        times: dict[str, list[float]] = defaultdict(list)
        refusals: Counter[str] = Counter()
        done, private = threading.Event(), 0.0

        def work(number: int) -> None:
            rng = random.Random(number)
            while not done.is_set():
                name, start = rng.choice(list(requests)), time.monotonic()
                try:
                    with closing(Connection(client)) as connection:
                        requests[name](connection, rng)
                    times[name].append(time.monotonic() - start)
                except BusyError as error:
                    refusals[name] += 1
                    done.wait(error.retry_after)

        with (
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            probing = apart.submit(
                _follow_and_probe, service.url, client.key, f"/v1/jobs/{running}", f"{rules}/results"
            )
            until(lambda: probing.done() or client.job(running)["name"])
            crowd = [pool.submit(work, number) for number in range(CLIENTS)]
            while not all(each.done() for each in crowd):
                private = max(private, _private_megabytes(service.api))
                if probing.done():
                    done.set()
                time.sleep(0.01)
            for each in crowd:
                each.result()
            probes, events = probing.result()
        time.sleep(3)
        memory = [private, peak_megabytes(service.api.pid), _private_megabytes(service.api)]
        client.delete(f"/v1/datasets/{sample}?cascade=true")

    table(
        f"{CLIENTS} clients for {SECONDS} s on {job['summary']['result_count']:,} rules",
        ["Request", "Answered", "429", "Median", "Longest"],
        (
            [
                name,
                len(times[name]),
                refusals[name],
                *map(duration, np.quantile(times[name] or [0], [0.5, 1])),
            ]
            for name in requests
        ),
    )
    table(
        f"Meanwhile, with {events:,} events on {STREAMS:,} streams",
        ["Request", "Answered", "Median", "p99", "Longest"],
        (
            [name, len(taken), *map(duration, np.quantile(taken, [0.5, 0.99, 1]))]
            for name, taken in zip(["`/readyz`", "A page of 100 rules"], probes.values(), strict=True)
        ),
    )
    table(
        f"The API's memory in MB (budget: {Settings().api_memory_bytes / 1e6:,.0f})",
        ["Peak", "Peak with mapped files", "Afterwards"],
        [[f"{size:,.0f}" for size in memory]],
    )


if __name__ == "__main__":
    main()
