import threading
from typing import get_args

import numpy as np
import pytest

from mining import Control, Transactions, count, expand, mine, mine_rules, recount, summarize
from mining.core.errors import (
    CancelledError,
    InvalidParameterError,
    ResultLimitError,
    TimeLimitError,
    UnknownItemError,
)
from mining.core.query import Kind
from tests.data import dense, sparse, spelled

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


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda data: expand(mine(data, "closed", min_count=1), min_count=5), "Unknown option: min_count"),
        (lambda data: recount(data, itemsets=[["a"]], min_support=0.99), "Unknown option: min_support"),
        (lambda data: summarize(data, top_k=3), "Unknown option: top_k"),
        (lambda data: mine_rules(data, min_count=1, samples=3), "Unknown option: samples"),
        (lambda data: mine(data, min_count=1, max_results=1, control=Control()), "leave out max_results"),
    ],
)
def test_no_operation_ignores_an_option(call, cause):
    with pytest.raises(InvalidParameterError, match=cause):
        call(spelled("ab"))


def test_numpy_values_are_taken_as_typed():
    data = Transactions.from_rows([[1, 2]] * 7 + [[3]] * 93)
    found = mine(data, min_support=np.float32(0.07), include_items=np.array([1]), min_length=np.int64(2))
    assert [row["items"] for row in found] == [["1", "2"]]


@pytest.mark.parametrize("kind", get_args(Kind))
@pytest.mark.parametrize(("data", "min_count"), [(dense, 60), (sparse, 5)])
def test_order_does_not_depend_on_threads(data, min_count, kind):
    alone, together = (mine(data(), kind, min_count=min_count, threads=threads) for threads in (1, 5))
    assert len(alone) > 10_000
    assert alone.frame.equals(together.frame)


def test_a_support_given_as_a_quotient_keeps_its_tie():
    data = Transactions.from_rows([["a"]] * 5 + [["b"]] * 2)
    assert mine(data, min_support=5 / 7).summary["min_count"] == 5
    assert mine(data, min_support=0.714286).summary["min_count"] == 6


@pytest.mark.parametrize(("rows", "excluded"), [([[], []], None), ([["a"], ["a"]], ["a"])])
def test_top_k_of_no_items_is_empty(rows, excluded):
    assert list(mine(Transactions.from_rows(rows), top_k=3, exclude_items=excluded)) == []
