import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from app.store.models import Job
from tests.data import public_file
from tests.service.harness import problem, until
from tests.service.harness.workloads import ENDLESS, NOISE, QUICK, SLOW, assert_right

KINDS = ("frequent", "closed", "maximal", "generators", "non_derivable", "disjunction_free")
EXAMPLES = json.loads((Path(__file__).parents[1] / "worked-examples.json").read_text())


def counts(client, job):
    return {" ".join(row["items"]): row["count"] for row in client.rows(job)}


def test_a_job_is_accepted_runs_and_shows_its_result(client):
    dataset = client.upload(["ab"] * 7 + ["c"] * 93)
    response = client.post(
        "/v1/jobs?wait=60", json={"dataset_id": dataset, "kind": "frequent", "min_support": 0.07}
    )
    assert response.status_code == 202
    job = response.json()
    assert client.get(response.headers["location"]).json() == job
    assert (job["status"], job["progress"], job["attempts"], job["error"]) == ("succeeded", 1, 1, None)
    assert job["created_at"] < job["started_at"] < job["finished_at"]
    assert job["spec"]["min_support"] == 0.07
    assert job["summary"].items() >= {"result_count": 4, "transaction_count": 100, "min_count": 7}.items()
    assert counts(client, job) == {"a": 7, "b": 7, "a b": 7, "c": 93}


def test_every_kind_gives_the_worked_example(client):
    example = EXAMPLES[0]
    dataset = client.upload(example["transactions"])
    for kind in KINDS:
        assert counts(client, client.run(dataset, kind, min_count=example["min_count"])) == example[kind]


def test_a_job_with_no_rows_succeeds_and_says_how_low_to_go(embedded_client):
    job = embedded_client.run(embedded_client.upload(["a", "b", "c"]), "closed", min_count=2)
    assert (job["summary"]["highest_item_count"], embedded_client.rows(job)) == (1, [])


def test_chess_at_forty_percent(embedded_client):
    dataset = embedded_client.upload(public_file("fimi/chess.dat.gz"))
    for kind, count in {"frequent": 6_439_702, "closed": 1_361_157, "maximal": 38_050}.items():
        job = embedded_client.run(dataset, kind, min_support=0.4)
        assert job["summary"]["result_count"] == count
    assert len({tuple(row["items"]) for row in embedded_client.rows(job)}) == count


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"min_support": 0}, "min_support"),
        ({"min_support": -1}, "min_support"),
        ({"min_support": 1.5}, "min_support"),
        ({"min_support": "NaN"}, "min_support"),
        ({"min_support": True}, "min_support"),
        ({}, "exactly one of"),
        ({"min_count": 1, "top_k": 1}, "exactly one of"),
        ({"min_count": 1.5}, "min_count"),
        ({"min_count": 10**30}, "min_count"),
        ({"min_count": 1, "minsup": 1}, "minsup"),
        ({"min_count": 1, "kind": "clsoed"}, "closed"),
        ({"top_k": 1, "kind": "maximal"}, "top_k"),
        ({"min_count": 1, "include_items": ["mlik"]}, "Did you mean 'milk'"),
        ({"min_count": 1, "include_items": ["\ud800"]}, "include_items"),
        ({"min_count": 1, "include_items": ["milk"], "exclude_items": ["milk"]}, "milk"),
        ({"min_count": 1, "time_limit": 10**9}, "ITEMSMITH_MAX_TIME_LIMIT"),
        ({"min_count": 1, "kind": "significance", "samples": 10**7}, "samples"),
    ],
)
def test_a_bad_spec_is_refused_by_name_and_queues_nothing(embedded_client, fields, named):
    spec = {"dataset_id": embedded_client.upload([["milk", "tea"]]), "kind": "frequent", **fields}
    response = embedded_client.post(
        "/v1/jobs", content=json.dumps(spec), headers={"Content-Type": "application/json"}
    )
    assert named in problem(response, 422)["detail"]
    assert embedded_client.all_of("/v1/jobs") == []


def test_other_bad_requests_name_their_cause(client):
    as_json = {"Content-Type": "application/json"}
    assert "not valid JSON" in problem(client.post("/v1/jobs", content="{", headers=as_json), 422)["detail"]
    assert "Content-Type" in problem(client.post("/v1/jobs", data={"kind": "closed"}), 422)["detail"]
    assert "'state'" in problem(client.get("/v1/jobs?state=failed"), 422)["detail"]
    assert "limit" in problem(client.get("/v1/jobs?limit=10001"), 422)["detail"]
    assert "2 times" in problem(client.get("/v1/jobs?status=failed&status=queued"), 422)["detail"]
    assert "upload_id" in problem(client.post("/v1/datasets?upload_id=a&upload_id=b"), 422)["detail"]
    problem(client.get("/v1/jobs?cursor=%00"), 422, "invalid_cursor")
    problem(client.get("/v1/jobs/%00"), 404, "not_found")
    problem(client.post("/v1/jobs", json={"dataset_id": "ds_0", **QUICK}), 404, "not_found")
    problem(client.get("/v1/nothing"), 404, "not_found")
    problem(client.put("/v1/jobs"), 405, "method_not_allowed")


def test_too_many_rows_fail_the_job_with_a_threshold_that_fits(client):
    dataset = client.upload(NOISE)
    job = client.finished(client.submit(dataset, "frequent", min_count=100, max_results=1000))
    assert (job["status"], job["error"]["code"]) == ("failed", "result_limit")
    assert job["error"]["detail"] in problem(client.get(f"/v1/jobs/{job['id']}/results"), 409)["detail"]
    client.run(dataset, "frequent", min_count=job["error"]["suggested_min_count"], max_results=1000)


