"""The expected count of any itemset, from the margins and the known values alone.

Cell (r, i) has odds a_r b_i, times a factor for each known tile that it lies in, and a row's probability is
multiplied by a factor for each known itemset that it contains. Rows that the margins and tiles cannot tell
apart form a class, and so do items, so the fit works on a small matrix of log-odds.

Each update is a Newton step, shortened by log(1 + R) / R where R is the most that it could change the
log-odds of two rows. That always improves the likelihood, even when a factor heads for infinity.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, softmax

from mining.core.arrays import Floats, Int64s, Mask
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.transactions import Transactions
from mining.evidence.lanes import LANES
from mining.significance.samplers.knowledge import Knowledge
from mining.summaries.max_entropy import overlapping_groups, superset_sums

MAX_GROUP_ITEMS = 12  # a group of k items is summed over its 2^k states
_MOST_CELLS = 20_000_000  # of the table: 160 MB
_MOST_ROUNDS = 300
_TOLERANCE = 1e-9  # of each fitted total, relative to its target
_CERTAIN = 1e4  # log-odds that no fitted factor can outweigh


class Model(NamedTuple):
    """An itemset's expected count is the sum over classes of the product of its lines of `table`.

    Line 0 holds the sizes of the classes, and is in every product. An item outside the groups has a line to
    itself. A group has a line for each subset of its items, found by adding their bits to its first line.
    """

    table: Floats  # lines by classes, the classes padded with empty ones to a multiple of `LANES`
    lines: Int64s  # for each item, its line or its group's first
    bits: Int64s  # for each item, its bit in its group, or 0
    frequencies: Floats
    row_count: int
    # The same kind of product on each of these, if it has any columns, multiplies the expected count.
    # Scoring waits for their lines to come from memory, so they are narrow.
    by_place: NDArray[np.float32] = np.empty((0, 0), np.float32)
    by_period: NDArray[np.float32] = np.empty((0, 0), np.float32)
    stratum_lines: Int64s = np.empty(0, np.int64)  # for each item, its line in those


def independence_model(data: Transactions) -> Model:
    frequencies = data.item_counts / len(data)
    table = np.concatenate([[len(data)], frequencies])[:, None]
    lines = np.arange(1, data.item_count + 1)
    return Model(padded(table), lines, np.zeros_like(lines), frequencies, len(data))


def margin_model(data: Transactions, knowledge: Knowledge, supports: Int64s, control: Control) -> Model:
    """`supports` has the count of the items of each fact."""
    fit = _Fit(data, knowledge, supports)
    for _ in range(_MOST_ROUNDS):
        control.stage(0.05, of_rest=True)
        if fit.improve() < _TOLERANCE:
            break
    lines, bits = fit.item_class + 1, np.zeros(data.item_count, np.int64)
    blocks = [fit.rows[None, :], expit(fit.log_odds).T]
    for group in fit.groups:
        lines[group.items], bits[group.items] = sum(map(len, blocks)), 1 << np.arange(len(group.items))
        blocks.append(superset_sums(group.chances(fit.log_odds)).T)
    return Model(padded(np.concatenate(blocks)), lines, bits, data.item_counts / len(data), len(data))


def padded(table: Floats) -> Floats:
    return np.ascontiguousarray(np.pad(table, [(0, 0), (0, -table.shape[1] % LANES)]))


@dataclass
class _Group:
    """Items tied together by known itemsets. A state is the subset of them that a row holds."""

    items: list[int]
    columns: Int64s  # their classes
    features: Floats  # states by features: whether the state holds each item, then each known itemset
    targets: Floats  # the total that each feature must reach
    factors: Floats  # for each state, the log of the product of its known itemsets' factors

    def chances(self, log_odds: Floats) -> Floats:
        """Classes of rows by states."""
        weights = log_odds[:, self.columns] @ self.features[:, : len(self.items)].T + self.factors
        return np.asarray(softmax(weights, axis=1))

    def improve(self, log_odds: Floats, rows: Floats) -> tuple[Floats, float]:
        """Move its factors at once, as they are closely tied. Returns its items' chances and the error."""
        size, chances = len(self.items), self.chances(log_odds)
        means = chances @ self.features
        covariance = (self.features.T * (rows @ chances)) @ self.features - (means.T * rows) @ means
        missing = self.targets - rows @ means
        step = np.linalg.solve(covariance + _TOLERANCE * np.eye(len(missing)), missing)
        if reach := np.ptp(self.features @ step):
            step *= np.log1p(reach) / reach
        log_odds[:, self.columns] += step[:size]
        self.factors += self.features[:, size:] @ step[size:]
        return self.chances(log_odds) @ self.features[:, :size], _error(missing, self.targets)


def _error(missing: Floats, targets: Floats) -> float:
    return float(np.max(np.abs(missing) / (targets + 1), initial=0))


def _step(missing: Floats, variance: Floats) -> Floats:
    return np.asarray(np.sign(missing) * np.log1p(np.abs(missing) / (variance + _TOLERANCE)))


def _classes(*columns: Int64s) -> tuple[Int64s, Int64s, Int64s]:
    """The distinct rows of these columns, rising and turned over; the place of each row; and their sizes."""
    frame = pl.DataFrame(list(map(pl.Series, "abc", columns)))
    keys = frame.group_by(pl.all()).len().sort(frame.columns).with_row_index()
    places = frame.join(keys, on=frame.columns, maintain_order="left")["index"]
    return keys[frame.columns].to_numpy().T, places.to_numpy().astype(np.int64), keys["len"].to_numpy()


