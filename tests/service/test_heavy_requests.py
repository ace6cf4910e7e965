"""One client's heavy use, on a server with little memory to give."""

import asyncio
import json
import socket
from contextlib import ExitStack, contextmanager

import pytest
from sqlalchemy import event

from app.api.poller import Poller
from app.core.settings import Settings
from app.queue.endings import Endings
from app.store import keys
from app.store.models import Job
from app.store.sign_ins import Credential
from benchmarks.harness import peak_megabytes
from tests.service.harness import Client, Deployment, problem, until
from tests.service.harness.workloads import ENDLESS, NOISE

COMMON = [f"common{item:04}" for item in range(1000)]
LONG_ROWS = [[*COMMON, *(f"x{item:02}" for item in range(14) if item != lacking)] for lacking in range(14)]


@pytest.fixture(scope="module")
def site():
    limits = {"api_memory_bytes": 200 * 10**6, "max_wait_seconds": 1, "max_stored_bytes": 10**7}
    with Deployment("sqlite", **limits) as site:
        yield site.start()


@pytest.fixture(scope="module")
def long_rows(site):
    """16,383 rows of over 1,000 items each: 200 MB as text."""
    client = site.client()
    return client, f"/v1/jobs/{client.run(client.upload(LONG_ROWS), 'closed', min_count=1)['id']}"


@contextmanager
def unread(client, request, *headers):
    """A request whose client then neither sends nor reads any more."""
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        lines = [f"{request} HTTP/1.1", "Host: x", f"Authorization: Bearer {client.key}", *headers, "", ""]
        connection.sendall("\r\n".join(lines).encode())
        yield connection


def test_long_rows_are_paged_and_exported_in_little_memory(site, long_rows):
    client, job = long_rows
    first = client.get(f"{job}/results?limit=2").json()["data"]
    before = peak_megabytes(site.api.pid)
    for path, marker, rows in ("results?limit=10000", b"support", 10_000), ("export", b"\n", 2**14):
        with client.stream("GET", f"{job}/{path}") as response:
            assert b"".join(response.iter_raw()).count(marker) == rows
    assert peak_megabytes(site.api.pid) - before < 200
    page = client.get(f"{job}/results?limit=700&sort=-count").json()
    assert (page["data"][:2], len(page["data"]), page["total"]) == (first, 700, 2**14 - 1)


def test_a_stalled_export_holds_up_no_page_and_frees_its_room_on_disconnecting(long_rows):
    client, job = long_rows
    with unread(client, f"GET {job}/export") as stalled:
        assert stalled.recv(12) == b"HTTP/1.1 200"
        refused = client.get(f"{job}/export?limit=500")
        problem(refused, 429, "too_many_requests")
        assert refused.headers["retry-after"]
        assert len(client.get(f"{job}/results?limit=5").json()["data"]) == 5
    assert client.get(f"{job}/export?limit=500").text.count("\n") == 501


def test_files_that_wait_to_be_read_count_against_their_workspace(site):
    client = site.client()
    with unread(client, "POST /v1/datasets", "Content-Length: 9999999"):
        until(lambda: list((site.settings["data_dir"] / "incoming").glob("*/file")))
        problem(client.post("/v1/datasets", content="a,b\n"), 429, "too_many_requests")
        site.client().upload("a,b\n")
    until(lambda: client.post("/v1/datasets", content="a,b\n").status_code == 201)


def test_a_large_body_is_refused_at_its_first_fault(embedded_client):
    spec = {"dataset_id": embedded_client.upload(["ab"]), "kind": "recount"}
    padded = embedded_client.post("/v1/jobs", json=spec | {"itemsets": [["a", *[None] * 9]] * 20_000})
    assert problem(padded, 422)["detail"].count("itemsets.") == 1
    fields = embedded_client.post("/v1/jobs", json=spec | dict.fromkeys(range(20_000)))
    assert "fields" in problem(fields, 413)["detail"]


def test_a_page_of_jobs_ends_early_after_large_specs(embedded_client):
    client = embedded_client
    dataset = client.upload(["ab"])
    ids = [client.submit(dataset, "recount", itemsets=[["x" * 9_000]] * 250) for _ in range(3)]
    assert len(client.get("/v1/jobs").json()["data"]) == 2
    assert [job["id"] for job in client.all_of("/v1/jobs")] == ids[::-1]


def test_a_result_does_not_store_its_datasets_labels_again(embedded_client):
    rows = [["often", f"{number * 7919 % 100_003:x}"] for number in range(30_000)]
    job = embedded_client.run(embedded_client.upload(rows), "closed", min_count=2)
    assert job["size_bytes"] < 2000
    assert [row["items"] for row in embedded_client.rows(job)] == [["often"]]


def test_a_stream_closes_when_its_key_is_revoked_or_its_browser_signs_out(service, client):
    job = f"/v1/jobs/{client.submit(client.upload(NOISE), **ENDLESS)}"
    revoked = service.client(client.workspace, "read")
    with ExitStack() as stack:
        stack.callback(client.post, f"{job}/cancel")
        browser = stack.enter_context(Client(service.url, None))
        browser.post("/v1/session", headers=client.headers)
        streams = [
            stack.enter_context(each.stream("GET", f"{job}/events", timeout=10)).iter_lines()
            for each in (revoked, browser)
        ]
        assert all(json.loads(next(lines)[5:])["finished_at"] is None for lines in streams)
        with service.database.write() as session:
            keys.revoke_key(session, revoked.key)
        browser.delete("/v1/session", headers={"Sec-Fetch-Site": "same-origin"})
        for lines in streams:
            assert len(list(lines)) < 20
        assert client.get(job).json()["finished_at"] is None


def test_a_thousand_streams_share_their_queries(embedded, embedded_client, tmp_path):
    client, database, queries = embedded_client, embedded.database, []
    job_id = client.submit(client.upload(NOISE), **ENDLESS)
    with database.read() as session:
        job, credential = session.get(Job, job_id), Credential(keys.find_key(session, client.key).id, None)

    async def follow_all():
        poller = Poller(database, Endings(Settings(data_dir=tmp_path)), lambda: False)
        polling = asyncio.create_task(poller.run())

        async def last_status():
            return [state["status"] async for state in poller.follow(job, credential, None)][-1]

        streams = asyncio.gather(*(last_status() for _ in range(1000)))
        await asyncio.sleep(0.3)
        client.post(f"/v1/jobs/{job_id}/cancel")
        assert await streams == ["cancelled"] * 1000
        polling.cancel()

    def count(*_):
        queries.append(1)

    event.listen(database._reader, "before_cursor_execute", count)
    asyncio.run(follow_all())
    event.remove(database._reader, "before_cursor_execute", count)
    assert 2 <= len(queries) < 50
