import numpy as np
import pytest
from hypothesis import given, settings

from mining import Control, MiningError, Transactions, summarize
from tests import naive, naive_summaries
from tests.data import dense, fimi, small_rows, spelled

both_methods = pytest.mark.parametrize("method", ["max_entropy", "compression"])
PLANTED = {("01", "02", "03", "04"): 0.15, ("10", "11", "12"): 0.05, ("20", "21", "22", "23", "24"): 0.05}


def noise(planted, seed=0, items=60, density=0.06):
    random = np.random.default_rng(seed)
    cells = random.random((4000, items)) < density
    for itemset, share in planted.items():
        cells[np.ix_(random.random(len(cells)) < share, list(map(int, itemset)))] = True
    return [frozenset(f"{item:02}" for item in np.flatnonzero(row)) for row in cells]


def itemsets_of(summary):
    return [tuple(row["items"]) for row in summary]


@both_methods
@pytest.mark.parametrize(("items", "density"), [(60, 0.06), (30, 0.2), (400, 0.005)])
def test_planted_patterns_come_first(method, items, density):
    found = summarize(Transactions.from_rows(noise(PLANTED, items=items, density=density)), method)
    assert set(itemsets_of(found)[:3]) == set(PLANTED)


@both_methods
def test_room_for_three_is_spent_on_the_planted_three(method):
    data = Transactions.from_rows(noise(PLANTED))
    assert set(itemsets_of(summarize(data, method, max_patterns=3))) == set(PLANTED)
    two = summarize(data, method, max_patterns=2)
    assert (len(two), two.details["stopped_because"]) == (2, "max_patterns")


def test_an_empty_summary_gives_the_highest_item_count():
    summary = summarize(Transactions.from_rows([["a"], ["b"], ["c"]]), min_count=2).summary
    assert (summary["result_count"], summary["highest_item_count"]) == (0, 1)


def test_noise_holds_no_surprise():
    found = summarize(Transactions.from_rows(noise({})))
    assert (len(found), found.details["stopped_because"]) == (0, "no_improvement")
    assert found.details["bits_after"] == found.details["bits_before"]


def test_a_known_itemset_and_its_subsets_are_no_longer_reported():
    strongest, *others = PLANTED
    found = summarize(Transactions.from_rows(noise(PLANTED)), known_itemsets=[strongest])
    assert set(itemsets_of(found)) == set(others)


def test_gains_and_expected_counts_are_those_of_iterative_scaling():
    planted = {("00", "01", "02"): 0.2, ("02", "03"): 0.2, ("00", "03", "04"): 0.1}
    rows = noise(planted, items=6, density=0.3)
    items = frozenset().union(*rows)
    given_first = [*({item} for item in items), {"04", "05"}]
    known = {frozenset(x): naive.support(rows, x) / len(rows) for x in given_first}
    found = summarize(Transactions.from_rows(rows), known_itemsets=[["04", "05"]])
    shares = naive_summaries.max_entropy(known, items)
    assert found.details["bits_before"] == pytest.approx(len(rows) * naive_summaries.entropy_bits(shares))
    assert len(found) >= len(planted)
    for row in found:
        itemset, before = frozenset(row["items"]), naive_summaries.entropy_bits(shares)
        expected = len(rows) * sum(share for cells, share in shares.items() if itemset <= cells)
        known[itemset] = naive.support(rows, itemset) / len(rows)
        shares = naive_summaries.max_entropy(known, items)
        gain = len(rows) * (before - naive_summaries.entropy_bits(shares))
        assert (row["support"], row["expected_count"]) == pytest.approx((known[itemset], expected), rel=1e-4)
        assert row["gain_bits"] == pytest.approx(gain, rel=1e-4)


@both_methods
def test_three_blocks_are_three_triples(method):
    found = summarize(spelled("abc abc def def ghi ghi"), method)
    assert sorted(itemsets_of(found)) == [tuple("abc"), tuple("def"), tuple("ghi")]
    assert found.details["stopped_because"] == "no_improvement"


def test_three_blocks_take_the_bits_worked_out_by_hand():
    details = summarize(spelled("abc abc def def ghi ghi"), "compression").details
    assert (details["bits_before"], details["bits_after"]) == pytest.approx((114.12, 42.79), abs=0.005)


