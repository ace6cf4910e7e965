"""What a release stored opens, whole, in this version, and serves as a source for new jobs."""

import json
import lzma

import pytest

from tests.service.conftest import require
from tests.service.harness import SETUPS, Client, Deployment
from tests.service.harness.client import problem
from tests.service.released import KEY, LEFT_QUEUED, RELEASES, answers, appended, files_of, restore

CASES = [(release, setup) for release in RELEASES for setup in SETUPS]


def parsed(text):
    """Money may be added up in another order, so the last digits of a float do not count."""
    return json.loads(text, parse_float=lambda digits: float(f"{float(digits):.12g}"))


def assert_same(now, then):
    assert _within(parsed(json.dumps(now)), then) == then


def _within(now, then):
    """`now`, less any field that later releases added."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: _within(now[name], then[name]) for name in then if name in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(_within, now, then))
    return now


def in_order(rows):
    return sorted(rows, key=lambda row: row["items"])


@pytest.mark.parametrize(("release", "setup"), CASES)
def test_a_released_database_upgrades_and_reads_the_same(release, setup):
    then = parsed(lzma.decompress(files_of(release, setup)[1].read_bytes()))
    appends = then.pop("appends", [])
    with Deployment(require(setup), api_key=None) as service, Client(service.url, KEY) as client:
        restore(service, release)
        service.start()
        assert_same(answers(client), then)

        for append in appends:
            assert_same(appended(client, append["to"], append["file"]), append["gives"])
        for job in client.all_of("/v1/jobs", name=LEFT_QUEUED):
            assert client.finished(job["id"])["summary"]["result_count"] > 0
        succeeded = [job for job in then["jobs"] if job["status"] == "succeeded"]
        for job, rows in zip(succeeded, then["rows"], strict=True):
            check_new_jobs(client, job, rows)
        if release == "0.1.0":
            check_lacks_context(client, then["datasets"])


def check_new_jobs(client, job, rows):
    """An exact job gives the same rows again, and a result that was a source can still be one."""
    kind, dataset_id = job["kind"], job["dataset_id"]
    if kind in ("frequent", "closed", "expand") and len(rows) < 2000:
        assert_same(in_order(client.rows(client.run(**job["spec"]))), in_order(rows))
    elif "source_job_id" in job["spec"]:
        assert client.run(**job["spec"])["summary"]["result_count"] == len(rows)
    elif kind == "significance":
        rules = client.rows(client.run(dataset_id, "rules", source_job_id=job["id"]))
        significant = {frozenset(row["items"]) for row in rows if row["significant"]}
        assert {frozenset(rule["antecedent"] + rule["consequent"]) for rule in rules} <= significant


def check_lacks_context(client, datasets):
    contexts = [dataset["context"] for dataset in client.all_of("/v1/datasets")]
    assert {bool(value) for context in contexts for value in context.values()} == {False}
    asking = {"dataset_id": datasets[-1]["id"], "kind": "closed", "min_count": 5, "with_context": True}
    assert "upload the file again" in problem(client.post("/v1/jobs", json=asking), 422)["detail"]


def test_the_first_release_is_among_those_found():
    assert "0.1.0" in RELEASES
