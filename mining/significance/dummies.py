"""Tables that were dummy-coded before they were read, as by pandas' `get_dummies`.

Swaps would give a row two values of one column, which makes ordinary combinations look significant.
"""

from dataclasses import replace

import numpy as np

from mining.core.arrays import Sets, numbers_of
from mining.core.transactions import Transactions

_STEMS = (r"^(.+)[_=].*$", r"^([^_=]+)[_=].*$")  # either the column's name or its value may hold the mark


def as_table(data: Transactions) -> Transactions | None:
    """If the items are named like `colour_red`, and each row has exactly one of every such stem."""
    lengths = data.rows.lengths
    if data.catalogue.attributes is not None or lengths.min() != lengths.max():
        return None
    for pattern in _STEMS:
        stems = data.catalogue.labels.str.extract(pattern)
        if not stems.has_nulls() and stems.n_unique() == lengths[0] > 1:
            held = Sets.from_pairs(
                data.rows.owners(), numbers_of(stems)[data.rows.items], len(data), len(stems)
            )
            if np.array_equal(held.offsets, data.rows.offsets):
                return replace(data, catalogue=replace(data.catalogue, attributes=stems))
    return None
