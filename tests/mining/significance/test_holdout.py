from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.calibration import WEAK, baskets
from benchmarks.worlds import PAIR, STAPLE, WORLDS, world
from mining import MiningError, Transactions, assess_significance, look_up, mine, mine_rules
from mining.core.arrays import Sets
from mining.significance.holdout import SameDataError
from tests.data import spelled

ROWS = ["abc", "ab", "bd", "acd", "cd", "abd", "e"]


def carry(source, data, **search):
    mined = mine(source, **search or {"min_count": 1})
    return assess_significance(data, itemsets=mined, source_data=source, samples=19, seed=1)


def with_ids(rows, first=0):
    ids = pl.Series([f"order {first + row}" for row in range(len(rows))])
    return replace(Transactions.from_rows(map(list, rows)), ids=ids)


def test_a_pattern_mined_in_one_period_holds_in_the_next():
    result = carry(baskets(1, {WEAK: 40}), baskets(2, {WEAK: 40}), min_count=10)
    assert WEAK in {tuple(row["items"]) for row in result if row["significant"]}
    assert min(len(row["items"]) for row in result) == 2


def test_items_are_matched_by_name_and_itemsets_with_a_missing_one_are_counted():
    result = carry(spelled("bcd bcd"), spelled("abc ab bc a"))
    assert [(row["items"], row["count"]) for row in result] == [(["b", "c"], 2)]
    assert result.summary["unmatched_count"] == 3


def test_each_rule_gets_a_verdict_of_its_own():
    old, new = (world("plain", 1, {PAIR: 150}, year=year) for year in (2025, 2026))
    rules = mine_rules(old, min_count=20, max_length=3)
    result = assess_significance(new, itemsets=rules, samples=39, seed=1)
    rows = {(tuple(row["antecedent"]), tuple(row["consequent"])): row for row in result}
    assert len(rows) == len(rules)
    assert all(set(PAIR) <= {*left, *right} for (left, right), row in rows.items() if row["significant"])
    assert [rows[rule]["significant"] for rule in ((PAIR[:1], PAIR[1:]), (PAIR, (STAPLE,)))] == [True, False]
    assert (
        rows[PAIR, (STAPLE,)]["confidence"]
        == look_up(new, [STAPLE, *PAIR])["count"] / look_up(new, PAIR)["count"]
    )


def reread(data, rows, has_ids=True):
    """As if these rows were uploaded from a file of their own."""
    part = data.select(np.array(rows))
    return Transactions(part.rows, part.catalogue, part.ids if has_ids else None)


def test_shared_orders_are_dropped_if_ids_tell_which_and_refused_if_not():
    data = world("plain", 1)
    first, overlapping, rest = range(1500), range(1200, 2700), range(1500, 2700)
    dropped, clean = (
        carry(reread(data, first), reread(data, rows), min_count=10) for rows in (overlapping, rest)
    )
    assert (dropped.summary["shared_transaction_count"], clean.summary["shared_transaction_count"]) == (
        300,
        0,
    )
    assert dropped.frame.equals(clean.frame)
    with pytest.raises(SameDataError):
        carry(reread(data, first, False), reread(data, overlapping, False), min_count=10)


@pytest.mark.parametrize("name", WORLDS)
def test_the_next_period_is_accepted_without_ids_or_dates(name):
    data = world(name, 2)
    result = carry(
        reread(data, range(2000), False), reread(data, range(2000, 3000), False), min_count=25, max_length=2
    )
    assert (result.transaction_count, result.summary["shared_transaction_count"]) == (1000, 0)


def test_no_ancestor_may_have_used_the_holdout():
    first, second, third = (world("plain", 1, {PAIR: 60}, year=year) for year in (2025, 2026, 2027))
    rules = mine_rules(second, source=carry(first, second, min_count=20))
    assert len(assess_significance(third, itemsets=rules, samples=19)) == 2
    for used in first, second:
        with pytest.raises(SameDataError):
            assess_significance(used, itemsets=rules, samples=19)


@pytest.mark.parametrize(
    "again",
    [
        ROWS,
        ROWS[::-1],
        [row.upper() for row in ROWS],
        [row.replace("e", "") for row in ROWS],
        [f"{r}z" for r in ROWS],
    ],
    ids=["copy", "reordered", "other case", "an item left out", "an item added"],
)
def test_the_same_transactions_are_refused(again):
    with pytest.raises(SameDataError, match="same transactions"):
        carry(with_ids(ROWS), with_ids(again, first=100))


def test_a_part_of_the_same_orders_is_refused_but_other_orders_with_the_same_items_are_not():
    with pytest.raises(SameDataError, match="same transactions"):
        carry(with_ids(ROWS), with_ids(ROWS[:4]))
    assert len(carry(with_ids(ROWS), with_ids(ROWS[:4], first=100))) == 9


def test_a_result_knows_the_data_that_it_came_from():
    data = spelled("ab ab c")
    mined = mine(data, min_count=1)
    with pytest.raises(SameDataError):
        assess_significance(data, itemsets=mined)
    with pytest.raises(MiningError, match="source_data"):
        assess_significance(data, itemsets=replace(mined, provenance=None))


def test_two_periods_that_both_number_their_rows_may_agree_by_chance():
    earlier, later = ["ab"] * 16 + ["ac"] * 4, ["ac"] * 3 + ["ab"] * 17
    assert {row["count"] for row in carry(with_ids(earlier), with_ids(later))} == {17, 3}


def test_the_same_orders_with_lines_missing_are_not_new():
    data = world("plain", 1)
    stays = np.random.default_rng(1).random(len(data.rows.items)) < 0.7
    rows = Sets.from_pairs(data.rows.owners()[stays], data.rows.items[stays], len(data), data.item_count)
    with pytest.raises(SameDataError):
        carry(data, replace(data, rows=rows), min_count=20)