class _Fit:
    def __init__(self, data: Transactions, knowledge: Knowledge, supports: Int64s) -> None:
        facts = [part.tolist() for part in np.split(knowledge.items_of.items, knowledge.items_of.offsets[1:])]
        tiles, itemsets = facts[: knowledge.tile_count], facts[knowledge.tile_count : -1]
        groups = [sorted(group) for group in overlapping_groups(itemsets)]
        item_tiles, alone = np.zeros((2, data.item_count), np.int64)
        for number, items in enumerate(tiles):
            item_tiles[items] |= 1 << number
        for items in groups:
            alone[items] = np.add(items, 1)

        row_keys, _, rows = _classes(data.rows.lengths, knowledge.row_tiles)
        item_keys, self.item_class, columns = _classes(data.item_counts, item_tiles, alone)
        _check_size(data, groups, len(rows), len(columns))
        self.rows, self.columns = rows.astype(float), columns.astype(float)
        self.lengths, self.counts = row_keys[0].astype(float), item_keys[0].astype(float)

        cell_tiles = knowledge.row_tiles[data.rows.owners()] & item_tiles[data.rows.items] if tiles else 0
        self.tiles = [
            (np.ix_(row_keys[1] & bit != 0, item_keys[1] & bit != 0), np.count_nonzero(cell_tiles & bit))
            for bit in (1 << number for number in range(len(tiles)))
        ]
        known = dict(zip(map(frozenset, itemsets), supports[len(tiles) :].tolist(), strict=True))
        self.groups = [self._group(items, known) for items in groups]
        # A group of k items varies at most k times as much as k independent ones.
        self.spread = self.columns.copy()
        for group in self.groups:
            self.spread[group.columns] = len(group.items)
        self.independent: Mask = item_keys[2] == 0
        self.log_odds = self._start()
        self.chances = expit(self.log_odds)

    def _group(self, items: list[int], known: dict[frozenset[int], int]) -> _Group:
        inside = {itemset: support for itemset, support in known.items() if itemset <= set(items)}
        masks = [sum(1 << items.index(item) for item in s) for s in [*([item] for item in items), *inside]]
        states = np.arange(1 << len(items))
        columns = self.item_class[items]
        features = (states[:, None] & masks == masks).astype(float)
        targets = np.concatenate([self.counts[columns], list(inside.values())])
        return _Group(items, columns, features, targets, np.zeros(len(states)))

    def _start(self) -> Floats:
        """Set full and empty rows and columns aside, and then any that this leaves full or empty."""
        total = max(self.rows @ self.lengths, 1)
        log_odds = np.log(np.outer(self.lengths, self.counts).clip(0.5) / total)
        free, ones = np.ones(log_odds.shape, np.bool_), np.zeros(log_odds.shape, np.bool_)
        while True:
            before = free.sum()
            for open_cells, set_cells, sizes, targets in (
                (free, ones, self.columns, self.lengths),
                (free.T, ones.T, self.rows, self.counts),
            ):
                wanted = targets - set_cells @ sizes
                full = wanted == open_cells @ sizes
                set_cells[full] |= open_cells[full]
                open_cells[full | (wanted == 0)] = False
            if free.sum() == before:
                return np.where(free, log_odds, np.where(ones, _CERTAIN, -_CERTAIN))

    def improve(self) -> float:
        """Update the columns, each tile and the rows in turn. Returns the largest error met."""
        missing = (self.counts - self.rows @ self.chances) * self.independent
        errors = [_error(missing, self.counts)]
        self.log_odds += _step(missing, self.rows @ self._variances())
        errors.append(self._refresh())
        for cells, ones in self.tiles:
            rows, columns = cells[0].ravel(), cells[1].ravel()
            missing = np.atleast_1d(ones - self.rows[rows] @ self.chances[cells] @ self.columns[columns])
            errors.append(_error(missing, np.atleast_1d(float(ones))))
            variance = self.rows[rows] @ self._variances()[cells] @ self.spread[columns]
            self.log_odds[cells] += _step(missing, variance)
            errors.append(self._refresh())
        missing = self.lengths - self.chances @ self.columns
        errors.append(_error(missing, self.lengths))
        self.log_odds += _step(missing, self._variances() @ self.spread)[:, None]
        return max(*errors, self._refresh())

    def _variances(self) -> Floats:
        return self.chances * (1 - self.chances)

    def _refresh(self) -> float:
        """Bring the chances up to date, and the groups' factors with them."""
        self.chances, error = expit(self.log_odds), 0.0
        for group in self.groups:
            self.chances[:, group.columns], missed = group.improve(self.log_odds, self.rows)
            error = max(error, missed)
        return error


def _check_size(data: Transactions, groups: list[list[int]], row_classes: int, item_classes: int) -> None:
    for items in groups:
        if len(items) > MAX_GROUP_ITEMS:
            raise InvalidParameterError(
                f"known_itemsets that overlap may cover at most {MAX_GROUP_ITEMS} items together, and those "
                f"linked to {data.catalogue.labels[items[0]]!r} cover {len(items)}. Leave some out.",
                reason="known_overlap",
                parameters=["known_itemsets"],
                limit=MAX_GROUP_ITEMS,
            )
    if row_classes * (item_classes + sum(1 << len(items) for items in groups)) > _MOST_CELLS:
        raise InvalidParameterError(
            "The model of this data would be too large. "
            "Give fewer or smaller known_itemsets and known_tiles.",
            reason="too_much_known",
            parameters=["known_itemsets", "known_tiles"],
        )
