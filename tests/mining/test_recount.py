import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

from mining import MiningError, Transactions, expand, mine, mine_rules, recount
from mining.core.catalogue import Catalogue
from tests import naive
from tests.data import small_rows, spelled


def pair(both, first, second, neither):
    return spelled("ab " * both + "a " * first + "b " * second + "z " * neither)


def by_items(result):
    return {"".join(row["items"]): row for row in result}


@settings(max_examples=50)
@given(small_rows, small_rows)
def test_itemsets_get_their_old_and_new_figures(before, after):
    def lift(rows, items):
        expected = len(rows) * math.prod(naive.support(rows, {item}) / len(rows) for item in items)
        return pytest.approx(naive.support(rows, items) / expected) if expected else None

    old = Transactions.from_rows(before)
    result = recount(Transactions.from_rows(after), mine(old, min_count=1), source_data=old)
    assert {
        frozenset(row["items"]): (row["source_count"], row["source_lift"], row["count"], row["lift"])
        for row in result
    } == {
        items: (count, lift(before, items), naive.support(after, items), lift(after, items))
        for items, count in naive.frequent(before, 1).items()
    }
    assert result.summary["unmatched_items"] == sorted(set().union(*before) - set().union(*after))
    assert result.frame["count"].is_sorted(descending=True)


@settings(max_examples=50)
@given(small_rows, small_rows)
def test_rules_get_their_old_and_new_figures(before, after):
    rules = mine_rules(Transactions.from_rows(before), min_count=2)
    old = {(tuple(rule["antecedent"]), tuple(rule["consequent"])): rule for rule in rules}
    for row in recount(Transactions.from_rows(after), rules):
        left, right = set(row["antecedent"]), set(row["consequent"])
        counts = [naive.support(after, items) for items in (left | right, left, right)]
        assert [row["count"], row["antecedent_count"], row["consequent_count"]] == counts
        was = old.pop((tuple(row["antecedent"]), tuple(row["consequent"])))
        assert all(row[f"source_{name}"] == was[name] for name in ("count", "support", "confidence", "lift"))
        assert row["lift"] is None or row["lift_lower"] <= row["lift"] <= row["lift_upper"]
    assert not old


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ((50, 50, 50, 850), (50, 50, 50, 850), "holds"),
        ((50, 50, 50, 850), (20, 30, 180, 1770), "holds"),  # a fifth of the support, nearly the same lift
        ((50, 50, 50, 850), (200, 200, 200, 400), "weaker"),  # four times the support, a quarter of the lift
        ((20, 10, 10, 160), (800, 800, 800, 9600), "holds"),  # lower, but the old lift was a rough figure
        ((4, 8, 8, 80), (100, 900, 900, 8100), "weaker"),  # rough as it was, nothing is left of it
        ((50, 50, 50, 850), (0, 100, 100, 800), "weaker"),
        ((50, 50, 50, 850), (1, 3, 3, 23), "too_few"),
        ((50, 50, 50, 850), (2, 0, 0, 998), "too_few"),
        ((50, 50, 50, 850), (0, 100, 0, 900), "too_few"),
        ((10, 400, 400, 190), (8, 400, 400, 190), "holds"),  # items that keep apart
        ((10, 400, 400, 190), (250, 250, 250, 250), "weaker"),
    ],
)
def test_the_verdict_follows_lift_and_not_support(before, after, verdict):
    old, new = pair(*before), pair(*after)
    itemsets = recount(new, mine(old, min_count=1, min_length=2), source_data=old)
    rules = recount(new, mine_rules(old, min_count=1))
    assert [row["verdict"] for result in (itemsets, rules) for row in result] == [verdict] * 3
    assert rules.summary["verdict_counts"] == {"holds": 0, "weaker": 0, "too_few": 0, verdict: 2}


@pytest.mark.parametrize(("bundle", "alone"), [(0.02, 0.002), (0.02, 0.2), (0.3, 0.6), (0, 0.2)])
def test_the_interval_covers_the_true_lift_about_19_times_in_20(bundle, alone):
    rng, trials = np.random.default_rng(1), 400
    present = (rng.random((1500, trials, 1)) < bundle) | (rng.random((1500, trials, 3)) < alone)
    data = Transactions.from_rows(np.flatnonzero(row).tolist() for row in present)
    for length in 2, 3:
        itemsets = [[str(3 * trial + item) for item in range(length)] for trial in range(trials)]
        true = (bundle + (1 - bundle) * alone**length) / (bundle + (1 - bundle) * alone) ** length
        frame = recount(data, itemsets=itemsets).frame
        assert 0.92 <= ((frame["lift_lower"] <= true) & (true <= frame["lift_upper"])).mean() <= 0.995


def test_items_match_by_key_whatever_their_labels():
    old, new = spelled("ab ab c"), spelled("xy xy xy z")
    new = replace(new, catalogue=Catalogue(new.catalogue.labels, pl.Series(["B", "a", "d"])))
    result = recount(new, mine(old, min_count=1), source_data=old)
    assert {items: row["count"] for items, row in by_items(result).items()} == {
        "a": 3,
        "b": 3,
        "ab": 3,
        "c": 0,
    }
    assert (result.summary["unmatched_items"], result.summary["unmatched_row_count"]) == (["c"], 1)


def test_named_itemsets_are_judged_against_independence():
    data = spelled("ab " * 30 + "ac " * 2 + "c " * 60)
    result = recount(data, itemsets=[["b", "A"], ["a", "b"], ["a", "c"], ["a", "new"], ["c"]])
    verdicts = {items: row["verdict"] for items, row in by_items(result).items()}
    assert verdicts == {"c": "holds", "ab": "holds", "ac": "weaker", "anew": "too_few"}
    assert result.summary["unmatched_items"] == ["new"]


def test_a_recount_and_a_result_without_counts_can_be_sources():
    first, second = pair(4, 1, 1, 4), pair(2, 2, 2, 2)
    once = recount(second, expand(mine(first, "maximal", min_count=1)), source_data=first)
    assert by_items(once)["ab"]["source_count"] == 4
    assert by_items(recount(first, once))["ab"]["source_lift"] == 1


def test_what_is_missing_is_named():
    data = spelled("ab")
    with pytest.raises(MiningError, match="exactly one"):
        recount(data)
    with pytest.raises(MiningError, match="needs source_data"):
        recount(data, replace(mine(data, min_count=1), provenance=None))
    with pytest.raises(MiningError, match="must be a list"):
        recount(data, itemsets=["ab"])
