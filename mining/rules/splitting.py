"""Run the rule kernel on all threads, counting the supports that it asks for until it asks for none."""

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
_FIRST_ROOM = 1 << 18  # rules, or requested items, that one call of the kernel may write
_COUNTED_ITEMS_A_ROW = 8  # with max_results, bounds the memory of subsets counted on request
_BASES = {"all": kernel.ALL, "minimal": kernel.MINIMAL, "productive": kernel.PRODUCTIVE}


@dataclass(frozen=True)
class Splits:
    """Rules in the default order."""

    itemset_counts: Int64s
    subsets: pl.DataFrame
    rules: Int32s  # a row a rule: the place of its itemset, and of its two sides among the subsets

    def count_of_rule(self, place: int) -> int:
        return int(self.itemset_counts[self.rules[place, 0]])

    def to_frame(self, control: Control) -> pl.DataFrame:
        left, right = control.each(lambda side: self.subsets[self.rules[:, side]], (1, 2))
        return pl.DataFrame(
            {
                "antecedent": left["items"],
                "consequent": right["items"],
                "count": self.itemset_counts[self.rules[:, 0]],
                "antecedent_count": left["count"],
                "consequent_count": right["count"],
            }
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


class _Splitter:
    def __init__(
        self, data: Transactions, candidates: Candidates, query: RuleQuery, limit: int, threads: int
    ) -> None:
        sets, counts = (
            Sets.from_column(candidates.itemsets["items"]),
            candidates.itemsets["count"].to_numpy(writable=True),
        )
        distinct = np.flatnonzero(np.bincount(counts))
        self.itemsets = kernel.Itemsets(
            sets,
            counts,
            _ceilings(distinct, 1, query.min_confidence),
            _ceilings(distinct, len(data), query.min_lift),
        )
        self.limits = _limits(query, data.item_count)
        self.limit = limit
        self.longest = int(np.diff(sets.offsets).max(initial=0))
        self.edges = np.linspace(0, len(counts), min(len(counts), threads * _CHUNKS_A_THREAD) + 1).astype(int)
        self.made = np.zeros(len(self.edges) - 1, np.int64)  # rules so far, by chunk
        self.reached = self.edges[:-1].copy()

    def progress(self) -> float:
        return float((self.reached - self.edges[:-1]).sum() / self.edges[-1])

    def run(self, table: kernel.Table, request_room: int, number: int, flag: Int64s) -> _Chunk:
        """Split one chunk, until it and the chunks before it have passed the limit."""
        chunk = _Chunk([], [])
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


def first_rules(
    data: Transactions, candidates: Candidates, query: RuleQuery, limit: int, control: Control
) -> Splits:
    """All the rules, or the first `limit` + 1 of them. `control.max_results` bounds the subsets counted."""
    splitter = _Splitter(data, candidates, query, limit, control.threads)
    subsets, budget = candidates.subsets, _COUNTED_ITEMS_A_ROW * control.max_results
    chunks = dict.fromkeys(range(len(splitter.made)), _Chunk([], []))
    pending = list(chunks)
    while pending:
        table = _table(data, subsets, candidates.generator_count)
        # Room grows with the table, so that there are few rounds, and each pays for its new index.
        room = max(_FIRST_ROOM, min(8 * len(table.rows.sets.items), budget) // len(pending))
        outcomes = control.map(partial(splitter.run, table, room), pending, splitter.progress)
        chunks.update(zip(pending, outcomes, strict=True))
        needed = np.searchsorted(np.cumsum(splitter.made), limit, side="right")
        pending = [number for number in pending if number <= needed and chunks[number].requests]
        if pending:
            sets = _distinct([request for number in pending for request in chunks[number].requests])
            budget -= len(sets.items)
            if budget < 0:
                raise ResultLimitError(
                    f"Itemsets of up to {splitter.longest} items split into too many rules. "
                    "Set max_consequent_length or max_length, or raise min_confidence.",
                    reason="too_many_splits",
                    parameters=["max_consequent_length", "max_length", "min_confidence"],
                )
            counted = {
                "items": sets.to_column(data.item_count),
                "count": count_itemsets(data, sets, control.child()),
            }
            subsets = subsets.vstack(pl.DataFrame(counted)).rechunk()
    pieces = [rules for chunk in chunks.values() for rules in chunk.rules]
    rules = np.concatenate([np.empty((0, 3), np.int32), *pieces])[: limit + 1]
    return Splits(splitter.itemsets.counts, subsets, rules)
