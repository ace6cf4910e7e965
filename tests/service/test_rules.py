"""Rules, scans, expansion, recounts and dataset look-up, through the API and the command line."""

import csv

import pytest

from tests.service.harness import problem

ROWS = ["abc", "abc", "a", "a", "a"]


def named(rules):
    return {f"{''.join(rule['antecedent'])} => {''.join(rule['consequent'])}": rule for rule in rules}


def counts(rows):
    return {"".join(row["items"]): row["count"] for row in rows}


def test_rules_come_from_the_itemsets_of_a_source_job(client):
    dataset = client.upload(ROWS)
    maximal = client.run(dataset, "maximal", min_count=2)
    job = client.run(dataset, "rules", source_job_id=maximal["id"])
    rules = named(client.rows(job))
    assert (job["summary"]["result_count"], job["summary"]["min_count"]) == (6, 2)
    assert (rules["a => bc"]["confidence"], rules["a => bc"]["lift"]) == (2 / 5, 1)
    assert (rules["b => ac"]["confidence"], rules["b => ac"]["lift"]) == (1, 5 / 2)
    assert (rules["b => ac"]["conviction"], rules["b => ac"]["consequent_support"]) == (None, 2 / 5)


def test_every_measure_can_be_filtered_on_its_exact_value(embedded_client):
    client = embedded_client
    job = client.run(client.upload(["ab"] * 7 + ["a"] * 3 + ["b"] * 2 + ["c"] * 88), "rules", min_count=1)
    rule = named(client.rows(job))["a => b"]
    measures = {name: value for name, value in rule.items() if isinstance(value, float)}
    assert len(measures) == 13
    for name, value in measures.items():
        assert rule in client.rows(job, sort=f"-{name}", **{f"min_{name}": value, f"max_{name}": value})


def test_too_many_rules_fail_with_a_threshold_that_fits(embedded_client):
    client = embedded_client
    dataset = client.upload(["abcde", "ab", "ab"])
    error = client.finished(client.submit(dataset, "rules", min_count=1, max_results=10))["error"]
    assert (error["code"], error["suggested_min_count"]) == ("result_limit", 2)


@pytest.mark.parametrize("kind", ["closed", "non_derivable", "maximal"])
def test_a_stored_result_expands(embedded_client, kind):
    client = embedded_client
    dataset = client.upload(ROWS)
    job = client.run(dataset, "expand", source_job_id=client.run(dataset, kind, min_count=2)["id"])
    expected = {"a": 5, "b": 2, "c": 2, "ab": 2, "ac": 2, "bc": 2, "abc": 2}
    assert counts(client.rows(job)) == (dict.fromkeys(expected) if kind == "maximal" else expected)
    assert len(client.rows(job, contains="b", sort="-count")) == 4


def test_a_recount_matches_items_by_name_and_reports_the_rest(client):
    before = client.upload(["bc"] * 20 + ["de"] * 20 + ["fg"] * 20)
    after = client.upload(["bc"] * 20 + ["ad", "ae"] * 20 + ["f"])
    for kind, options in ("closed", {}), ("rules", {"antecedent_items": ["b", "d", "f"]}):
        source = client.run(before, kind, min_count=2, **options)
        job = client.run(after, "recount", source_job_id=source["id"])
        rows = {
            "".join(row.get("items") or row["antecedent"] + row["consequent"]): row
            for row in client.rows(job)
        }
        assert {name: (row["source_count"], row["count"], row["verdict"]) for name, row in rows.items()} == {
            "bc": (20, 20, "holds"),
            "de": (20, 0, "gone"),
            "fg": (20, 0, "gone"),
        }
        assert job["summary"]["unmatched_items"] == ["g"]


def test_a_recount_takes_the_labels_of_either_dataset(embedded_client):
    client = embedded_client
    reading = {"layout": "long", "item_column": "sku", "label_column": "name"}
    before, after = (
        client.post("/v1/datasets", content=f"order_id,sku,name\n{lines}", params=reading).json()["id"]
        for lines in (
            "1,T,tea\n1,J,jam\n2,B,bun\n3,E,egg\n",
            "4,T,green tea\n4,J,jam\n5,B,bun\n5,T,green tea\n5,F,fig\n",
        )
    )
    job = client.run(after, "recount", source_job_id=client.run(before, "rules", min_count=1)["id"])

    def ask(route, *items):
        return client.post(f"/v1/jobs/{job['id']}/{route}", json={"items": items})

    for tea in "tea", "green tea", "T":
        assert ask("lookup", tea, "jam").json()["row"]["count"] == 1
        for other, count in ("bun", 1), ("fig", 1), ("egg", 0):
            answer = ask("lookup", tea, other).json()
            assert (answer["found"], answer["reason"], answer["count"]) == (False, "not_listed", count)
        assert [offer["item"] for offer in ask("recommend", tea).json()["data"]] == ["jam"]
        assert list(named(client.rows(job, antecedent_contains=tea))) == ["tea => jam"]
    assert problem(ask("lookup", "egg", "oats"), 422)["code"] == "unknown_item"


