from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mining import Control, mine
from mining.kernels import holders
from mining.kernels.listings import itemsets_of
from tests.orders import dataset_of, small_orders


@settings(max_examples=30)
@given(small_orders, st.integers(2, 30))
def test_stretches_may_cut_through_the_orders_of_a_customer(orders, cells):
    data = dataset_of(orders)
    sets = itemsets_of(mine(data, min_count=1))
    rows = [set(row) for row in np.split(data.rows.items, data.rows.offsets[1:-1])]
    customers, amounts = data.customer_numbers, data.context.amounts.to_numpy()
    visits, wanted = Counter(customers), []
    for items in np.split(sets.items, sets.offsets[1:-1]):
        holds = np.array([row >= set(items) for row in rows])
        times = Counter(customers[holds])
        spent = amounts[holds[data.rows.owners()] & np.isin(data.rows.items, items)].sum()
        squares, products = (sum(c * by[who] for who, c in times.items()) for by in (times, visits))
        wanted.append([holds.sum(), len(times), max(times.values()), squares, products, spent])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(holders, "_CELLS_A_STRETCH", cells)
        asked = holders.Holders(data)
    for _ in "streamed", "while kept", "from what was kept":
        assert np.column_stack(asked.of(sets, Control(2))) == pytest.approx(np.array(wanted))
