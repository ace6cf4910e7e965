"""`distinct` and `min_customers`: judging itemsets that are already found."""

import numpy as np

from mining.core.arrays import Int32s, Int64s, Mask, Sets, numbers_of, offsets_of
from mining.core.control import Control
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.kernels.holders import Holders
from mining.kernels.jit import kernel
from mining.kernels.sink import NOTE


class Constraints:
    """Whatever meets them, its subsets do too."""

    def __init__(self, data: Transactions, query: Query) -> None:
        self.groups = np.arange(data.item_count, dtype=np.int32)  # items of one group may not come together
        if query.distinct is not None:
            values = numbers_of(data.catalogue.category(query.distinct, "distinct"))
            self.groups = np.where(values < 0, self.groups + values.max(initial=0) + 1, values)
        self._query, self._holders = query, Holders(data)

    def met_by(self, sets: Sets, control: Control) -> Mask:
        meets = np.ones(len(sets.offsets) - 1, np.bool_)
        if self._query.distinct is not None:
            groups = Sets.from_pairs(sets.owners(), self.groups[sets.items], len(meets), 2 * len(self.groups))
            meets = groups.lengths == sets.lengths
        if self._query.min_customers > 1:
            held = self._holders.of(sets.select(np.flatnonzero(meets)), control)
            meets[meets] = held.customers >= self._query.min_customers
        return meets

    def sift(self, entries: Int32s, control: Control) -> int:
        """Strike from a sink's journal the rows that fail. Returns how many remain."""
        rows = np.flatnonzero((entries[:, 0] != NOTE) & (entries[:, 2] != 0))
        offsets = offsets_of(entries[rows, 0] + 1)
        sets = Sets(offsets, np.empty(offsets[-1], np.int32))
        _replay(entries, rows, np.empty(entries[:, 0].max() + 1, np.int32), sets)
        meets = self.met_by(sets, control)
        entries[rows[~meets], 2] = 0
        return int(meets.sum())


@kernel
def _replay(entries: Int32s, rows: Int64s, stack: Int32s, sets: Sets) -> None:
    start = 0
    for number, end in enumerate(rows):
        for entry in range(start, end + 1):
            if entries[entry, 0] != NOTE:
                stack[entries[entry, 0]] = entries[entry, 1]
        for depth in range(entries[end, 0] + 1):
            sets.items[sets.offsets[number] + depth] = stack[depth]
        start = end + 1
