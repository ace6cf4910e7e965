"""Context, bundles, contrast and holdouts, over HTTP."""

import csv
import io

import pytest

import mining
from app.sample import ORDERS
from tests.service.harness.client import problem

PAST, RECENT = ["date<2026-01-01"], ["date>=2026-01-01"]


def refusal(client, dataset_id, kind, code=None, **spec):
    response = client.post("/v1/jobs", json={"dataset_id": dataset_id, "kind": kind, **spec})
    return problem(response, 422, code)["detail"]


def test_bundles_and_contrast_are_those_of_the_library(client):
    dataset = client.upload(ORDERS)
    bundles = client.run(dataset, "bundles", max_length=2)
    assert client.rows(bundles) == list(mining.find_bundles(ORDERS, max_length=2))
    answer = client.post(f"/v1/jobs/{bundles['id']}/lookup", json={"items": ["limes", "tonic water"]}).json()
    assert (answer["found"], answer["reason"], "gin" in answer["bundle"]) == (False, "overlap", True)

    options = {"group": ["month>=11"], "against": ["month<=2"], "level": "category"}
    contrast = client.run(dataset, "contrast", **options)
    expected = [row["items"] for row in mining.contrast(ORDERS, **options) if row["productive"]]
    assert [row["items"] for row in client.rows(contrast, productive=True)] == expected != []


def test_context_figures_are_filtered_sorted_and_exported_like_any_column(embedded_client):
    client = embedded_client
    options = {"min_count": 10, "with_context": True, "distinct": "category", "where": PAST}
    job = client.run(client.upload(ORDERS), "rules", **options)
    every = mining.mine_rules(ORDERS, **options).to_polars()
    amounts = every.filter(every["top_customer_share"] >= 0.5)["amount"].sort(descending=True).to_list()
    query = {"min_top_customer_share": 0.5, "sort": "-amount"}
    assert [row["amount"] for row in client.rows(job, **query)] == amounts != []
    exported = client.get(f"/v1/jobs/{job['id']}/export", params=query).content.decode("utf-8-sig")
    assert [float(row["amount"]) for row in csv.DictReader(io.StringIO(exported))] == amounts


def test_a_look_up_shows_the_orders_behind_an_itemset(embedded_client):
    question = {"items": ["oat milk", "sardines"], "where": RECENT, "limit": 3, "cursor": "3"}
    url = f"/v1/datasets/{embedded_client.upload(ORDERS)}/lookup"
    answer = embedded_client.post(url, json=question).json()
    assert answer == mining.look_up(ORDERS, **question)
    assert (answer["top_customer_share"], answer["contents"][0]["customer"], answer["next_cursor"]) == (
        1,
        "H1000",
        "6",
    )
    problem(embedded_client.post(url, json=question | {"where": ["region=North"]}), 422)


def test_one_dataset_holds_a_source_and_its_holdout(client):
    dataset = client.upload(ORDERS)
    rules = client.run(dataset, "rules", min_count=40, max_length=2, where=PAST, level="category")
    source = mining.mine_rules(ORDERS, min_count=40, max_length=2, where=PAST, level="category")
    options = {"samples": 599, "seed": 1}  # enough to be split into parts
    tested = client.run(dataset, "significance", source_job_id=rules["id"], **options)
    assert (tested["makes"], tested["summary"]["shared_transaction_count"]) == (
        "rules",
        source.transaction_count,
    )
    expected = mining.assess_significance(ORDERS, itemsets=source, where=RECENT, **options).to_polars()
    names = ["antecedent", "consequent", "count", "adjusted_p_value", "productive"]
    assert [[row[name] for name in names] for row in client.rows(tested)] == list(
        map(list, expected[names].rows())
    )
    recounted = client.run(dataset, "recount", source_job_id=rules["id"], where=RECENT)
    assert recounted["summary"]["verdict_counts"] == mining.recount(ORDERS, source).summary["verdict_counts"]


def test_a_holdout_is_checked_against_ancestors_even_after_they_are_deleted(embedded_client):
    client = embedded_client
    past, recent = (client.upload(ORDERS, where=where) for where in (PAST, RECENT))
    mined = client.run(past, "closed", min_count=20)["id"]
    tested = client.run(recent, "significance", source_job_id=mined, samples=19)["id"]
    rules = client.run(recent, "rules", source_job_id=tested)["id"]
    for job in tested, mined:
        assert client.delete(f"/v1/jobs/{job}").status_code == 204
    assert "same transactions" in refusal(client, past, "significance", source_job_id=rules)
    assert {row["verdict"] for row in client.rows(client.run(past, "recount", source_job_id=rules))} == {None}
    assert client.delete(f"/v1/datasets/{past}?cascade=true").status_code == 204
    again = client.upload(ORDERS, where=PAST)
    assert "has been deleted" in refusal(client, again, "significance", source_job_id=rules)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("closed", {"min_count": 1, "with_context": True}),
        ("rules", {"min_count": 1, "min_customers": 2}),
        ("summarize", {"level": "category"}),
        ("threshold_scan", {"where": ["month=12"]}),
        ("bundles", {"within": ["month"]}),
        ("contrast", {"group": ["store=North"]}),
    ],
)
def test_context_that_a_dataset_lacks_is_refused_before_a_job_is_queued(embedded_client, kind, spec):
    dataset = embedded_client.upload([["a", "b"], ["a"]])
    assert "upload the file again" in refusal(embedded_client, dataset, kind, "missing_context", **spec)
