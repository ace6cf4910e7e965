"""Poolers, proxies, failovers and unfit servers, as real installations have them."""

import json
import re
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psycopg
import pytest
from sqlalchemy import text

from app.core.settings import Settings
from app.queue.broker import Broker
from app.store import postgresql
from app.store.database import OUTAGES, Database
from tests.service.conftest import require
from tests.service.harness import Deployment, problem
from tests.service.harness.deployment import ROOT
from tests.service.harness.servers import Nginx, PgBouncer, TlsRedis, free_port
from tests.service.harness.workloads import ENDLESS, NOISE, QUICK, assert_right


@pytest.fixture(scope="module")
def site():
    """Behind PgBouncer, which has few connections to share out, and beside another project's Celery."""
    with (
        Deployment(require("postgres", "pgbouncer", "nginx", "openssl")) as site,
        closing(PgBouncer(site.postgres)) as site.pooler,
    ):
        site.pooler.start()
        site.settings["database_url"] = site.pooler.url()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")
            site.start()
        yield site
        site.stop(*site.processes)


def run_sql(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def test_a_pooler_in_transaction_mode_serves_jobs_and_is_left_as_it_was(site):
    client = site.client()
    dataset = client.upload(NOISE)
    with ThreadPoolExecutor(4) as pool:
        for job in pool.map(lambda _: client.run(dataset, **QUICK), range(12)):
            assert_right(client, job, QUICK)
    settings = (
        "SELECT current_setting('synchronous_commit'), current_setting('idle_in_transaction_session_timeout')"
    )
    with psycopg.connect(site.pooler.url()) as one, psycopg.connect(site.pooler.url()) as other:
        assert one.execute(settings).fetchone() == other.execute(settings).fetchone() == ("on", "0")


def test_statements_are_prepared_only_on_a_direct_connection(site):
    def prepared_through(server):
        with closing(Database(Settings(database_url=server.url()))) as database, database.read() as session:
            return [session.scalar(text("SELECT count(*) FROM pg_prepared_statements")) for _ in range(5)][-1]

    assert (prepared_through(site.postgres), prepared_through(site.pooler)) == (1, 0)


def test_the_documented_proxy_carries_tls_sign_in_uploads_and_events(site):
    [location] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.DOTALL)
    with closing(Nginx(location.replace("http://127.0.0.1:8000", site.url))) as proxy:
        proxy.start()
        trust = ssl.create_default_context(cafile=proxy.certificate)
        with httpx.Client(base_url=proxy.url(), verify=trust, trust_env=False, timeout=60) as browser:
            signed_in = browser.post("/v1/session", headers={"Authorization": f"Bearer {site.client().key}"})
            assert "Secure" in signed_in.headers["set-cookie"]
            problem(browser.post("/v1/datasets", headers={"Origin": "https://other.example"}), 403)
            browser.headers["Origin"] = proxy.url()
            file = "".join(",".join(f"item{item}" for item in row) + "\n" for row in NOISE) * 3
            assert len(file) > 2**20  # nginx's own limit
            dataset = browser.post("/v1/datasets?layout=baskets", content=file).json()["id"]
            job = browser.post("/v1/jobs", json={"dataset_id": dataset, **ENDLESS}).headers["location"]
            with browser.stream("GET", f"{job}/events") as stream:
                events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
                assert next(events)["finished_at"] is None
                browser.post(f"{job}/cancel")
                assert list(events)[-1]["status"] == "cancelled"


def test_a_worker_outlasts_redis_turning_into_a_replica(site):
    client = site.client()
    dataset = client.upload(NOISE)
    site.redis.call("REPLICAOF", "127.0.0.1", free_port())
    try:
        job_id = client.submit(dataset, **QUICK)
        assert "broker" in problem(client.get("/readyz"), 503)["detail"]
        time.sleep(1.5)  # a worker asks Redis for messages each second
    finally:
        site.redis.call("REPLICAOF", "NO", "ONE")
    assert_right(client, client.job(job_id, wait=60), QUICK)
    assert site.worker.poll() is None
    assert client.get("/readyz").status_code == 200


