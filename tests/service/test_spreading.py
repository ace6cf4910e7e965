"""Searches that run as parts, on workers whose buffers and patience are small."""

import sys

import polars as pl
import pytest
from sqlalchemy import func, select

from app.specs import parse_spec
from app.store.models import Job, JobState, Part, Run
from mining import Control
from mining.formats import read
from tests.service.conftest import require
from tests.service.harness import SETUPS, Deployment
from tests.service.harness.client import until
from tests.service.harness.deployment import family, kill
from tests.service.harness.workloads import NOISE

HASTY = (sys.executable, "-P", "-m", "tests.service.harness.hasty_worker")
ORDERS = "order,item,customer\n" + "".join(
    f"{order},i{item},c{order % 700}\n" for order, row in enumerate(NOISE) for item in row if item < 32
)
LONG = {"kind": "frequent", "min_count": 24, "min_length": 7}


@pytest.fixture(scope="module", params=SETUPS)
def site(request):
    with Deployment(require(request.param)) as site:
        site.command("migrate")
        site.start_api()
        site.workers = [site.start_worker(program=HASTY, threads=threads) for threads in (1, 2)]
        site.dataset = site.admin.upload(ORDERS.encode())
        yield site


@pytest.fixture(scope="module")
def data():
    return read(ORDERS.encode()).transactions


def stored(site, query):
    with site.database.read() as session:
        return session.scalar(query)


def assert_as_in_library(site, data, job, spec, source=None):
    assert job["status"] == "succeeded", job
    expected = parse_spec({"dataset_id": "", **spec}).run(data, Control(), source)
    export = site.admin.get(f"/v1/jobs/{job['id']}/export", params={"format": "parquet"})
    assert pl.read_parquet(export.content).equals(expected.to_polars().cast({pl.Enum: pl.String}))
    assert job["summary"] == expected.summary
    assert stored(site, select(Job.part_count).filter_by(id=job["id"])) > 1
    assert len(site.block_tokens(job["id"])) == 1
    assert [stored(site, select(func.count()).select_from(table)) for table in (Run, JobState, Part)] == [
        0
    ] * 3


SPECS = [
    {"kind": "frequent", "min_count": 64},
    {"kind": "closed", "min_count": 70, "with_context": True, "where": ["length>=12"]},
    {"kind": "maximal", "min_count": 66},
    {"kind": "generators", "min_count": 70, "min_customers": 68},
    {"kind": "frequent", "min_count": 14, "min_length": 14},
    {"kind": "rules", "min_count": 72, "min_confidence": 0.6},
    {"kind": "rules", "min_count": 120, "min_confidence": 0.2},
    {"kind": "rules", "min_count": 70, "min_confidence": 0.6, "basis": "minimal"},
    {"kind": "rules", "min_count": 60, "min_confidence": 0.55, "consequent_items": ["i1", "i2"]},
    {"kind": "rules", "min_count": 64, "min_confidence": 1},
    {"kind": "rules", "top_k": 100_000},
    {"kind": "frequent", "min_count": 66, "min_customers": 64},
]


@pytest.mark.parametrize("number", range(len(SPECS) // len(SETUPS)))
def test_parts_give_the_rows_of_one_search(site, data, number):
    spec = SPECS[SETUPS.index(site.setup) :: len(SETUPS)][number]
    assert_as_in_library(site, data, site.admin.run(dataset_id=site.dataset, **spec), spec)


def test_a_small_search_with_too_many_rows_to_hold_gets_their_figures_in_ranges(site):
    orders = "order,item,customer\n" + "".join(
        f"{order},i{item},c{order % 3}\n" for order in range(9) for item in range(order, 17)
    )
    spec, dataset_id = (
        {"kind": "frequent", "min_count": 1, "with_context": True},
        site.admin.upload(orders.encode()),
    )
    assert_as_in_library(
        site, read(orders.encode()).transactions, site.admin.run(dataset_id=dataset_id, **spec), spec
    )


@pytest.mark.parametrize("spec", [{"kind": "frequent", "min_count": 60}, {"kind": "rules", "min_count": 120}])
def test_too_many_rows_fail_with_advice_that_fits(site, spec):
    spec = {**spec, "dataset_id": site.dataset, "max_results": 100_000}
    job = site.admin.finished(site.admin.submit(**spec))
    assert (job["error"]["code"], job["size_bytes"]) == ("result_limit", 0)
    assert not site.block_tokens(job["id"])
    advised = site.admin.run(**spec | {"min_count": job["error"]["suggested_min_count"]})
    assert 30_000 < advised["summary"]["result_count"] <= 100_000


def test_finished_parts_outlive_every_worker(site, data):
    job_id = site.admin.submit(site.dataset, **LONG, name="held")
    until(lambda: stored(site, select(Run.token).filter_by(job_id=job_id)))
    until(lambda: stored(site, select(Job.parts_done).filter_by(id=job_id)) > 2)
    kill(*family(site.workers[0])[2:])
    site.stop(*site.workers)
    assert site.admin.get(f"/v1/jobs/{job_id}").json()["status"] == "running"
    kept = stored(site, select(Run.token).filter_by(job_id=job_id))
    assert stored(site, select(Part.number).filter_by(job_id=job_id, number=0)) is None
    assert kept in site.block_tokens(job_id)
    site.workers = [site.start_worker(program=HASTY, threads=3)]
    assert_as_in_library(site, data, site.admin.finished(job_id), LONG)
