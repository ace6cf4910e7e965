"""Run the rule kernel on all threads, counting the supports that it asks for until it asks for none."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Sets, list_column
from mining.core.control import Control
from mining.core.errors import ResultLimitError
from mining.core.transactions import Transactions
from mining.kernels.counting import count_itemsets
from mining.kernels.listings import rows_of
from mining.kernels.set_index import build_index
from mining.rules import kernel
from mining.rules.candidates import Candidates
from mining.rules.options import RuleQuery

_CHUNKS_A_THREAD = 16  # itemsets differ greatly in how many rules they give
_CHUNK_ITEMSETS = 4096  # at most, since a pause waits for the chunks that have begun
_FRAME_ROWS = 1 << 20  # made at a time, between looks at the control
_FIRST_ROOM = 1 << 18  # rules, or requested items, that one call of the kernel may write
_COUNTED_ITEMS_A_ROW = 8  # with max_results, bounds the memory of subsets counted on request
_BASES = {"all": kernel.ALL, "minimal": kernel.MINIMAL, "productive": kernel.PRODUCTIVE}


@dataclass(frozen=True)
class Splits:
    """Rules in the default order."""

    itemset_counts: Int64s
    subsets: pl.DataFrame
    rules: Int32s  # a row a rule: the place of its itemset, and of its two sides among the subsets
    end: int  # the place of the first itemset whose rules are not all here

    def count_of_rule(self, place: int) -> int:
        return int(self.itemset_counts[self.rules[place, 0]])

    def to_frame(self, control: Control) -> pl.DataFrame:
        def side(task: tuple[int, int], _: Int64s) -> pl.DataFrame:
            return self.subsets[self.rules[task[0] : task[0] + _FRAME_ROWS, task[1]]]

        starts = range(0, max(len(self.rules), 1), _FRAME_ROWS)
        sides = control.map(side, [(start, column) for start in starts for column in (1, 2)])
        left, right = pl.concat(sides[::2], rechunk=False), pl.concat(sides[1::2], rechunk=False)
        return pl.DataFrame(
            {
                "antecedent": left["items"],
                "consequent": right["items"],
                "count": self.itemset_counts[self.rules[:, 0]],
                "antecedent_count": left["count"],
                "consequent_count": right["count"],
            }
        )


def too_many_rules(
    highest: int, count: int, query: RuleQuery, transaction_count: int, control: Control
) -> ResultLimitError:
    """Given the counts of the first rule and of the first one past `max_results`."""
    detail = f"There are more than max_results ({control.max_results:,}) rules. "
    remedy = "raise min_confidence, or limit max_consequent_length or max_length."
    if query.basis == "all":
        remedy += " The bases minimal and productive also give far fewer."
    if count == highest:
        return ResultLimitError(
            f"{detail}No threshold gives fewer, so {remedy}",
            parameters=["min_confidence", "max_results"],
            reason="too_many_rules",
        )
    return ResultLimitError(
        f"{detail}Use min_count {count + 1} (a support of about {(count + 1) / transaction_count:.3g}); "
        f"or {remedy}",
        suggested_min_count=count + 1,
        parameters=["min_count", "min_confidence", "max_results"],
        reason="too_many_rules",
    )


class _Chunk(NamedTuple):
    rules: list[Int32s]
    requests: list[tuple[Sets, Int64s]]  # with their hashes


def _ceilings(counts: Int64s, factor: int, least: Fraction) -> Int64s:
    """At each of these counts, the largest x with count * factor / x >= least, found with no overflow."""
    top, bottom, largest = factor * least.denominator, least.numerator, 2**63 - 1
    ceilings = np.empty(counts.max(initial=0) + 1, np.int64)
    ceilings[counts] = [
        min(count * top // bottom, largest) if bottom else largest for count in counts.tolist()
    ]
    return ceilings


def _limits(query: RuleQuery, item_count: int) -> kernel.SideLimits:
    sides = np.zeros(item_count, np.int8)
    for side, role in (query.antecedent, kernel.LEFT), (query.consequent, kernel.RIGHT):
        sides[slice(None) if side.items is None else list(side.items)] |= role
    return kernel.SideLimits(
        _BASES[query.basis], sides, query.antecedent.max_length, query.consequent.max_length
    )


def _table(data: Transactions, subsets: pl.DataFrame, generator_count: int | None) -> kernel.Table:
    index = build_index(Sets.from_column(subsets["items"]))
    singles = rows_of(index, Sets(np.arange(data.item_count + 1), np.arange(data.item_count, dtype=np.int32)))
    is_generator = np.full(subsets.height, kernel.UNKNOWN, np.int8)
    if generator_count is not None:
        is_generator[:generator_count], is_generator[generator_count:] = kernel.YES, kernel.NO
    counts = np.append(subsets["count"].to_numpy(), len(data))
    return kernel.Table(index, counts, singles, is_generator, generator_count is not None)


def _output(rule_room: int, request_room: int) -> kernel.RuleBuffer:
    requests = Sets(np.empty(request_room + 1, np.int64), np.empty(request_room, np.int32))
    requests.offsets[0] = 0
    return kernel.RuleBuffer(
        np.empty(3 * rule_room, np.int32), requests, np.empty(request_room, np.int64), np.zeros(4, np.int64)
    )


def _distinct(requests: list[tuple[Sets, Int64s]]) -> Sets:
    """Of two sets with one hash, the second is dropped here and requested again."""
    _, first = np.unique(np.concatenate([hashes for _, hashes in requests]), return_index=True)
    return Sets.from_column(
        pl.concat([list_column(*sets) for sets, _ in requests]).rechunk().gather(np.sort(first))
    )


class Splitter:
    """Candidates, ready to be split a range at a time."""

    def __init__(self, data: Transactions, candidates: Candidates, query: RuleQuery) -> None:
        sets = Sets.from_column(candidates.itemsets["items"])
        counts = candidates.itemsets["count"].to_numpy(writable=True)
        distinct = np.flatnonzero(np.bincount(counts))
        self.itemsets = kernel.Itemsets(
            sets,
            counts,
            _ceilings(distinct, 1, query.min_confidence),
            _ceilings(distinct, len(data), query.min_lift),
        )
        self.data, self.query, self.limits = data, query, _limits(query, data.item_count)
        self.longest = int(sets.lengths.max(initial=0))
        self._candidates = candidates
        self._table = _table(data, candidates.subsets, candidates.generator_count)

    def __len__(self) -> int:
        return len(self.itemsets.counts)

    def first(
        self,
        limit: int,
        control: Control,
        places: range | None = None,
        should_pause: Callable[[], bool] = lambda: False,
    ) -> Splits:
        """The rules of the itemsets at these places, or the first `limit` + 1, or those before a pause.

        `control.max_results` bounds the subsets counted.
        """
        work = _Pass(self, range(len(self)) if places is None else places, limit, control.threads)
        subsets, table = self._candidates.subsets, self._table
        budget = _COUNTED_ITEMS_A_ROW * control.max_results
        chunks = dict.fromkeys(range(len(work.made)), _Chunk([], []))
        pending, work.should_pause = list(chunks), should_pause
        while pending:
            # Room grows with the table, so that there are few rounds, and each pays for its new index.
            room = max(_FIRST_ROOM, min(8 * len(table.rows.sets.items), budget) // len(pending))
            outcomes = control.map(partial(work.run, table, room), pending, work.progress)
            chunks.update(zip(pending, outcomes, strict=True))
            work.should_pause = lambda: False
            needed = min(
                int(np.searchsorted(np.cumsum(work.made), limit, side="right")), work.chunk_count - 1
            )
            pending = [number for number in pending if number <= needed and chunks[number].requests]
            if pending:
                sets = _distinct([request for number in pending for request in chunks[number].requests])
                if (budget := budget - len(sets.items)) < 0:
                    raise ResultLimitError(
                        f"Itemsets of up to {self.longest} items split into too many rules. "
                        "Set max_consequent_length or max_length, or raise min_confidence.",
                        reason="too_many_splits",
                        parameters=["max_consequent_length", "max_length", "min_confidence"],
                    )
                counted = {
                    "items": sets.to_column(self.data.item_count),
                    "count": count_itemsets(self.data, sets, control.child()),
                }
                subsets = subsets.vstack(pl.DataFrame(counted)).rechunk()
                table = _table(self.data, subsets, self._candidates.generator_count)
        pieces = [rules for number in range(work.chunk_count) for rules in chunks[number].rules]
        rules = np.concatenate([np.empty((0, 3), np.int32), *pieces])[: limit + 1]
        end = rules[-1, 0] if len(rules) > limit else work.edges[work.chunk_count]
        return Splits(self.itemsets.counts, subsets, rules, int(end))


class _Pass:
    """One range of itemsets, in chunks that the threads take in turn."""

    def __init__(self, splitter: Splitter, places: range, limit: int, threads: int) -> None:
        self.itemsets, self.limits, self.longest = splitter.itemsets, splitter.limits, splitter.longest
        self.limit = limit
        self.chunk_count = min(len(places), max(threads * _CHUNKS_A_THREAD, len(places) // _CHUNK_ITEMSETS))
        self.edges = np.linspace(places.start, places.stop, self.chunk_count + 1).astype(int)
        self.made = np.zeros(self.chunk_count, np.int64)  # rules so far, by chunk
        self.reached = self.edges[:-1].copy()
        self.should_pause: Callable[[], bool] = lambda: False
        self._pausing = threading.Lock()

    def progress(self) -> float:
        return float((self.reached - self.edges[:-1]).sum() / (self.edges[-1] - self.edges[0]))

    def run(self, table: kernel.Table, request_room: int, number: int, flag: Int64s) -> _Chunk:
        """Split one chunk, until it and the chunks before it have passed the limit."""
        chunk = _Chunk([], [])
        with self._pausing:
            if 0 < number < self.chunk_count and self.should_pause():
                self.chunk_count = number
        if number >= self.chunk_count:
            return chunk
        scratch = np.empty(3 * self.longest, np.int64), np.empty(self.longest, np.int32)
        start, end = int(self.edges[number]), int(self.edges[number + 1])
        room, request_room, self.made[number] = _FIRST_ROOM, request_room + self.longest, 0
        while start < end and not flag[0] and (wanted := self.limit + 1 - self.made[: number + 1].sum()) > 0:
            out = _output(min(room, wanted), request_room)
            reached = kernel.split_itemsets(table, self.itemsets, start, end, self.limits, out, scratch, flag)
            rules = out.rules[: 3 * out.used[kernel.RULES]].reshape(-1, 3)
            if requested := out.used[kernel.REQUESTS]:
                offsets = out.requests.offsets[: requested + 1]
                chunk.requests.append(
                    (Sets(offsets, out.requests.items[: offsets[-1]]), out.hashes[:requested])
                )
                if len(rules) < min(room, wanted):
                    end = reached  # either done or out of room for requests
            if len(rules) < wanted:
                rules = rules[: np.searchsorted(rules[:, 0], reached)]  # the last itemset will start again
            if reached == start:
                room *= 4
            chunk.rules.append(rules)
            self.made[number] += len(rules)
            self.reached[number] = start = reached
        return chunk
