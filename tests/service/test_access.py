import json
import re

from prometheus_client.parser import text_string_to_metric_families

from tests.service.harness import Client, problem, until

READING_POSTS = ("/lookup", "/recommend", "/bounds")


def operations(client):
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        if path.startswith("/v1"):
            yield from ((method.upper(), path) for method in methods)


def owned_things(client):
    dataset = client.upload(["ab", "ab", "ac"])
    job = client.run(dataset, "rules", min_count=1, min_confidence=0.5)
    upload = client.post("/v1/uploads", content="a,b\nb,c\n").json()
    return {"dataset_id": dataset, "job_id": job["id"], "upload_id": upload["id"]}


def call(client, method, path, ids):
    body = {"POST": {"items": ["a"]}, "PATCH": {"name": "a"}}.get(method)
    query = {"format": "csv"} if path.endswith("/export") else None
    return client.request(method, path.format(**ids), json=body, params=query)


def test_every_route_needs_a_valid_key(embedded):
    ids = owned_things(embedded.client())
    for key in None, "ism_wrong":
        with Client(embedded.url, key) as stranger:
            for method, path in operations(stranger):
                if (method, path) != ("DELETE", "/v1/session"):  # anyone may sign out
                    response = call(stranger, method, path, ids)
                    problem(response, 401, "unauthorized")
                    assert response.headers["www-authenticate"] == "Bearer"
            assert stranger.get("/healthz").status_code == stranger.get("/readyz").status_code == 200


def test_another_workspaces_id_is_not_found_on_any_route(service):
    owner, other = service.client(), service.client()
    ids = owned_things(owner)
    with_ids = [(method, path) for method, path in operations(other) if "{" in path]
    assert len(with_ids) >= 12
    for method, path in with_ids:
        problem(call(other, method, path, ids), 404, "not_found")
    for method, path in with_ids:  # the ids are real, and nothing was harmed
        assert method == "DELETE" or call(owner, method, path, ids).status_code in (200, 409), path

    own = other.upload(["ab"])
    for response in (
        other.post("/v1/jobs", json={"dataset_id": ids["dataset_id"], "kind": "closed", "min_count": 1}),
        other.post("/v1/jobs", json={"dataset_id": own, "kind": "recount", "source_job_id": ids["job_id"]}),
        other.post("/v1/datasets", params={"upload_id": ids["upload_id"]}),
        other.post("/v1/datasets/preview", params={"like": ids["dataset_id"]}, content="a,b\n"),
    ):
        problem(response, 404, "not_found")
    for method, path in operations(other):
        if method == "GET" and "{" not in path:
            text = other.get(path).text
            assert not any(name in text for name in (*ids.values(), owner.workspace)), path
    deletable = ["/v1/uploads/{upload_id}", "/v1/jobs/{job_id}", "/v1/datasets/{dataset_id}"]
    assert {path for method, path in with_ids if method == "DELETE"} == set(deletable)
    assert [call(owner, "DELETE", path, ids).status_code for path in deletable] == [204] * 3


def test_a_read_key_reads_everything_and_changes_nothing(embedded):
    writer = embedded.client()
    ids, reader = owned_things(writer), embedded.client(writer.workspace, "read")
    for method, path in operations(reader):
        if path == "/v1/session":  # signing in changes no data, and has tests of its own
            continue
        response = call(reader, method, path, ids)
        if method == "GET" or path.endswith(READING_POSTS):
            assert response.status_code not in (401, 403, 404), path
        else:
            problem(response, 403, "forbidden")


def test_keys_are_created_listed_and_revoked_from_the_command_line(service):
    created = service.command("keys", "create", "--workspace", "lab", "--role", "read", "--name", "Grafana")
    [key], key_id = created.stdout.splitlines(), re.search(r"key_\w+", created.stderr)[0]
    with Client(service.url, key) as client:
        assert client.get("/v1/workspace").json().items() >= {"name": "lab", "role": "read"}.items()
        service.command("keys", "revoke", key_id)
        problem(client.get("/v1/workspace"), 401)
    listed = service.command("keys", "list").stdout
    assert re.search(rf"{key_id} +lab +read +Grafana .* revoked", listed)
    assert key not in listed


def test_logs_carry_request_and_job_ids_and_no_key(service, client):
    spec = {"dataset_id": client.upload(["ab"]), "kind": "closed", "min_count": 1}
    response = client.post("/v1/jobs", json=spec, headers={"X-Request-Id": client.workspace})
    assert response.headers["x-request-id"] == client.workspace
    client.get("/v1/jobs", params={"key": client.key})

    def events():
        lines = (json.loads(line) for line in service.log().splitlines() if response.json()["id"] in line)
        found = {line["message"]: line for line in lines}
        return "part finished" in found and found

    assert until(events)["job queued"]["request_id"] == client.workspace
    assert client.key not in service.log()
    assert service.key not in service.log()


def test_the_database_holds_no_key(embedded, embedded_client):
    files = list(embedded.settings["data_dir"].glob("itemsmith.db*"))
    stored = b"".join(path.read_bytes() for path in files)
    assert embedded_client.workspace.encode() in stored
    assert embedded_client.key.encode() not in stored
    assert not any(path.stat().st_mode & 0o077 for path in files)


def test_cors_is_off_by_default(embedded_client):
    response = embedded_client.get("/v1/jobs", headers={"Origin": "https://example.org"})
    assert "access-control-allow-origin" not in response.headers


def test_metrics_count_jobs_failures_and_workers(client):
    def metrics():
        families = text_string_to_metric_families(client.get("/v1/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    before, dataset = metrics(), client.upload(["abc"])
    client.run(dataset, "closed", min_count=1)
    client.finished(client.submit(dataset, "frequent", min_count=1, max_results=1))
    after = metrics()
    for sample, rise in {
        ("itemsmith_jobs_finished_total", "succeeded"): 1,
        ("itemsmith_job_failures_total", "result_limit"): 1,
        ("itemsmith_job_wait_seconds_count",): 2,
        ("itemsmith_job_run_seconds_bucket", "+Inf"): 2,
        ("itemsmith_request_seconds_count", "create_job", "202"): 2,
    }.items():
        assert after[sample] - before.get(sample, 0) == rise, sample
    assert (after["itemsmith_workers",], after["itemsmith_queue_depth",]) == (1, 0)
    [worker] = client.all_of("/v1/workers")
    assert (worker["host"], worker["pid"]) == (None, None)
    assert (worker["ready"], worker["slots"], worker["busy_slots"]) == (True, 2, 0)
