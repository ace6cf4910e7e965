import math

import numpy as np
import pytest
from hypothesis import given, settings

from mining import Control, MiningError, Transactions
from mining.core.arrays import Sets
from mining.significance.model import independence_model
from mining.significance.options import SignificanceOptions
from mining.significance.scores import Memo, score_sets
from mining.significance.study import Study
from tests import naive, naive_significance
from tests.data import small_rows

ROWS = list(map(frozenset, ["abc", "abc", "ab", "ad", "bd", "cd", "acd", "b", "c", "abd", "cd", "a"]))


def scores(rows, count=None, **options):
    """The family's scores, or those that it would have with this count, which shows every expectation."""
    data = Transactions.from_rows(rows)
    study = Study.begin(data, SignificanceOptions(**{"min_count": 1, **options}), Control(1))
    found = study.family["score"]
    if count is not None:
        found = score_sets(study.model, study.itemsets, np.full(len(found), count))
    return dict(
        zip(map(frozenset, data.catalogue.label(study.family["items"]).to_list()), found, strict=True)
    )


def assert_scores_follow(expectation, rows, **options):
    for count in None, len(rows) - 1, len(rows):
        found = scores(rows, count, **options)
        counts = {x: naive.support(rows, x) if count is None else count for x in found}
        wanted = {x: naive_significance.score(rows, x, counts[x], expectation(x)) for x in found}
        assert found == pytest.approx(wanted, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize(
    ("known", "tiles"),
    [
        ([], []),
        (["abc"], []),
        (["ab", "bc"], []),
        (["ab", "cd"], []),
        ([], [(range(5), "ab")]),
        (["ab"], [(range(5), "ac"), (range(3, 9), "cd")]),
    ],
)
def test_scores_follow_the_model_fitted_to_the_margins_and_the_known_values(known, tiles):
    assert_scores_follow(
        naive_significance.fitted_expectation(ROWS, known, tiles),
        ROWS,
        known_itemsets=list(map(list, known)),
        known_tiles=[
            {"transactions": [row + 1 for row in rows], "items": list(items)} for rows, items in tiles
        ],
    )


@settings(max_examples=40)
@given(small_rows)
def test_permuted_columns_expect_the_product_of_the_frequencies(rows):
    def independent(items):
        return len(rows) * math.prod(naive.support(rows, {item}) / len(rows) for item in items)

    assert_scores_follow(independent, rows, null_model="columns")


def test_full_and_empty_rows_and_columns_are_set_aside():
    rows = [row | {"u"} for row in [*ROWS, frozenset("abcd"), frozenset()]]
    inner = naive_significance.fitted_expectation(ROWS)
    assert not any("u" in itemset for itemset in scores(rows))
    assert_scores_follow(lambda items: inner(items) + 1, rows)


def test_margins_that_allow_one_matrix_leave_no_surprise():
    assert set(scores(map(list, ["a", "ab", "abc", "abcd"])).values()) == {0}


def test_known_itemsets_whose_items_never_part_or_never_meet_are_fitted():
    rows = [set(row) for row in ["wxyz", "wxyza", "wxyzb", "ac", "bc", "ac", "bd", "ad", "c", "d"] * 3]
    found = scores(rows, known_itemsets=[list("wxyz"), list("ab")])
    assert all(score < 1e-6 for itemset, score in found.items() if itemset <= set("wxyz"))


def test_an_itemset_too_long_for_floating_point_still_has_a_finite_score():
    long = [f"i{item}" for item in range(400)]
    found = scores([long, long, *[["a"]] * 98], patterns="closed", null_model="columns")
    assert 1000 < found[frozenset(long)] < math.inf


def test_a_group_of_known_itemsets_has_a_capped_size():
    items = [f"i{item}" for item in range(13)]
    with pytest.raises(MiningError, match=r"at most 12 items together.*cover 13"):
        scores([items[:7], items[6:]], known_itemsets=[items[:7], items[6:]])


def test_a_memo_changes_no_score_even_where_sets_collide_or_are_too_long_for_a_key():
    random = np.random.default_rng(1)
    model = independence_model(Transactions.from_rows(map(np.flatnonzero, random.random((200, 40)) < 0.7)))
    sets = Sets.from_lists(random.choice(40, size, replace=False) for size in random.integers(2, 16, 300))
    memo = Memo.for_family(50)
    for _ in range(3):
        counts = random.integers(150, size=300)
        assert np.array_equal(score_sets(model, sets, counts, memo=memo), score_sets(model, sets, counts))
    assert memo.keys.any()
