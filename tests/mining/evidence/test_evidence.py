import math
from datetime import datetime
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import chi2

import mining
from benchmarks.worlds import PAIR, STAPLE, TRIPLE, world
from mining import Control, MiningError, Transactions
from mining.core.arrays import Sets
from mining.evidence import expected
from mining.evidence.baseline import Baseline
from mining.evidence.chances import fit
from mining.evidence.effective import holm, poisson_interval
from mining.evidence.strata import Strata, strata_of
from mining.kernels import stretches
from tests import naive
from tests.orders import dataset_of, rows_of, small_orders


def naive_expected(rows, items):
    """The formula of docs/evidence.md, for one stratum, with a chance for every cell."""
    names = sorted(set().union(*rows))
    cells = np.array([[name in row for name in names] for row in rows], float)
    logits = np.zeros(cells.shape)
    for _ in range(300):
        for axis in 0, 1:
            p = 1 / (1 + np.exp(-logits))
            logits += (
                (cells - p).sum(axis, keepdims=True) / ((p * (1 - p)).sum(axis, keepdims=True) + 1e-9)
            ).clip(-1, 1)
    total = 0
    for row, p in zip(rows, 1 / (1 + np.exp(-logits)), strict=True):
        if len(row) >= len(items) and set(items) <= set(names):
            q, spread = [1 - p[names.index(item)] for item in items], p @ (1 - p) + 1e-12
            total += math.prod((1 - q[j]) * max(0, 1 - q[j] * sum(q[:j]) / spread) for j in range(len(q)))
    return total


def test_expected_counts_follow_the_formula_in_each_stratum():
    random = np.random.default_rng(1)
    cells = random.random((90, 8)) < np.outer(random.uniform(0.3, 1.4, 90), np.linspace(0.1, 0.6, 8))
    cells[::3, 1] = cells[1::3, 4] = False  # each of these items is missing from one stratum
    rows, strata = [frozenset("abcdefgh"[i] for i in np.flatnonzero(row)) for row in cells], np.arange(90) % 3
    sets = [items for size in (2, 3, 5) for items in combinations(range(8), size)][::7]
    baseline = Baseline(
        Transactions.from_rows(rows), Strata(*[strata.astype(np.int32)] * 3, [], 0, {}), Control()
    )
    assert baseline.expected(Sets.from_lists(sets), Control()).counts.tolist() == pytest.approx(
        [sum(naive_expected(rows[s::3], ["abcdefgh"[i] for i in items]) for s in range(3)) for items in sets],
        rel=1e-3,
    )


def test_an_expected_count_does_not_depend_on_the_sets_beside_it(monkeypatch):
    """Long sets differ only in their first item, and the rare items are missing from some strata."""
    monkeypatch.setattr(expected, "_SETS_A_TASK", 100)
    random = np.random.default_rng(2)
    cells = random.random((400, 40)) < np.r_[np.linspace(0.005, 0.5, 20), np.linspace(0.6, 0.98, 20)]
    rows = [[f"{item:02}" for item in np.flatnonzero(row)] for row in cells]
    model = fit(Transactions.from_rows(rows), np.arange(400, dtype=np.int32) % 5, False, Control())
    sets = [[first, *range(start, 39)] for first in range(20) for start in (20, 26, 27, 37)]
    sets += list(combinations(range(12), 3))

    def counts(some):
        return expected.expected_counts(model, Sets.from_lists(some), Control(3)).tolist()

    together = counts(sets)
    assert together == [counts([items])[0] for items in sets]
    assert len(set(together)) > len(sets) / 2
    assert counts([]) == []


@settings(max_examples=40)
@given(small_orders)
def test_no_more_is_expected_than_could_be_and_tables_expect_the_product(orders):
    data, rows = dataset_of(orders), rows_of(orders)
    listed = [items for size in (1, 2, 3) for items in combinations(range(data.item_count), size)]
    sets, strata = Sets.from_lists(listed), strata_of(data, ["store"]).numbers
    counts = Baseline(data, strata_of(data, ["store"]), Control()).expected(sets, Control()).counts
    assert all(
        0 <= value <= data.item_counts[list(items)].min() + 0.01
        for value, items in zip(counts, listed, strict=True)
    )
    groups = [[row for row, s in zip(rows, strata, strict=True) if s == stratum] for stratum in set(strata)]
    assert Baseline(data, strata_of(data, ["store"]), Control(), independent=True).expected(
        sets, Control()
    ).counts.tolist() == pytest.approx(
        [
            sum(
                len(g) * math.prod(naive.support(g, {data.catalogue.labels[i]}) / len(g) for i in items)
                for g in groups
            )
            for items in listed
        ]
    )


