from dataclasses import replace

import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import mining
from mining import MiningError, Transactions
from tests import naive
from tests.data import small_rows, spelled


@given(small_rows, st.data())
def test_a_look_up_matches_the_definitions(rows, draw):
    assume(any(rows))
    items = draw.draw(st.frozensets(st.sampled_from(sorted(frozenset().union(*rows))), min_size=1))
    holders = [row for row in rows if items <= row]
    closure = frozenset.intersection(*holders) if holders else None
    lower, upper = naive.bounds(rows, items)
    assert (
        mining.look_up(Transactions.from_rows(rows), sorted(items), examples=3).items()
        >= {
            "items": sorted(items),
            "count": len(holders),
            "support": len(holders) / len(rows),
            "closure": closure and sorted(closure),
            "is_closed": closure == items,
            "is_generator": all(naive.support(rows, items - {item}) > len(holders) for item in items),
            "lower_bound": lower,
            "upper_bound": upper,
            "is_derivable": lower == upper,
            "transactions": [str(number) for number, row in enumerate(rows, 1) if items <= row][:3],
        }.items()
    )


def test_examples_carry_the_users_own_ids():
    data = replace(spelled("ab a abc"), ids=pl.Series(["007", "x", "A-9"]))
    assert mining.look_up(data, ["b", "A", "b"])["transactions"] == ["007", "A-9"]


def test_a_long_itemset_needs_no_table_of_its_subsets():
    items = [f"item {number}" for number in range(200)]
    found = mining.look_up(Transactions.from_rows([items, items[1:]]), items)
    assert (found["lower_bound"], found["count"], found["upper_bound"]) == (1, 1, 1)


@pytest.mark.parametrize(
    ("items", "message"), [([], "at least one"), ("ab", "a list"), (["z"], "no item 'z'")]
)
def test_bad_items_are_named(items, message):
    with pytest.raises(MiningError, match=message):
        mining.look_up(spelled("ab"), items)
