import numpy as np
import pytest

from mining import Transactions, mine


@pytest.mark.parametrize("item_count", [250, 40_000, 70_000])
def test_long_rows_come_out_sorted_whatever_the_type_of_their_items(item_count):
    rng = np.random.default_rng(item_count)
    rows = [rng.choice(item_count, size, replace=False).tolist() for size in (199, 200, 240, item_count)]
    data = Transactions.from_rows(rows)
    found = mine(data, "closed", min_count=1).frame["items"].to_list()
    assert all(items == sorted(set(items)) for items in found)
    assert all(items in found for items in data.rows.to_column(item_count).to_list())