def test_a_job_fails_at_its_time_limit(client):
    job = client.finished(client.submit(client.upload(NOISE), **ENDLESS, time_limit=0.25))
    assert (job["status"], job["error"]["code"], job["attempts"]) == ("failed", "time_limit", 1)
    assert "0.25 seconds" in job["error"]["detail"]


def test_repeats_of_an_idempotent_request_make_one_job(service, client):
    spec, headers = {"dataset_id": client.upload(NOISE), **QUICK}, {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: client.post("/v1/jobs", json=spec, headers=headers), range(8)))
    [job] = client.all_of("/v1/jobs")
    assert {(answer.status_code, answer.json()["id"]) for answer in answers} == {(202, job["id"])}
    problem(
        client.post("/v1/jobs", json={**spec, "max_length": 2}, headers=headers), 409, "idempotency_conflict"
    )

    other = service.client()
    theirs = other.post("/v1/jobs", json={**spec, "dataset_id": other.upload(NOISE)}, headers=headers)
    assert theirs.json()["id"] != job["id"]


def test_the_list_is_newest_first_filters_and_pages(client):
    first, second = client.upload(["ab"]), client.upload(["cd"])
    plan = [(first, "closed"), (second, "closed"), (first, "maximal")]
    ids = [client.run(dataset, kind, min_count=1)["id"] for dataset, kind in plan]

    def listed(**filters):
        return [job["id"] for job in client.all_of("/v1/jobs", limit=1, **filters)]

    assert listed() == listed(status="succeeded") == ids[::-1]
    assert listed(kind="closed") == [ids[1], ids[0]]
    assert listed(dataset_id=first, kind="maximal") == [ids[2]]
    assert listed(status="failed") == []
    assert client.get("/v1/jobs?limit=1").json()["total"] == 3


def test_events_follow_a_job_to_its_end(client):
    job_id = client.submit(client.upload(NOISE), **SLOW)
    with client.stream("GET", f"/v1/jobs/{job_id}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    assert events[0]["status"] in ("queued", "running")
    assert [event["progress"] for event in events] == sorted(event["progress"] for event in events)
    assert_right(client, events[-1], SLOW)


def test_a_short_job_passes_a_long_one_which_can_then_be_cancelled(client):
    dataset = client.upload(NOISE)
    endless = client.submit(dataset, **ENDLESS)
    until(lambda: client.job(endless)["status"] == "running")
    quick = client.run(dataset, **QUICK)
    assert client.job(endless, wait=0.1)["status"] == "running"
    problem(client.get(f"/v1/jobs/{endless}/results"), 409, "no_result")

    for _ in range(2):
        assert client.post(f"/v1/jobs/{endless}/cancel").json()["status"] == "cancelled"
    problem(client.post(f"/v1/jobs/{quick['id']}/cancel"), 409, "already_finished")


def test_cancel_racing_with_finish_leaves_one_whole_outcome(service, client):
    dataset = client.upload(NOISE)
    for step in range(15):
        job_id = client.submit(dataset, **QUICK)
        client.job(job_id, wait=step * 0.003)
        answer = client.post(f"/v1/jobs/{job_id}/cancel")
        job = client.finished(job_id)
        if answer.status_code == 200:
            assert (job["status"], job["summary"], service.block_tokens(job_id)) == ("cancelled", None, set())
        else:
            problem(answer, 409, "already_finished")
            assert_right(client, job, QUICK)


def test_what_is_in_use_is_deleted_only_with_cascade(service, client):
    dataset = client.upload(NOISE)
    done, endless = client.run(dataset, **QUICK)["id"], client.submit(dataset, **ENDLESS)
    problem(client.delete(f"/v1/jobs/{endless}"), 409, "in_use")
    problem(client.delete(f"/v1/datasets/{dataset}"), 409, "in_use")
    assert client.delete(f"/v1/jobs/{endless}?cascade=true").status_code == 204
    problem(client.get(f"/v1/jobs/{endless}"), 404)

    client.submit(dataset, **ENDLESS)
    assert client.delete(f"/v1/datasets/{dataset}?cascade=true").status_code == 204
    assert client.all_of("/v1/jobs") == client.all_of("/v1/datasets") == []
    assert service.block_tokens(done) == set()
    assert client.get("/v1/workspace").json()["stored_bytes"] == 0


def test_a_source_job_is_in_use_while_another_reads_it(client):
    dataset, other = client.upload(NOISE), client.upload([[63 - item for item in row] for row in NOISE])
    source = client.run(dataset, **QUICK)["id"]
    reader = client.submit(other, "significance", source_job_id=source, samples=1_000_000)
    assert reader in problem(client.delete(f"/v1/jobs/{source}"), 409, "in_use")["detail"]
    assert problem(client.delete(f"/v1/datasets/{dataset}?cascade=true"), 409, "in_use")["job_ids"] == [
        reader
    ]
    unfinished = {"dataset_id": dataset, "kind": "expand", "source_job_id": reader}
    problem(client.post("/v1/jobs", json=unfinished), 409, "no_result")
    assert client.delete(f"/v1/jobs/{source}?cascade=true").status_code == 204
    assert client.all_of("/v1/jobs") == []


def test_a_job_whose_spec_is_no_longer_valid_still_shows_and_serves_as_a_source(embedded, embedded_client):
    dataset = embedded_client.upload(["ab", "ab", "c"])
    job = embedded_client.run(dataset, "closed", min_count=2)
    with embedded.database.write() as session:
        session.get_one(Job, job["id"]).spec = job["spec"] | {"retired_option": 1}
    assert embedded_client.job(job["id"])["makes"] == "itemsets"
    assert len(embedded_client.rows(embedded_client.run(dataset, "rules", source_job_id=job["id"]))) == 2
