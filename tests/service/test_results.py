"""Pages, exports, look-ups and recommendations over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest

from app.store.blocks import BLOCK_ROWS
from app.store.keys import revoke_key
from mining import Transactions, mine
from tests.exports import read_export
from tests.service.harness import problem

# Every subset of 16 items, with many ties: 65,535 rows, which fill four blocks but for one row.
WIDE = [[f"i{item:02}" for item in range(length)] for length in range(1, 17)]
SHOP = (
    [["bread", "butter"]] * 4 + [["bread", "butter", "jam"]] * 3 + [["tea", "milk"]] * 2 + [["bread", "tea"]]
)
AWKWARD = ['9" pan', "=1+1", "crème", "nuts, salted", "茶"]


def run(client, rows, kind="frequent", **spec):
    return f"/v1/jobs/{client.run(client.upload(rows), kind, **{'min_count': 1, **spec})['id']}"


def strict(response):
    assert response.status_code == 200, response.text
    return json.loads(response.text, parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def shop(embedded):
    client = embedded.client()
    return client, run(client, SHOP, "closed", min_count=2), run(client, SHOP, "rules", min_confidence=0.5)


def test_cursors_and_offsets_cross_blocks_without_losing_a_row(client):
    job, expected = run(client, WIDE), list(mine(Transactions.from_rows(WIDE), min_count=1))
    assert client.all_of(f"{job}/results") == expected
    for offset in BLOCK_ROWS - 1, BLOCK_ROWS, len(expected) - 100, len(expected) - 1, len(expected), 2**53:
        page = strict(client.get(f"{job}/results", params={"offset": offset}))
        assert (page["data"], page["total"]) == (expected[offset : offset + 100], len(expected))
        assert (page["next_cursor"] is None) == (offset + 100 >= len(expected))

    query = {"contains": ["i03", "i15"], "excludes": "i04", "max_length": 9, "sort": "-length"}
    kept = [row for row in expected if {"i03", "i15"} <= set(row["items"]) and "i04" not in row["items"]]
    kept = sorted((row for row in kept if len(row["items"]) <= 9), key=lambda row: -len(row["items"]))
    assert client.all_of(f"{job}/results", limit=999, offset=5, **query) == kept[5:]
    export = client.get(f"{job}/export", params={"format": "csv", **query})
    assert read_export(export.content, "csv") == kept
    assert read_export(client.get(f"{job}/export?format=parquet").content, "parquet") == expected


def test_an_empty_result_has_an_empty_page_and_export(client):
    job = run(client, ["a", "b", "c"], min_count=2)
    for query in "", "?sort=count&contains=a&max_overlap=1":
        assert strict(client.get(f"{job}/results{query}")) == {"data": [], "total": 0, "next_cursor": None}
        assert client.get(f"{job}/export{query}").text == "items,count,support\n"
    assert strict(client.post(f"{job}/lookup", json={"items": ["a"]}))["reason"] == "too_rare"


def test_awkward_labels_survive_upload_paging_and_every_export(client):
    file = '"nuts, salted","9"" pan",crème,茶,=1+1\n' * 2
    dataset_id = client.upload(file.encode("utf-8-sig"), layout="baskets", header=False)
    job = f"/v1/jobs/{client.run(dataset_id, 'closed', min_count=1)['id']}"
    expected = [{"items": AWKWARD, "count": 2, "support": 1.0}]
    assert client.all_of(f"{job}/results", contains=AWKWARD) == expected
    for format in "csv", "jsonl", "parquet", "xlsx":
        response = client.get(f"{job}/export", params={"format": format})
        assert response.headers["content-disposition"].endswith(f'.{format}"')
        assert read_export(response.content, format) == expected
    names = [f"@ITEM={number}={label}" for number, label in enumerate(AWKWARD, 1)]
    assert client.get(f"{job}/export?format=spmf").text.splitlines()[1:] == [*names, "1 2 3 4 5 #SUP: 2"]


@pytest.mark.parametrize("sort", ["conviction", "-conviction"])
def test_paging_by_an_infinite_or_undefined_measure_loses_no_row(embedded_client, sort):
    job = run(embedded_client, ["ua", "ua", "ub", "uab", "uac"], "rules", min_confidence=0.1)
    strict(embedded_client.get(f"{job}/results"))
    rows = embedded_client.all_of(f"{job}/results", sort=sort, limit=3)
    assert sorted(map(str, rows)) == sorted(map(str, embedded_client.all_of(f"{job}/results")))
    undefined = [row for row in rows if row["consequent"] == ["u"]]
    infinite = [row for row in rows if row["confidence"] == 1 and row not in undefined]
    assert infinite
    assert {row["conviction"] for row in undefined + infinite} == {None}
    finite = sorted((row for row in rows if row["conviction"] is not None), key=lambda row: row["conviction"])
    expected = finite + infinite + undefined if sort == "conviction" else infinite + finite[::-1] + undefined
    assert [(row["conviction"], row in infinite) for row in rows] == [
        (row["conviction"], row in infinite) for row in expected
    ]


@pytest.mark.parametrize(
    ("kind", "spec", "column", "value"),
    [
        ("non_derivable", {"min_count": 1}, "upper_bound", None),
        ("significance", {"min_count": 1, "samples": 19, "seed": 1}, "z_score", ("significant", False)),
        ("threshold_scan", {}, "result_count", None),
        ("recount", {"itemsets": [["bread", "jam"], ["tea", "milk"]]}, "lift", ("verdict", "too_few")),
        ("expand", {"source_job_id": "maximal"}, "support", None),
    ],
)
def test_other_kinds_are_sorted_filtered_and_exported_alike(embedded_client, kind, spec, column, value):
    client = embedded_client
    dataset_id = client.upload(SHOP)
    if "source_job_id" in spec:
        spec = {"source_job_id": client.run(dataset_id, spec["source_job_id"], min_count=1)["id"]}
    job = client.run(dataset_id, kind, **spec)
    rows = [row for row in client.rows(job) if value is None or row[value[0]] == value[1]]
    expected = sorted(rows, key=lambda row: (row[column] is None, row[column] or 0))
    query = {"sort": column, **dict([value] if value else [])}
    assert expected
    assert client.rows(job, **query) == expected
    for format in "csv", "jsonl", "parquet", "xlsx":
        export = client.get(f"/v1/jobs/{job['id']}/export", params={"format": format, **query})
        assert read_export(export.content, format) == expected


def test_max_overlap_gives_different_bundles(shop):
    client, _, rules = shop
    rows = client.all_of(f"{rules}/results", sort="-lift", max_overlap=0, limit=1)
    bundles = [{*row["antecedent"], *row["consequent"]} for row in rows]
    assert bundles[0] == {"milk", "tea"}
    assert len(bundles) == 2
    assert not any(one & other for one, other in combinations(bundles, 2))
    top = client.get(f"{rules}/export?format=jsonl&sort=-lift&max_overlap=0&limit=1")
    assert read_export(top.content, "jsonl") == rows[:1]


@pytest.mark.parametrize(
    ("request_", "code", "cause"),
    [
        ("results?min_lift=2", "invalid_parameter", "min_lift"),
        ("results?format=csv", "invalid_parameter", "format"),
        ("results?sort=-lift", "invalid_parameter", "lift"),
        ("results?min_count=many", "invalid_parameter", "min_count"),
        ("results?contains=buter", "unknown_item", "butter"),
        ("results?cursor=100", "invalid_cursor", "cursor"),
        ("results?limit=10001", None, "limit"),
        ("results?limit=1&limit=2", None, "limit is given 2 times"),
        ("results?offset=-1", None, "offset"),
        ("export?format=pdf", None, "format"),
        ("export?cursor=1", "invalid_parameter", "cursor"),
    ],
)
def test_a_bad_parameter_is_named(shop, request_, code, cause):
    client, closed, _ = shop
    assert cause in problem(client.get(f"{closed}/{request_}"), 422, code)["detail"]


def test_a_cursor_is_refused_under_other_filters_or_for_another_job(shop):
    client, closed, rules = shop
    cursor = client.get(f"{closed}/results?limit=1").json()["next_cursor"]
    problem(client.get(f"{closed}/results?sort=count&cursor={cursor}"), 422, "invalid_cursor")
    problem(client.get(f"{rules}/results?cursor={cursor}"), 422, "invalid_cursor")


def test_a_job_that_has_not_succeeded_has_no_result(embedded_client):
    client = embedded_client
    job_id = client.submit(client.upload(WIDE), "frequent", min_count=1, max_results=5)
    client.finished(job_id)
    for route in "results", "export":
        problem(client.get(f"/v1/jobs/{job_id}/{route}"), 409)
    for route in "lookup", "recommend":
        problem(client.post(f"/v1/jobs/{job_id}/{route}", json={"items": ["i00"]}), 409)


def test_a_result_too_long_for_a_sheet_is_refused_until_filtered(embedded_client):
    job = run(embedded_client, [list(range(21))])
    problem(embedded_client.get(f"{job}/export?format=xlsx"), 422, "too_large_for_format")
    assert (
        len(read_export(embedded_client.get(f"{job}/export?format=xlsx&max_length=2").content, "xlsx")) == 231
    )


def test_look_up_gives_the_row_or_the_reason(shop):
    client, closed, rules = shop

    def look_up(job, *items):
        return strict(client.post(f"{job}/lookup", json={"items": items}))

    found = look_up(closed, "Butter", "bread", "bread")
    assert (found["found"], found["row"]) == (
        True,
        {"items": ["bread", "butter"], "count": 7, "support": 0.7},
    )
    absent = look_up(closed, "jam")
    assert (absent["found"], absent["row"], absent["reason"]) == (False, None, "not_closed")
    assert absent["closure"] == ["bread", "butter", "jam"]
    assert look_up(closed, "bread", "tea")["reason"] == "too_rare"
    sides = [(rule["antecedent"], rule["consequent"]) for rule in look_up(rules, "tea", "milk")["rules"]]
    assert sorted(sides) == [(["milk"], ["tea"]), (["tea"], ["milk"])]
    problem(client.post(f"{closed}/lookup", json={"items": ["bred"]}), 422, "unknown_item")
    problem(client.post(f"{closed}/lookup", json={"items": []}), 422)


def test_recommendations_leave_out_the_basket_and_carry_their_rules(shop):
    client, closed, rules = shop
    answer = strict(client.post(f"{rules}/recommend", json={"items": ["jam", "bread", "caviar"]}))
    (only,) = answer["data"]
    assert (only["item"], only["rule"]["confidence"], only["rule"]["conviction"]) == ("butter", 1, None)
    assert answer["unknown_items"] == ["caviar"]
    assert strict(client.post(f"{rules}/recommend", json={"items": []}))["data"] == []
    problem(client.post(f"{rules}/recommend", json={"items": ["jam"], "by": "luck"}), 422)
    problem(client.post(f"{closed}/recommend", json={"items": ["jam"]}), 422)


def test_a_read_only_key_may_do_all_of_this(embedded, shop):
    client, _, rules = shop
    reader = embedded.client(client.workspace, "read")
    assert reader.get(f"{rules}/export").text == client.get(f"{rules}/export").text
    assert strict(reader.post(f"{rules}/lookup", json={"items": ["tea", "milk"]}))["found"]
    assert strict(reader.post(f"{rules}/recommend", json={"items": ["milk"]}))["data"][0]["item"] == "tea"


@pytest.mark.parametrize("deleted", ["job", "dataset"])
def test_the_local_copy_goes_with_the_job(service, client, deleted):
    job = client.run(client.upload(SHOP), "frequent", min_count=1)
    client.rows(job, sort="count")
    copy = service.settings["data_dir"] / "cache" / job["id"]
    assert any(copy.iterdir())
    path = f"/v1/jobs/{job['id']}" if deleted == "job" else f"/v1/datasets/{job['dataset_id']}?cascade=true"
    assert client.delete(path).status_code == 204
    assert not copy.exists()
    problem(client.get(f"/v1/jobs/{job['id']}/results?sort=count"), 404)


def test_items_are_shown_by_their_codes_on_request(embedded_client):
    client = embedded_client
    file = "order,sku,product\n1,B7,jam\n1,A1,tea\n2,B7,jam\n2,A1,tea\n3,A1,tea\n"
    dataset = client.upload(file, transaction_column="order", item_column="sku", label_column="product")
    job = f"/v1/jobs/{client.run(dataset, 'rules', min_count=1, min_confidence=0.9)['id']}"
    [rule] = client.all_of(f"{job}/results")
    assert (rule["antecedent"], rule["consequent"]) == (["jam"], ["tea"])
    coded = rule | {"antecedent": ["B7"], "consequent": ["A1"]}
    for name in "jam", "B7":
        assert client.all_of(f"{job}/results", items="key", antecedent_contains=name) == [coded]
        answer = strict(client.post(f"{job}/recommend?items=key", json={"items": [name]}))
        assert answer["data"] == [{"item": "A1", "rule": coded}]
    for format in "csv", "jsonl", "xlsx":
        assert read_export(client.get(f"{job}/export?items=key&format={format}").content, format) == [coded]
    problem(client.get(f"{job}/results?items=code"), 422)


@pytest.mark.parametrize("query", [{}, {"sort": "-length"}, {"min_length": 2}, {"max_overlap": 1}])
def test_pages_that_are_made_together_are_those_that_would_be_made_alone(embedded, query):
    client = embedded.client()
    job = client.run(client.upload(["abcdefg", "abcdef", "abcd", "fgh"]), "frequent", min_count=1)
    whole = client.rows(job, **query)
    assert client.rows(job, limit=3, **query) == whole
    path, query = f"/v1/jobs/{job['id']}/results", {"limit": 1, **query}
    pages = [client.get(path, params={"offset": at, **query}).json() for at in range(2)]
    assert [page["data"] for page in pages] == [whole[:1], whole[1:2]]

    third = {"cursor": pages[1]["next_cursor"], **query}
    problem(embedded.client().get(path, params=third), 404)
    revoked = embedded.client(client.workspace)
    with embedded.database.write() as session:
        revoke_key(session, revoked.key)
    problem(revoked.get(path, params=third), 401)
    assert client.get(path, params=third).json()["data"] == whole[2:3]
    problem(client.get(path, params={**query, "cursor": "3-00000000"}), 422, "invalid_cursor")
    client.delete(f"/v1/jobs/{job['id']}")
    problem(client.get(path, params=third), 404)


def test_a_crowd_gets_its_own_pages_from_blocks_and_then_from_the_local_copy(embedded):
    client = embedded.client()
    job = client.run(client.upload(["abcdefghijklmno", "abcdefg", "abz"]), "frequent", min_count=1)
    path, total = f"/v1/jobs/{job['id']}/results", job["summary"]["result_count"]
    starts = 0, 0, 7, BLOCK_ROWS - 2, 2 * BLOCK_ROWS - 1, total - 3, total, total + 5
    places = [(start, limit) for start in starts for limit in (5, 900)]
    for query in {}, {"sort": "length"}, {}:
        whole = client.rows(job, **query)

        def page(start, limit, query=query):
            return client.get(path, params={"offset": start, "limit": limit, **query}).json()

        with ThreadPoolExecutor(len(places)) as crowd:
            pages = list(crowd.map(page, *zip(*places, strict=True)))
        for (start, limit), found in zip(places, pages, strict=True):
            assert (found["data"], found["total"]) == (whole[start : start + limit], total)
            assert (found["next_cursor"] is None) == (start + limit >= total)
