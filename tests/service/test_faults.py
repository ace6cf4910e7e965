"""Real processes are killed, frozen and starved. A job still ends, with its whole result or none."""

import signal
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
from sqlalchemy import select, text

from app.core.settings import Settings
from app.queue.broker import Broker
from app.store.models import Part
from tests.service.conftest import require
from tests.service.harness import SETUPS, Deployment, problem, until
from tests.service.harness.deployment import family, is_alive, kill
from tests.service.harness.workloads import (
    ENDLESS,
    GREEDY,
    LARGE,
    MANY_PARTS,
    NOISE,
    QUICK,
    SLOW,
    UNDIVIDED,
    assert_right,
)

postgres_only = pytest.mark.parametrize("site", ["postgres"], indirect=True)
both = pytest.mark.parametrize("site", SETUPS, indirect=True)


@pytest.fixture(scope="module")
def sites():
    with ExitStack() as stack:

        @cache
        def start(setup):
            site = Deployment(require(setup), lease_seconds=3, threads=1, worker_memory_bytes=900 * 2**20)
            return stack.enter_context(site).start(separately=True)

        yield start


@pytest.fixture
def site(request, sites):
    """An API and one worker, as separate processes, made whole again for each test."""
    site = sites(request.param)
    if site.worker.poll() is not None:
        site.start_worker()
    site.wait_until("/readyz")
    return site


@pytest.fixture
def client(site):
    return site.client()


@pytest.fixture
def dataset(client):
    dataset = client.upload(NOISE)
    yield dataset
    assert client.delete(f"/v1/datasets/{dataset}?cascade=true").status_code == 204


def process_of(site, job_id):
    """The pool process that holds the job now, if any."""
    with site.database.read() as session, suppress(psutil.NoSuchProcess):
        pid = session.scalar(select(Part.pid).where(Part.job_id == job_id, Part.pid.is_not(None)))
        return pid and psutil.Process(pid)


def freeze(site, client, dataset, spec, *, writing=False):
    """Submit a job, and stop its pool process while it mines or while it writes blocks."""
    for _ in range(20):
        job_id = client.submit(dataset, **spec)
        while not client.job(job_id)["finished_at"]:
            if (process := process_of(site, job_id)) and bool(site.block_tokens(job_id)) == writing:
                process.suspend()
                until(lambda: process.status() == psutil.STATUS_STOPPED)
                if process_of(site, job_id) and can_write(site):
                    return job_id, process
                process.resume()
    pytest.fail("the job always finished before it could be caught")


def can_write(site):
    """A process frozen in a transaction keeps its locks: on PostgreSQL for 30 s, on SQLite for good."""
    if site.setup == "postgres":
        with site.database.read() as session:
            return not session.scalar(
                text("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'itemsmith writing'")
            )
    with closing(sqlite3.connect(site.database.engine.url.database, timeout=0.1)) as connection:
        with suppress(sqlite3.OperationalError):
            return bool(connection.execute("BEGIN IMMEDIATE"))
        return False


def assert_recovered(site, client, job_id, spec):
    job = client.finished(job_id)
    assert_right(client, job, spec)
    assert job["attempts"] == 2
    assert len(site.block_tokens(job_id)) == 1


PHASES = pytest.mark.parametrize(
    ("spec", "writing"), [(SLOW, False), (LARGE, True)], ids=["mining", "writing"]
)


@both
@PHASES
def test_a_killed_pool_process_costs_one_attempt(site, client, dataset, spec, writing):
    job_id, process = freeze(site, client, dataset, spec, writing=writing)
    problem(client.get(f"/v1/jobs/{job_id}/results"), 409, "no_result")
    process.kill()
    assert_recovered(site, client, job_id, spec)


@both
@PHASES
def test_a_killed_workers_job_moves_to_another(site, client, dataset, spec, writing):
    job_id, _ = freeze(site, client, dataset, spec, writing=writing)
    kill(*family(site.worker))
    site.start_worker()
    assert_recovered(site, client, job_id, spec)


