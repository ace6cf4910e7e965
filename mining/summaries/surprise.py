"""Summaries by maximum entropy: add the itemset that the model predicts worst, refit, and repeat (MTV).

After Mampaey, Tatti and Vreeken, "Tell me what I need to know". Candidates come from a beam search, which
needs no threshold: of all pairs keep the most surprising, extend each by every item, and so on.
"""

import math
from functools import partial

import numpy as np

from mining.core.arrays import Floats, Int64s, Sets
from mining.core.control import Control
from mining.core.errors import TimeLimitError
from mining.core.transactions import Transactions
from mining.kernels.deviance import deviance
from mining.kernels.jit import borrowing, inline, kernel, routine
from mining.kernels.machine import stopped
from mining.summaries.columns import Columns, columns_of, count_items, count_rows, find_rows
from mining.summaries.max_entropy import overlapping_groups
from mining.summaries.model import EntropyModel, Tables
from mining.summaries.shortlist import Pair, Shortlist, admit, best_pairs
from mining.summaries.summary import MAX_GROUP_ITEMS, Brief, Itemset, Summary, next_step

_BEAM = 500  # extensions kept at each length; a set reached from several parents takes several places
_FADING = 0.5  # longer sets are not tried once the best of a length scores under this share of the best
_LENGTH_SHARE = 0.3  # of the progress that is left of a search


@inline
def _divergence(count: int, predicted: float, n: int) -> float:
    """The bits by which `count` of n departs from a predicted support."""
    return deviance(count, min(max(predicted * n, 1e-300), n * (1 - 1e-15)), n) / math.log(2)


@borrowing
@routine
def _predict(tables: Tables, sets: Sets, index: int, masks: Int64s) -> tuple[float, int]:
    """A set's support, and the width of the group it would make. Leaves its mask in each group's `masks`."""
    support, width = 1.0, 0
    for cell in range(sets.offsets[index], sets.offsets[index + 1]):
        group, bit = tables.group[sets.items[cell]], tables.bit[sets.items[cell]]
        width += tables.width[group] * (masks[group] == 0)
        support *= _conditional(tables, group, masks[group], bit)
        masks[group] |= bit
    return support, width


@borrowing
@inline
def _conditional(tables: Tables, group: int, mask: int, bit: int) -> float:
    start = tables.start[group]
    return float(tables.supports[start + (mask | bit)] / tables.supports[start + mask])


@borrowing
@inline
def _forget(tables: Tables, sets: Sets, index: int, masks: Int64s) -> None:
    for cell in range(sets.offsets[index], sets.offsets[index + 1]):
        masks[tables.group[sets.items[cell]]] = 0


@kernel
def _score(tables: Tables, sets: Sets, counts: Int64s, n: int, masks: Int64s, scores: Floats) -> None:
    for index in range(len(counts)):
        support, width = _predict(tables, sets, index, masks)
        scores[index] = _divergence(counts[index], support, n) if width <= MAX_GROUP_ITEMS else 0
        _forget(tables, sets, index, masks)


@kernel
def _extend(
    columns: Columns,
    tables: Tables,
    parents: Sets,
    min_count: int,
    share: int,
    shares: int,
    best: Shortlist,
    flag: Int64s,
) -> float:
    """Shortlist (parent, item) by surprise. Return the best score of those that no group has room for."""
    n, size, barred = len(columns.rare_rows.offsets) - 1, len(tables.group) + 1, 0.0
    rows = np.empty(n + 1, np.int32)
    counts, seen, masks = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    for parent in range(share, len(parents.offsets) - 1, shares):
        if stopped(flag):
            break
        items = parents.items[parents.offsets[parent] : parents.offsets[parent + 1]]
        support, width = _predict(tables, parents, parent, masks)
        for item in seen[: count_items(columns, rows[: find_rows(columns, items, rows)], counts, seen)]:
            count, counts[item] = counts[item], 0
            if count < min_count or (len(items) == 1 and item < items[0]):
                continue
            group, bit = tables.group[item], tables.bit[item]
            if not masks[group] & bit:
                score = _divergence(count, support * _conditional(tables, group, masks[group], bit), n)
                if width + tables.width[group] * (masks[group] == 0) > MAX_GROUP_ITEMS:
                    barred = max(barred, score)
                elif score > best.scores[0]:
                    admit(best, score, parent, item, count)
        _forget(tables, parents, parent, masks)
    return barred


