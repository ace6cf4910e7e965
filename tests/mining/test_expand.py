import json
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.generated import baskets, dense_rows, records
from mining import MiningError, Transactions, expand, mine
from mining.core.errors import ResultLimitError
from tests import naive
from tests.data import counts_by_itemset, fimi, small_rows, spelled

KINDS = ["closed", "non_derivable", "maximal"]
EXAMPLES = json.loads((Path(__file__).parents[1] / "worked-examples.json").read_text())


def check_expansion(rows, kind, min_count):
    expanded = expand(mine(Transactions.from_rows(rows), kind, min_count=min_count))
    expected = naive.itemsets(rows, "frequent", min_count)
    assert counts_by_itemset(expanded) == (dict.fromkeys(expected) if kind == "maximal" else expected)
    order = [(-(row["count"] or 0), len(row["items"])) for row in expanded]
    assert order == sorted(order)


@pytest.mark.parametrize("kind", KINDS)
@given(small_rows, st.integers(1, 4))
def test_expanding_gives_all_frequent_itemsets(kind, rows, min_count):
    check_expansion(rows, kind, min_count)


@pytest.mark.parametrize("kind", KINDS)
def test_worked_examples(kind):
    for example in EXAMPLES:
        check_expansion(example["transactions"], kind, example["min_count"])


def fingerprint(patterns):
    """Equal for results with the same rows in any order."""
    return len(patterns), patterns.frame.select(pl.struct("items", "count").hash().sum()).item()


@pytest.mark.parametrize("kind", ["closed", "non_derivable"])
def test_larger_results_expand_to_what_a_search_finds(kind):
    for data, min_count in (
        (baskets(8000, 3000, 6, 100), 3),
        (dense_rows(40, 24), 3),
        (dense_rows(300, 90), 22),  # more items than a word has bits
        (records(300, 16), 15),
    ):
        source = mine(data, kind, min_count=min_count)
        alone, together = (expand(source, threads=threads) for threads in (1, 3))
        assert fingerprint(alone) == fingerprint(mine(data, min_count=min_count))
        assert alone.frame.equals(together.frame)


@pytest.mark.parametrize(("kind", "size"), [("non_derivable", 7171), ("closed", 1_361_157)])
def test_chess_expands_to_its_six_million_frequent_itemsets(kind, size):
    source = mine(fimi("chess"), kind, min_support=0.4)
    expanded = expand(source)
    assert (len(source), len(expanded)) == (size, 6_439_702)
    assert fingerprint(expanded) == fingerprint(mine(fimi("chess"), min_support=0.4))


def test_excluded_items_stay_out():
    expanded = expand(mine(spelled("abc abc ad"), "closed", min_count=2, exclude_items=["b"]))
    assert counts_by_itemset(expanded) == {frozenset("a"): 3, frozenset("c"): 2, frozenset("ac"): 2}
    assert expanded.summary["exclude_items"] == ["b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "generators"}, "border"),
        ({"kind": "frequent"}, "not frequent"),
        ({"kind": "closed", "max_length": 2}, "cut by max_length"),
        ({"kind": "maximal", "min_length": 2}, "cut by min_length"),
        ({"kind": "non_derivable", "include_items": ["a"]}, "cut by include_items"),
    ],
)
def test_a_result_that_does_not_determine_the_rest_is_refused(options, message):
    with pytest.raises(MiningError, match=message):
        expand(mine(spelled("abc abc ad"), min_count=1, **options))


@pytest.mark.parametrize("kind", KINDS)
def test_too_large_an_expansion_fails(kind):
    source = mine(Transactions.from_rows([range(40), []]), kind, min_count=1)
    with pytest.raises(ResultLimitError, match=r"expands to more than max_results \(5,000\)"):
        expand(source, max_results=5000)
