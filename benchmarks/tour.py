"""Every kind of job and the main routes over HTTP, on the sample and on large generated data."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from app.sample import ORDERS
from benchmarks.datasets import baskets
from benchmarks.harness import best_of, duration, table
from benchmarks.serving import Connection
from tests.service.harness import Client, Deployment

_LARGE = (400_000, 12_000, 9, 3000)  # transactions, items, mean length, bundles
_CUSTOMERS, _STORES, _CATEGORIES, _DAYS = 40_000, 30, 150, 546
_SCOPES = {"where": ["date>=2025-07-01"], "distinct": "category", "min_customers": 20, "with_context": True}


def _large_orders() -> pl.DataFrame:
    """With the columns and the dates of the sample."""
    data, rng = baskets(*_LARGE, seed=7), np.random.default_rng(7)
    numbers, items = np.arange(len(data)), data.rows.items
    orders = pl.select(
        order_id=numbers,
        date=pl.date(2025, 1, 1) + pl.duration(days=pl.lit(numbers * _DAYS // len(data))),
        store=pl.format("Store {}", pl.lit(rng.integers(_STORES, size=len(data)))),
        customer=pl.format("H{}", pl.lit((_CUSTOMERS * rng.random(len(data)) ** 2).astype(int))),
    )
    return orders[data.rows.owners()].with_columns(
        product="P" + data.catalogue.labels[items],
        category=pl.format("Aisle {}", pl.lit(items % _CATEGORIES)),
        price=(49 + items % 2000) / 100,
        quantity=rng.geometric(0.7, len(items)),
    )


def _steps(client: Client, folder: Path, orders: pl.DataFrame, support: float) -> Iterator[tuple[str, str]]:
    connection, is_early = Connection(client), pl.col("date") < pl.date(2026, 6, 1)
    file, early, last_month = (folder / f"{name}.csv" for name in ("all", "early", "last"))
    for path, rows in (file, pl.lit(True)), (early, is_early), (last_month, ~is_early):
        orders.filter(rows).write_csv(path)

    def upload(path: Path, **options: str) -> str:
        return connection.upload(path, **options)["id"]

    def preview() -> None:
        with file.open("rb") as body:
            client.post("/v1/datasets/preview", content=body).raise_for_status()

    def timed(name: str, work: Callable[[], Any], runs: int = 2) -> Iterator[tuple[str, str]]:
        seconds, answers[name] = best_of(work, runs, enough_seconds=8)
        yield name, duration(seconds)

    def job(name: str, kind: str, dataset_id: str | None = None, **spec: Any) -> Iterator[tuple[str, str]]:
        run = partial(connection.first_page, dataset_id or answers["upload"], kind, **spec)
        seconds, (path, page) = best_of(run, 2, enough_seconds=8)
        answers[name] = path.rpartition("/")[2]
        yield name, f"{duration(seconds)} ({page['total']:,} rows)"

    answers: dict[str, Any] = {}
    other = upload(early)
    yield from timed("append a month", partial(upload, last_month, append_to=other))
    yield from timed("upload", partial(upload, file))
    yield from timed("preview", preview)
    connection.close()  # the server may have closed it meanwhile
    for kind in "frequent", "closed", "maximal", "generators", "non_derivable", "disjunction_free":
        yield from job(kind, kind, min_support=support)
    yield from job("closed, top 1,000", "closed", top_k=1000)
    for name, value in _SCOPES.items():
        yield from job(f"frequent, `{name}`", "frequent", min_support=support, **{name: value})
    yield from job("frequent, `level`", "frequent", min_support=50 * support, level="category", max_length=3)
    yield from job("threshold_scan", "threshold_scan", min_support=support)
    yield from job("rules", "rules", min_support=support, min_confidence=0.5)
    for basis in "minimal", "productive":
        yield from job(f"rules, {basis}", "rules", min_support=support, min_confidence=0.5, basis=basis)
    yield from job("rules from maximal", "rules", source_job_id=answers["maximal"], min_confidence=0.5)
    for source in "closed", "non_derivable":
        yield from job(f"expand {source}", "expand", source_job_id=answers[source])
    yield from job("recount rules", "recount", other, source_job_id=answers["rules"])
    yield from job("recommend job", "recommend", source_job_id=answers["rules"])
    yield from job("recommend job, `evaluate`", "recommend", source_job_id=answers["rules"], evaluate=True)
    yield from job("bundles", "bundles")
    yield from job("bundles, `level`", "bundles", level="category")
    yield from job("contrast of December", "contrast", group=["month=12"])
    yield from job("contrast, `target`", "contrast", target=orders["product"].mode()[0])
    yield from job("significance, 19 samples", "significance", min_support=support, samples=19, seed=1)
    for method in "max_entropy", "compression":
        yield from job(f"summarize, {method}", "summarize", method=method, max_patterns=50)

    dataset, rules = f"/v1/datasets/{answers['upload']}", f"/v1/jobs/{answers['rules']}"
    basket = {"items": connection.json(f"{rules}/results")["data"][0]["antecedent"]}
    for name, path, body, parameters in (
        ("items", f"{dataset}/items", None, {"search": "1"}),
        ("overview", f"{dataset}/overview", None, {}),
        ("dataset look-up", f"{dataset}/lookup", basket, {}),
        ("dataset look-up, `where`", f"{dataset}/lookup", basket | {"where": _SCOPES["where"]}, {}),
        ("page of rules", f"{rules}/results", None, {}),
        ("sorted and filtered", f"{rules}/results", None, {"sort": "-lift", "contains": basket["items"]}),
        ("max_overlap", f"{rules}/results", None, {"sort": "-lift", "max_overlap": 0, "limit": 10}),
        ("job look-up", f"{rules}/lookup", basket, {}),
        ("recommend", f"{rules}/recommend", basket, {}),
        ("export rules, csv", f"{rules}/export", None, {}),
        ("export rules, parquet", f"{rules}/export", None, {"format": "parquet", "items": "key"}),
        ("export 100,000 rules, xlsx", f"{rules}/export", None, {"format": "xlsx", "limit": 100_000}),
    ):
        first, later = (
            best_of(partial(connection.read, path, body, **parameters), 1).seconds for _ in range(2)
        )
        yield name, f"{duration(first)}, then {duration(later)}"
    yield from timed("delete", lambda: client.delete(dataset, params={"cascade": True}).raise_for_status(), 1)


def main() -> None:
    with Deployment("sqlite") as service:
        client = service.start().admin
        small = list(_steps(client, service.folder, pl.read_csv(ORDERS, try_parse_dates=True), 0.005))
        steps = _steps(client, service.folder, _large_orders(), 0.00005)
        table(
            "Every job, from submit to first page, and the main routes (SQLite)",
            ["Step", "Sample: 3,000 orders", f"Generated: {_LARGE[0]:,} orders, {_LARGE[1]:,} items"],
            ([name, first, second] for (name, first), (_, second) in zip(small, steps, strict=True)),
        )


if __name__ == "__main__":
    main()
