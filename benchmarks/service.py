"""From submitting a job to its first page, against miners that run in the caller's process."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import psutil
from scipy.sparse import csr_matrix

from app.sample import ORDERS
from benchmarks.datasets import baskets, is_available, load
from benchmarks.harness import Timing, best_of, capped, duration, peak_megabytes, ratio, table
from benchmarks.serving import Connection, as_file, upload
from mining.core.arrays import Sets
from tests.service.harness import SETUPS, Client, Deployment
from tests.service.harness.deployment import family
from tests.service.harness.servers import missing_servers

CASES = [
    ("chess", "frequent", 1279),
    ("chess", "closed", 1279),
    ("mushroom", "frequent", 400),
    ("connect", "frequent", 47000),
    ("retail", "frequent", 5),
    ("BMS-WebView-1", "frequent", 35),
    ("heavy tail", "frequent", 8),
]
# mlxtend needs minutes for these, so it runs only on the small case.
PEERS = {
    "frequent": ["pyfim fpgrowth", "pyfim eclat", "rusket fpgrowth", "rusket eclat"],
    "closed": ["pyfim fpgrowth", "pyfim eclat"],
}
_PEER_SECONDS = 25


def _peer_call(peer: str, rows: Sets, kind: str, min_count: int) -> Callable[[], Any]:
    """Each peer gets its input ready-made, in the form that suits it."""
    library, algorithm = peer.split()
    matrix = csr_matrix((np.ones(len(rows.items), np.bool_), rows.items, rows.offsets))
    support = (min_count - 0.5) / matrix.shape[0]  # clear of rounding, which loses them sets on the threshold
    if library == "rusket":
        import rusket

        return partial(getattr(rusket, algorithm), matrix, min_support=support)
    if library == "pyfim":
        import fim

        lists = [items.tolist() for items in np.split(rows.items, rows.offsets[1:-1])]
        return partial(getattr(fim, algorithm), lists, target=kind[0].replace("f", "s"), supp=-min_count)
    import pandas as pd
    from mlxtend import frequent_patterns

    return partial(getattr(frequent_patterns, algorithm), pd.DataFrame(matrix.toarray()), min_support=support)


def _fingerprint(counts: np.ndarray, transaction_count: int) -> tuple[int, int]:
    """PyFIM drops the set of the items that are in every row, so sets with that count are not compared."""
    compared = counts[counts < transaction_count]
    return len(compared), int(compared.sum())


def _run_peer(peer: str, rows: Sets, kind: str, min_count: int) -> tuple[Timing, float]:
    size = len(rows.offsets) - 1
    _peer_call(peer, Sets.from_lists([[0, 1], [1]]), kind, 1)()  # imports whatever it loads on first use
    seconds, found = best_of(_peer_call(peer, rows, kind, min_count), runs=4, enough_seconds=6)
    peak = peak_megabytes()
    counts = [count for _, count in found] if isinstance(found, list) else np.rint(found["support"] * size)
    return Timing(seconds, _fingerprint(np.asarray(counts, np.int64), size)), peak


def _fastest_peer(peers: list[str], name: str, kind: str, min_count: int) -> tuple[Timing, float, str]:
    finished: list[tuple[Timing, float, str]] = []
    for peer in peers:
        if answer := capped(_run_peer, peer, load(name).rows, kind, min_count, seconds=_PEER_SECONDS).answer:
            finished.append((*answer, peer))
    if not finished:
        raise SystemExit(f"{name}: no peer finished within {_PEER_SECONDS} s")
    return min(finished)


def _ours(client: Client, name: str, kind: str, min_count: int, expected: tuple[int, int]) -> Timing:
    """The answer is the number of rows."""
    dataset_id, connection = upload(client, as_file(load(name))), Connection(client)
    seconds, (path, page) = best_of(
        partial(connection.first_page, dataset_id, kind, min_count=min_count), 4, 3
    )
    counts = pl.read_parquet(connection.read(f"{path}/export", format="parquet"), columns=["count"])
    if (found := _fingerprint(counts["count"].to_numpy(), len(load(name)))) != expected:
        raise SystemExit(f"{name}, {kind}: our rows and counts add up to {found}, the peer's to {expected}")
    client.delete(f"/v1/datasets/{dataset_id}", params={"cascade": True}).raise_for_status()
    return Timing(seconds, page["total"])


def _worker_peak(service: Deployment) -> float:
    (worker,) = service.admin.all_of("/v1/workers")
    return max(peak_megabytes(process.pid) for process in family(psutil.Process(worker["pid"])))


def _first_pages(
    services: list[Deployment],
    cases: list[tuple[str, str, int]],
    peers: dict[str, list[str]],
) -> Iterator[list[str]]:
    for name, kind, min_count in cases:
        theirs, their_peak, peer = _fastest_peer(peers[kind], name, kind, min_count)
        runs = {each.setup: _ours(each.admin, name, kind, min_count, theirs.answer) for each in services}
        yield [
            f"{name}, {kind}, {min_count}",
            f"{runs['sqlite'].answer:,}",
            f"{duration(theirs.seconds)}, {their_peak:.0f} MB ({peer})",
            *(f"{duration(run.seconds)}: **{ratio(theirs.seconds / run.seconds)}**" for run in runs.values()),
            f"{max(map(_worker_peak, services)):.0f} MB",
        ]


def _peak_during(service: Deployment, work: Callable[[], object]) -> float:
    """The most megabytes that all of the service's processes hold together."""
    thread, peak = threading.Thread(target=work), 0
    thread.start()
    while thread.is_alive():
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(process.memory_info().rss for process in family(service.api)))
        thread.join(0.01)
    return peak / 1e6