@both
def test_a_killed_api_loses_no_job(site, client, dataset):
    writing, process = freeze(site, client, dataset, LARGE, writing=True)
    mining = client.submit(dataset, **SLOW)
    site.api.kill()
    process.resume()
    site.api.wait()
    site.start_api()
    assert_right(client, client.finished(writing), LARGE)
    assert_right(client, client.finished(mining), SLOW)


@both
def test_a_paused_process_that_wakes_after_its_lease_changes_nothing(site, client, dataset):
    job_id, process = freeze(site, client, dataset, LARGE, writing=True)
    assert_recovered(site, client, job_id, LARGE)
    job, tokens = client.job(job_id), site.block_tokens(job_id)
    process.resume()
    until(lambda: any(job_id in line and "dropped" in line for line in site.log().splitlines()))
    assert (client.job(job_id), site.block_tokens(job_id)) == (job, tokens)


@both
def test_a_job_that_kills_its_process_every_time_fails_after_three_attempts(site, client, dataset):
    job_id = client.submit(dataset, **UNDIVIDED)
    for attempt in 1, 2, 3:
        until(lambda: client.job(job_id)["attempts"] == attempt)  # noqa: B023
        process_of(site, job_id).kill()
    job = client.finished(job_id)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "worker_lost")
    assert "killed" in job["error"]["detail"]
    assert_right(client, client.run(dataset, **QUICK), QUICK)


@both
def test_each_part_counts_once_though_processes_die(site, client, dataset):
    undisturbed = client.run(dataset, **MANY_PARTS)
    job_id = client.submit(dataset, **MANY_PARTS)
    until(lambda: client.job(job_id)["progress"] > 0.1)
    until(lambda: process_of(site, job_id)).kill()
    job = client.finished(job_id)
    assert (job["summary"], client.rows(job)) == (undisturbed["summary"], client.rows(undisturbed))


@both
def test_cancel_frees_the_core(site, client, dataset):
    job_id = client.submit(dataset, **ENDLESS)
    process = until(lambda: process_of(site, job_id))
    until(lambda: process.cpu_percent(0.1) > 10)
    client.post(f"/v1/jobs/{job_id}/cancel")
    with suppress(psutil.NoSuchProcess):
        spent = sum(process.cpu_times()[:2])
        until(lambda: process.cpu_percent(0.3) == 0)
        assert (
            sum(process.cpu_times()[:2]) - spent < 2
        )  # processor time, which a loaded machine does not inflate


@both
def test_a_job_over_the_memory_budget_fails_and_harms_no_other(site, client, dataset):
    greedy, modest = client.submit(dataset, **GREEDY), client.submit(dataset, **SLOW)
    job = client.finished(greedy)
    assert (job["status"], job["error"]["code"]) == ("failed", "memory_limit")
    assert client.finished(modest)["attempts"] == 1
    assert_right(client, client.job(modest), SLOW)
    assert_right(client, client.run(dataset, **QUICK), QUICK)


@both
def test_messages_delivered_twice_run_a_job_once(site, client, dataset):
    job_id = client.submit(dataset, **SLOW)
    Broker(Settings(data_dir=site.settings["data_dir"], broker_url=site.settings.get("broker_url"))).wake(5)
    job = client.finished(job_id)
    assert_right(client, job, SLOW)
    assert (job["attempts"], len(site.block_tokens(job_id))) == (1, 1)


@both
def test_an_upload_cut_off_halfway_stores_nothing(site, client):
    incoming = site.settings["data_dir"] / "incoming"
    head = f"POST /v1/datasets HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {client.key}\r\n"
    with socket.create_connection(("127.0.0.1", site.port)) as connection:
        connection.sendall(f"{head}Content-Length: 8000\r\n\r\n".encode() + b"a,b\n" * 1000)
        until(lambda: list(incoming.glob("*/file")))
    until(lambda: not list(incoming.glob("*/file")))
    assert client.all_of("/v1/datasets") == []


