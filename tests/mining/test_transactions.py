"""Parts of a dataset are made in batches, and their context only when it is used."""

import numpy as np
import polars as pl
import pytest

from mining.core import transactions
from mining.core.catalogue import Catalogue
from mining.core.context import Context
from mining.core.transactions import Transactions
from tests.files import amounts_of

ROWS = ["abc", "", "bd", "abcdefg", "", "g", "ce", ""]


def unused():
    pytest.fail("The context was loaded.")


@pytest.fixture(params=[1, 3, 100])
def data(request, monkeypatch):
    monkeypatch.setattr(transactions, "_ENTRIES_AT_ONCE", request.param)
    plain = Transactions.from_rows(map(list, ROWS))
    amounts = pl.Series(2.0 ** np.arange(len(plain.rows.items)))
    return Transactions(plain.rows, plain.catalogue, context=Context(amounts=amounts))


def test_selecting_and_leaving_out_keep_each_items_amount(data):
    rows, spent = np.array([6, 1, 3, 3, 0, 7]), amounts_of(data)
    assert amounts_of(data.select(rows)) == [spent[row] for row in rows]
    assert amounts_of(data.without([1, 6])) == [
        {k: v for k, v in row.items() if k not in "bg"} for row in spent
    ]
    assert data.item_counts.tolist() == ["".join(ROWS).count(item) for item in "abcdefg"]


def test_relabelling_adds_up_the_amounts_of_items_that_become_one(data):
    labels, groups = pl.Series(["x", "y"]), {"x": "cg", "y": "abe"}
    merged = data.relabelled(Catalogue(labels, labels), np.array([1, 1, 0, -1, 1, -1, 0], np.int32))
    sums = [
        {name: sum(row.get(k, 0) for k in items) for name, items in groups.items()}
        for row in amounts_of(data)
    ]
    assert amounts_of(merged) == [{name: value for name, value in row.items() if value} for row in sums]


def test_none_of_that_loads_ids_or_context(data):
    lazy = Transactions(data.rows, data.catalogue, unused, Context(unused, unused, unused, unused))
    part = lazy.select(np.arange(4)).without([0]).relabelled(data.catalogue, np.arange(7, dtype=np.int32))
    assert part.rows.lengths.tolist() == [2, 0, 2, 6]