def _scaling() -> Iterator[list[str]]:
    figures = []
    with Deployment("sqlite") as service:
        client = service.start().admin
        for size in 100_000, 1_000_000:
            file = as_file(baskets(size, 2000, 6, 500))

            def from_file(file: bytes = file) -> Any:
                return Connection(client).first_page(upload(client, file), "frequent", min_support=0.0002)[1]

            megabytes = _peak_during(service, from_file)
            seconds, page = best_of(from_file, 3, 3)
            figures.append((seconds, megabytes))
            yield [f"{size:,}", f"{page['total']:,}", duration(seconds), f"{megabytes:.0f} MB"]
    yield [
        "Ratio",
        "",
        *(f"**{ratio(ten / one)}**" for one, ten in zip(*figures, strict=True)),
    ]


def _start_ups() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as kernels:
        for state in "Empty", "Warm":
            with Deployment("sqlite", kernel_cache=kernels) as service:
                start = time.perf_counter()
                service.api = service.spawn("serve", "--port", service.port)
                service.wait_until("/healthz")
                listening = time.perf_counter() - start
                Connection(service.admin).first_page(service.admin.upload(ORDERS), "closed", min_support=0.01)
                seconds = time.perf_counter() - start
            yield [state, duration(listening), duration(seconds)]


def main() -> None:
    with ExitStack() as stack:
        setups = ["sqlite"] if missing_servers() else list(SETUPS)
        services = [stack.enter_context(Deployment(setup)).start() for setup in setups]
        header = ["Data, kind, `min_count`", "Rows", "Fastest peer", *setups, "Worker's peak so far"]
        if is_available("Groceries"):
            peers = {"frequent": ["mlxtend fpgrowth", "mlxtend apriori"]}
            rows = _first_pages(services, [("Groceries", "frequent", 10)], peers)
            table("Submit to first page, small, against mlxtend", header, rows)
        rows = _first_pages(services, [case for case in CASES if is_available(case[0])], PEERS)
        table("Submit to first page, result stored", header, rows)
    table(
        "Ten times the transactions, from upload to first page",
        ["Transactions", "Rows", "Time", "Peak memory, all processes"],
        _scaling(),
    )
    table("Start-up", ["Kernel cache", "API answers", "First result"], _start_ups())


if __name__ == "__main__":
    main()
