"""Files that are sent again with the same Idempotency-Key."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.harness import problem

FILE = "order_id,product\n1,a\n1,b\n2,a\n"


@pytest.mark.parametrize("route", ["/v1/datasets", "/v1/uploads"])
def test_a_key_makes_one_thing_however_often_it_is_sent(service, client, route):
    def send(file=FILE, name="monday", key="k", by=client):
        return by.post(route, content=file, params={"name": name}, headers={"Idempotency-Key": key})

    with ThreadPoolExecutor(4) as pool:
        answers = [*pool.map(lambda _: send(), range(4)), send()]
    (made,) = client.all_of(route)
    assert {(answer.status_code, answer.json()["id"]) for answer in answers} == {(201, made["id"])}
    assert client.get("/v1/workspace").json()["stored_bytes"] == made["size_bytes"]

    problem(send(file=FILE + "3,c\n"), 409, "idempotency_conflict")
    problem(send(name="tuesday"), 409, "idempotency_conflict")
    others = [send(key="other"), send(by=service.client())]
    client.delete(f"{route}/{made['id']}")
    assert len({made["id"], *(answer.json()["id"] for answer in [*others, send()])}) == 4


def test_a_refused_file_does_not_use_up_its_key(embedded_client):
    key = {"Idempotency-Key": "k"}
    problem(embedded_client.post("/v1/datasets?item_column=nothing", content=FILE, headers=key), 422)
    assert embedded_client.post("/v1/datasets", content=FILE, headers=key).status_code == 201
