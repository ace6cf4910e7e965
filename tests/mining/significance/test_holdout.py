from dataclasses import replace

import polars as pl
import pytest

from benchmarks.calibration import WEAK, baskets
from mining import MiningError, Transactions, assess_significance, mine, mine_rules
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


def test_rules_stand_for_the_itemsets_of_their_two_sides():
    source = spelled("abc abc d")
    rules = mine_rules(source, min_count=2, min_confidence=0.5)
    result = assess_significance(spelled("abc ab bc z"), itemsets=rules, source_data=source, samples=19)
    assert sorted(("".join(row["items"]), row["count"]) for row in result) == [
        ("ab", 2),
        ("abc", 1),
        ("ac", 1),
        ("bc", 2),
    ]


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
    with pytest.raises(SameDataError, match="shares 4 transactions"):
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
