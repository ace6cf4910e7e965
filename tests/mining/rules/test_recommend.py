import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mining import MiningError, Transactions, index_rules, mine, mine_rules, recommend
from tests.data import small_rows, spelled


def by_reading_every_rule(rules, basket, by):
    best = {}
    for rule in sorted(rules, key=lambda rule: (-rule[by], -rule["confidence"], -rule["lift"])):
        if set(rule["antecedent"]) <= set(basket):
            for item in rule["consequent"]:
                best.setdefault(item, rule)
    return [{"item": item, "rule": rule} for item, rule in best.items() if item not in basket]


@settings(max_examples=60)
@given(small_rows, st.lists(st.sampled_from("abcdefg")), st.sampled_from(["confidence", "lift", "support"]))
def test_each_item_comes_with_its_best_rule(rows, basket, by):
    rules = mine_rules(Transactions.from_rows(rows), min_count=2, min_confidence=0.4)
    assert recommend(rules, basket, limit=3, by=by)["data"] == by_reading_every_rule(rules, basket, by)[:3]


def test_items_that_share_a_signature_bit_are_told_apart():
    draw = random.Random(0)
    items = [str(number) for number in range(200)]
    rules = mine_rules(Transactions.from_rows(draw.sample(items, 4) for _ in range(300)), min_count=1)
    index, listed = index_rules(rules), list(rules)
    for _ in range(5):
        basket = draw.sample(items, 60)
        expected = by_reading_every_rule(listed, basket, "confidence")
        assert recommend(rules, basket, limit=200, index=index)["data"] == expected


def test_a_new_product_in_the_basket_is_reported_and_does_no_harm():
    answer = recommend(mine_rules(spelled("ab ab c"), min_count=1), ["A", "new"])
    assert ([row["item"] for row in answer["data"]], answer["unknown_items"]) == (["b"], ["new"])


def test_it_needs_rules_and_a_measure():
    data = spelled("ab")
    with pytest.raises(MiningError, match="come from rules"):
        recommend(mine(data, min_count=1), ["a"])
    with pytest.raises(MiningError, match="by must be one of"):
        recommend(mine_rules(data, min_count=1), ["a"], by="taste")