def test_a_scan_succeeds_even_when_its_time_is_up(embedded_client):
    client = embedded_client
    whole = client.run(client.upload(ROWS), "threshold_scan", patterns="closed", time_limit=200)
    assert [(row["threshold_count"], row["result_count"]) for row in client.rows(whole)] == [
        (5, 1),
        (4, 1),
        (3, 1),
        (2, 2),
        (1, 2),
    ]
    endless = client.upload([set(range(60)) - {missing} for missing in range(60)])
    cut = client.run(endless, "threshold_scan", patterns="closed", time_limit=0.5)
    assert (whole["summary"]["stopped_because"], cut["summary"]["stopped_because"]) == (
        "finished",
        "time_limit",
    )


def test_what_cannot_work_is_refused_before_it_is_queued(embedded_client):
    client = embedded_client
    dataset, other = client.upload(ROWS), client.upload(["ab"])
    closed = client.run(dataset, "closed", min_count=1)["id"]
    cut = client.run(dataset, "closed", min_count=1, max_length=2)["id"]
    scan = client.run(dataset, "threshold_scan")["id"]
    for spec, cause in [
        ({"kind": "rules"}, "exactly one of min_support"),
        ({"kind": "rules", "min_count": 1, "min_confidence": 80}, "min_confidence is a fraction"),
        ({"kind": "rules", "min_count": 1, "consequent_items": ["z"]}, "no item 'z'"),
        ({"kind": "rules", "source_job_id": scan}, "lists itemsets, not thresholds"),
        ({"kind": "rules", "source_job_id": closed, "dataset_id": other}, "recount them"),
        ({"kind": "expand", "source_job_id": cut}, "cut by max_length"),
        ({"kind": "expand", "source_job_id": scan}, "not threshold_scan"),
        ({"kind": "expand", "source_job_id": closed, "dataset_id": other}, dataset),
        ({"kind": "recount"}, "exactly one of a source"),
        ({"kind": "recount", "source_job_id": scan}, "not thresholds"),
        ({"kind": "threshold_scan", "top_k": 5}, "top_k does not apply"),
    ]:
        assert cause in problem(client.post("/v1/jobs", json={"dataset_id": dataset, **spec}), 422)["detail"]
    assert client.get("/v1/jobs").json()["total"] == 3


def test_dataset_look_up_names_the_users_own_orders(service, client):
    dataset = client.upload("order_id,product\n007,tea\n007,jam\nA-9,tea\nB-2,tea\nB-2,jam\n")
    path = f"/v1/datasets/{dataset}/lookup"
    reader = service.client(client.workspace, role="read")
    assert reader.post(path, json={"items": ["Jam"]}).json() == {
        "items": ["jam"],
        "count": 2,
        "support": 2 / 3,
        "closure": ["jam", "tea"],
        "is_closed": False,
        "is_generator": True,
        "lower_bound": 0,
        "upper_bound": 3,
        "is_derivable": False,
        "transactions": ["007", "B-2"],
        **dict.fromkeys(["customer_count", "top_customer_share", "amount", "by_month", "next_cursor"]),
        "by_segment": {},
        "contents": [
            {
                "id": id,
                "items": ["jam", "tea"],
                "customer": None,
                "date": None,
                "segments": {},
                "amounts": None,
            }
            for id in ("007", "B-2")
        ],
    }
    assert "Did you mean 'jam'" in problem(client.post(path, json={"items": ["jamm"]}), 422)["detail"]
    problem(service.client().post(path, json={"items": ["jam"]}), 404)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            ["rules", "--min-count", "2", "--consequent-items", "b", "--max-antecedent-length", "1"],
            {"confidence": ["0.4", "1.0"]},
        ),
        (["threshold_scan", "--patterns", "maximal", "--min-count", "4"], {"threshold_count": ["4", "5"]}),
        (["recount", "--itemsets", '[["b", "c"]]'], {"lift": ["2.5"], "verdict": ["too_few"]}),
    ],
)
def test_the_command_line_runs_each_kind(embedded, tmp_path, arguments, expected):
    (tmp_path / "baskets.csv").write_text("".join(",".join(row) + "\n" for row in ROWS))
    reading = ["--layout", "baskets", "--no-header"]
    embedded.command(
        "mine", tmp_path / "baskets.csv", *reading, "--kind", *arguments, "-o", tmp_path / "out.csv"
    )
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as lines:
        rows = list(csv.DictReader(lines))
    assert {name: sorted(row[name] for row in rows) for name in expected} == expected
