"""Files become datasets over HTTP."""

import gzip
import hashlib
import os
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from sqlalchemy import select

from app.sample import ORDERS
from app.store.models import DatasetBlock
from tests.data import public_file
from tests.service.harness import Deployment, problem, until

RETURNS = "order,item,qty\n1,tea,1\n1,jam,1\n2,tea,-1\n"
BREAKS_THE_READER = """
import sys
if "parser" in " ".join(sys.orig_argv):
    import csv
    def reader(lines, real=csv.reader, **options):
        if isinstance(lines, list) and "boom" in lines:
            raise IndexError("a fault of ours")
        return real(lines, **options)
    csv.reader = reader
"""
RETAIL = {"item_column": "StockCode"}


def counts(client, dataset_id, min_count=1):
    rows = client.rows(client.run(dataset_id, "frequent", min_count=min_count))
    return {"+".join(row["items"]): row["count"] for row in rows}


def test_a_dataset_is_created_listed_read_and_deleted(client):
    body = b"milk,tea\nmilk\n"
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # what curl sends unless told
    response = client.post("/v1/datasets?name=shop", content=body, headers=form)
    dataset = response.json()
    assert (response.status_code, response.headers["location"]) == (201, f"/v1/datasets/{dataset['id']}")
    assert [dataset[key] for key in ("name", "layout", "transaction_count", "item_count")] == [
        "shop",
        "baskets",
        2,
        2,
    ]
    assert dataset["sha256"] == hashlib.sha256(body).hexdigest()
    assert client.get(response.headers["location"]).json() == dataset
    assert client.all_of("/v1/datasets") == [dataset]
    assert client.delete(response.headers["location"]).status_code == 204
    problem(client.get(f"{response.headers['location']}/items"), 404)


def test_a_multipart_file_is_the_same_as_a_raw_one(embedded_client):
    body = b"a,b\r\n--x\r\n" * 200_000
    dataset = embedded_client.post("/v1/datasets", files={"file": ("café.csv", body)}).json()
    assert (dataset["name"], dataset["sha256"]) == ("café.csv", hashlib.sha256(body).hexdigest())


def test_items_are_paged_sorted_and_searched(client):
    dataset_id = client.upload("tea,Rye bread\ntea,bread\ntea,bread,jam\njam\n")
    path = f"/v1/datasets/{dataset_id}/items"
    assert [(row["item"], row["count"], row["support"]) for row in client.all_of(path, limit=3)] == [
        ("tea", 3, 0.75),
        ("bread", 2, 0.5),
        ("jam", 2, 0.5),
        ("Rye bread", 1, 0.25),
    ]
    assert [row["item"] for row in client.all_of(path, search="BREAD", sort="item")] == ["Rye bread", "bread"]
    problem(client.get(path, params={"cursor": "x"}), 422, "invalid_cursor")


def test_questions_come_in_a_422_and_in_a_preview_and_neither_stores_anything(embedded_client):
    asked = problem(embedded_client.post("/v1/datasets", content=RETURNS), 422, "ambiguous_input")[
        "questions"
    ]
    assert [(question["parameter"], question["choices"]) for question in asked] == [
        ("quantity_column", ["qty", ""])
    ]
    preview = embedded_client.post("/v1/datasets/preview", content=RETURNS).json()
    assert (preview["questions"], preview["transactions"][0]) == (asked, {"id": "1", "items": ["jam", "tea"]})
    assert embedded_client.all_of("/v1/datasets") == []
    assert counts(embedded_client, embedded_client.upload(RETURNS, quantity_column=""))["tea"] == 2


def test_one_upload_gives_a_dataset_for_each_period(service, client):
    upload = client.post("/v1/uploads", files={"file": ("orders.csv", ORDERS.read_bytes())}).json()
    before = client.upload(b"", upload_id=upload["id"], where="date<2026-01-01", missing="milk")
    after = client.upload(b"", upload_id=upload["id"], where="date>=2026-01-01", like=before)
    datasets = [client.get(f"/v1/datasets/{each}").json() for each in (before, after)]
    assert [(each["transaction_count"] > 900, each["item_count"]) for each in datasets] == [
        (True, 71),
        (True, 68),
    ]
    assert [each["sha256"] for each in datasets] == [upload["sha256"]] * 2
    assert ["noodles+soy sauce+tofu" in counts(client, each, 20) for each in (before, after)] == [False, True]

    stranger = service.client()
    assert (client.all_of("/v1/uploads"), stranger.all_of("/v1/uploads")) == ([upload], [])
    problem(stranger.post("/v1/datasets", params={"upload_id": upload["id"]}), 404)
    problem(stranger.post("/v1/datasets", params={"like": before}, content="a,b"), 404)
    problem(stranger.delete(f"/v1/uploads/{upload['id']}"), 404)
    problem(client.post("/v1/datasets", params={"upload_id": upload["id"]}, content="a,b"), 422)
    assert client.delete(f"/v1/uploads/{upload['id']}").status_code == 204
    problem(client.post("/v1/datasets/preview", params={"upload_id": upload["id"]}), 404)


