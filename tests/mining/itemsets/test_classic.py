"""The textbook algorithms against the definitions, and against `auto` where those are too slow."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mining import Transactions, count, mine
from mining.core.errors import MemoryLimitError, ResultLimitError, TimeLimitError
from mining.itemsets.classic import apriori
from tests import naive
from tests.data import counts_by_itemset, fimi, small_rows

KINDS = {
    "apriori": "frequent",
    "fpgrowth": "frequent",
    "eclat": "frequent",
    "declat": "frequent",
    "charm": "closed",
}
each_algorithm = pytest.mark.parametrize(("algorithm", "kind"), KINDS.items())


def random_rows(seed, rows, chances):
    """Items with these chances; the last few also follow from others, which makes for equal counts."""
    cells = np.random.default_rng(seed).random((rows, len(chances))) < chances
    cells = np.column_stack([cells, cells[:, 0], cells[:, 1] | cells[:, 2], cells[:, 3] & cells[:, -1]])
    return Transactions.from_rows(np.flatnonzero(row) for row in cells)


def assert_same_rows(ours, theirs):
    def in_order(patterns):
        return patterns.frame.sort("count", pl.col("items").hash())

    assert len(theirs) > 0
    assert in_order(ours).equals(in_order(theirs))


@each_algorithm
@given(rows=small_rows, min_count=st.integers(1, 4))
def test_small_data_give_what_the_definition_does(algorithm, kind, rows, min_count):
    found = mine(Transactions.from_rows(rows), kind, min_count=min_count, algorithm=algorithm)
    assert counts_by_itemset(found) == naive.itemsets(rows, kind, min_count)


SHAPES = {
    "dense": (random_rows(1, 40, np.linspace(0.4, 0.95, 11)), 4),
    "sparse, in several blocks": (random_rows(2, 9000, 2 / np.arange(4, 300)), 12),
}


@each_algorithm
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_length": 1},
        {"max_length": 3},
        {"min_length": 4, "max_length": 5},
        {"min_length": 4},
        {"include_items": ["1", "3"], "exclude_items": ["2"], "max_length": 5},
        {"min_count": None, "top_k": 300},
    ],
    ids=str,
)
def test_options_give_the_rows_of_auto_in_one_order_on_any_threads(algorithm, kind, shape, options):
    data, min_count = SHAPES[shape]
    options = {"min_count": min_count} | options
    alone, together = (mine(data, kind, algorithm=algorithm, threads=n, **options) for n in (1, 3))
    assert_same_rows(alone, mine(data, kind, **options))
    assert alone.frame.equals(together.frame)
    assert count(data, kind, algorithm=algorithm, **options) == len(alone)


@each_algorithm
@pytest.mark.parametrize(
    ("name", "min_count"),
    [
        ("chess", 1918),
        ("mushroom", 813),
        ("connect", 54046),
        ("retail", 200),
        ("T10I4D100K", 100),
        ("BMS-WebView-1", 60),
        ("foodmart", 2),
    ],
)
def test_public_data_give_the_rows_of_auto(algorithm, kind, name, min_count):
    found = mine(fimi(name), kind, min_count=min_count, algorithm=algorithm)
    assert_same_rows(found, mine(fimi(name), kind, min_count=min_count))


@each_algorithm
def test_long_transactions_are_counted_without_listing_their_subsets(algorithm, kind):
    data = Transactions.from_rows([range(200), range(100, 300)])
    expected = 3 if kind == "closed" else 2**201 - 2**100 - 1
    assert count(data, kind, min_count=1, algorithm=algorithm) == expected


@each_algorithm
def test_limits_stop_an_endless_search(algorithm, kind):
    data = random_rows(3, 200, np.full(100, 0.7))
    with pytest.raises(TimeLimitError):
        count(data, kind, min_count=2, algorithm=algorithm, time_limit=0.1)
    with pytest.raises(ResultLimitError):
        mine(data, kind, min_count=2, algorithm=algorithm, max_results=1000)


def test_apriori_refuses_a_tree_that_would_fill_the_memory(monkeypatch):
    monkeypatch.setattr(apriori, "_MOST_NODES", 100)
    with pytest.raises(MemoryLimitError, match="another algorithm"):
        count(SHAPES["dense"][0], min_count=1, algorithm="apriori")
