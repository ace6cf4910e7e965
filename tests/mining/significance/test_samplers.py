from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise, permutations, product
from operator import ne

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2, chisquare

from benchmarks.generated import baskets
from mining import Control, MiningError, Transactions, assess_significance
from mining.core.context import Context
from mining.significance.options import SignificanceOptions
from mining.significance.samplers import shuffles, swaps
from mining.significance.study import Study
from tests import naive
from tests.data import small_rows
from tests.naive_significance import matrices_like, samples_of

FIVE = ["ABC", "ABC", "BC", "A", "B"]
TWELVE = ["", "BC", "BC", "AB", "A", "ABC"]


def dataset(rows, unused_items=0):
    """Many unused items make the sampler keep rows as lists, not bits; a few push the bits past one word."""
    padded = Transactions.from_rows([*map(list, rows), [f"0{item}" for item in range(unused_items)]])
    offsets = padded.rows.offsets[:-1]
    return replace(padded, rows=padded.rows._replace(offsets=offsets, items=padded.rows.items[: offsets[-1]]))


def draw(data, count, **options):
    return samples_of(
        Study.begin(
            data, SignificanceOptions(**{"min_count": 1, "max_length": 2, "seed": 1, **options}), Control(1)
        ),
        count,
    )


def assert_uniform(samples, matrices):
    seen = Counter(samples)
    assert set(seen) == set(matrices)
    assert chisquare(list(seen.values())).pvalue > 0.001


@pytest.fixture(
    scope="module",
    params=[(0, False), (62, False), (600, False), (600, True)],
    ids=["word", "words", "lists", "shuffles"],
)
def unused_items(request):
    """Takes a test through each kind of walk."""
    count, is_shuffled = request.param
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(swaps, "_are_shuffles_quicker", lambda *_: is_shuffled)
        yield count


@pytest.mark.parametrize(("rows", "size"), [(FIVE, 5), (TWELVE, 12)])
def test_swaps_are_uniform_over_the_matrices_with_the_same_margins(rows, size, unused_items):
    matrices = matrices_like(rows)
    assert len(matrices) == size
    assert_uniform(draw(dataset(rows, unused_items), 2400), matrices)


@settings(max_examples=25)
@given(st.lists(st.frozensets(st.integers(0, 150).map(str), max_size=120), min_size=1, max_size=8))
def test_swaps_keep_the_margins(unused_items, rows):
    for sample in draw(dataset(rows, unused_items), 2):
        assert list(map(len, sample)) == list(map(len, rows))
        assert Counter(item for row in sample for item in row) == Counter(
            item for row in rows for item in row
        )


def test_more_than_a_word_of_differing_items_is_dealt_evenly(unused_items):
    items = [f"i{item}" for item in range(200)]
    samples = draw(dataset([items[:130], items[130:]], unused_items), 400)
    in_first = Counter(item for sample in samples for item in sample[0])
    assert all(215 < in_first[item] < 305 for item in items)  # 260, give or take 9.5


def test_trades_are_uniform_over_the_matrices_that_keep_what_is_known():
    rows = ["ABC", "AB", "CD", "AD", "B", "C"]
    tile = {"transactions": [1, 2, 3], "items": ["C", "D"]}
    allowed = [
        matrix
        for matrix in matrices_like(rows)
        if naive.support(matrix, {"A", "B"}) == 2 and sum(len(row & {"C", "D"}) for row in matrix[:3]) == 3
    ]
    # Knowledge can cut the chain apart, and a trade joins matrices that differ in two rows.
    reachable = [tuple(map(frozenset, rows))]
    for matrix in reachable:
        reachable += [m for m in allowed if m not in reachable and sum(map(ne, m, matrix)) == 2]
    assert 10 < len(reachable) < len(matrices_like(rows)) / 4
    assert_uniform(draw(dataset(rows), 3000, known_itemsets=[["A", "B"]], known_tiles=[tile]), reachable)


@settings(max_examples=30)
@given(small_rows, st.lists(st.frozensets(st.sampled_from("abcdefg"), min_size=2), min_size=1, max_size=4))
def test_overlapping_known_itemsets_keep_their_supports(rows, known):
    rows = [*rows, frozenset("abcd"), frozenset("efg")]
    for sample in draw(dataset(rows), 2, known_itemsets=list(map(sorted, known))):
        assert [naive.support(sample, s) for s in known] == [naive.support(rows, s) for s in known]


def as_table(rows):
    data = dataset(rows)
    return replace(data, catalogue=replace(data.catalogue, attributes=data.catalogue.labels.str.head(1)))


