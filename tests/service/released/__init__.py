"""A small database from each released format, beside the answers that its own release gave.

Never change these files. When a release changes what is stored, add one: `python -m tests.service.released`.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
KEY = "key-of-the-released-databases"


def files_of(release, setup):
    """The database, and the answers."""
    names = {"sqlite": ("db", "json"), "postgres": ("postgres.sql", "postgres.json")}[setup]
    return [FOLDER / f"{release}.{name}.xz" for name in names]


def answers(client):
    """All that is stored, as the API shows it."""
    datasets, jobs = client.all_of("/v1/datasets"), client.all_of("/v1/jobs")
    return {
        "datasets": datasets,
        "items": [client.all_of(f"/v1/datasets/{dataset['id']}/items") for dataset in datasets],
        "look_ups": [
            client.post(
                f"/v1/datasets/{dataset['id']}/lookup", json={"items": [top["item"]], "examples": 1000}
            ).json()
            for dataset in datasets
            for top in dataset["report"]["top_items"][:3]
        ],
        "jobs": jobs,
        "rows": [client.rows(job) for job in jobs if job["status"] == "succeeded"],
    }
