import re
from datetime import datetime
from typing import get_args

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mining
from app.sample import ORDERS
from mining import MiningError, Transactions, count, mine, mine_rules
from mining.core.query import Kind
from mining.formats import ReadOptions, read
from tests import naive
from tests.data import counts_by_itemset, spelled
from tests.orders import are_distinct, by_aisle, dataset_of, figures, rows_of, small_orders

KINDS = get_args(Kind)
CONDITIONS = {
    ("store=north",): lambda order: order["store"] == "North",
    ("store!=North", "length>2"): lambda order: order["store"] != "North" and len(order["lines"]) > 2,
    ("customer=ann", "customer=bo"): lambda order: order["customer"] in ("ann", "bo"),
    ("month=12",): lambda order: order["date"] and order["date"].month == 12,
    ("date<=2025-06-30",): lambda order: order["date"] and order["date"] < datetime(2025, 7, 1),
    ("date=2025", "store="): lambda order: (
        order["date"] and order["date"].year == 2025 and not order["store"]
    ),
}


@settings(max_examples=80)
@given(small_orders, st.sampled_from(list(CONDITIONS)), st.booleans())
def test_where_and_level_choose_what_is_mined_and_counted(orders, where, is_by_aisle):
    chosen = list(filter(CONDITIONS[where], orders))
    options = {
        "where": where,
        "level": "Aisle" if is_by_aisle else None,
        "min_count": 1,
        "with_context": True,
    }
    named = {value.lower() for text in where for value in re.findall(r"(?:store|customer)!?=(.+)", text)}
    unknown = named - {str(order[name]).lower() for order in orders for name in ("store", "customer")}
    if unknown or not chosen:
        with pytest.raises(MiningError, match="has no value" if unknown else "No transaction meets"):
            mine(dataset_of(orders), **options)
        return
    chosen = by_aisle(chosen) if is_by_aisle else chosen
    result = mine(dataset_of(orders), **options)
    assert counts_by_itemset(result) == naive.frequent(rows_of(chosen), 1)
    assert result.transaction_count == len(chosen)
    assert all(row.items() >= figures(chosen, row["items"]).items() for row in result)


@pytest.mark.parametrize(("kind", "algorithm"), [*((kind, "auto") for kind in KINDS), ("frequent", "eclat")])
@settings(max_examples=40)
@given(small_orders, st.booleans(), st.integers(1, 4), st.integers(1, 2), st.integers(2, 8), st.booleans())
def test_constraints_select_from_the_true_answer(
    kind, algorithm, orders, distinct, customers, min_count, longest, has_first
):
    include = {min(orders[0]["lines"])} if has_first else set()
    expected = {
        items: n
        for items, n in naive.itemsets(rows_of(orders), kind, min_count).items()
        if (are_distinct(items) or not distinct)
        and figures(orders, items)["customer_count"] >= customers
        and len(items) <= longest
        and include <= items
    }
    options = {"distinct": "aisle" if distinct else None, "min_customers": customers, "max_length": longest}
    options |= {"min_count": min_count, "include_items": sorted(include), "algorithm": algorithm}
    result = mine(dataset_of(orders), kind, **options)
    assert counts_by_itemset(result) == expected
    assert count(dataset_of(orders), kind, **options) == len(expected)
    if kind == "non_derivable":
        assert all(
            (row["lower_bound"], row["upper_bound"]) == naive.bounds(rows_of(orders), frozenset(row["items"]))
            for row in result
        )


@pytest.mark.parametrize("kind", ["frequent", "closed"])
@settings(max_examples=30)
@given(small_orders, st.integers(1, 12))
def test_top_k_counts_the_rows_that_remain(kind, orders, k):
    options = {"distinct": "aisle", "min_customers": 2}
    every = counts_by_itemset(mine(dataset_of(orders), kind, min_count=1, **options))
    least = sorted(every.values())[-k] if len(every) >= k else 1
    top = counts_by_itemset(mine(dataset_of(orders), kind, top_k=k, **options))
    assert top == {items: n for items, n in every.items() if n >= least}


@pytest.mark.parametrize("basis", ["all", "minimal", "productive"])
@settings(max_examples=25)
@given(small_orders, st.booleans())
def test_rules_are_constrained_as_their_two_sides_together(basis, orders, has_source):
    data = dataset_of(orders)
    options = {"basis": basis} | ({"source": mine(data, min_count=1)} if has_source else {"min_count": 1})
    expected = [
        rule | figures(orders, items)
        for rule in mine_rules(data, **options)
        if are_distinct(items := rule["antecedent"] + rule["consequent"])
        and figures(orders, items)["customer_count"] > 1
    ]
    found = list(mine_rules(data, distinct="aisle", min_customers=2, with_context=True, **options))
    assert len(found) == len(expected)
    assert all(rule in expected for rule in found)


def test_a_standing_order_and_a_range_of_variants_are_never_enumerated():
    items = [f"v{number}" for number in range(80)]
    orders = [{"customer": "ann", "lines": dict.fromkeys([*items, "tea"], 1)}] * 30
    orders += [{"customer": "bo", "lines": {"tea": 1, "v1": 1}}]
    data = dataset_of(orders, dict.fromkeys(items, "variants"))
    assert count(data, min_count=5, min_customers=2, time_limit=200) == 3
    assert len(mine(data, min_count=5, distinct="aisle", time_limit=200)) == 2 * 80 + 1


