import json
import threading
from dataclasses import replace
from statistics import mean, stdev
from typing import get_args

import numpy as np
import polars as pl
import pytest

from benchmarks.calibration import WEAK, baskets
from mining import Control, MiningError, Transactions, assess_significance, mine
from mining.core.errors import CancelledError, InvalidParameterError, ResultLimitError, TimeLimitError
from mining.core.query import Kind
from mining.significance.archive import read_arrays, write_arrays
from mining.significance.judge import run_samples
from mining.significance.options import SignificanceOptions
from mining.significance.report import report
from mining.significance.study import Study
from mining.significance.sums import Sums
from tests import naive, naive_significance
from tests.data import fimi, spelled


def by_itemset(patterns):
    return {frozenset(row.pop("items")): row for row in patterns}


@pytest.mark.parametrize(
    ("rows", "p_value", "expected_count"),
    [(["ABC", "ABC", "BC", "A", "B"], 2 / 5, 12 / 5), (["", "BC", "BC", "AB", "A", "ABC"], 1 / 4, 9 / 4)],
)
def test_small_matrices_match_enumeration(rows, p_value, expected_count):
    data = Transactions.from_rows(map(list, rows))
    [row] = assess_significance(data, itemsets=[["B", "C"]], samples=9999, seed=1, threads=1)
    assert row["p_value"] == row["adjusted_p_value"] == pytest.approx(p_value, abs=0.015)
    assert row["expected_count"] == pytest.approx(expected_count, abs=0.015)


def test_identical_rows_cannot_move():
    data = spelled("xy xy xy")
    [row] = assess_significance(data, itemsets=[["x", "y"]], samples=19)
    assert (row["p_value"], row["adjusted_p_value"], row["q_value"]) == (1, 1, 1)
    assert (row["expected_count"], row["ratio"], row["z_score"], row["score"]) == (3, 1, None, 0)
    mined = assess_significance(data, min_count=1, samples=19)
    assert len(mined) == mined.summary["pattern_count"]["observed"] == 0


@pytest.mark.parametrize(
    ("name", "threshold", "singles", "observed", "low", "high"),
    [
        ("retail", {"min_count": 200}, False, 1384, 1605, 1625),
        ("BMS-WebView-1", {"min_count": 60}, True, 3991, 1750, 1850),
        ("chess", {"min_support": 0.8}, True, 8227, 6100, 6260),
    ],
)
def test_public_data_has_the_known_counts_in_its_samples(name, threshold, singles, observed, low, high):
    data = fimi(name)
    counts = assess_significance(data, samples=19, seed=1, **threshold).summary["pattern_count"]
    extra = len(mine(data, max_length=1, **threshold)) if singles else 0
    assert counts["observed"] + extra == observed
    assert low <= counts["expected"] + extra <= high


def small_noise():
    cells = np.random.default_rng(3).random((60, 7)) < np.linspace(0.2, 0.5, 7)
    cells[:14, :3] = True
    return [frozenset(np.array(list("abcdefg"))[row].tolist()) for row in cells]


