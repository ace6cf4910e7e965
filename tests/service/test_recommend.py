import csv
import io

import polars as pl
import pytest

from app.sample import ORDERS
from tests.service.harness import problem

MINED = "order,code,description\n" + "".join(
    f"{order},{code},{name}\n"
    for order, codes in enumerate(["GTM"] * 4 + ["M"] * 14 + ["X"] * 2)
    for code, name in {"G": "gin", "T": "=tonic", "M": "milk", "X": "soap"}.items()
    if code in codes
)
SCORED = "order,code,description\nA,G,dry gin\nB,N,nuts\nB,M,whole milk\n"
COLUMNS = {"transaction_column": "order", "item_column": "code", "label_column": "description"}


@pytest.fixture
def rules(client):
    return client.run(
        client.upload(MINED, **COLUMNS), "rules", min_count=4, min_confidence=0.5, basis="minimal"
    )


def test_a_job_scores_another_dataset_and_is_read_like_any_result(client, rules):
    job = client.run(
        client.upload(SCORED, **COLUMNS), "recommend", source_job_id=rules["id"], limit=2, by="lift"
    )
    rows = client.rows(job)
    assert [
        [row[name] for name in ("transaction", "rank", "item", "antecedent", "lift", "popular")]
        for row in rows
    ] == [
        ["A", 1, "=tonic", ["gin"], 5, False],
        ["A", 2, "milk", ["gin"], 20 / 18, False],
        ["B", 1, "=tonic", [], 1, True],
        ["B", 2, "gin", [], 1, True],
    ]
    assert (job["makes"], job["spec"]["limit"], job["summary"]["scored_count"]) == ("recommendations", 2, 2)
    assert client.rows(job, transaction="B", sort="-rank") == rows[:1:-1]
    assert client.rows(job, popular=False, item_contains="whole milk") == rows[1:2]
    assert [row["item"] for row in client.rows(job, items="key")] == list("TMTG")

    basket = client.post(f"/v1/jobs/{rules['id']}/recommend?items=key", json={"items": ["gin"], "by": "lift"})
    assert [(each["item"], each["rule"]["lift"]) for each in basket.json()["data"]] == [
        ("T", 5),
        ("M", 20 / 18),
    ]

    def export(format, **query):
        return client.get(f"/v1/jobs/{job['id']}/export", params={"format": format, **query})

    assert pl.read_parquet(export("parquet").content)["item"].to_list() == [row["item"] for row in rows]
    assert pl.read_ndjson(export("jsonl").content).to_dicts() == rows
    assert [row["item"] for row in csv.DictReader(io.StringIO(export("csv", items="key").text))] == list(
        "TMTG"
    )
    problem(export("spmf"), 422)


def test_a_job_gives_the_answers_of_the_route_and_leaves_out_what_the_rules_have_seen(embedded_client):
    client = embedded_client
    dataset = client.upload(ORDERS)
    rules = client.run(dataset, "rules", min_count=10, where=["date<2026-01-01"])
    job = client.run(dataset, "recommend", source_job_id=rules["id"], fill="none", evaluate=True)
    later = client.run(
        dataset,
        "recommend",
        source_job_id=rules["id"],
        fill="none",
        evaluate=True,
        where=["date>=2026-01-01"],
    )
    assert job["summary"]["hit_rate"] == later["summary"]["hit_rate"] > later["summary"]["popular_hit_rate"]
    assert job["summary"]["left_out_count"] > later["summary"]["left_out_count"] == 0

    baskets = pl.read_csv(ORDERS).group_by("order_id", maintain_order=True).agg("product").head(20)
    for order, basket in baskets.iter_rows():
        answer = client.post(f"/v1/jobs/{rules['id']}/recommend", json={"items": basket, "limit": 5}).json()
        expected = [(each["item"], each["rule"]["confidence"]) for each in answer["data"]]
        assert [(row["item"], row["confidence"]) for row in client.rows(job, transaction=order)] == expected


def test_recounted_rules_give_the_figures_of_the_transactions_that_the_recount_used(embedded_client):
    client, later = embedded_client, ["date>=2026-01-01"]
    dataset = client.upload(ORDERS)
    rules = client.run(
        dataset, "rules", min_count=20, basis="minimal", min_length=3, where=["date<2026-01-01"]
    )
    recounts = [
        client.run(dataset, "recount", source_job_id=rules["id"], where=where) for where in (None, later)
    ]
    jobs = [
        client.run(dataset, "recommend", source_job_id=each["id"], where=["date>=2026-06-20"])
        for each in recounts
    ]
    assert client.rows(jobs[0]) == client.rows(jobs[1])
    assert 0 < jobs[0]["summary"]["popular_count"] < jobs[0]["summary"]["result_count"]


def test_what_cannot_work_is_refused_before_it_is_queued(embedded_client):
    dataset = embedded_client.upload(["ab", "ab"])
    rules, closed = (embedded_client.run(dataset, kind, min_count=1)["id"] for kind in ("rules", "closed"))
    for fields, words in [
        ({}, "source_job_id"),
        ({"source_job_id": closed}, "lists rules"),
        ({"source_job_id": rules, "by": "taste"}, "by must be one of"),
        ({"source_job_id": rules, "level": "aisle"}, "from its source"),
        ({"source_job_id": rules, "where": ["month=3"]}, "no date column"),
    ]:
        response = embedded_client.post(
            "/v1/jobs", json={"dataset_id": dataset, "kind": "recommend", **fields}
        )
        assert words in problem(response, 422)["detail"]
