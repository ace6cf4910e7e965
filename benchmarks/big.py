"""A service that holds 10 million baskets. It takes minutes to make, so `BIG_DATA_DIR` may keep it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.generated import baskets
from benchmarks.serving import as_file
from tests.service.harness import Client, Deployment

BASKETS, ITEMS = 10_000_000, 20_000


def _named(client: Client, resource: str, name: str, **filters: str) -> Any:
    return next(iter(client.all_of(f"/v1/{resource}", name=name, **filters)), None)


@contextmanager
def big_service(**settings: Any) -> Iterator[tuple[Deployment, str]]:
    """With the id of the dataset."""
    kept = {"data_dir": Path(folder)} if (folder := os.environ.get("BIG_DATA_DIR")) else {}
    with Deployment("sqlite", **kept, **settings) as service:
        client = service.start(separately=True).admin
        for status in "queued", "running":
            for job in client.all_of("/v1/jobs", status=status):
                client.post(f"/v1/jobs/{job['id']}/cancel")
        if not _named(client, "datasets", "big"):
            file = as_file(baskets(BASKETS, ITEMS, 3, 2000))
            client.upload(file, layout="baskets", delimiter=",", header=False, name="big")
        yield service, _named(client, "datasets", "big")["id"]


def kept_job(client: Client, dataset_id: str, name: str, **spec: Any) -> Any:
    """The succeeded job of this name, which is run first if there is none."""
    return _named(client, "jobs", name, status="succeeded") or client.run(dataset_id, name=name, **spec)
