from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import mining
from app.sample import ORDERS
from app.sample.generate import BUNDLES, SEASON, STANDING_ORDER, VARIANTS
from benchmarks.calibration import bundles
from benchmarks.worlds import PAIR, TRIPLE, WORLDS, world
from mining import MiningError, Transactions, find_bundles
from mining.core.arrays import Sets
from mining.core.context import Context
from mining.findings.similarity import Similarity
from mining.formats import read
from tests.data import spelled


@cache
def sample():
    return read(ORDERS).transactions


def listed(result):
    return [set(row["items"]) for row in result]


@pytest.mark.parametrize("name", WORLDS)
def test_noise_gives_none_and_planted_sets_come_with_no_staple(name):
    assert [bundles(world(name, seed)) for seed in range(3)] == [set()] * 3
    assert bundles(world(name, 0, {PAIR: 50, TRIPLE: 50})) == {PAIR, TRIPLE}


@pytest.mark.parametrize("seed", [4, 7])
def test_a_triple_is_not_put_down_to_its_pairs_where_only_it_is_checked_by_store(seed):
    assert bundles(world("small stores", seed, {PAIR: 50, TRIPLE: 50})) == {PAIR, TRIPLE}


def test_the_sample_gives_its_bundles_and_none_of_its_traps():
    result = find_bundles(sample())
    assert sorted(map(sorted, listed(result))) == sorted(sorted(bundle.products) for bundle in BUNDLES)
    assert result.frame["excess_amount"].is_sorted(descending=True)
    assert result.summary["candidate_count"] == sum(result.summary["fell_at"].values()) + len(result)
    assert [row["items"] for row in result if row["recent_ratio"] < 2] == [["cocoa", "marshmallows"]]
    for row in result:
        facts = mining.look_up(sample(), row["items"])
        assert all(
            row[name] == facts[name] for name in ("count", "customer_count", "top_customer_share", "amount")
        )
        assert row["excess_amount"] == pytest.approx(
            row["amount"] * (1 - row["expected_count"] / row["count"])
        )
        assert 1.2 < row["least_ratio_lower"] < row["least_ratio"] <= row["ratio"]


def test_each_trap_is_sprung_without_the_context_that_disarms_it():
    context = sample().context
    assert set(VARIANTS) in listed(find_bundles(sample(), similar_items="keep"))
    assert any(items <= set(SEASON) for items in listed(find_bundles(sample(), within=[], max_bundles=20)))
    nameless = replace(sample(), context=replace(context, customers=None))
    assert set(STANDING_ORDER) in listed(find_bundles(nameless))


@pytest.mark.parametrize(
    ("items", "options", "reason"),
    [
        (STANDING_ORDER, {}, "few_customers"),
        (SEASON[:2], {}, "explained"),
        (VARIANTS, {}, "similar_items"),
        (("milk", "nappies", "baby wipes"), {}, "explained"),
        (("gin", "limes"), {}, "part_of_larger"),
        (("gin",), {}, "too_short"),
        (("gin", "limes"), {"exclude_items": ["gin"]}, "excluded"),
        (("cocoa", "marshmallows"), {"max_bundles": 2}, "outranked"),
        (("cocoa", "marshmallows"), {"alpha": 1e-12}, "not_confirmed"),
        (("gin", "tonic water", "limes"), {"max_length": 2}, "too_long"),
        (("limes", "tonic water"), {"max_length": 2}, "overlap"),
    ],
)
def test_look_up_says_why_a_set_is_no_bundle(items, options, reason):
    assert mining.why_absent(sample(), find_bundles(sample(), **options), items)["reason"] == reason


def test_it_takes_a_scope_and_item_limits():
    assert listed(find_bundles(sample(), include_items=["gin"])) == [{"gin", "limes", "tonic water"}]
    assert {"cocoa", "marshmallows"} not in listed(find_bundles(sample(), where=["date>=2025-10"]))
    assert {"baby", "toiletries"} in listed(find_bundles(sample(), level="category"))
    assert {len(items) for items in listed(find_bundles(sample(), min_length=3, max_length=3))} == {3}
    assert len(find_bundles(sample(), max_length=2, max_overlap=1, max_bundles=50)) > 15
    assert listed(find_bundles(sample(), min_customers=120)) == [{"parmesan", "spaghetti", "tomato sauce"}]


