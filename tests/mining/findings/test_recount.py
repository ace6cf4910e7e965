import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

from benchmarks.worlds import PAIR, STAPLE, world
from mining import MiningError, Transactions, expand, mine, mine_rules, recount
from mining.core.catalogue import Catalogue
from mining.core.context import Context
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


def verdicts(before, after):
    """Of the pair and its two rules."""
    sources = (find(before, min_count=5, include_items=PAIR, max_length=2) for find in (mine, mine_rules))
    return [row["verdict"] for source in sources for row in recount(after, source)]


@pytest.mark.parametrize(
    ("after", "alone", "orders", "verdict"),
    [
        (60, 0, 3000, "holds"),
        (20, 0, 1000, "holds"),
        (40, 200, 3000, "weaker"),
        (0, 0, 3000, "gone"),
        (0, 500, 3000, "chance"),
        (1, 0, 100, "too_few"),
    ],
)
def test_the_verdict_follows_the_ratio(after, alone, orders, verdict):
    old = replace(world("plain", 1, {PAIR: 60}), context=Context())
    new = replace(
        world("plain", 1, {PAIR: after, PAIR[:1]: alone, PAIR[1:]: alone}, orders, year=2026),
        context=Context(),
    )
    assert verdicts(old, new) == [verdict] * 3


@pytest.mark.parametrize("within", [None, ["day"]])
def test_smaller_strata_do_not_make_a_pattern_weaker(within):
    source = mine(world("plain", 1, {PAIR: 150}), min_count=150, include_items=PAIR)
    later = world("plain", 1, {PAIR: 150}, year=2026)
    stores = pl.Series("store", np.arange(len(later)) % 60).cast(pl.String)
    later = replace(later, context=replace(later.context, segments=(stores,)))
    assert recount(later, source, within=within).frame["verdict"].to_list() == ["holds"]


def test_a_pattern_whose_items_left_the_range_is_gone():
    old, new = world("plain", 1, {PAIR: 60}), world("plain", 1, year=2026)
    assert verdicts(old, new.without(new.catalogue.resolve(PAIR))) == ["gone"] * 3


@pytest.mark.parametrize("name", ["sizes", "season", "stores", "copies", "few customers"])
def test_noise_has_a_high_lift_but_does_not_hold(name):
    result = recount(world(name, 1, year=2026), mine_rules(world(name, 1), min_count=15, max_length=3))
    counts = result.summary["verdict_counts"]
    assert (result.to_polars()["lift"] > 1.25).sum() > 10 * max(counts["holds"], 5)
    assert counts["holds"] < 0.01 * len(result) < counts["chance"]


def test_one_customers_repeats_do_not_make_a_lift_certain():
    data = Transactions.from_rows([["a", "b"]] * 30 + [["a"], ["b"]] * 30 + [["c"]] * 60)
    customers = pl.Series("customer", ["regular"] * 30 + list(map(str, range(120))))
    (alike,), (repeated,) = (
        recount(each, itemsets=[["a", "b"]]) for each in (data, replace(data, context=Context(customers)))
    )
    assert alike["lift"] == repeated["lift"] == 1.25
    assert repeated["lift_lower"] < 0.5 < 0.9 < alike["lift_lower"]


def test_a_staple_is_no_consequent_of_a_real_pair():
    old, new = (world("plain", 1, {PAIR: 200}, year=year) for year in (2025, 2026))
    result = recount(new, mine_rules(old, min_count=20, include_items=[STAPLE, *PAIR], max_length=3))
    by_rule = {(tuple(row["antecedent"]), tuple(row["consequent"])): row["verdict"] for row in result}
    assert by_rule[PAIR, (STAPLE,)] == "chance"
    assert by_rule[(STAPLE, PAIR[0]), PAIR[1:]] == "holds"


def test_transactions_behind_the_source_are_left_out_and_all_of_them_give_no_verdict():
    data = world("plain", 1, {PAIR: 100})
    source = mine(data, min_count=30, include_items=PAIR, max_length=2, where=["month<=6"])
    on_all, on_rest = recount(data, source), recount(data, source, where=["month>6"])
    assert on_all.frame.equals(on_rest.frame)
    assert on_all.summary["shared_transaction_count"] == source.transaction_count
    assert on_all.frame["verdict"].to_list() == ["holds"]
    (again,) = recount(data, source, where=["month<=6"])
    assert (again["count"], again["verdict"]) == (again["source_count"], None)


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


def test_named_itemsets_are_judged_against_what_is_expected():
    named = [PAIR, [item.upper() for item in PAIR], ["i000", "i001"], [STAPLE, "new"], [STAPLE]]
    result = recount(world("plain", 1, {PAIR: 40}), itemsets=named)
    assert {items: row["verdict"] for items, row in by_items(result).items()} == {
        "i000": "chance",
        "i000i001": "chance",
        "i040i055": "holds",
        "i000new": "too_few",
    }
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


@pytest.mark.parametrize(("households", "verdict"), [(50, "gone"), (5, "too_few")])
def test_one_regular_who_stays_does_not_hide_that_many_have_stopped(households, verdict):
    def year(buyers, others):
        data = pair(len(buyers), 200, 200, others)
        return replace(data, context=Context(pl.Series([*buyers, *range(100, 500 + others)]).cast(pl.String)))

    before = year([number % households for number in range(60)], 3000)
    source = mine(before, min_count=60, min_length=2)
    [row] = recount(year([0] * 10, 3050), source)
    assert row["verdict"] == verdict
