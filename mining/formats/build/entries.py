"""Which mentions make each entry of the transactions, since an item may be named twice in one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np

from mining.core.arrays import Floats, Int32s, Int64s, Mask, Sets
from mining.core.pipeline import map_ahead
from mining.formats.values.codes import BLOCK, Rows, rises, taken

T = TypeVar("T")

_MOST_PASSES = 16


@dataclass(frozen=True)
class Entries:
    """Mentions are sorted a few transactions at a time, which is faster and takes little memory."""

    transactions: Int32s  # for each mention
    items: Int32s
    numbers: Int32s | None = None  # of the items, where `items` has only codes for their spellings

    def items_at(self, places: Rows) -> Int32s:
        items = taken(self.items, places)
        return items if self.numbers is None else taken(self.numbers, items)

    def sets(self, count: int, item_count: int) -> Sets:
        def sort(places: Rows, first: int, end: int) -> tuple[int, Sets]:
            owners = taken(self.transactions, places) - first
            return first, Sets.from_pairs(owners, self.items_at(places), end - first, item_count)

        offsets, items = np.empty(count + 1, np.int64), np.empty(len(self.items), np.int32)
        size = done = 0
        for first, part in self._by_block(sort):
            done = first + len(part.offsets)
            offsets[first:done] = part.offsets + size
            items[size : size + len(part.items)] = part.items
            size += len(part.items)
        offsets[done:] = size
        return Sets(offsets, items[:size])

    def repeats(self, enough: int | None = None) -> Mask:
        """Which mentions are of an item that their transaction already held, or at least the first few."""
        found, count = np.zeros(len(self.items), bool), 0
        for order, is_first in self._by_block(self._sorted):
            found[order[~is_first]] = True
            count += int(np.count_nonzero(~is_first))
            if enough and count >= enough and self._are_in_order:
                break
        return found

    def sums(self, values: Floats) -> Floats:
        found, size = np.empty(len(values)), 0
        for order, is_first in self._by_block(self._sorted):
            sums, later = values.take(order[is_first]), np.flatnonzero(~is_first)
            np.add.at(sums, later - np.arange(1, len(later) + 1), values[order[later]])
            found[size : size + len(sums)] = sums
            size += len(sums)
        return found[:size]

    @cached_property
    def _are_in_order(self) -> bool:
        return rises(self.transactions)

    def _by_block(self, work: Callable[[Rows, int, int], T]) -> Iterator[T]:
        """`work` gets the places of the mentions in a range of transactions, and that range."""
        owners, end = self.transactions, int(self.transactions.max(initial=0)) + 1
        if len(owners) <= BLOCK:
            return iter([work(slice(0, len(owners)), 0, end)])
        if self._are_in_order:
            firsts = owners[BLOCK::BLOCK].tolist()
        else:
            firsts = list(range(0, end, end // min(len(owners) // (16 * BLOCK) + 2, _MOST_PASSES) + 1))

        def of_range(limits: tuple[int, int]) -> T:
            if self._are_in_order:
                return work(slice(*owners.searchsorted(np.array(limits, owners.dtype))), *limits)
            is_within = (owners >= limits[0]) & (owners < limits[1])
            return work(np.flatnonzero(is_within).astype(np.int32), *limits)

        return map_ahead(of_range, pairwise(sorted({0, *firsts, end})), 2, 2)

    def _sorted(self, places: Rows, first: int, end: int) -> tuple[Int64s, Mask]:
        """The mentions in the order of their entries, and which is the first of its entry."""
        items = self.items_at(places)
        item_bits, shift = int(items.max(initial=0)).bit_length(), len(items).bit_length()
        pairs = (taken(self.transactions, places) - first).astype(np.int64) << item_bits | items
        if (end - first).bit_length() + item_bits + shift < 64:  # five times as fast as argsort
            pairs <<= shift
            pairs |= np.arange(len(pairs))
            pairs.sort()
            order = pairs & (1 << shift) - 1
            pairs >>= shift
        else:
            order = np.argsort(pairs, kind="stable")
            pairs = pairs[order]
        is_first = np.ones(len(pairs), bool)
        np.not_equal(pairs[1:], pairs[:-1], out=is_first[1:])
        return order + places.start if isinstance(places, slice) else places[order], is_first