@pytest.mark.parametrize("name", ["sizes", "season", "stores"])
def test_expected_counts_are_within_a_tenth_of_the_mean_in_swap_samples(name):
    data = world(name, 1)
    sampled = mining.assess_significance(data, min_count=30, max_length=3, samples=199, seed=1).frame
    sampled = sampled.filter(sampled["expected_count"] >= 30)
    baseline = Baseline(data, strata_of(data), Control())
    errors = (
        baseline.expected(Sets.from_column(sampled["items"]), Control()).counts
        / sampled["expected_count"].to_numpy()
    )
    assert len(errors) > 50
    assert 0.9 < errors.min() < errors.max() < 1.1


def test_a_staple_adds_nothing_to_a_pair_but_a_third_item_of_a_triple_does():
    result = mining.assess_significance(
        world("plain", 1, {PAIR: 90, TRIPLE: 50}), min_count=10, samples=39, seed=1
    )
    rows = {tuple(row["items"]): (row["significant"], row["productive"]) for row in result}
    assert (rows[PAIR], rows[TRIPLE], rows[STAPLE, *PAIR]) == ((True, True), (True, True), (True, False))


def test_intervals_and_holm_match_their_definitions():
    counts = np.array([0, 3, 40, 900])
    lower, upper = poisson_interval(6 * counts, 6.0)
    assert lower / 6 == pytest.approx(np.nan_to_num(chi2.ppf(0.025, 2 * counts) / 2), rel=0.03)
    assert upper / 6 == pytest.approx(chi2.ppf(0.975, 2 * counts + 2) / 2, rel=0.01)
    assert holm(np.array([0.04, 0.01, 0.6, 0.012])) == pytest.approx([0.08, 0.04, 0.6, 0.04])


def shop(sizes):
    """So many orders in each store and month."""
    return dataset_of(
        [
            {"store": store, "customer": "ann", "date": datetime(2025, month, 9), "lines": {"a": 1}}
            for (store, month), size in sizes.items()
            for _ in range(size)
        ]
    )


def test_only_tiny_strata_are_pooled_and_only_with_their_neighbours():
    sizes = {("big", 1): 30, ("big", 2): 5, ("mid", 1): 2, ("mid", 2): 4, ("mid", 3): 3, ("mid", 7): 3}
    sizes |= {("tiny", 1): 2, ("wee", 1): 2, ("wee", 12): 1}
    firsts = np.cumsum([0, *sizes.values()])[:-1]
    strata = strata_of(shop(sizes))
    assert strata.numbers[firsts].tolist() == [0, 1, 2, 2, 3, 4, 5, 5, 6]
    assert strata.details == {
        "within": ["month", "store"],
        "checked_by": ["day", "weekday", "day in each place"],
        "stratum_count": 7,
        "pooled_transaction_count": 10,
    }
    assert strata_of(shop(sizes), ["quarter"]).numbers[firsts].tolist() == [0, 0, 0, 0, 0, 1, 0, 0, 2]
    assert not strata_of(shop(sizes), []).numbers.any()


@pytest.mark.parametrize(
    ("within", "said"), [(["day", "month"], "one of day"), (["region"], "It has 'store'")]
)
def test_bad_strata_are_explained(within, said):
    with pytest.raises(MiningError, match=said):
        mining.find_bundles(shop({("big", 1): 3}), within=within)


def test_counts_in_stretches_add_up(monkeypatch):
    monkeypatch.setattr(stretches, "_FEWEST_CELLS", 1000)
    data, control = world("plain", 1), Control(1)
    found = mining.mine(data, min_count=150).frame
    counts = stretches.count_in_stretches(data, Sets.from_column(found["items"]), control)
    assert counts.tolist() == found["count"].to_list()
    assert control.progress > 0.8
