"""What a release stored opens, whole, in this version."""

import json
import lzma

import pytest

from tests.service.harness import Client, Deployment
from tests.service.released import FOLDER, KEY, answers

RELEASES = ["0.1.0"]


def within(now, then):
    """`now`, less any field that later releases added."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: within(now[name], then[name]) for name in then if name in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(within, now, then))
    return now


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_database_upgrades_and_reads_the_same(release):
    then = json.loads(lzma.decompress((FOLDER / f"{release}.json.xz").read_bytes()))
    with Deployment("sqlite", api_key=None) as service, Client(service.url, KEY) as client:
        (service.folder / "data").mkdir(mode=0o700)
        stored = lzma.decompress((FOLDER / f"{release}.db.xz").read_bytes())
        (service.folder / "data" / "itemsmith.db").write_bytes(stored)
        service.start()
        assert within(answers(client), then) == then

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
