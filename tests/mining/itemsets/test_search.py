"""The searches against the definitions."""

import json
import random
from pathlib import Path
from typing import get_args
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.generated import baskets, few_rows, quest, records
from mining import Control, Transactions, count, mine
from mining.core.errors import CancelledError, MemoryLimitError
from mining.core.query import Kind, Query
from mining.itemsets import top
from mining.itemsets.search import stream
from mining.kernels import encoding, lists
from tests import naive
from tests.data import counts_by_itemset, small_rows, spelled

KINDS = get_args(Kind)
EXAMPLES = json.loads((Path(__file__).parents[2] / "worked-examples.json").read_text())


def spelled_counts(text):
    return {frozenset(items): int(n) for items, n in (pair.split(":") for pair in text.split())}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example["name"])
def test_worked_examples(example):
    data = Transactions.from_rows(example["transactions"])
    for kind in KINDS:
        rows = list(mine(data, kind, min_count=example["min_count"]))
        assert {" ".join(row["items"]): row["count"] for row in rows} == example[kind]
    for row in mine(data, "non_derivable", min_count=example["min_count"]):
        expected = example["bounds"].get(" ".join(row["items"]), [0, len(data)])
        assert [row["lower_bound"], row["upper_bound"]] == expected


@pytest.mark.parametrize("kind", KINDS)
@given(rows=small_rows, min_count=st.integers(1, 4), choose=st.data())
def test_limits_select_from_the_true_answer(kind, rows, min_count, choose):
    items = sorted(frozenset().union(*rows))
    special = choose.draw(st.lists(st.sampled_from(items), max_size=3, unique=True)) if items else []
    cut = choose.draw(st.integers(0, len(special)))
    include, exclude = special[:cut], special[cut:]
    shortest = choose.draw(st.integers(1, 3))
    longest = choose.draw(st.integers(shortest, 8))
    options = {
        "min_length": shortest,
        "max_length": longest,
        "include_items": include,
        "exclude_items": exclude,
    }
    expected = {
        itemset: n
        for itemset, n in naive.itemsets([row - set(exclude) for row in rows], kind, min_count).items()
        if shortest <= len(itemset) <= longest and itemset >= set(include)
    }
    data = Transactions.from_rows(rows)
    assert counts_by_itemset(mine(data, kind, min_count=min_count, **options)) == expected
    assert count(data, kind, min_count=min_count, **options) == len(expected)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "maximal"])
@settings(max_examples=30)
@given(rows=small_rows, k=st.integers(1, 30))
def test_top_k_takes_the_highest_threshold_with_enough_rows(kind, rows, k):
    everything = naive.itemsets(rows, kind, 1)
    threshold = sorted(everything.values())[-k] if len(everything) >= k else 1
    found = mine(Transactions.from_rows(rows), kind, top_k=k)
    assert found.summary["min_count"] == threshold
    assert counts_by_itemset(found) == {itemset: n for itemset, n in everything.items() if n >= threshold}


@given(small_rows, st.integers(2, 60))
def test_counting_the_top_k_is_not_bound_by_max_results(rows, k):
    data = Transactions.from_rows(rows)
    assert count(data, top_k=k, max_results=1) == len(mine(data, top_k=k))


@pytest.mark.parametrize("k", [1, 40, 3000, 60_000])
def test_top_k_is_exact_however_a_sample_misleads(k, monkeypatch):
    monkeypatch.setattr(top, "_SAMPLED_CELLS", 0)
    fair = [list(row) for row in shaped_rows(7, 4000, 300, 8, 4)]
    unfair = (
        [row if n % 8 else [] for n, row in enumerate(fair)],
        [row if n % 8 else range(14) for n, row in enumerate(fair)],
    )
    for data in map(Transactions.from_rows, (fair, *unfair)):
        counts = mine(data, min_count=1).frame["count"]
        found = mine(data, top_k=k)
        assert found.frame["count"].equals(counts.filter(counts >= counts[k - 1]))


def shaped_rows(seed, rows, items, length, themes):
    """Noise with a long tail, over a few overlapping themes that make deep and equal-count itemsets."""
    rng = random.Random(seed)
    bundles = [rng.sample(range(min(items, 30)), 5) for _ in range(themes)]
    weights = [1 / (item + 3) for item in range(items)]
    return [
        frozenset(
            map(
                str, rng.choices(range(items), weights, k=rng.randint(0, length)) + rng.choice([*bundles, []])
            )
        )
        for _ in range(rows)
    ]


