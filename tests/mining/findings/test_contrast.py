from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.stats import fisher_exact

import mining
from app.sample import ORDERS
from benchmarks.calibration import contrast_by_lot
from benchmarks.worlds import world
from mining import MiningError, contrast
from mining.findings.fisher import log_p_values
from mining.formats import ReadOptions, read
from tests import naive
from tests.data import public_file, spelled
from tests.orders import dataset_of, rows_of, small_orders


@settings(max_examples=300)
@given(st.lists(st.integers(0, 12) | st.integers(0, 3000), min_size=4, max_size=4))
def test_p_values_are_fishers(cells):
    a, b, c, d = cells
    ours = log_p_values(*np.array([[a], [a + b], [c], [c + d]]), np.ones(1))
    assert np.exp(ours[0]) == pytest.approx(fisher_exact([[a, b], [c, d]]).pvalue, rel=1e-6, abs=1e-290)


@settings(max_examples=40)
@given(small_orders, st.booleans())
def test_counts_and_tests_match_the_definitions_where_nobody_repeats(orders, has_against):
    orders = [order | {"customer": None} for order in orders]
    ours = rows_of(order for order in orders if order["store"] == "North")
    theirs = rows_of(order for order in orders if order["store"] in ("South", *[None] * (not has_against)))
    assume(ours and theirs)
    against = ["store=South"] * has_against
    result = contrast(
        dataset_of(orders), group=["store=North"], against=against, patterns="frequent", min_count=2
    )
    everywhere = frozenset.intersection(*ours, *theirs)
    assert {frozenset(row["items"]) for row in result} == set(
        naive.frequent([row - everywhere for row in ours + theirs], 2)
    )
    for row in result:
        a, b = (naive.support(rows, set(row["items"])) for rows in (ours, theirs))
        assert (row["count"], row["support"], row["other_count"], row["other_support"]) == (
            a,
            a / len(ours),
            b,
            b / len(theirs),
        )
        assert row["share"] == a / (a + b)
        assert row["ratio_lower"] <= row["ratio"] <= row["ratio_upper"]
        assert row["p_value"] == pytest.approx(
            fisher_exact([[a, len(ours) - a], [b, len(theirs) - b]]).pvalue
        )


@pytest.mark.parametrize("share", [1 / 2, 1 / 21])
def test_groups_of_customers_drawn_by_lot_do_not_differ_though_their_orders_seem_to(share, monkeypatch):
    worlds = [
        world(name, seed) for name in ("few customers", "copies", "standing orders") for seed in range(4)
    ]
    assert sum(bool(contrast_by_lot(data, seed, share)) for seed, data in enumerate(worlds)) <= 1
    monkeypatch.setattr("mining.findings.separation.Side.inflation", lambda _, rate: np.ones(len(rate)))
    assert sum(bool(contrast_by_lot(data, seed, share)) for seed, data in enumerate(worlds)) >= 8


def test_a_regular_who_never_buys_an_item_is_one_customer_too():
    orders = [{"customer": "ann", "store": "North", "lines": {"a": 1}}] * 200
    orders += [
        {"store": store, "lines": {"ab"[n % 2]: 1}} for store in ("North", "South") for n in range(200)
    ]
    assert contrast(dataset_of(orders), group=["store=North"]).summary["significant_count"] == 0


def passengers(seed):
    """Survival depends on sex, and for women on class. The deck follows from the class; the port is noise."""
    random = np.random.default_rng(seed)
    sex, rank, port = (random.choice(list(values), 1200) for values in ("fmm", "1233", "CQS"))
    survived = random.random(1200) < np.where(sex == "m", 0.2, np.where(rank == "3", 0.45, 0.95))
    deck = np.where(rank == "1", "upper", "lower")
    frame = pd.DataFrame(
        {"survived": survived.astype(int), "sex": sex, "class": rank, "deck": deck, "port": port}
    )
    return read(frame, ReadOptions(layout="table")).transactions


