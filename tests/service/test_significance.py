import json

import pytest
from sqlalchemy import func, select

from app.store.models import Job, JobState, Part, Worker
from benchmarks.calibration import STRONG, WEAK, baskets
from mining import assess_significance
from mining.core.control import available_cores
from tests.service.conftest import require
from tests.service.harness import SETUPS, Deployment, problem, until
from tests.service.harness.deployment import family, kill


def lines_of(data):
    rows = data.catalogue.label(data.rows.to_column(data.item_count)).to_list()
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def refusal(client, dataset, **spec):
    response = client.post("/v1/jobs", json={"dataset_id": dataset, "kind": "significance", **spec})
    return problem(response, 422)["detail"]


def assert_same_as_library(client, job, data, **options):
    wanted = assess_significance(data, **options)
    assert client.rows(job) == list(wanted)
    assert {name: job["summary"][name] for name in wanted.summary} == wanted.summary


def stored(service, query):
    with service.database.read() as session:
        return session.scalar(query)


def test_a_job_in_many_parts_gives_what_the_library_gives_and_leaves_no_sums(service, client):
    data = baskets(1, {STRONG: 90, WEAK: 40}, rows=3000)
    tile = {"transactions": [1, 2, 3], "items": ["i00", "i01"]}
    options = {
        "min_count": 30,
        "samples": 100 * available_cores(),
        "known_itemsets": [STRONG],
        "known_tiles": [tile],
    }
    job = client.run(client.upload(lines_of(data)), "significance", **options)
    assert stored(service, select(Job.part_count).filter_by(id=job["id"])) > 1
    assert stored(service, select(func.count()).where(JobState.job_id == job["id"])) == 0
    assert_same_as_library(client, job, data, seed=job["summary"]["seed"], **options)


def test_a_short_job_passes_a_long_one_which_shows_progress_and_can_be_cancelled(service, client):
    dataset = client.upload(lines_of(baskets(1, rows=3000)))
    long = client.submit(
        dataset, "significance", min_count=20, samples=min(50_000 * available_cores(), 10**6)
    )
    until(lambda: stored(service, select(Job.parts_done).filter_by(id=long)))
    # While the job plans its parts, it cannot know how much lies ahead.
    assert until(lambda: (client.job(long)["estimated_seconds_left"] or 0) > 10)
    assert client.run(dataset, "closed", min_count=100)["summary"]["result_count"] > 0
    job = client.job(long)
    assert job["status"] == "running"
    assert 0 < job["progress"] < 0.5
    client.post(f"/v1/jobs/{long}/cancel")
    assert client.finished(long)["status"] == "cancelled"
    assert stored(service, select(func.count()).where(Part.job_id == long)) == 0
    assert stored(service, select(func.count()).where(JobState.job_id == long)) == 0


@pytest.mark.parametrize("setup", SETUPS)
def test_killing_a_worker_loses_no_finished_part_and_changes_nothing(setup):
    data, options = baskets(2, {WEAK: 40}, rows=3000), {"min_count": 20, "samples": 799, "seed": 3}
    with Deployment(require(setup), threads=1, lease_seconds=3) as service:
        service.command("migrate")
        service.start_api()
        doomed, client = service.start_worker(), service.admin
        job_id = client.submit(client.upload(lines_of(data)), "significance", **options)
        running = (
            select(Part.number).join(Worker, Worker.id == Part.worker_id).where(Worker.pid == doomed.pid)
        )

        def freeze_in_a_later_part():
            """A frozen worker cannot finish its part between our look and the kill."""
            if (stored(service, running) or 0) < 2:
                return None
            for process in family(doomed):
                process.suspend()
            if (number := stored(service, running)) is None:
                for process in family(doomed):
                    process.resume()
            return number

        interrupted = until(freeze_in_a_later_part)
        kill(*family(doomed))
        assert stored(service, select(Job.parts_done).filter_by(id=job_id)) >= interrupted - 1
        service.start_worker()
        job = client.finished(job_id)
        assert job["status"] == "succeeded"
        assert job["attempts"] > 1
        assert_same_as_library(client, job, data, **options)


