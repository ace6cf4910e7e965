"""Test data: tiny spelled datasets, generated rows, and the public data sets if they are at hand."""

import gzip
import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import strategies as st

from benchmarks.generated import baskets, dense_rows
from mining import Transactions

PUBLIC = Path(os.environ.get("PUBLIC_DATA") or Path(__file__).parents[2] / "shared" / "data")

small_rows = st.lists(st.frozensets(st.sampled_from("abcdefg")), min_size=1, max_size=14)


@cache
def dense():
    """Has over a million frequent itemsets at a count of 35."""
    return dense_rows(3000, 60)


@cache
def sparse():
    return baskets(20_000, 1500, 8, 200)


def spelled(text):
    """`ab a c` is three transactions of one-letter items."""
    return Transactions.from_rows(list(row) for row in text.split())


def counts_by_itemset(patterns):
    found = {frozenset(row["items"]): row["count"] for row in patterns}
    assert len(found) == len(patterns), "an itemset is listed twice"
    return found


def public_file(name):
    if not (PUBLIC / name).exists():
        pytest.skip(f"the public data set {name} is absent; set PUBLIC_DATA to a folder that holds it")
    return PUBLIC / name


@cache
def fimi(name):
    with gzip.open(public_file(f"fimi/{name}.dat.gz"), "rt") as lines:
        return Transactions.from_rows(line.split() for line in lines if line.strip())