def test_a_target_is_explained_in_both_directions_and_by_no_idle_item():
    result = contrast(passengers(1), target="survived=1")
    productive = {tuple(row["items"]): row["ratio"] for row in result if row["productive"]}
    assert list(productive)[:2] == [("sex=f",), ("sex=m",)]
    assert productive["sex=f",] > 1 > productive["sex=m",]
    assert ("class=1", "deck=upper", "sex=f") in productive
    assert not any(item.startswith("port") for items in productive for item in items)
    assert not any(item.startswith("survived") for row in result for item in row["items"])
    assert result.frame["productive"].is_sorted(descending=True)
    assert result.frame.equals(contrast(passengers(1), target="survived=1", threads=1).frame)


def test_a_shuffled_outcome_is_rarely_the_consequent_of_a_tested_rule():
    def has_predictor(data, seed):
        tested = mining.assess_significance(data, min_count=10, samples=39, seed=seed)
        assert tested.summary["significant_count"]  # the deck does go with the class
        return bool(mining.mine_rules(data, source=tested, consequent_items=["survived=0", "survived=1"]))

    def shuffled(data, seed):
        items = data.rows.items.reshape(len(data), -1).copy()
        np.random.default_rng(seed).shuffle(items[:, -1])  # `survived` sorts last
        return replace(data, rows=data.rows._replace(items=items.ravel()))

    data = passengers(1)
    assert has_predictor(data, 0)
    assert sum(has_predictor(shuffled(data, seed), seed) for seed in range(20)) <= 1


def test_december_differs_by_its_season():
    first = [row["items"] for row in contrast(ORDERS, group=["month=11", "month=12"], with_context=True)][:3]
    assert sorted(first) == [["candles"], ["mince pies"], ["mulled wine"]]


@pytest.mark.parametrize(
    ("name", "options", "target", "leading"),
    [
        (
            "titanic.csv",
            {"column": ["survived", "sex", "class"]},
            "survived=1",
            [["sex=female"], ["sex=male"], ["class=First", "sex=female"]],
        ),
        ("mushrooms.csv", {}, "type=p", [["odor=n"]]),
    ],
)
def test_public_tables_lead_with_what_is_known_of_them(name, options, target, leading):
    result = contrast(read(public_file(f"files/{name}"), ReadOptions(**options)), target=target)
    assert [row["items"] for row in result][: len(leading)] == leading


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "exactly one of group"),
        ({"group": ["length>1"], "target": "a"}, "exactly one of group"),
        ({"group": ["length>5"]}, "No transaction is in the group"),
        ({"target": "a"}, "is left to compare"),
        ({"target": "b", "against": ["length>5"]}, "meets against"),
        ({"target": "z"}, "target: the dataset has no item"),
        ({"group": ["month=12"]}, "group: the dataset has no date"),
    ],
)
def test_bad_groups_are_explained(options, said):
    with pytest.raises(MiningError, match=said):
        contrast(spelled("ab a ac"), **options)


def test_a_rare_itemset_that_a_small_group_lacks_is_no_evidence_however_the_counts_are_shrunk():
    inflation = np.linspace(1, 5, 200)
    none, few, rare, many = (np.full(len(inflation), number) for number in (0, 86, 38, 155_432))
    assert log_p_values(none, few, rare, many, inflation) == pytest.approx(0, abs=1e-6)
    assert log_p_values(rare, many, none, few, inflation) == pytest.approx(0, abs=1e-6)


def test_a_row_with_no_outcome_is_on_neither_side():
    known = [("f", "yes")] * 30 + [("f", "no")] * 10 + [("m", "yes")] * 10 + [("m", "no")] * 30
    table = pd.DataFrame(known + [("f", None)] * 40, columns=["sex", "survived"])
    result = contrast(read(table, ReadOptions(layout="table")), target="survived=yes")
    assert {row["items"][0]: row["share"] for row in result} == {"sex=f": 0.75, "sex=m": 0.25}
    assert result.summary["other_transaction_count"] == 40
