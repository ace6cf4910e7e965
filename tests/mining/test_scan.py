import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mining import Control, MiningError, Transactions, count, threshold_scan
from mining.core.errors import CancelledError
from tests import naive
from tests.data import small_rows, spelled


def rungs(scan):
    return {row["threshold_count"]: row["result_count"] for row in scan}


@settings(max_examples=40)
@given(small_rows, st.sampled_from(["frequent", "closed", "maximal", "non_derivable"]))
def test_every_rung_has_the_exact_count(rows, kind):
    scan = threshold_scan(Transactions.from_rows(rows), kind, time_limit=None)
    assert rungs(scan) == {threshold: len(naive.itemsets(rows, kind, threshold)) for threshold in rungs(scan)}
    assert (scan.summary["stopped_because"], scan.summary["min_count"]) == ("finished", 1)


def test_each_support_can_be_used_as_it_is_shown():
    data = Transactions.from_rows(
        [f"at least {k}" for k in (1, 7, 90, 500) if row < k] for row in range(9835)
    )
    scan = threshold_scan(data, time_limit=None)
    assert list(rungs(scan)) == [492, 296, 197, 148, 99, 69, 50, 30, 20, 15, 10, 7, 5, 3, 2, 1]
    for row in scan:
        assert count(data, min_support=row["threshold_support"]) == row["result_count"]


def test_limits_apply_and_a_threshold_sets_the_last_rung():
    data = spelled("abcd " * 7 + "abc " * 13 + "e " * 80)
    scan = threshold_scan(data, min_support=0.06, max_length=2, exclude_items=["e"], time_limit=None)
    assert rungs(scan) == {80: 0, 70: 0, 60: 0, 50: 0, 40: 0, 30: 0, 25: 0, 20: 6, 15: 6, 10: 6, 7: 10, 6: 10}
    assert scan.frame["threshold_support"][-1] == 0.06


def test_a_scan_ends_well_where_counts_pass_2_to_the_53():
    scan = threshold_scan(Transactions.from_rows([range(53), range(53), range(54)]), time_limit=None)
    assert rungs(scan) == {3: 2**53 - 1, 2: 2**53 - 1}
    assert (scan.summary["stopped_because"], scan.summary["min_count"]) == ("count_limit", 2)


def test_a_scan_ends_well_when_its_time_is_up():
    # Each of the 2^60 subsets is closed, so the low rungs could never be counted.
    data = Transactions.from_rows(set(range(60)) - {missing} for missing in range(60))
    scan = threshold_scan(data, "closed", time_limit=0.5)
    assert scan.summary["stopped_because"] == "time_limit"
    assert rungs(scan).items() <= {57: 36_050, 54: 56_049_057}.items()


def test_a_cancel_is_not_taken_for_the_end_of_its_time():
    control = Control(time_limit=1000)
    control.cancel()
    with pytest.raises(CancelledError):
        threshold_scan(spelled("ab ab"), control=control)


def test_top_k_is_refused():
    with pytest.raises(MiningError, match="top_k does not apply"):
        threshold_scan(spelled("ab"), top_k=3)
