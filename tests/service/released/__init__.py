"""A small database from each release, beside the answers that the release itself gave.

Never change these files. For a new release, set its version and run `python -m tests.service.released`.
"""

import lzma
from pathlib import Path

import psycopg

FOLDER = Path(__file__).parent
RELEASES = sorted(path.name.removesuffix(".db.xz") for path in FOLDER.glob("*.db.xz"))
KEY = "key-of-the-released-databases"
LEFT_QUEUED = "left queued"  # the name of a job that no worker had begun


def files_of(release, setup):
    """The database, and the answers."""
    names = {"sqlite": ("db", "json"), "postgres": ("postgres.sql", "postgres.json")}[setup]
    return [FOLDER / f"{release}.{name}.xz" for name in names]


def restore(service, release):
    dump = lzma.decompress(files_of(release, service.setup)[0].read_bytes())
    if service.setup == "postgres":
        with psycopg.connect(service.postgres.url()) as connection:
            connection.execute(dump)
    else:
        (service.folder / "data").mkdir(mode=0o700)
        (service.folder / "data" / "itemsmith.db").write_bytes(dump)


def answers(client):
    """All that is stored, as the API shows it. The older a release, the fewer of these it has."""
    datasets = client.all_of("/v1/datasets")
    jobs = [job for job in client.all_of("/v1/jobs") if job["name"] != LEFT_QUEUED]
    succeeded = [job for job in jobs if job["status"] == "succeeded"]
    return {
        "datasets": datasets,
        "items": [client.all_of(f"/v1/datasets/{dataset['id']}/items") for dataset in datasets],
        "overviews": [_body(client.get(f"/v1/datasets/{dataset['id']}/overview")) for dataset in datasets],
        "look_ups": [
            _body(
                client.post(
                    f"/v1/datasets/{dataset['id']}/lookup", json={"items": [top["item"]], "examples": 1000}
                )
            )
            for dataset in datasets
            for top in dataset["report"]["top_items"][:3]
        ],
        "jobs": jobs,
        "rows": [client.rows(job) for job in succeeded],
        "rows_by_key": [
            _body(client.get(f"/v1/jobs/{job['id']}/results", params={"items": "key", "limit": 5}))["data"]
            for job in succeeded
        ],
    }


def appended(client, dataset_id, file):
    """What this file makes of a dataset. It reads what was stored only for appending, and leaves nothing."""
    path = f"/v1/datasets/{client.upload(file, append_to=dataset_id)}"
    dataset = _body(client.get(path))
    outcome = {name: dataset[name] for name in ("transaction_count", "item_count", "context")}
    outcome |= {"appended": dataset["report"]["appended"], "items": client.all_of(f"{path}/items")}
    client.delete(path).raise_for_status()
    return outcome


def _body(response):
    return response.raise_for_status().json()