def assert_cover_is_as_reported(rows, found):
    itemsets = [frozenset(row["items"]) for row in found]
    covers = naive_summaries.cover(rows, itemsets)
    assert [sorted(item for entry in used for item in entry) for used in covers] == list(map(sorted, rows))
    assert found.details["bits_before"] == pytest.approx(naive_summaries.encoded_bits(rows, []))
    assert found.details["bits_after"] == pytest.approx(
        naive_summaries.encoded_bits(rows, itemsets), abs=1e-6
    )
    for itemset, row in zip(itemsets, found, strict=True):
        assert row["count"] == naive.support(rows, itemset)
        assert row["usage"] == sum(itemset in used for used in covers)
        assert row["gain_bits"] > 0


@given(small_rows.filter(any))
def test_the_cover_decodes_and_has_the_reported_length(rows):
    assert_cover_is_as_reported(rows * 3, summarize(Transactions.from_rows(rows * 3), "compression"))


def test_the_cover_is_right_on_more_items_than_a_word_has_bits():
    random = np.random.default_rng(1)
    parts = [frozenset(map(str, random.choice(300, random.integers(1, 7)))) for _ in range(150)]
    rows = [frozenset().union(*random.choice(parts, 3)) for _ in range(600)]
    found = summarize(Transactions.from_rows(rows), "compression", max_patterns=60)
    assert len(found) == 60
    assert_cover_is_as_reported(rows, found)


@settings(max_examples=40)
@given(small_rows.filter(any))
def test_no_model_claims_fewer_bits_than_the_rows_themselves_have(rows):
    found = summarize(Transactions.from_rows(rows * 50))
    shares = {row: rows.count(row) / len(rows) for row in rows}
    assert found.details["bits_after"] >= 50 * len(rows) * naive_summaries.entropy_bits(shares) - 1e-3
    assert [row["count"] for row in found] == [50 * naive.support(rows, set(x)) for x in itemsets_of(found)]


@pytest.mark.parametrize(("name", "bits"), [("mushroom", 1_113_312), ("chess", 688_180)])
def test_dense_data_shrink_to_a_quarter(name, bits):
    details = summarize(fimi(name), "compression").details
    assert round(details["bits_before"]) == bits
    assert details["bits_after"] <= bits / 4


@both_methods
def test_threads_do_not_change_a_summary(method):
    one, three = (summarize(dense(), method, max_patterns=15, threads=count) for count in (1, 3))
    assert one.frame.equals(three.frame)


@both_methods
def test_limits_on_the_itemsets_hold(method):
    data = Transactions.from_rows(noise(PLANTED))
    found = summarize(data, method, min_support=0.1, max_length=2, exclude_items=["01"])
    assert set(itemsets_of(found)) <= {("02", "03"), ("02", "04"), ("03", "04")}
    assert (len(found) > 0, found.details["min_count"]) == (True, 400)


def test_a_group_that_is_full_is_reported():
    found = summarize(Transactions.from_rows(noise({tuple(map(str, range(17))): 0.1})))
    assert (len(itemsets_of(found)[0]), found.details["group_limit_reached"]) == (16, True)


@both_methods
def test_the_time_limit_ends_a_summary_but_a_cancel_fails_it(method):
    data, control = Transactions.from_rows(noise(PLANTED)), Control()
    assert summarize(data, method, time_limit=1e-9).details["stopped_because"] == "time_limit"
    control.cancel()
    with pytest.raises(MiningError, match="cancelled"):
        summarize(data, method, control=control)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "krimp"}, "'max_entropy' or 'compression'"),
        ({"max_patterns": 0}, "greater than or equal to 1"),
        ({"min_support": 0.1, "min_count": 2}, "not both"),
        ({"min_support": 5}, "fraction"),
        ({"top_k": 5}, "Unknown option"),
        ({"known_itemsets": ["ab"]}, "must be a list"),
        ({"known_itemsets": [["a", "zz"]]}, "no item 'zz'"),
        ({"known_itemsets": [["a", "b"]], "method": "compression"}, "Only the max_entropy"),
        ({"known_itemsets": [["a", "b"]], "exclude_items": ["a"]}, "and in exclude_items"),
        ({"known_itemsets": [list("abcdefghi"), list("ijklmnopq")]}, "at most 16 items"),
        ({"exclude_items": list("abcdefghijklmnopq")}, "nothing to summarize"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(MiningError, match=message):
        summarize(spelled("abcdefghijklmnopq ab"), **options)
