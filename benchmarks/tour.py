"""Every kind of job and the main routes over HTTP, on the sample and on large generated data."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from app.sample import ORDERS
from benchmarks.datasets import baskets
from benchmarks.harness import best_of, duration, table
from benchmarks.serving import Connection, as_file
from tests.service.harness import Client, Deployment

_LARGE = (400_000, 12_000, 9, 3000)  # transactions, items, mean length, bundles


def _steps(client: Client, file: bytes, other: bytes, support: float) -> Iterator[tuple[str, str]]:
    connection = Connection(client)

    def timed(name: str, work: Callable[[], Any], runs: int = 2) -> Iterator[tuple[str, str]]:
        seconds, answers[name] = best_of(work, runs, enough_seconds=8)
        yield name, duration(seconds)

    def job(name: str, kind: str, dataset_id: str | None = None, **spec: Any) -> Iterator[tuple[str, str]]:
        run = partial(connection.first_page, dataset_id or answers["upload"], kind, **spec)
        seconds, (path, page) = best_of(run, 2, enough_seconds=8)
        answers[name] = path.rpartition("/")[2]
        yield name, f"{duration(seconds)} ({page['total']:,} rows)"

    answers: dict[str, Any] = {}
    yield from timed("preview", lambda: client.post("/v1/datasets/preview", content=file).raise_for_status())
    yield from timed("upload", partial(client.upload, file))
    for kind in "frequent", "closed", "maximal", "generators", "non_derivable", "disjunction_free":
        yield from job(kind, kind, min_support=support)
    yield from job("closed, top 1,000", "closed", top_k=1000)
    yield from job("threshold_scan", "threshold_scan", min_support=support)
    yield from job("rules", "rules", min_support=support, min_confidence=0.5)
    for basis in "minimal", "productive":
        yield from job(f"rules, {basis}", "rules", min_support=support, min_confidence=0.5, basis=basis)
    yield from job("rules from maximal", "rules", source_job_id=answers["maximal"], min_confidence=0.5)
    for source in "closed", "non_derivable":
        yield from job(f"expand {source}", "expand", source_job_id=answers[source])
    yield from job("recount rules", "recount", client.upload(other), source_job_id=answers["rules"])
    yield from job("significance, 19 samples", "significance", min_support=support, samples=19, seed=1)
    for method in "max_entropy", "compression":
        yield from job(f"summarize, {method}", "summarize", method=method, max_patterns=50)

    dataset, rules = f"/v1/datasets/{answers['upload']}", f"/v1/jobs/{answers['rules']}"
    basket = {"items": connection.json(f"{rules}/results")["data"][0]["antecedent"]}
    for name, path, body, parameters in (
        ("items", f"{dataset}/items", None, {"search": "1"}),
        ("dataset look-up", f"{dataset}/lookup", basket, {}),
        ("page of rules", f"{rules}/results", None, {}),
        ("sorted and filtered", f"{rules}/results", None, {"sort": "-lift", "contains": basket["items"]}),
        ("max_overlap", f"{rules}/results", None, {"sort": "-lift", "max_overlap": 0, "limit": 10}),
        ("job look-up", f"{rules}/lookup", basket, {}),
        ("recommend", f"{rules}/recommend", basket, {}),
        ("export rules, csv", f"{rules}/export", None, {}),
        ("export 100,000 rules, xlsx", f"{rules}/export", None, {"format": "xlsx", "limit": 100_000}),
    ):
        first, later = (
            best_of(partial(connection.read, path, body, **parameters), 1).seconds for _ in range(2)
        )
        yield name, f"{duration(first)}, then {duration(later)}"
    yield from timed("delete", lambda: client.delete(dataset, params={"cascade": True}).raise_for_status(), 1)


def main() -> None:
    sample = ORDERS.read_bytes()
    half = sample[: sample.index(b"\n", len(sample) // 2)]
    large = as_file(baskets(*_LARGE, seed=7))
    with Deployment("sqlite") as service:
        client = service.start().admin
        small = list(_steps(client, sample, half, 0.005))
        steps = _steps(client, large, large[: large.index(b"\n", len(large) // 2)], 0.00005)
        table(
            "Every job, from submit to first page, and the main routes (SQLite)",
            ["Step", "Sample: 3,000 orders", f"Generated: {_LARGE[0]:,} orders, {_LARGE[1]:,} items"],
            ([name, first, second] for (name, first), (_, second) in zip(small, steps, strict=True)),
        )


if __name__ == "__main__":
    main()
