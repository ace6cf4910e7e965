"""What a release stored opens, whole, in this version."""

import json
import lzma

import psycopg
import pytest

from tests.service.conftest import require
from tests.service.harness import SETUPS, Client, Deployment
from tests.service.harness.client import problem
from tests.service.released import KEY, answers, files_of

RELEASES = ["0.1.0"]


def within(now, then):
    """`now`, less any field that later releases added."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: within(now[name], then[name]) for name in then if name in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(within, now, then))
    return now


def restore(service, dump):
    if service.setup == "postgres":
        with psycopg.connect(service.postgres.url()) as connection:
            connection.execute(dump)
    else:
        (service.folder / "data").mkdir(mode=0o700)
        (service.folder / "data" / "itemsmith.db").write_bytes(dump)


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("release", RELEASES)
def test_a_released_database_upgrades_and_reads_the_same(release, setup):
    dump, answered = (lzma.decompress(file.read_bytes()) for file in files_of(release, setup))
    then = json.loads(answered)
    with Deployment(require(setup), api_key=None) as service, Client(service.url, KEY) as client:
        restore(service, dump)
        service.start()
        assert within(answers(client), then) == then

        contexts = [dataset["context"] for dataset in client.all_of("/v1/datasets")]
        assert {bool(value) for context in contexts for value in context.values()} == {False}

        # Old datasets and results also still feed new jobs.
        jobs = {job["spec"]["kind"]: job for job in then["jobs"] if job["spec"].get("min_count") == 5}
        dataset_id = jobs["closed"]["spec"]["dataset_id"]
        old, mined, expanded = (
            {tuple(row["items"]): row["count"] for row in client.rows(job)}
            for job in (
                jobs["frequent"],
                client.run(dataset_id, "frequent", min_count=5),
                client.run(dataset_id, "expand", source_job_id=jobs["closed"]["id"]),
            )
        )
        assert len(old) > 50
        assert mined == expanded == old

        asking = {"dataset_id": dataset_id, "kind": "closed", "min_count": 5, "with_context": True}
        assert "upload the file again" in problem(client.post("/v1/jobs", json=asking), 422)["detail"]
        for test in (job for job in then["jobs"] if job["kind"] == "significance" and job["summary"]):
            rules = client.rows(client.run(test["dataset_id"], "rules", source_job_id=test["id"]))
            significant = {frozenset(row["items"]) for row in client.rows(test, significant=True)}
            assert {frozenset(rule["antecedent"] + rule["consequent"]) for rule in rules} <= significant
