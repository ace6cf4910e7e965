import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mining import Control, Transactions
from mining.core.arrays import Sets
from mining.kernels.counting import count_itemsets
from tests import naive
from tests.data import small_rows


def check(rows, itemsets):
    data = Transactions.from_rows(rows)
    sets = Sets.from_lists(data.catalogue.resolve(itemset) for itemset in itemsets)
    assert count_itemsets(data, sets, Control()).tolist() == [
        naive.support(rows, itemset) for itemset in itemsets
    ]


@given(small_rows, st.lists(st.frozensets(st.sampled_from("abcdefg"))))
def test_counts_any_itemsets(rows, itemsets):
    check(rows, [itemset & frozenset().union(*rows) for itemset in itemsets])


@pytest.mark.parametrize("items", [20, 4000], ids=["one matrix", "lists"])
def test_counts_on_both_representations(items):
    rng = random.Random(items)
    rows = [frozenset(str(int(items * rng.random() ** 2)) for _ in range(3)) for _ in range(6000)]
    check(rows, [row | rows[0] if n % 7 == 0 else row for n, row in enumerate(rows[:1500])])
