"""A maximum-entropy model of a dataset, which knows every item's support and those of some itemsets."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from mining.core.arrays import Floats, Int64s
from mining.core.control import Control
from mining.core.transactions import Transactions
from mining.summaries.max_entropy import fit, mask_of
from mining.summaries.summary import Itemset


class Tables(NamedTuple):
    """What the model predicts, for kernels. A group goes by its lowest item; a lone item is a group."""

    group: Int64s  # of each item
    bit: Int64s  # of each item, in the masks of its group
    width: Int64s  # of each group, in items
    start: Int64s  # of each group, in `supports`
    supports: Floats  # by mask


class _Group(NamedTuple):
    items: Itemset
    weights: dict[Itemset, float]  # of its items and itemsets
    supports: Floats
    entropy_bits: float


class EntropyModel:
    def __init__(self, data: Transactions) -> None:
        self._n, self._item_counts = len(data), data.item_counts
        self._counts: dict[Itemset, int] = {}
        self._groups: dict[int, _Group] = {}  # of two or more items
        self.tables = self._tabulate()
        shares = data.item_counts / len(data)
        self._item_entropy = (entr(shares) + entr(1 - shares)) / math.log(2)
        self.bits = len(data) * float(self._item_entropy.sum())  # to write the data down, given the model

    def expected_count(self, itemset: Itemset) -> float:
        group, bit, _, start, supports = self.tables
        masks = {group[item]: 0 for item in itemset}
        for item in itemset:
            masks[group[item]] |= bit[item]
        return float(self._n * math.prod(supports[start[name] + mask] for name, mask in masks.items()))

    def learn(self, counts: dict[Itemset, int], control: Control) -> float:
        """Take in itemsets that overlap, refit their group, and return the bits saved."""
        names = sorted({int(self.tables.group[item]) for itemset in counts for item in itemset})
        parts = [self._groups.get(name) or self._lone(name) for name in names]
        items = tuple(sorted(item for part in parts for item in part.items))
        weights = dict.fromkeys(counts, 0.0) | {x: w for part in parts for x, w in part.weights.items()}
        self._counts |= counts
        known = np.array([self._counts[x] if len(x) > 1 else self._item_counts[x[0]] for x in weights])
        masks = np.array([mask_of(itemset, items) for itemset in weights])
        fitted = fit(len(items), masks, known / self._n, control, np.array(list(weights.values())))

        self._groups = {name: group for name, group in self._groups.items() if name not in names}
        self._groups[items[0]] = _Group(
            items, dict(zip(weights, fitted.weights, strict=True)), fitted.supports, fitted.entropy_bits
        )
        self.tables = self._tabulate()
        saved = self._n * float(sum(part.entropy_bits for part in parts) - fitted.entropy_bits)
        self.bits -= saved
        return saved

    def _lone(self, item: int) -> _Group:
        count = self._item_counts[item]
        log_odds = math.log((count + 0.5) / (self._n - count + 0.5))
        return _Group((item,), {(item,): log_odds}, np.array([1, count / self._n]), self._item_entropy[item])

    def _tabulate(self) -> Tables:
        size = len(self._item_counts)
        group, bit, width = np.arange(size), np.ones(size, np.int64), np.ones(size, np.int64)
        start, end = 2 * group, 2 * size
        tables = [np.column_stack([np.ones(size), self._item_counts / self._n]).ravel()]
        for name, (items, _, supports, _) in self._groups.items():
            group[list(items)], bit[list(items)] = name, 1 << np.arange(len(items))
            width[name], start[name], end = len(items), end, end + len(supports)
            tables.append(supports)
        return Tables(group, bit, width, start, np.concatenate(tables))