@pytest.mark.parametrize("kind", [*get_args(Kind), "named"])
def test_every_figure_follows_its_definition(kind):
    rows, named = small_noise(), [frozenset(s) for s in ("ab", "abc", "de", "efg", "cg")]
    data = Transactions.from_rows(rows)
    options = {"samples": 39, "seed": 5, "null_model": "columns"}
    options |= (
        {"itemsets": list(map(sorted, named))} if kind == "named" else {"patterns": kind, "min_count": 5}
    )

    def family_of(matrix):
        if kind == "named":
            return {x: naive.support(matrix, x) for x in named}
        return {x: count for x, count in naive.itemsets(matrix, kind, 5).items() if len(x) > 1}

    def score_of(items, count):
        expected = len(rows) * np.prod([naive.support(rows, {item}) / len(rows) for item in items])
        return round(naive_significance.score(rows, items, count, expected), 9)

    samples = naive_significance.samples_of(Study.begin(data, SignificanceOptions(**options), Control(1)), 39)
    wanted = naive_significance.table(rows, samples, family_of, score_of, 0.05)
    result = assess_significance(data, **options)
    found = by_itemset(result)
    assert found.keys() == wanted.keys()
    for itemset, row in wanted.items():
        assert {name: found[itemset][name] for name in row} == pytest.approx(row, abs=1e-8)
    assert result.frame["score"].is_sorted(descending=True)
    assert result.summary["significant_count"] == sum(row["significant"] for row in wanted.values())
    if kind == "named":
        assert result.summary["pattern_count"] is None
        return
    whole, families = result.summary["pattern_count"], list(map(family_of, samples))
    for entry in [whole, *whole["by_length"]]:
        observed, *sampled = (
            sum(entry.get("length", len(x)) == len(x) for x in family) for family in [wanted, *families]
        )
        assert (entry["observed"], entry["expected"]) == (observed, pytest.approx(mean(sampled)))
        assert entry["std"] == pytest.approx(stdev(sampled))
        assert entry["p_value_more"] == (1 + sum(count >= observed for count in sampled)) / 40
        assert entry["p_value_fewer"] == (1 + sum(count <= observed for count in sampled)) / 40
    assert sum(entry["expected"] for entry in whole["by_length"]) == pytest.approx(whole["expected"])
    assert sum(bar["samples"] for bar in whole["histogram"]) == 39
    for bar in whole["histogram"]:
        assert bar["samples"] == sum(bar["low"] <= len(family) <= bar["high"] for family in families)


@pytest.mark.parametrize("extra", [{}, {"null_model": "columns"}, {"known_itemsets": [["i01", "i02"]]}])
def test_one_seed_gives_one_result_for_any_threads_parts_and_order(extra):
    data, options = baskets(1, {WEAK: 30}), {"min_count": 6, "samples": 23, "seed": 7, **extra}
    whole = assess_significance(data, threads=1, **options)
    stored = write_arrays(Study.begin(data, SignificanceOptions(**options), Control(2)).to_arrays())
    parts = []
    for numbers in range(20, 23), range(1), range(1, 20):
        study = Study.from_arrays(read_arrays(stored), data, SignificanceOptions(**options), Control(1))
        parts.append(
            Sums.from_bytes(run_samples(study, study.sampler(Control(1)), numbers, Control(2)).to_bytes())
        )
    in_parts = report(study, Sums.merge(parts[0], Sums.merge(parts[2], parts[1])), Control())
    for other in in_parts, assess_significance(data, threads=3, **options):
        assert other.frame.equals(whole.frame)
        assert other.summary == whole.summary
    assert not assess_significance(data, **options | {"seed": 8}).frame.equals(whole.frame)
    with pytest.raises(RuntimeError, match="exactly once"):
        report(study, Sums.merge(*parts, parts[1]), Control())


def test_a_seed_left_out_is_reported_and_repeats_the_result():
    data = baskets(2)
    first = assess_significance(data, min_count=6, samples=19)
    summary = json.loads(json.dumps(first.summary, allow_nan=False))
    assert assess_significance(data, min_count=6, samples=19, seed=summary["seed"]).frame.equals(first.frame)


def test_excluded_items_are_removed_before_the_data_is_randomized():
    rows = small_noise()
    options = {"min_count": 5, "samples": 19, "seed": 1}
    excluded = assess_significance(Transactions.from_rows(rows), exclude_items=["g"], **options)
    removed = assess_significance(Transactions.from_rows(row - {"g"} for row in rows), **options)
    assert by_itemset(excluded) == by_itemset(removed)


def test_the_family_follows_the_search_options_and_leaves_out_items_in_every_row():
    rows = [row | {"u"} for row in small_noise()]
    data = Transactions.from_rows(rows)
    found = assess_significance(
        data, min_count=5, include_items=["a", "u"], min_length=3, max_length=3, samples=19
    )
    wanted = {x for x in naive.frequent(rows, 5) if "a" in x and "u" not in x and len(x) == 3}
    assert by_itemset(found).keys() == wanted


def test_max_results_limits_the_data_but_never_a_sample():
    data = Transactions.from_rows([f"a{row % 6}", f"b{row % 6}"] for row in range(60))
    options = {"min_count": 1, "samples": 19, "seed": 1}
    assert assess_significance(data, max_results=6, **options).summary["pattern_count"]["expected"] > 30
    with pytest.raises(ResultLimitError):
        assess_significance(data, max_results=5, **options)


