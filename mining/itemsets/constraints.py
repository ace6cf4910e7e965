"""`distinct` and `min_customers`: judging itemsets that are already found."""

import numpy as np

from mining.core.arrays import Mask, Sets, numbers_of
from mining.core.control import Control
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.kernels.holders import Holders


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