def test_a_product_list_is_an_upload_that_like_outlives(service, client, tmp_path):
    table = "sku,name,department\nA1,Tea,Drinks\nB2,Jam,Food\nC3,Ham,Food\n"
    orders = "order,sku,customer,amount\n1,A1,ann,1.50\n1,B2,ann,3.00\n"
    upload = client.post("/v1/uploads", content=table).json()["id"]
    first = client.upload(orders, item_table=upload)
    dataset = client.get(f"/v1/datasets/{first}")
    assert {
        name: dataset.json()["context"][name] for name in ("customer", "date", "amount", "categories")
    } == {
        "customer": "customer",
        "date": None,
        "amount": "amount",
        "categories": ["department"],
    }
    assert dataset.json()["report"]["options"]["item_table"] == upload
    assert "incoming" not in dataset.text

    (tmp_path / "list.csv").write_text(table)
    problem(
        client.post("/v1/datasets", params={"item_table": str(tmp_path / "list.csv")}, content=orders), 404
    )
    problem(service.client().post("/v1/datasets", params={"item_table": upload}, content=orders), 404)
    client.delete(f"/v1/uploads/{upload}")
    second = client.upload(orders.replace("B2", "C3"), like=first)
    assert [
        (row["item"], row["key"], row["categories"]) for row in client.all_of(f"/v1/datasets/{second}/items")
    ] == [
        ("Ham", "C3", {"department": "Food"}),
        ("Tea", "A1", {"department": "Drinks"}),
    ]


def test_appending_stores_only_the_new_part_and_outlives_the_old_dataset(service, client):
    header, *lines = ORDERS.read_text().splitlines(keepends=True)
    cuts = [0, len(lines) - 401, len(lines) - 200, len(lines)]
    parts = [header + "".join(lines[start:end]) for start, end in pairwise(cuts)]
    whole = client.upload(ORDERS)
    chain = [client.upload(parts[0], name="orders")]
    for part in parts[1], parts[2], parts[1]:
        chain.append(client.upload(part, append_to=chain[-1]))
    sibling = client.upload(parts[2], append_to=chain[0])

    def seen(dataset_id):
        dataset = client.get(f"/v1/datasets/{dataset_id}").json()
        figures = [dataset[name] for name in ("transaction_count", "item_count", "context")]
        figures += [dataset["report"][name] for name in ("lengths", "top_items")]
        return figures, client.all_of(f"/v1/datasets/{dataset_id}/items"), counts(client, dataset_id, 30)

    def sizes():
        return {
            dataset["id"]: dataset["size_bytes"] for dataset in client.all_of("/v1/datasets", name="orders")
        }

    before = sizes()
    assert max(before[each] for each in chain[1:]) < before[chain[0]] / 3
    problem(service.client().post("/v1/datasets", params={"append_to": chain[0]}, content=parts[1]), 404)
    for each in chain[1], chain[0], chain[2]:
        assert client.delete(f"/v1/datasets/{each}").status_code == 204
        assert sum(sizes().values()) == sum(before.values())
    assert seen(chain[3]) == seen(whole)
    assert client.get(f"/v1/datasets/{chain[3]}").json()["report"]["appended"]["added"] == 0

    client.delete(f"/v1/datasets/{chain[3]}?cascade=true")
    assert sizes() == {sibling: before[chain[0]] + before[sibling]}
    assert counts(client, sibling, 30)
    client.delete(f"/v1/datasets/{sibling}?cascade=true")
    with service.database.read() as session:
        assert not session.scalar(select(DatasetBlock).where(DatasetBlock.dataset_id.in_([*chain, sibling])))


