"""Counting given itemsets in a large dataset, one stretch of its transactions at a time.

The lists or bit sets of a stretch stay near the processor, and progress moves while they are built.
"""

import numpy as np

from mining.core.arrays import Int64s, Sets
from mining.core.control import Control
from mining.core.transactions import Transactions, stretch
from mining.kernels.counting import count_itemsets

_FEWEST_CELLS = 1 << 21
_CELLS_A_MENTION = 8  # of a stretch for each item of a set, since every stretch sorts the sets anew


def count_in_stretches(data: Transactions, sets: Sets, control: Control) -> Int64s:
    stretches = len(data.rows.items) // max(_FEWEST_CELLS, _CELLS_A_MENTION * len(sets.items)) + 1
    counts = np.zeros(len(sets.offsets) - 1, np.int64)
    for rows in control.child().batches(len(data), len(data) // stretches + 1):
        part = Transactions(stretch(data.rows, rows), data.catalogue)
        counts += count_itemsets(part, sets, control.stage(1 / stretches))
    return counts