def test_a_table_is_not_surprised_that_a_row_has_one_value_of_each_column():
    random = np.random.default_rng(0)
    data = Transactions.from_rows([f"{column}={random.integers(2)}" for column in "abc"] for _ in range(2000))
    table = replace(data, catalogue=replace(data.catalogue, attributes=data.catalogue.labels.str.head(1)))
    options = {"min_count": 50, "samples": 19, "seed": 1}
    by_default = assess_significance(table, **options).summary
    assert (by_default["null_model"], by_default["significant_count"]) == ("columns", 0)
    assert assess_significance(table, null_model="swap", **options).summary["significant_count"] > 0
    with pytest.raises(MiningError, match="need null_model swap"):
        assess_significance(table, known_itemsets=[["a=0", "b=0"]], **options)


def test_a_job_that_cannot_finish_fails_early_with_settings_that_fit():
    # Few itemsets in the data, and astronomically many once the two long rows are mixed.
    items = [f"i{item}" for item in range(400)]
    data = Transactions.from_rows(
        [items[:200], items[200:], *[["a", "b", "c"]] * 50, *[["d"]] * 50, *map(list, zip(items))]
    )
    control = Control(1, time_limit=600)
    with pytest.raises(TimeLimitError, match="would fit with min_count") as raised:
        assess_significance(data, min_count=2, samples=9999, control=control)
    assert control.seconds_left > 300
    assert raised.value.extra["suggested_min_count"] > 2


def test_cancelling_stops_the_sampling():
    control = Control(2)

    def cancel_once_begun():
        while not (control.progress or done.wait(0.01)):
            pass
        control.cancel()

    done = threading.Event()
    threading.Thread(target=cancel_once_begun).start()
    try:
        with pytest.raises(CancelledError):
            assess_significance(baskets(1), min_count=6, samples=1_000_000, control=control)
    finally:
        done.set()
    assert 0 < control.progress < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top_k": 5}, "top_k does not apply"),
        ({}, "needs a threshold. Give min_support or min_count"),
        ({"min_count": 1, "samples": 18}, "at least 19 samples"),
        ({"min_count": 1, "samples": 98, "alpha": 0.01}, "at least 99 samples"),
        ({"min_count": 1, "alpha": float("nan")}, "alpha"),
        ({"min_count": 1, "seed": -1}, "seed"),
        ({"min_count": 1, "max_length": 1}, "at least 2"),
        ({"min_count": 1, "null_model": "shuffle"}, "'swap' or 'columns'"),
        ({"min_count": 1, "sample": 99}, "Unknown option: sample"),
        ({"min_count": 1, "itemsets": [["a", "b"]]}, "leave out min_count"),
        ({"itemsets": ["ab"]}, "must be a list"),
        ({"itemsets": [["a", "z"]]}, "no item 'z'"),
        ({"min_count": 1, "null_model": "columns", "known_itemsets": [["a", "b"]]}, "need null_model swap"),
        ({"min_count": 1, "known_tiles": [{"transactions": [4], "items": ["a"]}]}, "no transaction '4'"),
        ({"min_count": 1, "known_tiles": [{"items": ["a"]}]}, "transactions: Field required"),
    ],
)
def test_bad_options_are_refused_with_the_cause(options, message):
    with pytest.raises(MiningError, match=message):
        assess_significance(spelled("ab a c"), **options)


def test_tiles_name_transactions_by_their_ids():
    data = replace(spelled("ab ab c d cd"), ids=pl.Series(["o1", "o2", "o3", "o4", "o5"]))
    tile = {"transactions": ["o1", "o2"], "items": ["a", "b"]}
    [row] = assess_significance(data, itemsets=[["a", "b"]], known_tiles=[tile], samples=19)
    assert (row["expected_count"], row["p_value"]) == (2, 1)


def test_a_named_itemset_cannot_hold_an_excluded_item():
    with pytest.raises(InvalidParameterError, match="'b' is in itemsets and in exclude_items"):
        assess_significance(spelled("ab ab ac"), itemsets=[["a", "b"]], exclude_items=["b"])
