import threading
from typing import get_args

import numpy as np
import pytest

from mining import Control, Transactions, count, mine
from mining.core.errors import (
    CancelledError,
    InvalidParameterError,
    ResultLimitError,
    TimeLimitError,
    UnknownItemError,
)
from mining.core.query import Kind
from tests.data import spelled

ENDLESS = Transactions.from_rows(
    np.flatnonzero(row) for row in np.random.default_rng(0).random((3000, 400)) < 0.6
)


@pytest.mark.parametrize("kind", get_args(Kind))
def test_the_time_limit_stops_a_kernel(kind):
    with pytest.raises(TimeLimitError, match=r"time_limit of 0\.2 seconds"):
        count(ENDLESS, kind, min_count=2, time_limit=0.2)


def test_cancel_stops_a_kernel():
    control = Control()
    threading.Timer(0.1, control.cancel).start()
    with pytest.raises(CancelledError):
        count(ENDLESS, "closed", min_count=2, control=control)


@pytest.mark.parametrize("kind", ["frequent", "closed", "non_derivable"])
def test_too_many_results_suggest_a_threshold_that_fits(kind):
    with pytest.raises(ResultLimitError) as raised:
        mine(ENDLESS, kind, min_count=2, max_results=5000)
    suggested = raised.value.extra["suggested_min_count"]
    assert f"min_count {suggested}" in raised.value.detail
    assert (
        0
        < len(mine(ENDLESS, kind, min_count=suggested, max_results=5000))
        == raised.value.extra["suggested_result_count"]
    )


def test_when_no_threshold_fits_the_advice_is_a_length():
    with pytest.raises(ResultLimitError, match="max_length") as raised:
        mine(Transactions.from_rows([range(40)]), min_count=1)
    assert "suggested_min_count" not in raised.value.extra


def test_a_result_of_exactly_max_results_is_allowed():
    assert len(mine(spelled("abc"), min_count=1, max_results=7)) == 7
    with pytest.raises(ResultLimitError):
        mine(spelled("abc"), min_count=1, max_results=6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(({"min_support": value}, "min_support") for value in (0, -1, 1.5, float("nan"))),
        ({}, "exactly one"),
        ({"min_count": 1, "top_k": 1}, "exactly one"),
        ({"min_count": 0.5}, "whole number"),
        ({"min_count": 1, "min_length": 3, "max_length": 2}, "min_length"),
        ({"min_count": 1, "include_items": ["a"], "exclude_items": ["a"]}, "'a' is in"),
        ({"min_count": 1, "minimum": 1}, "Unknown option: minimum"),
        ({"top_k": 1, "kind": "maximal"}, "top_k"),
        ({"min_count": 1, "algorithm": "charm"}, "does not find frequent"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(InvalidParameterError, match=cause):
        mine(spelled("ab"), **options)


def test_a_misspelt_item_gets_a_suggestion():
    with pytest.raises(UnknownItemError, match="Did you mean 'whole milk'"):
        mine(Transactions.from_rows([["whole milk"]]), min_count=1, include_items=["hole milk"])