def test_appending_uses_the_product_list_that_came_last(client):
    def listing(*names):
        table = "sku,name\n" + "".join(f"A{n},{name}\n" for n, name in enumerate(names))
        return client.post("/v1/uploads", content=table).json()["id"]

    dataset = client.upload("order,sku\n0,A0\n", item_table=listing("Tea", "Jam"))
    for n, options in (1, {}), (2, {"item_table": listing("Tea", "Jam", "Ham", "Oil")}), (3, {}):
        dataset = client.upload(f"order,sku\n{n},A{n}\n", append_to=dataset, **options)
    assert counts(client, dataset) == {"Tea": 1, "Jam": 1, "Ham": 1, "Oil": 1}


@pytest.mark.parametrize(
    ("request_parts", "cause"),
    [
        ({"content": b""}, "no data"),
        ({"content": "crème,thé".encode("cp1252")}, "`encoding`"),
        ({"content": RETURNS, "params": {"item_column": "sku"}}, "no column 'sku'"),
        ({"content": RETURNS, "params": {"amount_column": "a", "price_column": "b"}}, "not both"),
        ({"content": "a,b", "params": {"layot": "long"}}, "layot"),
        ({"content": "a,b", "params": {"encoding": "rot13"}}, "encoding"),
        ({"content": "a,b", "params": {"name": "a\0"}}, "name"),
        ({"files": {"file": b"a,b"}, "data": {"layout": "long"}}, "Options go in the query"),
        ({"content": "a,b", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}, "multipart"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_leaves_nothing(
    embedded, embedded_client, request_parts, cause
):
    assert cause in problem(embedded_client.post("/v1/datasets", **request_parts), 422)["detail"]
    assert embedded_client.all_of("/v1/datasets") == []
    assert list((embedded.settings["data_dir"] / "incoming").glob("*/")) == []


def test_arbitrary_bytes_give_a_dataset_or_a_4xx(embedded_client):
    rng = random.Random(0)
    for _ in range(60):
        body = rng.choice([rng.randbytes(40), bytes(rng.choices(b'ab01,;"\n \0[]{}', k=40))])
        assert embedded_client.post("/v1/datasets", content=body).status_code in (201, 422), body


@pytest.mark.parametrize(
    ("content", "size", "repeats", "expected"),
    [
        ("a,a,b\na\nc\n", 3, 1, {"a": 2, "b": 1, "c": 1, "a+b": 1}),
        ("a,b,\na,,\nNA,,\n", 3, 0, {"a": 2, "b": 1, "a+b": 1, "NA": 1}),
        ("order,item\n01,007\n1,7\n1,7.0\n", 2, 0, {"007": 1, "7": 1, "7.0": 1, "7+7.0": 1}),
        ("a,b\n4,1\n2,0\n0,3\n", 3, 0, {"a": 2, "b": 2, "a+b": 1}),
        (
            '\ufeff"nuts, salted"\n"9"" pan"\ncrème\n茶\n',
            4,
            0,
            {"nuts, salted": 1, '9" pan': 1, "crème": 1, "茶": 1},
        ),
    ],
)
def test_input_that_other_miners_misread(embedded_client, content, size, repeats, expected):
    dataset = embedded_client.post("/v1/datasets", content=content).json()
    assert (dataset["transaction_count"], dataset["report"]["repeated_items"]) == (size, repeats)
    assert counts(embedded_client, dataset["id"]) == expected


@pytest.mark.parametrize(
    ("name", "options", "size", "items", "min_count", "frequent"),
    [
        ("groceries.csv", {}, 9835, 169, 10, 13492),
        ("groceries_padded_with_count.csv", {}, 9835, 169, 10, 13492),
        ("grocery_basket_int.csv.gz", {}, 9835, 169, 10, 13492),
        ("Groceries_dataset.csv", {"transaction_column": ["Member_number", "Date"]}, 14963, 167, 10, 1149),
        ("BreadBasket_DMS.csv", {}, 9531, 95, 10, 537),
        ("bread_basket_str.csv", {}, 9465, 94, 10, 471),
        ("store_data.csv", {}, 7501, 119, 10, 4845),
        (
            "online_retail_full.csv.gz",
            RETAIL | {"quantity_column": "Quantity", "case": "merge"},
            20728,
            3829,
            250,
            1170,
        ),
        (
            "online_retail_full.csv.gz",
            RETAIL | {"quantity_column": "", "case": "keep"},
            25900,
            4070,
            250,
            1179,
        ),
        ("online_retail_small.xlsx", RETAIL | {"quantity_column": ""}, 303, 1602, 10, 32955),
        ("mushrooms.csv", {}, 8124, 118, 813, 467921),
        ("titanic.csv", {"column": ["survived", "sex", "class"]}, 891, 7, 10, 33),
        ("cosmetics_onehot.csv", {}, 1000, 14, 100, 102),
        ("darwin_finches.csv", {}, 13, 17, 10, 10),
        ("supermarket.arff.gz", {}, 4627, 124, 463, 10282),
        ("pt_semicolon_musculacao.csv", {}, 26, 11, 3, 62),
    ],
)
def test_public_files_give_their_known_counts(
    embedded_client, name, options, size, items, min_count, frequent
):
    dataset_id = embedded_client.upload(public_file(f"files/{name}"), **options)
    dataset = embedded_client.get(f"/v1/datasets/{dataset_id}").json()
    assert (dataset["transaction_count"], dataset["item_count"]) == (size, items)
    assert (
        embedded_client.run(dataset_id, "frequent", min_count=min_count)["summary"]["result_count"]
        == frequent
    )


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Groceries_dataset.csv", {"transaction_column"}),
        ("online_retail_full.csv.gz", {"item_column", "quantity_column", "case"}),
        ("online_retail_small.xlsx", {"item_column", "quantity_column"}),
    ],
)
def test_ambiguous_public_files_ask_everything_at_once(embedded_client, name, parameters):
    response = embedded_client.post("/v1/datasets", content=public_file(f"files/{name}").read_bytes())
    assert {question["parameter"] for question in problem(response, 422)["questions"]} == parameters


@pytest.fixture(scope="module")
def small_api():
    """An API with one parser for large files, and low limits."""
    limits = {"max_upload_bytes": 3_000_000, "max_unpacked_bytes": 10**8, "parser_memory_bytes": 450 * 10**6}
    with Deployment("sqlite", parsers=1, **limits) as service:
        service.command("migrate")
        service.start_api()
        yield service


@pytest.mark.parametrize("path", ["/v1/datasets", "/v1/datasets/preview", "/v1/uploads"])
def test_a_body_past_the_limit_gets_413_whether_or_not_its_length_is_announced(small_api, path):
    body = b"a,b\n" * 750_001
    for request_parts in {"content": body}, {"content": iter([body])}, {"files": {"file": body}}:
        assert "MAX_UPLOAD_BYTES" in problem(small_api.admin.post(path, **request_parts), 413)["detail"]


@pytest.mark.parametrize(("millions", "cause"), [(26, "unpacks to more"), (24, "memory")])
def test_a_file_that_swells_is_refused_and_the_next_one_is_read(small_api, millions, cause):
    body = gzip.compress(b"a,b\n" * 10**6, 1) * millions
    assert cause in problem(small_api.admin.post("/v1/datasets", content=body), 413, "input_limit")["detail"]
    small_api.admin.upload("a,b\n")


def test_a_fault_in_the_reader_is_a_logged_500(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(BREAKS_THE_READER)
    with Deployment("sqlite") as service:
        service.command("migrate")
        environment = service.environment()
        environment["PYTHONPATH"] += os.pathsep + str(tmp_path)
        monkeypatch.setattr(service, "environment", lambda: environment)
        service.start_api()
        answer = problem(service.admin.post("/v1/datasets", content="boom,tea\nboom\n"), 500)
        assert "a fault of ours" not in answer["detail"]
        until(lambda: "IndexError: a fault of ours" in service.log())
        service.admin.upload("a,b\n")


def test_a_stuck_large_file_holds_up_no_small_one_and_its_parsers_death_is_answered(small_api):
    client = small_api.client()
    client.upload("a,b\n")
    parsers = small_api.api.children()
    assert len(parsers) == 1
    parsers[0].suspend()
    with ThreadPoolExecutor() as pool:
        body = b"a,b\n" * 700_000
        stuck = pool.submit(client.post, "/v1/datasets", content=body)
        incoming = small_api.settings["data_dir"] / "incoming"
        until(lambda: [path.stat().st_size for path in incoming.glob("*/file")] == [len(body)])
        client.get("/v1/datasets")
        client.upload("c,d\n")
        assert not stuck.done()
        parsers[0].kill()
        assert "died" in problem(stuck.result(), 422)["detail"]
    client.upload(body)
