"""Jobs that hold the GIL, crowd each other's memory or are slow to store."""

import sys
from datetime import datetime

import pytest

from tests.service.harness import Deployment, until
from tests.service.harness.workloads import LARGE, NOISE, QUICK, assert_right


@pytest.fixture(scope="module")
def site():
    with Deployment("sqlite", lease_seconds=2, worker_memory_bytes=1000 * 2**20) as site:
        site.command("migrate")
        site.spawn(program=[sys.executable, "-m", "tests.service.harness.awkward_worker"])
        site.start_api()
        site.wait_until("/readyz")
        yield site


@pytest.fixture(scope="module")
def client(site):
    return site.admin


@pytest.fixture(scope="module")
def dataset(client):
    return client.upload(NOISE)


def start(client, dataset, name, **spec):
    job_id = client.submit(dataset, **QUICK | spec, name=name)
    until(lambda: client.job(job_id)["status"] != "queued")
    return job_id


def test_a_call_that_holds_the_gil_costs_no_lease_and_still_stops(client, dataset):
    patient, cancelled = start(client, dataset, "hold-gil 4"), start(client, dataset, "hold-gil 600")
    client.post(f"/v1/jobs/{cancelled}/cancel")
    job = client.job(patient, wait=30)
    assert_right(client, job, QUICK)
    assert job["attempts"] == 1

    both_slots = [client.submit(dataset, **QUICK, name="hold-gil 600", time_limit=3) for _ in range(2)]
    late = [client.job(job_id, wait=20) for job_id in both_slots]
    assert [(job["error"]["code"], job["attempts"]) for job in late] == [("time_limit", 1)] * 2
    assert max(job["started_at"] for job in late) < min(job["finished_at"] for job in late)


def test_jobs_that_fit_alone_take_turns_and_the_first_is_not_disturbed(site, client, dataset):
    warming = [start(client, dataset, "hold-gil 1") for _ in range(2)]
    list(map(client.finished, warming))
    long = start(client, dataset, "hold-memory 500 2.5")
    started_at = client.job(long)["started_at"]
    short = [client.submit(dataset, **QUICK, name="hold-memory 400 0.3") for _ in range(2)]
    jobs = list(map(client.finished, [long, *short]))
    assert [(job["status"], job["attempts"]) for job in jobs] == [("succeeded", 1)] * 3
    assert jobs[0]["started_at"] == started_at
    assert jobs[0]["finished_at"] < jobs[1]["started_at"]
    assert '"cause": "neighbour"' in site.log()


def test_storing_shows_progress_and_keeps_to_the_time_limit(client, dataset):
    job_id = start(client, dataset, "store-slowly", **LARGE, time_limit=3)
    seen = set()
    while not (job := client.job(job_id, wait=0.1))["finished_at"]:
        seen.add(job["progress"])
    assert job["error"]["code"] == "time_limit"
    began, ended = (datetime.fromisoformat(job[name]) for name in ("started_at", "finished_at"))
    assert (ended - began).total_seconds() < 10
    assert len([progress for progress in seen if progress > 0.9 * 0.99]) >= 2
