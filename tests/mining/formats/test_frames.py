"""Frames, arrays, rows and buffers go through the same reader as files."""

import io
import subprocess
import sys
from datetime import timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from scipy import sparse

from mining import MiningError, Transactions, formats
from tests.files import amounts_of, rows_of

BASKETS = [["jam", "tea"], ["tea"], [], ["bun", "jam", "tea"], ["bun"]]
NAMES = ["tea", "jam", "bun", "unsold"]
MARKS = np.array([[name in basket for name in NAMES] for basket in BASKETS])
ONE_HOT = pd.DataFrame(MARKS, columns=NAMES)
LONG = {"order": [1, 1, 2], "item": ["tea", "jam", "tea"], "sales": [1.234, 2.5, 950]}
CSV = "order,item,sales\n1,tea,1.234\n1,jam,2.5\n2,tea,950\n"

SAME_BASKETS = {
    "booleans": lambda: ONE_HOT,
    "by row": lambda: pd.DataFrame(MARKS, columns=NAMES, copy=False),
    "ones": lambda: ONE_HOT.astype(int),
    "mixed types": lambda: ONE_HOT.astype({"tea": int, "jam": "boolean"}),
    "quantities": lambda: ONE_HOT * 2.0,
    "gaps": lambda: (ONE_HOT * 1.0).replace(0, np.nan),
    "sparse": lambda: ONE_HOT.astype(pd.SparseDtype(bool, False)),
    "sparse, filled with yes": lambda: ONE_HOT.astype(pd.SparseDtype(bool, True)),
    "sparse beside an id": lambda: ONE_HOT.astype(pd.SparseDtype(bool, False)).assign(id=range(5)),
    "polars": lambda: pl.DataFrame(MARKS, NAMES),
    "polars with nulls": lambda: pl.DataFrame(MARKS, NAMES).select(pl.all().replace(False, None)).lazy(),
    "arrow": lambda: pa.table(ONE_HOT).to_batches()[0],
    "pandas lists": lambda: pd.Series(BASKETS),
    "polars lists": lambda: pl.DataFrame({"id": range(5), "basket": BASKETS}),
    "categorical lists": lambda: pl.Series(BASKETS, dtype=pl.List(pl.Categorical)),
    "sets": lambda: map(frozenset, BASKETS),
    "padded rows": lambda: [[*basket, None, float("nan")] if basket else [] for basket in BASKETS],
    "records": lambda: [{"order": n, "lines": [{"item": i} for i in row]} for n, row in enumerate(BASKETS)],
}


@pytest.mark.parametrize("name", SAME_BASKETS)
def test_any_frame_of_baskets_reads_the_same(name):
    assert rows_of(formats.as_transactions(SAME_BASKETS[name]())) == BASKETS


@pytest.mark.parametrize(
    "make",
    [
        lambda: pd.DataFrame(LONG).iloc[[0, 1, 2]],
        lambda: pd.DataFrame(LONG).astype({"item": "category", "order": float}).set_index("order"),
        lambda: pl.DataFrame(LONG, strict=False),
        lambda: pa.table(LONG | {"sales": [Decimal("1.234"), Decimal("2.5"), Decimal(950)]}),
        lambda: io.StringIO(CSV),
        lambda: io.BytesIO(CSV.encode()),
        CSV.encode,
    ],
)
def test_order_lines_keep_their_ids_and_money(make):
    data = formats.as_transactions(make())
    assert (data.ids.to_list(), amounts_of(data)) == (["1", "2"], [{"jam": 2.5, "tea": 1.234}, {"tea": 950}])


@pytest.mark.parametrize("array", [MARKS, MARKS.astype("int8", order="F"), sparse.csr_array(MARKS)])
def test_an_arrays_items_are_its_column_numbers(array):
    assert rows_of(formats.as_transactions(array)) == [["0", "1"], ["0"], [], ["0", "1", "2"], ["2"]]


def test_an_index_names_the_transactions_and_options_apply():
    frame = ONE_HOT.set_axis(pd.Index(list("vwxyz"), name="Invoice"))
    for options in None, formats.ReadOptions(ignore_column=["unsold"]):
        data = formats.read(frame, options).transactions
        assert (data.ids.to_list(), rows_of(data)) == (list("vwxyz"), BASKETS)


def test_codes_of_mixed_types_and_a_product_list_in_a_frame():
    frame = pd.DataFrame({"order": [1, 1, 2, 2], "sku": [7, "8A", 7, None]})
    table = pl.DataFrame({"sku": ["7", "8A"], "name": ["Tea", "Jam"]})
    options = formats.ReadOptions(item_column="sku")
    assert rows_of(formats.read(frame, options, item_table=table).transactions) == [["Jam", "Tea"], ["Tea"]]


def test_transactions_pass_as_they_are_and_other_things_are_refused():
    data = Transactions.from_rows(BASKETS)
    assert formats.as_transactions(data) is data
    for thing in 5, None, {"a": 1}, [], pd.DataFrame(), ONE_HOT[:0], [[True, False]]:
        with pytest.raises(MiningError):
            formats.as_transactions(thing)


def test_parquet_of_any_types_is_read():
    ids = [UUID(int=n << 120 | n) for n in (200, 201)]
    table = pa.table(
        {
            "order_id": pa.array([each.bytes for each in ids], pa.uuid()),
            "blob": [b"\xff\x00", None],
            "wait": [timedelta(hours=1), timedelta(0)],
            "tags": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
            "date": pa.array([0, 86_400], pa.timestamp("s", "+05:30")),
            "customer": [{"id": 7}, None],
            "lines": [[{"sku": "a", "price": 1.5}, {"sku": "b", "price": 2.0}], [{"sku": "a", "price": 1.5}]],
        }
    )
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    data = formats.as_transactions(file.getvalue())
    assert (data.ids.to_list(), amounts_of(data)) == (list(map(str, ids)), [{"a": 1.5, "b": 2}, {"a": 1.5}])
    assert (str(data.context.dates[0]), data.context.customers.to_list()) == (
        "1970-01-01 05:30:00",
        ["7", None],
    )


def test_pandas_is_optional():
    check = """
import sys
class Absent:
    def find_spec(name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent)
from mining import formats
assert len(formats.as_transactions([["a", "b"], ["a"]])) == 2
"""
    subprocess.run([sys.executable, "-c", check], check=True)
