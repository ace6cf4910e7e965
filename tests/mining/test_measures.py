import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mining.core.measures import derived_columns
from tests import naive_rules


def measures(both, left, right, n):
    counts = pl.DataFrame({"count": both, "antecedent_count": left, "consequent_count": right}).cast(
        pl.UInt32
    )
    return counts.select(**derived_columns(counts.columns, n)).row(0, named=True)


@given(st.tuples(st.integers(1, 9), *[st.integers(0, 9)] * 3))
def test_measures_are_the_nearest_floats_to_their_definitions(cells):
    both, left_only, right_only, _ = cells
    counts = both, both + left_only, both + right_only, sum(cells)
    assert measures(*counts) == naive_rules.measures(*counts)


@pytest.mark.parametrize("times", [1, 20_000, 400_000_000])
def test_measures_do_not_overflow(times):
    assert measures(3 * times, 4 * times, 3 * times, 5 * times) == pytest.approx(
        naive_rules.measures(3, 4, 3, 5), rel=1e-14
    )


def test_conviction_is_undefined_for_a_consequent_in_every_row_and_else_infinite_for_an_exact_rule():
    assert measures(2, 2, 3, 3)["conviction"] is None
    assert measures(2, 2, 2, 3)["conviction"] == math.inf


def test_a_side_that_never_occurs_leaves_confidence_and_lift_undefined():
    found = measures(0, 0, 2, 3)
    assert (found["support"], found["confidence"], found["lift"]) == (0, None, None)


def test_support_equals_the_decimal_that_a_filter_would_name():
    counts = pl.DataFrame({"count": range(1, 101)})
    supports = counts.select(**derived_columns(counts.columns, 100))["support"]
    assert supports.to_list() == [float(f"{count}e-2") for count in range(1, 101)]
