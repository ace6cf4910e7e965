import numpy as np

from benchmarks.calibration import (
    OTHER_WEAK,
    STRONG,
    WEAK,
    baskets,
    discoveries,
    discoveries_without_mining_again,
)
from mining import Transactions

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