class _Candidates:
    """What the last beam search found. It searches again once a set that it left out could be the best."""

    def __init__(self, data: Transactions, columns: Columns, brief: Brief, model: EntropyModel) -> None:
        self._data, self._columns, self._brief, self._model = data, columns, brief, model
        self._keep({})
        self._cutoff = math.inf  # the best score that a set left out may have had
        self.barred = False  # whether a set worth adding had to be passed over

    def price(self, length: int) -> float:
        """What BIC charges for one more parameter, extended by the bits that say which itemset it is for."""
        return math.log2(len(self._data)) / 2 + math.log2(math.comb(self._data.item_count, length))

    def best(self, control: Control) -> Itemset | None:
        """The most surprising itemset. A set saves at least its score, so one above its price goes first."""
        scores = self._scores()
        if scores[scores > self._prices].max(initial=0) <= self._cutoff:
            self._search(control)
            scores = self._scores()
        if (scores > self._prices).any():
            scores[scores <= self._prices] = 0
        return self._itemsets[scores.argmax()] if scores.any() else None

    def _scores(self) -> Floats:
        scores, masks = np.empty(len(self._itemsets)), np.zeros(self._data.item_count, np.int64)
        _score(self._model.tables, self._sets, self._set_counts, len(self._data), masks, scores)
        return scores

    def _keep(self, counts: dict[Itemset, int]) -> None:
        self.counts, self._itemsets, self._sets = counts, list(counts), Sets.from_lists(counts)
        self._set_counts = np.array(list(counts.values()), np.int64)
        self._prices = np.array([self.price(len(itemset)) for itemset in counts])

    def _search(self, control: Control) -> None:
        items = np.flatnonzero(self._data.item_counts >= self._brief.min_count).astype(np.int32)
        parents, kept = Sets(np.arange(len(items) + 1), items), dict[Itemset, int]()
        self._cutoff = peak = 0.0
        for length in range(2, min(self._brief.max_length, len(items), MAX_GROUP_ITEMS) + 1):
            found = self._extensions(parents, length, control.stage(_LENGTH_SHARE, of_rest=True))
            if not found:
                break
            stems = parents.items.reshape(-1, length - 1)
            level = {tuple(sorted([*stems[pair.first].tolist(), pair.second])): pair.rows for pair in found}
            parents, kept = Sets.from_lists(level), kept | level
            peak = max(peak, top := found[0].score)
            if top < peak * _FADING:
                self._cutoff = max(self._cutoff, top)
                break
            if len(found) == _BEAM:
                self._cutoff = max(self._cutoff, found[-1].score)
        self._keep(kept)

    def _extensions(self, parents: Sets, length: int, control: Control) -> list[Pair]:
        extend = partial(_extend, self._columns, self._model.tables, parents, self._brief.min_count)
        barred: list[float] = []
        cells = len(self._data.rows.items)
        found = best_pairs(_BEAM, cells, lambda *share: barred.append(extend(*share)), control)
        self.barred |= max(barred) > self.price(length)
        return found


def summarize_by_surprise(data: Transactions, brief: Brief, control: Control) -> Summary:
    model = EntropyModel(data)
    summary, candidates, expected = Summary(model.bits), None, []
    try:
        columns = columns_of(data, next_step(control, brief.max_patterns))
        for group in overlapping_groups(brief.known):
            model.learn({x: count_rows(columns, x) for x in brief.known if x[0] in group}, control)
        summary.bits_before, candidates = model.bits, _Candidates(data, columns, brief, model)
        while itemset := candidates.best(next_step(control, brief.max_patterns - len(summary.gains))):
            count, prediction = candidates.counts[itemset], model.expected_count(itemset)
            saved = model.learn({itemset: count}, control)
            if saved <= candidates.price(len(itemset)):
                break
            if len(summary.gains) == brief.max_patterns:
                summary.stopped_because = "max_patterns"
                break
            summary.add(itemset, count, saved)
            expected.append(prediction)
    except TimeLimitError:
        summary.stopped_because = "time_limit"
    summary.columns["expected_count"] = np.array(expected)
    summary.details["group_limit_reached"] = candidates is not None and candidates.barred
    return summary
