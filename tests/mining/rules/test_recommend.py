import random
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mining import (
    MiningError,
    Transactions,
    assess_significance,
    index_rules,
    mine,
    mine_rules,
    recommend,
    recount,
)
from mining.core.catalogue import Catalogue
from mining.results.names import find_items, index_names
from mining.rules.recommend import index as indexing
from tests.data import small_rows, spelled
from tests.naive_recommend import best_rules, single_rules

LIMITS = st.sampled_from([{}, {"basis": "minimal"}, {"min_length": 3}, {"min_lift": 1.2}])


def assert_same(answer, expected):
    found = [{"item": row["item"], **row["rule"]} for row in answer["data"]]
    assert [row["consequent"] for row in found] == [[rule["item"]] for rule in expected]
    assert [{name: row[name] for name in rule} for row, rule in zip(found, expected, strict=True)] == expected


@settings(max_examples=120)
@given(
    small_rows,
    st.lists(st.sampled_from("abcdefg")),
    st.sampled_from(["confidence", "lift", "support"]),
    LIMITS,
)
def test_each_item_comes_with_the_best_rule_to_it_alone(rows, basket, by, limits):
    rules = mine_rules(Transactions.from_rows(rows), min_count=2, min_confidence=0.4, **limits)
    expected = best_rules(single_rules(rows, rules), basket, by)
    assert_same(recommend(rules, basket, limit=3, by=by), expected[:3])


@pytest.mark.parametrize("basis", ["all", "minimal"])
def test_an_index_built_in_many_batches_gives_long_lists_right(basis, monkeypatch):
    monkeypatch.setattr(indexing, "_ITEMS_AT_ONCE", 200)
    draw, items = random.Random(0), [str(number) for number in range(80)]
    rows = [draw.sample(items, 4) for _ in range(100)]
    rules = mine_rules(Transactions.from_rows(rows), min_count=1, basis=basis)
    index, singles = index_rules(rules), single_rules(rows, rules)
    for limit in 1, 7, 200:
        basket = draw.sample(items, 25)
        assert_same(
            recommend(rules, basket, limit, index=index), best_rules(singles, basket, "confidence")[:limit]
        )


@pytest.mark.parametrize("basis", ["all", "minimal"])
def test_a_staple_does_not_ride_on_the_lift_of_a_special_item(basis):
    rules = mine_rules(spelled("gmt " * 4 + "m " * 14 + "x x"), min_count=4, basis=basis)
    answer = recommend(rules, ["g"], by="lift")["data"]
    assert [(row["item"], row["rule"]["lift"]) for row in answer] == [("t", 5), ("m", 20 / 18)]


def test_without_its_transactions_a_rule_is_shown_whole():
    rules = replace(mine_rules(spelled("gmt gmt m"), min_count=2, basis="minimal"), provenance=None)
    answer = recommend(rules, ["g"])["data"]
    assert [(row["item"], row["rule"]["consequent"]) for row in answer] == [
        (item, ["m", "t"]) for item in "mt"
    ]


def test_recounted_rules_recommend_by_their_new_counts():
    rules = mine_rules(spelled("abc abc de de"), min_count=2, basis="minimal")
    answer = recommend(recount(spelled("Z abc ab ab a d"), rules), ["a", "d"])["data"]
    figures = [(row["item"], row["rule"]["confidence"], row["rule"]["verdict"]) for row in answer]
    assert figures == [("b", 3 / 4, None), ("c", 1 / 4, None)]


@pytest.mark.parametrize("by", ["leverage", "conviction", "certainty", "odds_ratio"])
def test_negative_infinite_and_undefined_measures_rank_as_they_sort(by):
    rules = mine_rules(spelled("uab uab uac ubc uc uc uacd ud"), min_count=1, max_length=2)
    for item in "abcdu":
        own = rules.to_polars().filter(pl.col("antecedent").list.first() == item)
        ranked = own.sort(by, "confidence", "lift", descending=True, nulls_last=True, maintain_order=True)
        assert [row["rule"] for row in recommend(rules, [item], by=by)["data"]] == ranked.to_dicts()


def test_of_a_test_only_the_significant_rules_recommend():
    def orders(seed):
        draw = random.Random(seed)
        return Transactions.from_rows(
            [*draw.sample("cdefghij", 2), *("ab" if n % 4 == 0 else "")] for n in range(200)
        )

    rules = mine_rules(orders(1), min_count=5, max_length=2)
    tested = assess_significance(orders(2), itemsets=rules, samples=99, seed=0)
    assert len(recommend(rules, ["a"])["data"]) > 1
    assert [row["item"] for row in recommend(tested, ["a"])["data"]] == ["b"]


def test_names_are_found_as_the_catalogue_finds_them():
    labels = ["!", "Crème  brûlée", "Tea", "it\u2019s-on", "milk.", "tea"]
    catalogue = Catalogue(pl.Series(labels), pl.Series(["!", "A1", "tea", "its on", "milk.", "T 2"]))
    names = [*labels, "?", "", "a1", "a 1", "TEA", "t  2", "cre\u0300me brûlée ", "IT'S-ON", "milk", "\ud800"]
    expected = {name: item for name in names if (item := catalogue.find(name)) is not None}
    assert find_items(catalogue, *index_names(catalogue), names) == expected
    assert len(expected) == 11


def test_a_new_product_in_the_basket_is_reported_and_does_no_harm():
    answer = recommend(mine_rules(spelled("ab ab c"), min_count=1), ["A", "new"])
    assert ([row["item"] for row in answer["data"]], answer["unknown_items"]) == (["b"], ["new"])


def test_it_needs_rules_and_a_measure():
    data = spelled("ab")
    with pytest.raises(MiningError, match="come from rules"):
        recommend(mine(data, min_count=1), ["a"])
    with pytest.raises(MiningError, match="by must be one of"):
        recommend(mine_rules(data, min_count=1), ["a"], by="taste")
