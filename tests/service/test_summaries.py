"""Summaries, bounds and the choice of algorithm, through the API and the command line."""

import pytest

from app.sample import ORDERS
from mining import summarize
from mining.formats import read
from tests.service.harness import problem

PAIRS = [{"items": ["A", "B"], "support": 0.7}, {"items": ["B", "C"], "support": 0.5}]


@pytest.mark.parametrize(
    "options", [{}, {"known_itemsets": [["gin", "limes", "tonic water"]]}, {"method": "compression"}], ids=str
)
def test_a_summary_job_gives_the_library_s_rows_in_the_order_chosen(embedded_client, options):
    expected = summarize(read(ORDERS).transactions, **options)
    job = embedded_client.run(embedded_client.upload(ORDERS), "summarize", **options)
    rows = embedded_client.rows(job)
    assert rows == list(expected)
    assert rows[0]["items"] == ["parmesan", "spaghetti", "tomato sauce"]
    assert job["summary"].items() >= expected.summary.items()


@pytest.mark.parametrize("method", ["max_entropy", "compression"])
def test_a_summary_succeeds_at_its_time_limit(embedded_client, method):
    job = embedded_client.run(embedded_client.upload(ORDERS), "summarize", method=method, time_limit=1e-6)
    assert (job["summary"]["stopped_because"], embedded_client.rows(job)) == ("time_limit", [])


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"kind": "summarize", "known_itemsets": [["a", "z"]]}, "no item 'z'"),
        ({"kind": "summarize", "known_itemsets": [["a", "b"]], "method": "compression"}, "max_entropy"),
        ({"kind": "closed", "min_count": 1, "algorithm": "apriori"}, "auto or charm"),
    ],
)
def test_what_cannot_work_is_refused_before_it_is_queued(embedded_client, spec, cause):
    request = {"dataset_id": embedded_client.upload(["ab", "a"]), **spec}
    assert cause in problem(embedded_client.post("/v1/jobs", json=request), 422)["detail"]


def test_a_job_runs_the_algorithm_asked_for(embedded_client):
    dataset = embedded_client.upload(["abc", "abc", "ad", "ad"])
    rows = embedded_client.rows(embedded_client.run(dataset, "closed", min_count=2, algorithm="charm"))
    assert [("".join(row["items"]), row["count"]) for row in rows] == [("a", 4), ("ad", 2), ("abc", 2)]


def test_a_read_only_key_gets_bounds(embedded):
    answer = embedded.client(role="read").post("/v1/bounds", json={"known": PAIRS, "items": ["A", "B", "C"]})
    assert answer.json() == pytest.approx(
        {"lower": 0.2, "upper": 0.5, "max_entropy": 0.428141, "entropy_bits": 2.323913}, abs=1e-6
    )


def test_contradictory_supports_are_refused(embedded_client):
    request = {"known": [*PAIRS, {"items": ["A"], "support": 0.6}], "items": ["C"]}
    refusal = problem(embedded_client.post("/v1/bounds", json=request), 422, "contradictory_supports")
    assert "contradict each other: no dataset has those of {A, B}, {A}" in refusal["detail"]


def test_the_bounds_command_takes_items_with_commas_and_equals_signs(embedded):
    known = "--known", "sex=female=90%", "--known", '"nuts, salted"=0.2'
    shown = embedded.command("bounds", 'sex=female, "nuts, salted"', *known).stdout
    assert shown.split()[:6] == ["lower", "0.1", "upper", "0.2", "max_entropy", "0.18"]
    assert "A,B=0.7" in embedded.command("bounds", "A", "--known", "A=most", check=False).stderr
