from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mining import MiningError, bounds
from tests import naive, naive_summaries
from tests.data import small_rows

itemsets = st.frozensets(st.sampled_from("abcdef"), min_size=1, max_size=4)


def as_pairs(known):
    return [(sorted(items), support) for items, support in known.items()]


def test_two_overlapping_pairs_bound_their_union():
    found = bounds({("A", "B"): 0.7, ("B", "C"): 0.5}, ["A", "B", "C"])
    assert (found.lower, found.upper) == (0.2, 0.5)


def test_items_known_only_one_by_one_are_taken_as_independent():
    found = bounds({("A",): 0.9, ("B",): 0.2}, ["A", "B"])
    assert (found.lower, found.upper, found.max_entropy) == (0.1, 0.2, 0.18)
    assert found.entropy_bits == pytest.approx(1.191, abs=5e-4)


def test_nothing_known_leaves_every_support_open():
    found = bounds([], ["A", "B"])
    assert (found.lower, found.upper, found.max_entropy, found.entropy_bits) == (0, 1, 0.25, 2)


def test_the_estimate_is_exact_where_the_supports_rule_rows_out():
    # Whoever has A has B, so C depends on A only through B: 0.3 * 0.2 / 0.5.
    known = {("A",): 0.3, ("A", "B"): 0.3, ("B",): 0.5, ("B", "C"): 0.2, ("C",): 0.2}
    assert bounds(known, ["A", "C"]).max_entropy == pytest.approx(0.12, abs=1e-8)


@given(st.dictionaries(itemsets, st.integers(0, 10).map(lambda tenths: tenths / 10), max_size=5), itemsets)
def test_any_supports_give_the_interval_of_the_full_program_or_a_contradiction(known, asked):
    expected = naive_summaries.interval(known, asked)
    if expected is None:
        with pytest.raises(MiningError, match="contradict"):
            bounds(as_pairs(known), sorted(asked))
    else:
        found = bounds(as_pairs(known), sorted(asked))
        assert (found.lower, found.upper) == pytest.approx(expected, abs=1e-8)
        assert found.lower <= found.max_entropy <= found.upper


@settings(max_examples=30)
@given(small_rows, itemsets.filter(lambda items: len(items) > 1))
def test_knowing_every_subset_gives_the_bounds_of_the_deduction_rules(rows, asked):
    known = {x: naive.support(rows, x) / len(rows) for x in naive.subsets(asked, 1)[:-1]}
    found = bounds(as_pairs(known), sorted(asked))
    assert (found.lower * len(rows), found.upper * len(rows)) == pytest.approx(naive.bounds(rows, asked))


@settings(max_examples=20)
@given(small_rows, st.lists(itemsets, min_size=1, max_size=5), itemsets)
def test_the_estimate_is_that_of_iterative_scaling(rows, named, asked):
    rows = rows + naive.subsets("abcdef")  # every row is possible, so scaling converges quickly
    known = {x: naive.support(rows, x) / len(rows) for x in named}
    shares = naive_summaries.max_entropy(known, asked.union(*known))
    found = bounds(as_pairs(known), sorted(asked))
    assert found.max_entropy == pytest.approx(sum(s for row, s in shares.items() if asked <= row), abs=1e-6)
    assert found.entropy_bits == pytest.approx(naive_summaries.entropy_bits(shares), abs=1e-6)


def test_a_contradiction_names_the_supports_at_fault_even_far_from_the_question():
    with pytest.raises(MiningError, match=r"those of \{A\}, \{A, B\} all at once") as refusal:
        bounds({("A",): 0.2, ("A", "B"): 0.3, ("B", "C"): 0.1, ("Z",): 0.5}, ["Z"])
    assert refusal.value.code == "contradictory_supports"


def test_the_item_cap_is_for_each_group_of_overlapping_itemsets():
    assert bounds({(str(item),): 0.99 for item in range(40)}, [str(item) for item in range(40)]).lower == 0.6
    with pytest.raises(MiningError, match="at most 14 items, and these span 15"):
        bounds({(str(item), str(item + 1)): 0.1 for item in range(14)}, ["1"])


def test_a_large_program_obeys_the_time_limit():
    cells = np.random.default_rng(0).random((500, 14)) < 0.5
    named = [x for length in (1, 2, 3) for x in combinations(range(14), length)]
    known = [(list(map(str, x)), cells[:, x].all(axis=1).mean()) for x in named]
    with pytest.raises(MiningError) as refusal:
        bounds(known, list("01234"), time_limit=0.05)
    assert refusal.value.code == "time_limit"


@pytest.mark.parametrize(
    ("known", "items", "message"),
    [
        ([(["A"], 70)], ["A"], "fraction from 0 to 1"),
        ([(["A"], float("nan"))], ["A"], "fraction from 0 to 1"),
        ([(["A", "B"], 0.1), (["B", "A"], 0.2)], ["A"], "given two"),
        ([("AB", 0.1)], ["A"], "list of one or more items"),
        ([(["A"], 0.1)], [], "list of one or more items"),
    ],
)
def test_bad_input_is_explained(known, items, message):
    with pytest.raises(MiningError, match=message):
        bounds(known, items)
