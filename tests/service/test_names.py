from tests.service.harness import problem


def named(client, resource, name):
    return [row["id"] for row in client.all_of(f"/v1/{resource}", name=name)]


def test_jobs_are_found_by_name_and_a_repeat_survives_a_rename(client):
    dataset = client.upload(["ab"])
    spec = {"dataset_id": dataset, "kind": "closed", "min_count": 1, "name": "nightly"}
    request = {"json": spec, "headers": {"Idempotency-Key": "once"}}
    first = client.post("/v1/jobs", **request).json()["id"]
    second, unnamed = client.submit(**spec), client.submit(**spec | {"name": None})
    assert named(client, "jobs", "nightly") == [second, first]
    assert client.job(unnamed)["name"] is None

    assert client.patch(f"/v1/jobs/{first}", json={"name": "crème"}).json()["name"] == "crème"
    assert (named(client, "jobs", "nightly"), named(client, "jobs", "crème")) == ([second], [first])
    repeat = client.post("/v1/jobs", **request).json()
    assert (repeat["id"], repeat["name"]) == (first, "crème")
    assert client.patch(f"/v1/jobs/{first}", json={"name": None}).json()["name"] is None


def test_datasets_are_found_by_name_and_renamed(client):
    first, second = (client.upload(["ab"], name="orders") for _ in range(2))
    assert client.patch(f"/v1/datasets/{first}", json={"name": "old"}).json()["name"] == "old"
    assert (named(client, "datasets", "orders"), named(client, "datasets", "old")) == ([second], [first])
    for body in {}, {"name": None}, {"name": ""}, {"name": "a\0"}, {"name": "a", "layout": "long"}:
        problem(client.patch(f"/v1/datasets/{first}", json=body), 422)
    problem(client.get("/v1/datasets?name=%00"), 422)