@pytest.mark.parametrize("kind", ["frequent", "closed"])
def test_many_constrained_rows_are_the_same_on_any_number_of_threads(kind):
    data = read(ORDERS).transactions
    options = {"min_count": 2, "min_customers": 2, "distinct": "category", "with_context": True}
    one, three = (mine(data, kind, threads=threads, **options).frame for threads in (1, 3))
    assert one.height > 10_000
    assert one.equals(three)
    with pytest.raises(MiningError, match="more than max_results"):
        mine(data, kind, max_results=one.height - 1, **options)
    assert len(mine(data, kind, max_results=one.height, **options)) == one.height


@pytest.mark.parametrize(
    "where",
    [
        ["date>=2026-01-01"],
        ["date=2025-12", "store=station", "store=Harbour"],
        ["customer!=H1000", "date<2025-03"],
    ],
)
def test_a_job_with_where_gives_the_rows_of_a_dataset_read_with_it(where):
    by_job = mine(ORDERS, min_support=0.01, with_context=True, where=where).to_polars()
    by_reader = mine(read(ORDERS, ReadOptions(where=where)), min_support=0.01, with_context=True).to_polars()
    assert by_job.height > 200
    assert by_job.sort("items").equals(by_reader.sort("items"))


def test_rules_and_expansions_take_the_scope_of_their_source():
    data, scope = (
        read(ORDERS).transactions,
        {"where": ["store=Station"], "level": "category", "min_count": 40},
    )
    closed = mine(data, "closed", **scope)
    assert counts_by_itemset(mining.expand(closed)) == counts_by_itemset(mine(data, **scope))
    rules = mine_rules(data, source=mining.expand(closed))
    assert (
        rules.to_polars()
        .sort("antecedent", "consequent")
        .equals(mine_rules(data, **scope).to_polars().sort("antecedent", "consequent"))
    )
    assert mining.why_absent(data, closed, ["baby", "fish"])["reason"] == "too_rare"
    with pytest.raises(MiningError, match="takes its where from its source"):
        mine_rules(data, source=closed, where=["store=Harbour"])
    with pytest.raises(MiningError, match="cut by min_customers"):
        mining.expand(mine(data, "closed", min_count=40, min_customers=2))


@settings(max_examples=40)
@given(small_orders, st.data())
def test_a_look_up_shows_the_course_of_an_itemset_and_pages_through_its_orders(orders, draw):
    items = sorted(
        draw.draw(st.sets(st.sampled_from(sorted(set().union(*rows_of(orders)))), min_size=1, max_size=2))
    )
    numbered = [order | {"id": str(n)} for n, order in enumerate(orders, 1) if len(order["lines"]) > 1]
    assume(numbered)
    holders = [order for order in numbered if set(items) <= set(order["lines"])]
    pages = [mining.look_up(dataset_of(orders), items, where=["length>1"], limit=2)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(mining.look_up(dataset_of(orders), items, where=["length>1"], limit=2, cursor=cursor))

    assert pages[0].items() >= figures(numbered, items).items()
    shown = [row for page in pages for row in page["contents"]]
    assert [
        (
            row["id"],
            row["customer"],
            row["segments"]["store"],
            dict(zip(row["items"], row["amounts"], strict=True)),
        )
        for row in shown
    ] == [(order["id"], order["customer"], order["store"], order["lines"]) for order in holders]
    for rows, name, value_of in (
        (pages[0]["by_month"], "month", lambda order: order["date"] and f"{order['date']:%Y-%m}"),
        (pages[0]["by_segment"]["store"], "value", lambda order: order["store"]),
    ):
        held, every = (list(map(value_of, each)) for each in (holders, numbered))
        assert {row[name]: (row["count"], row["transaction_count"]) for row in rows} == {
            value: (held.count(value), every.count(value)) for value in every
        }


@pytest.mark.parametrize(
    "options",
    [
        {"where": ["month=12"]},
        {"where": ["Country=France"]},
        {"level": "aisle"},
        {"distinct": "aisle"},
        {"min_customers": 2},
        {"with_context": True},
    ],
)
def test_a_dataset_without_the_context_says_to_upload_again(options):
    with pytest.raises(MiningError, match="upload the file again") as caught:
        mine(spelled("ab a"), min_count=1, **options)
    assert caught.value.code == "missing_context"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"where": ["region=North"]}, "'region' is not one of this dataset's .*'store'"),
        ({"where": ["store!=Harbor"]}, "no value 'Harbor'. Did you mean 'Harbour'"),
        ({"where": ["store=Harbour", "store=xyz"]}, "no value 'xyz'. It has .*'Harbour'"),
        ({"where": ["month=2025-12"]}, "from 1 to 12"),
        ({"where": ["date>01/02/2025"]}, "two ways"),
        ({"where": ["date>soon"]}, "not a date"),
        ({"where": ["length>few"]}, "whole number"),
        ({"level": "brand"}, "It has 'category'"),
    ],
)
def test_a_bad_scope_is_explained(options, said):
    with pytest.raises(MiningError, match=said):
        mine(ORDERS, min_count=100, **options)


def test_a_frame_is_read_as_its_file_is():
    from_frame, from_file = (mining.find_bundles(data).to_polars() for data in (pd.read_csv(ORDERS), ORDERS))
    assert from_frame.equals(from_file)


def test_rows_are_lists_of_items_and_padding_is_none():
    assert Transactions.from_rows([["a", None], [float("nan"), 1, pd.NA]]).catalogue.labels.to_list() == [
        "1",
        "a",
    ]
    assert mining.look_up(Transactions.from_rows([[1, 2], [2]]), [1, 2])["count"] == 1
    with pytest.raises(MiningError, match="not a frame"):
        Transactions.from_rows(pd.DataFrame({"a": [1]}))
    with pytest.raises(MiningError, match="flags"):
        Transactions.from_rows([[True, False, True], [False, False, True]])
