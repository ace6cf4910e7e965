"""Rules from a frame of itemsets and supports, which may have been filtered, saved or made by hand.

Our own search for rules needs the transactions, and this has none. An itemset is known by the sum of its
items' 64-bit hashes, so all the splits of all itemsets of one length are a product of two matrices.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, compress, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mining.core.arrays import Int64s, Mask, Sets, item_hashes, offsets_of
from mining.core.errors import InvalidParameterError
from mining.mlxtend.metrics import METRICS, Shares, scores
from mining.mlxtend.one_hot import Incomplete

_SPLITS_AT_ONCE = 1 << 18


class _Splits(NamedTuple):
    """Rules as rows of the itemsets, with -1 for a side that is not among them."""

    whole: Int64s
    left: Int64s
    right: Int64s
    on_left: Mask  # a row for each way to split an itemset, which repeat in turn


class _Itemsets:
    def __init__(self, frame: pd.DataFrame) -> None:
        supports = dict(zip(map(frozenset, map(iter, frame["itemsets"])), frame["support"], strict=True))
        self.sets = np.fromiter(supports, object)
        self.supports = np.fromiter(supports.values(), np.float64)
        self.lengths = np.fromiter(map(len, supports), np.int64)
        self.offsets = offsets_of(self.lengths)
        self.items, self.names = pd.factorize(np.fromiter(chain(*supports), object), use_na_sentinel=False)
        self.hashes = item_hashes(self.items)
        self.index = pd.Index(Sets(self.offsets, self.items).sums(self.hashes))

    def splits(self) -> Iterator[_Splits]:
        """By length; for each itemset, the longest antecedents first."""
        for length in np.unique(self.lengths).tolist():
            rows = np.flatnonzero(self.lengths == length)
            ways = chain.from_iterable(combinations(range(length), size) for size in range(length - 1, 0, -1))
            while some := list(islice(ways, _SPLITS_AT_ONCE)):
                on_left = np.zeros((len(some), length), np.bool_)
                on_left[np.repeat(np.arange(len(some)), list(map(len, some))), list(chain(*some))] = True
                for batch in np.array_split(rows, -(-len(rows) * len(some) // _SPLITS_AT_ONCE)):
                    hashes = self.hashes[self.offsets[batch, None] + np.arange(length)]
                    left = hashes @ on_left.T.astype(np.uint64)
                    right = hashes.sum(axis=1, keepdims=True) - left
                    sides = (self.index.get_indexer(side.ravel()) for side in (left, right))
                    yield _Splits(np.repeat(batch, len(some)), *sides, on_left)  # type: ignore[call-arg]

    def side(self, splits: _Splits, places: Int64s, left: bool) -> NDArray[np.object_]:
        rows = (splits.left if left else splits.right)[places]
        sets: NDArray[np.object_] = self.sets[rows]
        for at in np.flatnonzero(rows < 0):
            chosen = splits.on_left[places[at] % len(splits.on_left)] == left
            sets[at] = frozenset(compress(self.sets[splits.whole[places[at]]], chosen))
        return sets


class _Missing:
    """How missing values in the original frame bear on the rules."""

    def __init__(self, itemsets: _Itemsets, frame: pd.DataFrame, row_count: int) -> None:
        by_number = all(isinstance(name, int | np.integer) for name in itemsets.names)
        labels = pd.RangeIndex(frame.shape[1]) if by_number else frame.columns
        columns = np.array([labels.get_loc(name) for name in itemsets.names], np.int32)[itemsets.items]
        owners = Sets(itemsets.offsets, columns).owners()
        self._sets = Sets.from_pairs(owners, columns, len(itemsets.sets), frame.shape[1])
        self._cells, self._row_count = Incomplete.of(frame), row_count
        self._known = self._cells.count(knowing=self._sets) + (row_count - len(frame))

    def shares(self, splits: _Splits) -> Iterator[NDArray[np.float64]]:
        known, left, right = self._known[splits.whole], *map(self._sets.select, (splits.left, splits.right))
        yield known / self._row_count
        yield self._cells.count(holding=left, knowing=right) / np.maximum(known, 1)
        yield self._cells.count(holding=right, knowing=left) / np.maximum(known, 1)


def _shares(itemsets: _Itemsets, splits: _Splits, missing: _Missing | None) -> Shares:
    for rows in splits.left, splits.right:
        if len(lacking := np.flatnonzero(rows < 0)):
            (side,) = itemsets.side(splits, lacking[:1], rows is splits.left)
            raise KeyError(
                f"The frame lacks the support of {set(side)}. "
                "Pass all frequent itemsets, or give support_only=True."
            )
    both, left, right = (itemsets.supports[rows] for rows in splits[:3])
    return Shares(
        both, left, right, *(missing.shares(splits) if missing else (np.ones_like(both), left, right))
    )


def association_rules(
    df: pd.DataFrame,
    num_itemsets: int | None = 1,
    df_orig: pd.DataFrame | None = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = tuple(METRICS),
) -> pd.DataFrame:
    """The `antecedents`, `consequents` and metrics of the rules whose `metric` is at least `min_threshold`.

    `df_orig`, the one-hot frame, and `num_itemsets`, its number of rows, matter only with `null_values`.
    """
    if null_values and (df_orig is None or num_itemsets in (1, None)):
        raise TypeError("With null_values, give df_orig and num_itemsets, its number of rows.")
    if not len(df):
        raise InvalidParameterError("The input DataFrame `df` containing the frequent itemsets is empty.")
    if not {"support", "itemsets"} <= set(df.columns):
        raise InvalidParameterError("The frame needs the columns 'support' and 'itemsets'.")
    metric = "support" if support_only else metric
    if metric not in METRICS:
        raise InvalidParameterError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}.")

    itemsets, parts = _Itemsets(df), []
    missing = _Missing(itemsets, df_orig, num_itemsets or 1) if null_values and not support_only else None
    for splits in itemsets.splits():
        figures: dict[str, Any]
        if support_only:
            kept = np.flatnonzero(itemsets.supports[splits.whole] >= min_threshold)
            figures = dict.fromkeys(return_metrics, np.nan) | {
                "support": itemsets.supports[splits.whole[kept]]
            }
        else:
            shares = _shares(itemsets, splits, missing)
            values = scores(shares, metric, min_threshold)
            kept = np.flatnonzero(values >= min_threshold)
            shares = Shares(*(column[kept] for column in shares))
            figures = {
                name: values[kept] if name == metric else METRICS[name](shares) for name in return_metrics
            }
        sides = {
            "antecedents": itemsets.side(splits, kept, True),
            "consequents": itemsets.side(splits, kept, False),
        }
        if len(kept):
            parts.append(pd.DataFrame(sides | figures, index=splits.whole[kept]))
    if not parts:
        return pd.DataFrame(columns=["antecedents", "consequents", *return_metrics])
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