@both
def test_sigterm_hands_a_job_back_without_spending_an_attempt(site, client, dataset):
    job_id = client.submit(dataset, **UNDIVIDED)
    until(lambda: process_of(site, job_id))
    processes = family(site.worker)
    site.worker.send_signal(signal.SIGTERM)
    assert site.worker.wait() == 0
    until(lambda: not any(map(is_alive, processes)))
    assert (client.job(job_id)["status"], client.job(job_id)["attempts"]) == ("queued", 0)
    assert client.all_of("/v1/workers") == []
    assert problem(client.get("/readyz"), 503)["detail"].startswith("No worker")

    site.start_worker()
    until(lambda: client.job(job_id)["status"] == "running")
    assert client.job(job_id)["attempts"] == 1


@both
def test_the_pool_does_not_outlive_a_killed_supervisor(site):
    processes = family(site.worker)
    site.worker.kill()
    site.worker.wait()
    until(lambda: not any(map(is_alive, processes)))


@postgres_only
def test_a_job_submitted_while_redis_is_down_runs_when_it_is_back(site, client, dataset):
    site.redis.stop()
    job_id = client.submit(dataset, **QUICK)
    response = client.get("/readyz")
    assert "broker" in problem(response, 503, "unavailable")["detail"]
    assert response.headers["retry-after"]
    site.redis.start()
    assert_right(client, client.finished(job_id), QUICK)


@postgres_only
def test_flushing_redis_loses_no_job(site, client, dataset):
    site.stop(site.worker)
    job_id = client.submit(dataset, **QUICK)
    site.redis.call("FLUSHALL")
    site.start_worker()
    assert_right(client, client.finished(job_id), QUICK)
    site.redis.call("FLUSHALL")
    assert_right(client, client.run(dataset, **QUICK), QUICK)


@postgres_only
@PHASES
def test_a_job_outlasts_a_restart_of_postgresql(site, client, dataset, spec, writing):
    job_id, process = freeze(site, client, dataset, spec, writing=writing)
    site.postgres.stop()
    process.resume()
    response = client.get(f"/v1/jobs/{job_id}")
    problem(response, 503, "unavailable")
    assert response.headers["retry-after"]
    assert client.get("/healthz").status_code == 200
    site.postgres.start()
    assert_right(client, client.finished(job_id), spec)
    assert len(site.block_tokens(job_id)) == 1


@contextmanager
def small_disk(megabytes):
    with TemporaryDirectory() as folder:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]).returncode:
            pytest.skip("mounting a small disk takes root")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize(("setup", "megabytes"), [("sqlite", 11), ("postgres", 12)])
def test_a_full_disk_refuses_work_and_loses_nothing(setup, megabytes):
    with small_disk(megabytes) as disk, Deployment(require(setup), data_dir=disk / "data") as site:
        if setup == "postgres":
            site.postgres.keep_tables_in(disk / "tables")
        client = site.start().admin
        dataset = client.upload(NOISE)
        kept = client.run(dataset, **QUICK)

        job = client.finished(client.submit(dataset, **LARGE))
        assert (job["status"], job["error"]["code"]) == ("failed", "unavailable")
        assert site.block_tokens(job["id"]) == set()
        response = client.post("/v1/datasets", content=b"a,b\n" * 4_000_000)
        problem(response, 503, "unavailable")
        assert response.headers["retry-after"]

        assert_right(client, client.job(kept["id"]), QUICK)
        subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)
        assert_right(client, client.run(dataset, **LARGE), LARGE)


@postgres_only
def test_endless_jobs_in_every_slot_keep_no_workspace_waiting_and_lose_no_work(site):
    clients = [site.client() for _ in range(3)]
    datasets = [client.upload(NOISE) for client in clients]
    endless = [
        client.submit(dataset, **UNDIVIDED) for client, dataset in zip(clients[:2], datasets, strict=False)
    ]
    processes = [until(partial(process_of, site, job_id)) for job_id in endless]
    children = site.worker.children()
    try:
        job = clients[2].job(clients[2].submit(datasets[2], **QUICK), wait=60)
        assert_right(clients[2], job, QUICK)
        assert [process_of(site, job_id) for job_id in endless] == processes
        until(lambda: site.worker.children() == children)
    finally:
        for client, dataset in zip(clients, datasets, strict=True):
            client.delete(f"/v1/datasets/{dataset}?cascade=true")
