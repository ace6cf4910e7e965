"""Recommendations for 100,000 baskets from 200,000 rules, against a Python dictionary of antecedents.

Both sides start from rules and baskets in their own form, and build their index in the timed part. The
dictionary tries only those subsets of a basket that begin an antecedent, and stops at a full list.
Every list must be the same, and so must those of the single-basket route on a sample.
"""

import gc
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from heapq import merge
from typing import Any

import numpy as np
import polars as pl

from benchmarks.datasets import is_available, load
from benchmarks.generated import baskets
from benchmarks.harness import best_of, duration, ratio, table
from mining import Transactions, mine_rules, recommend_for
from tests.service.harness import Client, Deployment

_BASKETS, _LIMIT = 100_000, 5
_RULES = {"top_k": 200_000, "max_consequent_length": 1}
_ASKED_ONE_BY_ONE = 300


def _datasets() -> Iterator[tuple[str, Transactions, Transactions]]:
    """Transactions to mine, and to score. A smaller dataset is scored more than once over."""
    generated = baskets(2 * _BASKETS, 5000, 6, 1000)
    yield "generated", *(generated.select(np.arange(start, start + _BASKETS)) for start in (0, _BASKETS))
    for name in filter(is_available, ("retail", "T10I4D100K")):
        data = load(name)
        yield name, data, Transactions(data.select(np.arange(_BASKETS) % len(data)).rows, data.catalogue)


def _as_labels(data: Transactions) -> list[list[str]]:
    return data.catalogue.label(data.rows.to_column(data.item_count)).to_list()


def _with_a_dictionary(rules: list[tuple[Any, ...]], rows: list[list[str]]) -> list[list[str]]:
    offers, prefixes = defaultdict(list), set()
    for rank, (antecedent, (item,), _, _) in enumerate(sorted(rules, key=lambda r: (-r[2], -r[3]))):
        offers[tuple(antecedent)].append((rank, item))
        prefixes.update(tuple(antecedent[: end + 1]) for end in range(len(antecedent)))
    lists = []
    for row in rows:
        subsets: list[tuple[str, ...]] = [()]
        for item in row:
            subsets += [longer for subset in subsets if (longer := (*subset, item)) in prefixes]
        best: list[str] = []
        for _, item in merge(*filter(None, map(offers.get, subsets))):
            if item not in row and item not in best:
                best.append(item)
                if len(best) == _LIMIT:
                    break
        lists.append(best)
    return lists


def _lists(frame: pl.DataFrame) -> list[list[str]]:
    found = dict(frame.group_by("transaction", maintain_order=True).agg("item").iter_rows())
    return list(found.values())


def _through_the_service(client: Client, mined: Transactions, rows: list[list[str]], expected: Any) -> float:
    rules = client.run(client.upload(_as_labels(mined)), "rules", **_RULES)["id"]
    dataset = client.upload(rows)
    timing = best_of(partial(client.run, dataset, "recommend", source_job_id=rules, fill="none"), runs=3)
    export = client.get(f"/v1/jobs/{timing.answer['id']}/export?format=parquet")
    assert _lists(pl.read_parquet(export.content)) == list(filter(None, expected))
    for row, items in zip(rows[:_ASKED_ONE_BY_ONE], expected, strict=False):
        answer = client.post(f"/v1/jobs/{rules}/recommend", json={"items": row, "limit": _LIMIT}).json()
        assert [offer["item"] for offer in answer["data"]] == items
    return timing.seconds


def _cases(client: Client) -> Iterator[list[str]]:
    for name, mined, scored in _datasets():
        rules, rows = mine_rules(mined, **_RULES), _as_labels(scored)
        run = partial(recommend_for, scored, rules, limit=_LIMIT, fill="none")
        one, every = best_of(partial(run, threads=1)), best_of(run)
        listed = rules.to_polars().select("antecedent", "consequent", "confidence", "lift").rows()
        gc.disable()  # or it would take much of the dictionary's time
        theirs = best_of(partial(_with_a_dictionary, listed, rows), runs=1)
        gc.enable()
        assert _lists(every.answer.to_polars()) == list(filter(None, theirs.answer))
        job = _through_the_service(client, mined, rows, theirs.answer)
        times = map(duration, (theirs.seconds, one.seconds, every.seconds, job))
        speedups = (ratio(theirs.seconds / ours.seconds) for ours in (one, every))
        yield [name, f"{len(rules):,}", *times, *speedups]


def main() -> None:
    small = baskets(100, 20, 3, 5)
    recommend_for(small, mine_rules(small, min_count=2))  # compiles
    header = ["Data", "Rules", "Dictionary", "One thread", "All threads", "As a job, stored"]
    header += ["Faster, one thread", "Faster, all threads"]
    with Deployment("sqlite") as service:
        title = f"{_LIMIT} items for each of {_BASKETS:,} baskets"
        table(title, header, _cases(service.start().admin))


if __name__ == "__main__":
    main()
