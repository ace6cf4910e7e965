"""One server whose limits are set low."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from app.store.models import Dataset, Job, Upload, now
from app.store.retention import delete_expired
from tests.service.harness import Deployment, problem, until
from tests.service.harness.workloads import ENDLESS, LARGE, NOISE, QUICK

LIMITS = {"max_queued_jobs": 2, "max_stored_bytes": 400_000, "max_request_bytes": 2000, "max_time_limit": 600}


@pytest.fixture(scope="module")
def service():
    with Deployment("sqlite", cors_origins="https://a.example, https://b.example", **LIMITS) as service:
        yield service.start()


def test_limits_are_stated_and_lower_the_defaults(client):
    assert client.get("/v1/workspace").json()["limits"].items() >= LIMITS.items()
    assert client.run(client.upload(NOISE), **QUICK)["spec"]["time_limit"] == 600


def test_a_large_request_is_refused_with_or_without_a_length(client):
    for body in b" " * 3000, iter([b" " * 1500] * 2):
        response = client.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})
        assert "ITEMSMITH_MAX_REQUEST_BYTES" in problem(response, 413, "too_large")["detail"]


def test_a_full_queue_holds_up_only_its_own_workspace(service, client):
    dataset = client.upload(NOISE)
    running = [client.submit(dataset, **ENDLESS) for _ in range(2)]
    until(lambda: len(client.all_of("/v1/jobs", status="running")) == 2)
    for _ in range(2):
        client.submit(dataset, **ENDLESS)
    response = client.post("/v1/jobs", json={"dataset_id": dataset, **QUICK})
    problem(response, 429, "too_many_jobs")
    assert response.headers["retry-after"]

    other = service.client()
    latest = other.submit(other.upload(NOISE), **QUICK)
    client.post(f"/v1/jobs/{running[0]}/cancel")
    assert other.finished(latest)["status"] == "succeeded"
    client.delete(f"/v1/datasets/{dataset}?cascade=true")


def test_stored_bytes_are_limited_and_deleting_frees_them(service, client):
    dataset = client.upload(NOISE)
    job = client.finished(client.submit(dataset, **LARGE))
    assert (job["status"], job["error"]["code"]) == ("failed", "storage_limit")
    assert service.block_tokens(job["id"]) == set()

    filler = client.post("/v1/uploads", content=b"x" * 250_000).json()["id"]
    problem(client.post("/v1/uploads", content=b"x" * 250_000), 413, "storage_limit")
    assert client.delete(f"/v1/uploads/{filler}").status_code == 204
    assert client.post("/v1/uploads", content=b"x" * 250_000).status_code == 201


def test_only_the_named_origins_pass_cors(client):
    for origin, status in {"https://b.example": 200, "https://c.example": 400}.items():
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        assert client.options("/v1/jobs", headers={"Origin": origin, **asking}).status_code == status


def test_retention_deletes_what_is_old_and_unused(service, client):
    used, unused, fresh = (client.upload(NOISE[:50]) for _ in range(3))
    old_job, _, new_job = (client.run(dataset, **QUICK)["id"] for dataset in (used, unused, used))
    client.post("/v1/uploads", content="a,b\n")
    long_ago = now() - timedelta(days=8)
    with service.database.write() as session:
        ours = Job.workspace == client.workspace
        session.execute(update(Job).where(ours, Job.id != new_job).values(finished_at=long_ago))
        session.execute(update(Dataset).where(Dataset.id.in_([used, unused])).values(created_at=long_ago))
        session.execute(update(Upload).values(created_at=long_ago))

    def ids(resource):
        return {row["id"] for row in client.all_of(f"/v1/{resource}")}

    delete_expired(service.database, retention_days=None)
    assert old_job in ids("jobs")
    with service.database.read() as session:
        assert session.query(Upload).count() == 0
    delete_expired(service.database, retention_days=7)
    assert (ids("jobs"), ids("datasets")) == ({new_job}, {used, fresh})