def test_a_server_that_turns_read_only_or_ends_an_idle_transaction_is_an_outage(site, monkeypatch):
    monkeypatch.setattr(postgresql, "_FROZEN_SECONDS", 1)
    url = site.postgres.url()
    with closing(Database(Settings(database_url=url))) as database:
        with pytest.raises(OUTAGES, match="read-only"), database.write() as session:  # noqa: PT012
            session.execute(text("SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY; COMMIT"))
            session.execute(text("DELETE FROM sign_ins"))
        with pytest.raises(OUTAGES, match="idle-in-transaction"), database.write() as session:  # noqa: PT012
            session.execute(text("DELETE FROM sign_ins"))  # on a new connection, as after a failover
            time.sleep(1.2)
            session.execute(text("SELECT 1"))


def test_a_database_that_cannot_work_is_one_line_that_says_what_to_change(site):
    server = site.postgres
    run_sql(
        server.url(),
        "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0",
        "CREATE DATABASE ascii ENCODING 'SQL_ASCII' TEMPLATE template0",
        "CREATE DATABASE closed",
        f"CREATE USER visitor PASSWORD '{server.password}'",
    )
    run_sql(server.url("closed"), "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    cases = {
        server.url("latin"): "ENCODING 'UTF8'",
        server.url("ascii"): "encoding is SQL_ASCII",
        server.url("closed").replace("itemsmith:", "visitor:"): "GRANT",
        f"{server.url()}?pgbouncer=true": "parameter 'pgbouncer'",
    }
    with ThreadPoolExecutor(2) as pool:
        runs = pool.map(lambda url: site.command("migrate", check=False, database_url=url), cases)
    for done, advice in zip(runs, cases.values(), strict=True):
        [line] = done.stderr.splitlines()
        assert (done.returncode, advice in line, server.password in line) == (1, True, False), line


def test_of_several_hosts_the_one_that_answers_is_used(site):
    url = site.postgres.url().replace("@", f"@127.0.0.1:{free_port()},")
    with closing(Database(Settings(database_url=url))) as database, database.read() as session:
        assert session.scalar(text("SELECT inet_server_port()")) == site.postgres.port


def test_rediss_takes_only_a_trusted_certificate_for_its_host():
    require("postgres", "openssl")
    for name, is_ours in ("IP:127.0.0.1", True), ("DNS:other.example", False):
        with closing(TlsRedis(name)) as server:
            server.start()
            assert not Broker(Settings(broker_url=server.url())).is_up()
            trusting = f"{server.url()}?ssl_ca_certs={server.certificate}"
            assert Broker(Settings(broker_url=trusting)).is_up() == is_ours


@pytest.mark.parametrize(
    ("pretence", "advice"),
    [
        ("import sqlite3; sqlite3.sqlite_version_info = (3, 22, 0)", "3.24 or later"),
        (
            # Polars reads the processor's flags in this module, which it would load along with itself.
            "import collections, importlib.util as u; "
            "path = u.find_spec('polars').origin.replace('__init__', '_cpu_check'); "
            "spec = u.spec_from_file_location('polars._cpu_check', path); "
            "check = sys.modules[spec.name] = u.module_from_spec(spec); spec.loader.exec_module(check); "
            "check._read_cpu_flags = lambda: {'avx2': False}; "
            "real = check.check_cpu_flags; check.check_cpu_flags = lambda _: real('+avx2')",
            "polars[rtcompat]",
        ),
    ],
    ids=["sqlite", "processor"],
)
def test_a_machine_that_is_too_old_is_one_line_that_says_what_to_change(tmp_path, pretence, advice):
    program = f"import sys; {pretence}; from itemsmith.__main__ import main; main()"
    command = [sys.executable, "-c", program, "migrate", "--data-dir", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    [line] = done.stderr.splitlines()
    assert (done.returncode, advice in line) == (1, True), line
