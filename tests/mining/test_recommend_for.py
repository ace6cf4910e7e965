import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mining import Control, MiningError, Transactions, index_rules, mine, mine_rules, recommend, recommend_for
from mining.core.catalogue import Catalogue
from mining.core.context import Context
from tests.data import small_rows, sparse, spelled
from tests.naive_recommend import best_rules, popular, single_rules


def lists(result):
    found = {}
    for row in result:
        found.setdefault(row["transaction"], []).append(row["item"])
    return {name: "".join(items) for name, items in found.items()}


@settings(max_examples=80)
@given(
    small_rows,
    st.lists(st.frozensets(st.sampled_from("abcdefgXY")), min_size=1, max_size=6),
    st.sampled_from(["confidence", "lift"]),
    st.sampled_from(["all", "minimal"]),
    st.sampled_from(["popular", "none"]),
    st.integers(1, 9),
)
def test_each_transaction_gets_its_best_rules_and_then_popular_items(rows, baskets, by, basis, fill, limit):
    rules = mine_rules(Transactions.from_rows(rows), min_count=2, min_confidence=0.5, basis=basis)
    singles, expected = single_rules(rows, rules), []
    for number, basket in enumerate(baskets, 1):
        best = [rule | {"popular": False} for rule in best_rules(singles, basket, by)]
        for item in popular(rows) if fill == "popular" else ():
            if item not in basket and item not in [rule["item"] for rule in best]:
                share = sum(item in row for row in rows) / len(rows)
                best.append({"item": item, "antecedent": [], "confidence": share, "lift": 1, "popular": True})
        expected += [
            {"transaction": str(number), "rank": rank, **r} for rank, r in enumerate(best[:limit], 1)
        ]
    found = list(recommend_for(Transactions.from_rows(baskets), rules, by=by, fill=fill, limit=limit))
    assert [{name: row[name] for name in want} for row, want in zip(found, expected, strict=True)] == expected


def test_any_number_of_threads_gives_the_answers_for_single_baskets():
    data = sparse()
    rules = mine_rules(data, min_count=25, basis="minimal")
    one, three = (recommend_for(data, rules, fill="none", evaluate=True, threads=count) for count in (1, 3))
    assert one.frame.equals(three.frame)
    assert one.summary == three.summary
    frame, index = one.to_polars(), index_rules(rules)
    for row in range(0, len(data), 997):
        basket = data.catalogue.labels.gather(data.rows.select([row]).items).to_list()
        expected = [
            (each["item"], each["rule"]["lift"]) for each in recommend(rules, basket, 5, index=index)["data"]
        ]
        assert frame.filter(transaction=str(row + 1)).select("item", "lift").rows() == expected


def test_items_match_by_key_and_keep_the_labels_of_the_rules():
    rules = mine_rules(spelled("ab ab cd cd"), min_count=2)
    renamed = replace(spelled("x y z"), catalogue=Catalogue(pl.Series(list("bcz")), pl.Series(list("caz"))))
    result = recommend_for(renamed, rules, fill="none")
    assert lists(result) == {"1": "d", "2": "b"}
    assert (result.summary["scored_count"], result.summary["unknown_item_count"]) == (3, 1)


def test_where_picks_the_transactions_and_level_follows_the_rules():
    data = spelled("ax by ax a b")
    kinds = pl.Series("aisle", list("TTMM"))
    stores = Context(segments=(pl.Series("store", list("NNNNS")),))
    data = replace(data, catalogue=replace(data.catalogue, categories=(kinds,)), context=stores)
    rules = mine_rules(data, min_count=3, level="aisle")
    result = recommend_for(data, rules, where=["store=S"])
    assert lists(result) == {"5": "M"}
    assert (result.summary["where"], result.summary["level"]) == (["store=S"], "aisle")
    with pytest.raises(MiningError, match="takes its level from its source"):
        recommend_for(data, mine_rules(data, min_count=2), level="aisle")


def test_an_item_that_the_rules_left_out_does_not_fill_a_list():
    rules = mine_rules(spelled("pab pab pc"), min_count=2, exclude_items=["p"])
    result = recommend_for(spelled("a"), rules)
    assert [(row["item"], row["popular"]) for row in result] == [("b", False), ("c", True)]
    assert result.summary["popular_count"] == 1


def test_an_evaluation_counts_the_hidden_items_that_come_back():
    rules = mine_rules(spelled("ab " * 3 + "m " * 9 + "n " * 8), min_count=2)

    def rates(text, **options):
        summary = recommend_for(spelled(text), rules, evaluate=True, limit=1, **options).summary
        return summary["hit_rate"], summary["popular_hit_rate"], summary["evaluated_count"]

    assert rates("ab ab ab mn XY a") == (4 / 5, 1 / 5, 5)
    assert rates("ab ab ab mn XY a", fill="none") == (3 / 5, 1 / 5, 5)
    assert rates("a b") == (None, None, 0)
    assert {round(rates("abX " * 600, seed=seed)[0] * 3) for seed in range(3)} == {2}
    assert rates("abX " * 600, seed=1) != rates("abX " * 600, seed=2)


def test_transactions_that_the_rules_have_seen_do_not_pass_as_a_forecast():
    draw = random.Random(0)
    noise = Transactions.from_rows(draw.sample(range(300), 4) for _ in range(600))
    rules = mine_rules(noise.select(np.arange(400)), min_count=1)
    later = recommend_for(noise, rules, evaluate=True).summary
    assert (later["evaluated_count"], later["left_out_count"]) == (200, 400)
    assert later["hit_rate"] < 0.06
    assert "not_evaluated_because" not in later
    same = recommend_for(noise.select(np.arange(400)), rules, evaluate=True).summary
    assert (same["evaluated_count"], same["left_out_count"], same["hit_rate"]) == (0, 400, None)
    assert "would flatter" in same["not_evaluated_because"]


def test_limits_and_cancelling():
    data = spelled("ab ab c")
    rules, control = mine_rules(data, min_count=2), Control(max_results=4)
    assert (len(recommend_for(data, rules, control=control)), control.progress) == (4, 1)
    with pytest.raises(MiningError, match=r"more than max_results \(3\) recommendations"):
        recommend_for(data, rules, max_results=3)
    control.cancel()
    with pytest.raises(MiningError, match="cancelled"):
        recommend_for(data, rules, control=control)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"by": "taste"}, "by must be one of"), ({"limit": 0}, "limit"), ({"limit": True}, "limit")],
)
def test_bad_options(options, message):
    data = spelled("ab")
    with pytest.raises(MiningError, match=message):
        recommend_for(data, mine_rules(data, min_count=1), **options)
    with pytest.raises(MiningError, match="lists rules, not itemsets"):
        recommend_for(data, mine(data, min_count=1))
