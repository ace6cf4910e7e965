"""Which mentions make each entry of the transactions, since an item may be named twice in one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mining.core.arrays import Floats, Int32s, Int64s, Mask


@dataclass(frozen=True)
class Entries:
    transactions: Int32s  # for each mention
    items: Int32s

    @cached_property
    def _sorted(self) -> tuple[Int64s, Mask]:
        """The mentions in the order of their entries, and which is the first of its entry."""
        pairs = self.transactions.astype(np.int64) << int(self.items.max()).bit_length() | self.items
        shift = len(pairs).bit_length()
        if int(pairs.max()).bit_length() + shift < 64:  # sorting numbers is five times as fast as argsort
            pairs <<= shift
            pairs |= np.arange(len(pairs))
            pairs.sort()
            order = pairs & (1 << shift) - 1
            pairs >>= shift
        else:
            order = np.argsort(pairs, kind="stable")
            pairs = pairs[order]
        return order, np.concatenate([[True], pairs[1:] != pairs[:-1]])

    def repeats(self) -> Int64s:
        """The mentions of an item that their transaction already held."""
        order, is_first = self._sorted
        return order[~is_first]

    def sums(self, values: Floats) -> Floats:
        order, is_first = self._sorted
        sums, later = values.take(order[is_first]), np.flatnonzero(~is_first)
        np.add.at(sums, later - np.arange(1, len(later) + 1), values[order[later]])
        return sums
