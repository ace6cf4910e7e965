"""Millions of rows, from upload to the last page."""

import json
import sys

import numpy as np
import psutil
import pytest

from benchmarks.harness import peak_megabytes
from benchmarks.serving import as_file, upload
from mining import mine
from mining.core.arrays import Sets
from tests.data import dense
from tests.service.harness import Deployment
from tests.service.harness.deployment import family

MIN_COUNT = 35


def pages(client, job):
    """Each page's rows as JSON text, which is far quicker to compare than to parse."""
    parameters = {"limit": 10_000}
    while parameters.get("cursor", "first") is not None:
        text = client.get(f"/v1/jobs/{job['id']}/results", params=parameters).text
        rows, _, rest = text.removeprefix('{"data":').rpartition(',"total"')
        parameters["cursor"] = json.loads('{"total"' + rest)["next_cursor"]
        yield rows


def are_distinct(column):
    """Equal sets have equal sums of random weights."""
    sets = Sets.from_column(column)
    weights = np.random.default_rng(0).integers(2**63, size=sets.items.max() + 1)
    return np.diff(np.sort(np.add.reduceat(weights[sets.items], sets.offsets[:-1]))).all()


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_a_million_rows_page_once_and_in_order_from_a_worker_under_a_gigabyte():
    with Deployment("sqlite", threads=3) as service:
        client = service.start().admin
        dataset_id = upload(client, as_file(dense()))
        jobs = {kind: client.run(dataset_id, kind, min_count=MIN_COUNT) for kind in ("frequent", "maximal")}
        assert jobs["frequent"]["summary"]["result_count"] > 1_000_000

        (worker,) = client.all_of("/v1/workers")
        assert max(peak_megabytes(process.pid) for process in family(psutil.Process(worker["pid"]))) < 1000

        for kind, job in jobs.items():
            on_one_thread = mine(dense(), kind, min_count=MIN_COUNT, threads=1)
            assert are_distinct(on_one_thread.frame["items"])
            for page, rows in zip(pages(client, job), on_one_thread.frame.iter_slices(10_000), strict=True):
                same = page == on_one_thread.present(rows).write_json()
                assert same, f"{kind}: the page that starts {page[:200]} differs"
