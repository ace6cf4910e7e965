from dataclasses import replace

import numpy as np
import pytest

from benchmarks.calibration import (
    OTHER_WEAK,
    STRONG,
    WEAK,
    baskets,
    bundles,
    discoveries,
    discoveries_without_mining_again,
)
from benchmarks.worlds import PAIR, world
from mining import Transactions, assess_significance, find_bundles
from mining.formats import read

SEEDS = range(60)
MOST_ERRORS = 8  # of 60 at alpha 0.05, more has a chance of 0.3%


def test_noise_rarely_gives_a_discovery_and_only_because_samples_are_mined_again():
    noise = [baskets(seed) for seed in SEEDS]
    assert sum(bool(discoveries(noise[seed], seed)) for seed in SEEDS) <= MOST_ERRORS
    assert sum(bool(discoveries_without_mining_again(noise[seed], seed)) for seed in SEEDS) > 2 * MOST_ERRORS


def test_noise_around_a_known_itemset_rarely_gives_a_discovery():
    found = [discoveries(baskets(s, {STRONG: 90}), s, known_itemsets=[STRONG]) for s in SEEDS]
    assert sum(map(bool, found)) <= MOST_ERRORS


def test_a_known_itemset_stops_being_reported_and_hides_no_weaker_one():
    data = baskets(1, {STRONG: 120, WEAK: 40, OTHER_WEAK: 40}, rows=1000)
    assert {STRONG, WEAK, OTHER_WEAK} <= discoveries(data, 1)
    found = discoveries(data, 1, known_itemsets=[STRONG])
    assert {WEAK, OTHER_WEAK} <= found
    assert not any(set(itemset) <= set(STRONG) for itemset in found)


def test_a_known_tile_explains_the_itemsets_inside_it_and_hides_no_other():
    random = np.random.default_rng(1)
    cells = random.random((1000, 30)) < 0.1
    cells[:150, :4] = random.random((150, 4)) < 0.8
    cells[500:530, 10:13] = True
    data = Transactions.from_rows(np.flatnonzero(row).tolist() for row in cells)
    tile = {"transactions": range(1, 151), "items": list("0123")}
    assert {("0", "1", "2", "3"), ("10", "11", "12")} <= discoveries(data, 1)
    found = discoveries(data, 1, known_tiles=[tile])
    assert ("10", "11", "12") in found
    assert not any(set(itemset) <= set("0123") for itemset in found)


def share_with_a_discovery(names, change=lambda data: data, **options):
    trials = [(name, seed) for name in names for seed in range(5)]
    return np.mean(
        [bool(discoveries(change(world(name, seed)), seed, min_count=10, **options)) for name, seed in trials]
    )


def test_customers_who_repeat_are_no_pattern_and_only_because_they_are_weighed():
    names = "standing orders", "few customers", "reorders"
    assert share_with_a_discovery(names) <= 0.2
    assert (
        share_with_a_discovery(
            names, lambda data: replace(data, context=replace(data.context, customers=None))
        )
        >= 0.8
    )


def test_seasons_and_stores_are_no_pattern_and_only_because_of_strata():
    assert share_with_a_discovery(["season", "stores"]) <= 0.2
    assert share_with_a_discovery(["season", "stores"], within=[]) == 1


def test_a_weeks_offer_in_one_store_is_no_pattern_and_only_because_it_is_checked():
    for seed in range(2):
        data = world("local offer", seed, orders=12_000)
        assert not bundles(data)
        assert len(find_bundles(data, within=["month", "store"], threads=1))


def test_a_promotion_and_the_ranges_of_small_stores_are_no_pattern_either():
    assert share_with_a_discovery(["promotion", "small stores"]) <= 0.2
    assert share_with_a_discovery(["small stores"], within=["month"]) >= 0.8


@pytest.mark.parametrize(
    ("name", "within"), [("season", None), ("stores", None), ("copies", None), ("season", ["day"])]
)
def test_a_planted_pair_is_not_hidden_by_them(name, within):
    assert PAIR in discoveries(world(name, 3, {PAIR: 80 if within else 30}), 3, min_count=10, within=within)


def test_figures_that_ignore_customers_are_null_where_they_repeat():
    result = assess_significance(
        world("standing orders", 1), min_count=10, samples=19, known_itemsets=[["i000", "i001"]]
    )
    frame = result.to_polars()
    assert frame["p_value"].is_null().equals(frame["customer_count"] < frame["count"])
    assert result.summary["pattern_count"]["p_value_more"] is None
    assert frame.filter("known")["items"].to_list() == [["i000", "i001"]]
    assert "in each month and store" in result.summary["held_fixed"]


@pytest.mark.parametrize("dropped", [None, 0])
def test_a_dummy_coded_table_of_noise_is_tested_as_a_table(dropped):
    values = np.random.default_rng(1).integers(4, size=(6000, 4))
    rows = [
        [f"col_{column}_{value}" for column, value in enumerate(row) if value != dropped] for row in values
    ]
    data = read(rows).transactions
    assert not discoveries(data, 1)
    assert discoveries(data, 1, null_model="swap")
