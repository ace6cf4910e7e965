"""Reading a large result over HTTP: pages, filters, sorts, exports, look-ups, and many clients at once."""

import os
import random
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl

from benchmarks import readers
from benchmarks.datasets import load
from benchmarks.harness import best_of, duration, ratio, table
from benchmarks.serving import Connection, as_file, upload
from mining import Patterns, mine
from tests.service.harness import Deployment

_REQUESTS = 150


def _median(request: Callable[[], object]) -> float:
    times = []
    for _ in range(_REQUESTS):
        start = time.perf_counter()
        request()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _compared(what: str, ours: float, theirs: float) -> list[str]:
    return [what, duration(ours), duration(theirs), f"**{ratio(ours / theirs)}**"]


def _pages(connection: Connection, large: str, small: str, size: int) -> Iterator[list[str]]:
    for order in {}, {"sort": "-length"}:
        for depth in 0, 0.5, 1:
            ours, theirs = (
                _median(
                    partial(connection.read, f"{path}/results", offset=int(depth * (rows - 100)), **order)
                )
                for path, rows in ((large, size), (small, 1000))
            )
            yield _compared(f"{'Sorted' if order else 'Default order'}, {depth:.0%} in", ours, theirs)


def _filters(connection: Connection, path: str, patterns: Patterns) -> Iterator[list[str]]:
    """Polars has the same narrow columns in memory, and gives the whole selection, as a total needs."""
    frame, labels = patterns.frame, patterns.catalogue.labels
    first, second, third = (items[0] for items in frame.filter(pl.col("items").list.len() == 1)["items"][:3])
    items, count, middle = pl.col("items"), pl.col("count"), frame["count"][len(frame) // 2]
    cases: list[tuple[dict[str, Any], Callable[[], pl.DataFrame]]] = [
        ({"contains": labels[first]}, lambda: frame.filter(items.list.contains(first))),
        ({"contains": labels[second]}, lambda: frame.filter(items.list.contains(second))),
        ({"excludes": labels[third]}, lambda: frame.filter(~items.list.contains(third))),
        ({"min_length": 10}, lambda: frame.filter(items.list.len() >= 10)),
        ({"max_count": middle}, lambda: frame.filter(count <= middle)),
        ({"sort": "support"}, lambda: frame.sort(count, maintain_order=True)),
        ({"sort": "length"}, lambda: frame.sort(items.list.len(), maintain_order=True)),
    ]
    for number, (query, in_memory) in enumerate(cases):
        theirs, expected = best_of(in_memory, runs=3)
        ours, page = best_of(partial(connection.json, f"{path}/results", **query), runs=1)
        if (page["total"], page["data"]) != (len(expected), patterns.present(expected[:100]).to_dicts()):
            raise SystemExit(f"{query}: the page is not what Polars finds")
        what = ", ".join(f"`{name}={value}`" for name, value in query.items())
        later = _median(partial(connection.read, f"{path}/results", offset=len(expected) // 2, **query))
        note = ", and making the local copy" if number == 0 else ""
        yield [*_compared(what + note, ours, theirs), duration(later)]


def _exports(connection: Connection, path: str, patterns: Patterns) -> Iterator[list[str]]:
    """Polars starts from labelled rows in memory, and its output is thrown away."""
    frame, buffer = patterns.to_polars(), memoryview(bytearray(2**20))
    writers = {
        "csv": lambda: frame.with_columns(pl.col("items").list.join(",")).write_csv(os.devnull),
        "jsonl": lambda: frame.write_ndjson(os.devnull),
        "parquet": lambda: frame.write_parquet(os.devnull),
    }

    def download(format: str) -> None:
        response = connection.open(f"{path}/export", format=format)
        while response.readinto(buffer):
            pass

    if not pl.read_parquet(connection.read(f"{path}/export", format="parquet")).equals(frame):
        raise SystemExit("The export is not what the library finds")
    for format, write in writers.items():
        yield _compared(format, best_of(partial(download, format), 2).seconds, best_of(write, 2).seconds)


def _questions(connection: Connection, large: str, rules: str, patterns: Patterns) -> Iterator[list[str]]:
    chooser = random.Random(0)
    present = patterns.present(patterns.frame.sample(_REQUESTS, seed=0))["items"].to_list()
    labels = patterns.catalogue.labels.to_list()
    absent = [chooser.sample(labels, 6) for _ in present]
    size = connection.json(f"{rules}/results")["total"]
    for what, path, route, asked in (
        ("Look-up, present", large, "lookup", present),
        ("Look-up, absent", large, "lookup", absent),
        (f"Recommend from {size:,} rules", rules, "recommend", present),
    ):
        bodies = iter([{"items": items} for items in asked])
        connection.read(f"{path}/{route}", {"items": asked[0]})
        ours = _median(lambda: connection.read(f"{path}/{route}", next(bodies)))  # noqa: B023
        yield _compared(what, ours, _median(partial(connection.read, f"{path}/results")))


def main() -> None:
    name, low, high = readers.large_case()
    patterns = mine(load(name), "frequent", min_count=low)
    size = len(patterns)
    with Deployment("sqlite") as service:
        client = service.start().admin
        connection, dataset_id = Connection(client), upload(client, as_file(load(name)))
        large, _ = connection.first_page(dataset_id, "frequent", min_count=low)
        small, _ = connection.first_page(dataset_id, "frequent", top_k=1000)
        rules, _ = connection.first_page(dataset_id, "rules", min_count=high, min_confidence=0.8)
        table(
            f"A new filter or sort on {size:,} rows",
            ["Request", "First page", "Polars in memory", "Ratio", "Later pages"],
            _filters(connection, large, patterns),
        )
        table(
            "A page of 100",
            ["Page", f"Of {size:,} rows", "Of 1,000 rows", "Ratio"],
            _pages(connection, large, small, size),
        )
        table(
            "Look-up and recommend, warm",
            ["Request", "Time", "A page", "Ratio"],
            _questions(connection, large, rules, patterns),
        )
        table(
            f"Exporting {size:,} rows",
            ["Format", "Over HTTP", "Polars", "Ratio"],
            _exports(connection, large, patterns),
        )
    readers.main()


if __name__ == "__main__":
    main()