def test_a_table_has_each_column_permuted_on_its_own_with_missing_as_a_value():
    samples = draw(as_table([["x1", "y1"], ["x2", "y1"], ["y2"]]), 1800)
    every = [
        tuple(
            frozenset({"x1"} if r == a else {"x2"} if r == b else ()) | {"y2" if r == c else "y1"}
            for r in range(3)
        )
        for a, b, c in np.ndindex(3, 3, 3)
        if a != b
    ]
    assert_uniform(samples, every)


def test_two_values_of_one_column_in_a_row_are_refused():
    with pytest.raises(MiningError, match="two values of one column"):
        draw(as_table([["x1", "x2"], ["x1", "x2"]]), 1)


def test_rare_items_take_part_in_the_trades_though_they_are_not_mined():
    # Were the rare items dropped first, the first two rows would be the only ones with room for both.
    data = dataset(["ab", "ab", "cd", "ef"])
    samples = draw(data, 300, min_count=2)
    assert {naive.support(sample, {"a", "b"}) for sample in samples} == {0, 1, 2}
    assert frozenset().union(*(row for sample in samples for row in sample)) == {"a", "b"}


def in_stores(data, stores):
    return replace(data, context=Context(segments=(pl.Series("store", list(stores)),)))


def test_swaps_are_uniform_within_strata(unused_items):
    north, south = FIVE, ["AD", "B", "CD", "A", ""]
    data = in_stores(
        dataset([row for pair in zip(north, south, strict=True) for row in pair], unused_items), "ns" * 5
    )
    matrices = [
        tuple(row for pair in zip(ours, theirs, strict=True) for row in pair)
        for ours, theirs in product(matrices_like(north), matrices_like(south))
    ]
    assert_uniform(draw(data, 20 * len(matrices), within=["store"]), matrices)


def test_columns_are_permuted_within_strata():
    data = in_stores(as_table([["x1"], ["x3", "y1"], ["x2", "y1"], ["x1"]]), "nsns")
    every = [
        (frozenset({a, *y[:i]}), frozenset({c, *y[:j]}), frozenset({b, *y[i:]}), frozenset({d, *y[j:]}))
        for y in [["y1"]]
        for (a, b), (c, d), i, j in product(
            permutations(["x1", "x2"]), permutations(["x1", "x3"]), (0, 1), (0, 1)
        )
    ]
    assert_uniform(draw(data, 600, within=["store"]), every)


def test_one_round_of_shuffles_is_as_likely_as_its_reverse(monkeypatch):
    """This is what makes p-values valid however badly a walk mixes."""
    monkeypatch.setattr(shuffles, "_ROWS_A_BLOCK", 3)
    rows, moves = ["ABC", "AB", "C", "D", "A"], Counter()
    data = dataset(rows)
    plan = shuffles.plan_for(data, np.zeros(len(rows), np.int32), Control(1))
    plan = plan._replace(starts=plan.starts[:2], stops=plan.stops[:2], ends=plan.ends[:2])
    assert (plan.starts.tolist(), plan.stops.tolist()) == ([0, 2], [2, 5])
    states = iter(np.random.default_rng(1).integers(2**62, size=100_000).tolist())
    matrices = matrices_like(rows)
    for matrix in matrices:
        start = dataset(map(sorted, matrix)).rows
        for _ in range(400):
            ordered = shuffles.in_random_order(start, next(states))
            offsets, items = shuffles.shuffled(ordered, 4, plan, next(states), Control(1))
            names = "".join("ABCD"[item] for item in items)
            moves[matrix, tuple(frozenset(names[a:b]) for a, b in pairwise(offsets))] += 1
    assert {end for _, end in moves} == set(matrices)
    pairs = [(moves[a, b], moves[b, a]) for a, b in combinations(matrices, 2) if moves[a, b] + moves[b, a]]
    assert chi2.sf(sum((there - back) ** 2 / (there + back) for there, back in pairs), len(pairs)) > 0.001


def test_shuffles_in_blocks_give_the_counts_that_trades_give(monkeypatch):
    data, means = baskets(1500, 400, 6, 20), []
    for is_shuffled in True, False:
        monkeypatch.setattr(swaps, "_are_shuffles_quicker", lambda *_, answer=is_shuffled: answer)
        tested = assess_significance(data, min_count=12, max_length=3, samples=99, seed=1, threads=1)
        whole = tested.summary["pattern_count"]
        means.append(whole["expected"])
    assert means[0] != means[1]
    assert abs(means[0] - means[1]) < whole["std"] / 2 < (whole["observed"] - means[0]) / 10