def test_a_long_standing_order_does_not_use_up_the_search():
    rows = world("plain", 1, {TRIPLE: 50}).rows
    others = [[f"i{item:03}" for item in row] for row in np.split(rows.items, rows.offsets[1:-1])]
    data = Transactions.from_rows([[f"s{item}" for item in range(70)]] * 40 + others)
    data = replace(data, context=Context(pl.Series("customer", ["regular"] * 40 + [None] * len(others))))
    for seed in range(4):  # the regular is in the searched half for some
        assert listed(find_bundles(data, seed=seed, max_length=3)) == [set(TRIPLE)]


def test_a_week_on_offer_makes_no_bundle():
    data = world("plain", 1, orders=8000)
    cells = np.zeros((len(data), data.item_count), bool)
    cells[data.rows.owners(), data.rows.items] = True
    on_offer = (data.context.dates.dt.ordinal_day() < 8).to_numpy()
    cells[on_offer, 100:104] = np.random.default_rng(1).random((on_offer.sum(), 4)) < 0.7
    data = replace(data, rows=Sets.from_pairs(*np.nonzero(cells), *cells.shape))
    assert listed(find_bundles(data)) == []
    assert listed(find_bundles(data, within=["month", "store"])) != []


def test_a_part_is_listed_if_the_larger_set_cannot_be():
    rival = (TRIPLE[2], "i100")
    assert listed(find_bundles(world("plain", 1, {TRIPLE: 60, rival: 120}))) == [set(rival), set(TRIPLE[:2])]


def test_with_no_context_they_are_ranked_by_count():
    result = find_bundles(replace(world("plain", 1, {PAIR: 90, TRIPLE: 50}), context=Context(), ids=None))
    assert listed(result) == [set(PAIR), set(TRIPLE)]
    assert {row[name] for row in result for name in ("excess_amount", "recent_ratio", "customer_count")} == {
        None
    }


def test_one_seed_gives_one_answer_on_any_threads_and_in_any_order_of_the_rows():
    one, four = (find_bundles(sample(), threads=threads, seed=3).frame for threads in (1, 4))
    assert one.equals(four)
    shuffled = find_bundles(sample().select(np.random.default_rng(1).permutation(3000)), seed=3).frame
    assert shuffled["adjusted_p_value"].to_list() == pytest.approx(
        one["adjusted_p_value"].to_list(), rel=1e-6, abs=0
    )
    assert not one["adjusted_p_value"].equals(find_bundles(sample(), seed=4).frame["adjusted_p_value"])


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (spelled("ab"), "bought often enough"),
        (Transactions.from_rows([[], []]), "bought often enough"),
        (Transactions.from_rows([["red mug", "blue mug"], ["tea"]] * 30), "two similar items"),
        (spelled("ab " * 50), "No set is bought clearly more"),
    ],
)
def test_an_empty_answer_says_why(data, said):
    result = find_bundles(data)
    assert result.to_polars().is_empty()
    assert said in result.summary["empty_because"]


@pytest.mark.parametrize(
    ("labels", "similar"),
    [
        (("GREEN REGENCY TEACUP AND SAUCER", "PINK REGENCY TEACUP AND SAUCER"), True),
        (("TOTE BAG BAROQUE BLACK WHITE", "TOTE BAG NORDIC BLUE PAISLEY"), True),
        (("red mug", "blue mug"), True),
        (("mug, red", "mug, navy blue"), True),
        (("hot dog buns", "hot dogs"), False),
        (("milk 1 l", "orange juice 1 l"), False),
        (("item 1", "item 2"), False),
    ],
)
def test_with_no_categories_variants_are_told_by_their_words(labels, similar):
    catalogue = Transactions.from_rows([labels]).catalogue
    assert Similarity(catalogue).within(Sets.from_lists([[0, 1]])).item() == similar
    apart = replace(
        catalogue, categories=(pl.Series("category", ["x", "y"]), pl.Series("department", ["z", "z"]))
    )
    by_brand = replace(catalogue, categories=(pl.Series("Brand", ["own", "own"]),))
    assert Similarity(by_brand).within(Sets.from_lists([[0, 1]])).item() == similar
    assert not Similarity(apart).within(Sets.from_lists([[0, 1]])).item()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"min_count": 5}, "Unknown option"),
        ({"min_ratio": 1}, "at least 1.1"),
        ({"max_length": 9}, "max_length"),
    ],
)
def test_bad_options_are_explained(options, said):
    with pytest.raises(MiningError, match=said):
        find_bundles(sample(), **options)