SHAPES = {
    "past 64 items": (shaped_rows(1, 150, 90, 5, 3), 2),
    "lists then matrices": (shaped_rows(2, 2500, 1500, 5, 6), 3),
    "lists within lists": (
        [row | {"x", "y"} if n % 9 else row for n, row in enumerate(shaped_rows(3, 4000, 3000, 3, 0))],
        2,
    ),
    "merged rows": (shaped_rows(4, 9000, 8, 12, 0), 30),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_representation_agrees_with_the_definition(shape, kind):
    rows, min_count = SHAPES[shape]
    data = Transactions.from_rows(rows)
    expected = naive.itemsets(rows, kind, min_count)
    alone, together = (mine(data, kind, min_count=min_count, threads=threads) for threads in (1, 3))
    assert counts_by_itemset(alone) == expected
    assert alone.frame.equals(together.frame)
    order = [(-row["count"], len(row["items"])) for row in alone]
    assert order == sorted(order)
    assert all(row["items"] == sorted(row["items"]) for row in alone)
    chosen = mine(data, kind, min_count=min_count, include_items=["1"], max_length=4)
    assert counts_by_itemset(chosen) == {s: n for s, n in expected.items() if "1" in s and len(s) <= 4}


def kinds_among(frequent, transaction_count):
    """Closed, maximal and generator itemsets, from the counts of all frequent ones."""
    closed, maximal, generators = dict(frequent), dict(frequent), dict(frequent)
    for itemset, n in frequent.items():
        for subset in (itemset - {item} for item in itemset):
            maximal.pop(subset, None)
            if frequent.get(subset, transaction_count) == n:
                closed.pop(subset, None)
                generators.pop(itemset, None)
    return {"frequent": frequent, "closed": closed, "maximal": maximal, "generators": generators}


def common_items_with_rare_companions():
    """Among common items, some pairs always come with a rare item, and a long set nearly always does."""
    rng = random.Random(6)
    rows = [set(row) for row in shaped_rows(5, 20_000, 400, 8, 0)]
    for row in rows:
        row.update(f"with {a}" for a, b in ("16", "27", "35") if {a, b} <= row)
    for row in rng.sample(rows, 70):
        row.update(item for item in [*"012345678", *"abc"] if rng.random() < 0.97)
    return Transactions.from_rows(rows)


LARGER = {
    "outsiders": (common_items_with_rare_companions, 32),
    "outsiders under a low threshold": (common_items_with_rare_companions, 12),
    "matrices by rows": (lambda: quest(6000, 10, 4), 6),
    "heavy tail": (lambda: baskets(8000, 3000, 6, 100), 6),
    "long columns": (lambda: records(20_000, 16), 1500),
}


@pytest.mark.parametrize("shape", LARGER)
def test_larger_data_agree_with_a_classic_algorithm(shape):
    make, min_count = LARGER[shape]
    data = make()
    frequent = counts_by_itemset(mine(data, min_count=min_count, algorithm="fpgrowth"))
    for kind, expected in kinds_among(frequent, len(data)).items():
        alone, together = (mine(data, kind, min_count=min_count, threads=threads) for threads in (1, 3))
        assert counts_by_itemset(alone) == expected
        assert alone.frame.equals(together.frame)
    assert count(data, min_count=min_count, threads=3) == len(frequent)
    middling = sum(3 <= len(items) <= 4 for items in frequent)
    assert count(data, min_count=min_count, min_length=3, max_length=4) == middling


def test_more_frequent_items_than_fit_in_two_bytes():
    pairs = np.arange(70_000).reshape(-1, 2).tolist()
    data = Transactions.from_rows([*pairs, *([*pair, "x"] for pair in pairs), ["x"]])
    found = {kind: count(data, kind, min_count=1) for kind in ("frequent", "closed", "maximal", "generators")}
    assert found == {"frequent": 210_001, "closed": 70_001, "maximal": 35_000, "generators": 140_001}


def test_more_cells_than_the_lists_can_number_are_refused(monkeypatch):
    monkeypatch.setattr(lists, "_MOST_CELLS", 1000)
    with pytest.raises(MemoryLimitError, match="at most 1,000"):
        count(baskets(2000, 3000, 6, 100), min_count=2)


def test_building_lists_reports_progress_and_stops_on_a_cancel(monkeypatch):
    monkeypatch.setattr(encoding, "_CELLS_A_STEP", 1)
    control, add_rows, progress = Control(threads=1), lists._add_rows, []

    def cancel_in_the_third_step(*arguments):
        progress.append(control.progress)
        if len(progress) == 3:
            control.cancel()
        return add_rows(*arguments)

    monkeypatch.setattr(lists, "_add_rows", cancel_in_the_third_step)
    with pytest.raises(CancelledError):
        count(baskets(8000, 3000, 6, 100), min_count=2, control=control)
    assert len(set(progress)) == len(progress) == 3


def test_streaming_gives_each_row_once_in_bounded_batches():
    data, batches = Transactions.from_rows([range(18), range(3)]), []
    query = Query("frequent", 1)
    stream(data, query, Control(max_results=1), lambda sets, counts: batches.append((sets, counts)))
    rows = [
        (tuple(items), n)
        for sets, counts in batches
        for items, n in zip(sets.to_column(18).to_list(), counts, strict=True)
    ]
    assert len(set(rows)) == len(rows) == 2**18 - 1
    assert sum(n == 2 for _, n in rows) == 7
    assert max(len(counts) for _, counts in batches) < len(rows) / 3


def test_a_threshold_is_the_decimal_as_typed():
    found = mine(spelled("ab " * 7 + "c " * 93), min_support=0.07)
    assert found.summary["min_count"] == 7
    assert counts_by_itemset(found) == spelled_counts("a:7 b:7 ab:7 c:93")


@pytest.mark.parametrize(
    ("rows", "kind", "options", "expected"),
    [
        ("ab " + "c " * 48, "closed", {"min_count": 1}, "ab:1 c:48"),
        ("aab a c", "frequent", {"min_count": 1}, "a:2 b:1 c:1 ab:1"),
        ("abc abc ad ad", "closed", {"min_count": 2, "max_length": 2}, "a:4 ad:2"),
        ("abc abc ad ad", "maximal", {"min_count": 2, "max_length": 2}, "ad:2"),
        ("ab ab", "frequent", {"min_support": 1.0}, "a:2 b:2 ab:2"),
    ],
)
def test_cases_that_other_miners_get_wrong(rows, kind, options, expected):
    assert counts_by_itemset(mine(spelled(rows), kind, **options)) == spelled_counts(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_result_says_how_high_the_counts_go(kind):
    found = mine(spelled("a b c"), kind, min_count=2)
    assert (len(found), found.summary["highest_item_count"]) == (0, 1)
    assert len(mine(Transactions.from_rows([]), kind, min_support=0.5)) == 0


def test_nothing_caps_length_or_count():
    data = Transactions.from_rows([range(70_000)])
    assert [len(row["items"]) for kind in ("closed", "maximal") for row in mine(data, kind, min_count=1)] == [
        70_000
    ] * 2
    assert count(Transactions.from_rows([range(200), range(100, 300)]), min_count=1) == 2**201 - 2**100 - 1
    assert len(mine(Transactions.from_rows([range(40)]), min_count=1, max_length=2)) == 820


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@settings(max_examples=60)
@given(small_rows, st.integers(1, 4), st.integers(1, 3), st.integers(3, 8), st.booleans())
def test_enumerating_rows_gives_the_same_itemsets(kind, rows, min_count, shortest, longest, has_first):
    include = set(sorted(rows[0])[:has_first])
    options = {
        "min_count": min_count,
        "min_length": shortest,
        "max_length": longest,
        "include_items": list(include),
    }
    expected = naive.itemsets(rows, kind, min_count)
    expected = {
        items: n for items, n in expected.items() if shortest <= len(items) <= longest and include <= items
    }
    for tabled_rows in 0, 14:
        with patch.multiple("mining.itemsets.by_rows", is_quicker=lambda *_: True, _TABLED_ROWS=tabled_rows):
            assert counts_by_itemset(mine(Transactions.from_rows(rows), kind, **options)) == expected
            assert count(Transactions.from_rows(rows), kind, **options) == len(expected)


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize("density", [0.02, 0.5])
def test_items_in_the_same_rows_are_searched_as_one(kind, density):
    rows = [
        np.flatnonzero(row).tolist()
        for row in np.random.default_rng(1).random((200, int(5 / density))) < density
    ]
    expected = naive.itemsets([frozenset(map(str, row)) for row in rows], kind, 2)
    copies = range(40)
    data = Transactions.from_rows([f"{item} {copy}" for item in row for copy in copies] for row in rows)
    for longest in 2, 100:
        assert counts_by_itemset(mine(data, kind, min_count=2, max_length=longest * len(copies))) == {
            frozenset(f"{item} {copy}" for item in items for copy in copies): n
            for items, n in expected.items()
            if len(items) <= longest
        }


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_few_rows_of_many_items_agree_with_the_ordinary_search(kind):
    data = few_rows(70, 600, 0.1)
    with patch("mining.itemsets.by_rows.is_quicker", return_value=False):
        ordinary = counts_by_itemset(mine(data, kind, min_count=3))
    with patch("mining.itemsets.by_rows.is_quicker", return_value=True):
        one, three = (mine(data, kind, min_count=3, threads=threads) for threads in (1, 3))
    assert counts_by_itemset(one) == ordinary
    assert one.frame.equals(three.frame)
    assert count(few_rows(6, 12_000, 0.5), kind, min_count=1) == {"closed": 63, "maximal": 6}[kind]