def test_a_job_that_cannot_finish_fails_with_settings_that_would(embedded_client):
    items = [f"i{item}" for item in range(400)]
    dataset = embedded_client.upload([items[:200], items[200:], *[["a", "b", "c"]] * 50, *zip(items)])
    job = embedded_client.finished(embedded_client.submit(dataset, "significance", min_count=2))
    assert (job["status"], job["error"]["code"]) == ("failed", "time_limit")
    assert "would fit with min_count" in job["error"]["detail"]
    embedded_client.run(dataset, "significance", min_count=job["error"]["suggested_min_count"], samples=19)


def test_a_table_has_its_columns_permuted(embedded_client):
    text = "size,colour,shape\n" + "".join(f"s{row % 2},c{row % 2},h{row % 3}\n" for row in range(90))
    table = embedded_client.upload(text, layout="table")
    job = embedded_client.run(table, "significance", min_count=10, max_length=2, samples=99, seed=1)
    assert job["summary"]["null_model"] == "columns"
    assert sorted(row["items"] for row in embedded_client.rows(job) if row["significant"]) == [
        ["colour=c0", "size=s0"],
        ["colour=c1", "size=s1"],
    ]
    known = [["colour=c0", "size=s0"]]
    assert "need null_model swap" in refusal(embedded_client, table, min_count=10, known_itemsets=known)


def test_itemsets_mined_in_one_period_are_tested_on_the_next_but_never_on_the_same(embedded_client):
    client, earlier, later = embedded_client, baskets(1, {WEAK: 40}), baskets(2, {WEAK: 40})
    first, second = client.upload(lines_of(earlier)), client.upload(lines_of(later))
    source = client.run(first, "closed", min_count=15)["id"]
    job = client.run(second, "significance", source_job_id=source, samples=99, seed=1)
    assert list(WEAK) in [row["items"] for row in client.rows(job) if row["significant"]]
    assert job["summary"]["result_count"] == len(client.rows(source, min_length=2))

    again = client.upload("".join(reversed(lines_of(earlier).splitlines(keepends=True))))
    assert "same transactions" in refusal(client, first, source_job_id=source)
    assert "same transactions" in refusal(client, again, source_job_id=source)
    assert "same transactions" in refusal(client, first, source_job_id=job["id"])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"top_k": 10}, "top_k does not apply"),
        ({"min_count": 1, "samples": 10}, "at least 19 samples"),
        ({"itemsets": [["a", "b"]], "source_job_id": "job_1"}, "not both"),
        ({"itemsets": [["a", "bb"]]}, "no item 'bb'"),
        ({"min_count": 1, "known_tiles": [{"transactions": [1], "items": ["z"]}]}, "known_tiles"),
        ({"min_count": 1, "null_model": "columns", "known_itemsets": [["a", "b"]]}, "need null_model swap"),
    ],
)
def test_bad_requests_are_refused_before_anything_is_queued(embedded_client, spec, message):
    assert message in refusal(embedded_client, embedded_client.upload(["ab", "ac"]), **spec)
    assert embedded_client.all_of("/v1/jobs") == []


def test_the_command_line_gives_what_the_library_gives(embedded, tmp_path):
    data, source, output = baskets(1, {STRONG: 90}), tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_text(lines_of(data))
    flags = ["--kind", "significance", "--min-count", 20, "--samples", 19, "--seed", 4]
    embedded.command("mine", source, *flags, "--known-itemsets", json.dumps([STRONG]), "-o", output)
    wanted = assess_significance(data, min_count=20, samples=19, seed=4, known_itemsets=[STRONG])
    assert list(map(json.loads, output.read_text().splitlines())) == list(wanted)
