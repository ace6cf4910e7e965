import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mining import MiningError, Transactions, mine, mine_rules, recount, threshold_scan, why_absent
from tests import naive
from tests.data import counts_by_itemset, small_rows, spelled

REASONS = {
    "closed": "not_closed",
    "maximal": "not_maximal",
    "generators": "not_generator",
    "non_derivable": "derivable",
    "disjunction_free": "not_disjunction_free",
}


@settings(max_examples=40)
@given(small_rows, st.sampled_from(list(REASONS)), st.integers(1, 3))
def test_every_absent_itemset_has_its_reason(rows, kind, min_count):
    data = Transactions.from_rows(rows)
    result = mine(data, kind, min_count=min_count)
    for items in set(naive.subsets(set().union(*rows), 1)) - set(counts_by_itemset(result)):
        expected = "too_rare" if naive.support(rows, items) < min_count else REASONS[kind]
        assert why_absent(data, result, sorted(items))["reason"] == expected


@pytest.mark.parametrize(
    ("options", "items", "expected"),
    [
        ({"kind": "closed"}, "b", {"reason": "not_closed", "closure": ["a", "b", "c"], "count": 2}),
        ({"kind": "closed", "exclude_items": ["c"]}, "b", {"reason": "not_closed", "closure": ["a", "b"]}),
        ({"kind": "maximal"}, "d", {"reason": "not_maximal", "superset": ["a", "d"]}),
        ({"kind": "generators"}, "ab", {"reason": "not_generator", "subset": ["b"]}),
        ({"kind": "non_derivable"}, "ab", {"reason": "derivable", "lower_bound": 2, "upper_bound": 2}),
        ({}, "ae", {"reason": "too_rare", "detail": "Its count is 1, and min_count is 2."}),
        ({"exclude_items": ["d"]}, "ad", {"reason": "excluded"}),
        ({"include_items": ["b"]}, "ad", {"reason": "excluded"}),
        ({"min_length": 2}, "a", {"reason": "too_short"}),
        ({"max_length": 2}, "abc", {"reason": "too_long"}),
    ],
)
def test_a_reason_comes_with_its_evidence(options, items, expected):
    data = spelled("abc abc ad ade")
    answer = why_absent(data, mine(data, min_count=2, **options), list(items))
    assert {name: answer[name] for name in expected} == expected


def test_other_kinds_of_result_give_their_own_reasons():
    data = spelled("ab ab a b c")
    rules = mine_rules(data, min_count=2, min_confidence=0.9)
    assert [why_absent(data, rules, list(items))["reason"] for items in ("ab", "a", "ac")] == [
        "no_rule",
        "too_short",
        "too_rare",
    ]
    assert why_absent(data, recount(data, itemsets=[["a", "c"]]), ["a", "b"])["reason"] == "not_listed"
    with pytest.raises(MiningError, match="no itemsets"):
        why_absent(data, threshold_scan(data), ["a"])
