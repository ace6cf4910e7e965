"""Hundreds of millions of order lines, through the service.

Usage: python -m benchmarks.scale [memory [MILLIONS]] [speed [MILLIONS]]
"""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import psutil

from benchmarks.harness import Timing, capped, duration, peak_megabytes, ratio, table
from benchmarks.orders import CONTEXT, LINES_AN_ORDER, write_orders
from benchmarks.serving import Connection
from tests.service.harness import Deployment
from tests.service.harness.deployment import family

_MILLIONS = {"memory": 300.0, "speed": 100.0}
_PIECES = 30
_SUPPORT = 0.0005
_BUDGET_BYTES = 8 * 10**9
_GLANCE_SECONDS = 0.05
_PEER_SECONDS, _PEER_GIGABYTES = 600, 16
_COLUMNS = {"layout": "long", "transaction_column": "order_id", "item_column": "product_id"}
_JOBS: dict[str, tuple[str, dict[str, Any]]] = {
    "`frequent`, which builds the local copy": ("frequent", {}),
    "`frequent` again": ("frequent", {}),
    "`closed`": ("closed", {}),
    "`rules`": ("rules", {"min_confidence": 0.2}),
    "`frequent` in the last half year, by `where`": ("frequent", {"where": ["date>=2025-07-01"]}),
    "`frequent`, `with_context`": ("frequent", {"with_context": True}),
}


class Usage(NamedTuple):
    seconds: float
    private_bytes: int
    resident_bytes: int  # with mapped files, once for each process that has them


def _watched(service: Deployment, work: Callable[[], Any]) -> tuple[Any, Usage]:
    """The peaks are of the sum over all the service's processes."""
    private = resident = 0
    with ThreadPoolExecutor(1) as pool:
        start = time.perf_counter()
        running = pool.submit(lambda: (work(), time.perf_counter() - start))
        while not resident or not wait([running], _GLANCE_SECONDS).done:
            with suppress(psutil.NoSuchProcess):
                sizes = [process.memory_info() for process in family(service.api)]
                private = max(private, sum(size.rss - size.shared for size in sizes))
                resident = max(resident, sum(size.rss for size in sizes))
    answer, seconds = running.result()
    return answer, Usage(seconds, private, resident)


def _shown(*usages: Usage) -> list[str]:
    seconds, *sizes = zip(*usages, strict=True)
    return [duration(sum(seconds)), *(f"{max(each) / 1e9:.2f} GB" for each in sizes)]


def _growing(lines: int) -> Iterator[list[str]]:
    with Deployment("sqlite", worker_memory_bytes=_BUDGET_BYTES) as service:
        client, file, size = service.start().admin, service.folder / "orders.csv", lines // _PIECES
        options, usages, sent = _COLUMNS | CONTEXT, [], 0
        for start in range(0, size * _PIECES, size):
            sent += write_orders(file, range(start, start + size), lines // 365).stat().st_size
            dataset, usage = _watched(service, partial(Connection(client).upload, file, **options))
            options, usages = {"append_to": dataset["id"]}, [*usages, usage]
        stored = sum(each["size_bytes"] for each in client.all_of("/v1/datasets"))
        yield ["The first piece", "", *_shown(usages[0])]
        yield ["The last piece", "", *_shown(usages[-1])]
        outcome = f"{sent / 1e9:.1f} GB sent, {stored / 1e9:.1f} GB stored"
        yield [f"All {_PIECES}: {dataset['transaction_count']:,} orders", outcome, *_shown(*usages)]
        for name, (kind, spec) in _JOBS.items():
            run = partial(Connection(client).run, dataset["id"], kind, min_support=_SUPPORT, **spec)
            job, usage = _watched(service, run)
            outcome = (
                f"`{job['error']['code']}`" if job["error"] else f"{job['summary']['result_count']:,} rows"
            )
            yield [name, outcome, *_shown(usage)]
        copies = sum(path.stat().st_size for path in (service.folder / "data/datasets").glob("*/*"))
        yield ["The local copy", f"{copies / 1e9:.1f} GB on disk", "", "", ""]


def _rusket(file: Path, orders: int, min_count: int) -> tuple[Timing, float]:
    """Its quickest way here: `FPMiner` takes a quarter longer, and `eclat` over twenty times as long."""
    import pandas  # noqa: F401 - it would be imported while the clock runs
    import rusket

    start, support = time.perf_counter(), (min_count - 0.5) / orders  # clear of rounding
    lines = pl.read_csv(file, schema={"order_id": pl.Int64, "product_id": pl.Int32})
    matrix, names = rusket.from_transactions_csr(
        lines, chunk_size=len(lines)
    )  # chunks would cut orders in two
    del lines
    found = rusket.fpgrowth(matrix, support, column_names=names)
    seconds = time.perf_counter() - start
    return Timing(seconds, (len(found), int(np.rint(found["support"] * orders).sum()))), peak_megabytes()


def _against_rusket(lines: int) -> Iterator[list[str]]:
    with Deployment("sqlite") as service:
        file, client = write_orders(service.folder / "orders.csv", range(lines)), service.start().admin
        connection, min_count = Connection(client), round(lines / LINES_AN_ORDER * _SUPPORT)
        connection.first_page(client.upload([["tea", "jam"], ["tea"]]), "frequent", min_count=1)
        dataset, reading = _watched(service, partial(connection.upload, file, **_COLUMNS))
        mine = partial(connection.first_page, dataset["id"], "frequent", min_count=min_count)
        (path, _), mining = _watched(service, mine)
        counts = pl.read_parquet(connection.read(f"{path}/export", format="parquet"), columns=["count"])[
            "count"
        ]
        service.stop(service.api)
        yield ["Itemsmith: upload", *_shown(reading)[:2], ""]
        yield [f"Itemsmith: job, of {len(counts):,} rows", *_shown(mining)[:2], ""]
        yield ["Itemsmith: both", *_shown(reading, mining)[:2], ""]
        arguments = file, dataset["transaction_count"], min_count
        answer, failure = capped(_rusket, *arguments, seconds=_PEER_SECONDS, gigabytes=_PEER_GIGABYTES)
        if answer is None:
            raise SystemExit(f"rusket: {failure}")
        (seconds, found), megabytes = answer
        assert found == (len(counts), counts.cast(int).sum()), f"rusket has {found}"
        slower = ratio(seconds / (reading.seconds + mining.seconds))
        yield ["rusket", duration(seconds), f"{megabytes / 1e3:.2f} GB", f"**{slower}**"]


def main(arguments: list[str]) -> None:
    chosen: dict[str, float] = {}
    for argument in arguments:
        name = argument if argument in _MILLIONS else next(reversed(chosen))
        chosen[name] = _MILLIONS.get(argument) or float(argument)
    for name, millions in (chosen or _MILLIONS).items():
        lines = int(millions * 10**6)
        if name == "memory":
            header = ["Step", "Outcome", "Time", "Peak memory", "With mapped files"]
            table(f"{lines:,} order lines with context, appended in pieces", header, _growing(lines))
        else:
            header = ["", "Time", "Peak memory", "Times as long"]
            table(f"{lines:,} order lines, from a file to the first page", header, _against_rusket(lines))


if __name__ == "__main__":
    main(sys.argv[1:])
