"""Summaries by compression: grow a code table from unions of entries that are used together (Slim).

After Smets and Vreeken, "Slim: directly mining descriptive patterns". Slim ranks the unions afresh after
each one that it keeps. Here a ranking lasts until the trials have cost about as much as it did.
"""

import heapq
import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from mining.core.arrays import Int32s, Int64s, offsets_of
from mining.core.control import Control
from mining.core.errors import TimeLimitError
from mining.core.transactions import Transactions
from mining.kernels.jit import kernel
from mining.kernels.machine import pointer, prefetch, stopped
from mining.summaries.code_table import CodeTable, Cover, bits_with_items_alone, entry_bits
from mining.summaries.columns import ROWS_AHEAD, Columns, columns_of
from mining.summaries.shortlist import Shortlist, admit, best_pairs
from mining.summaries.summary import Brief, Itemset, Stop, Summary, next_step

_UNIONS = 1000  # ranked at a time, besides those already turned down
_SPARE = 100  # entries beyond max_patterns: long itemsets are built from short ones, which then go
_ROWS_A_BATCH = 1 << 17
_STALE = 0.9  # an estimate is out of date once one of its entries keeps less than this share of its usage
_ROUNDING = 1e-6  # bits
_SEARCH_SHARE = 0.6  # of the time limit and the progress; the rest is for putting the table in order
_COLUMNS_SHARE = 0.05  # of the progress


class _Uses(NamedTuple):
    entries: Int32s  # those that each row uses, row after row
    row_starts: Int64s  # for each use, grouped by entry: where its row starts in `entries`
    first: Int64s  # where each entry's group starts, and where the last one ends


@kernel
def _list_uses(cover: Cover, first: int, last: int, uses: _Uses, size: int, ends: Int64s) -> tuple[int, int]:
    """Add these rows' uses to the `size` before them. Returns the new size, and the pairs within rows."""
    pairs = 0
    for row in range(first, last):
        start = size
        for cell in range(cover.rows.offsets[row], cover.rows.offsets[row + 1]):
            entry = cover.owners[cell]
            if cover.entries.items[cover.entries.offsets[entry]] == cover.rows.items[cell]:
                uses.entries[size], uses.row_starts[ends[entry]] = entry, start
                pairs, size = pairs + size - start, size + 1
                ends[entry] += 1
    return size, pairs


@kernel
def _rank_unions(
    cover: Cover, uses: _Uses, limits: tuple[int, int], share: int, shares: int, best: Shortlist, flag: Int64s
) -> None:
    """Shortlist pairs of entries by the bits saved if their union took just the rows that they share."""
    (min_count, max_length), usage, spelling = limits, cover.usage, cover.spelling
    starts, used_with = cover.entries.offsets, pointer(uses.entries, 0)
    together, seen = np.zeros(len(usage), np.int64), np.zeros(len(usage) + 1, np.int64)
    total, used = len(uses.entries), 0
    for count in usage:
        used += count > 0
    whole = (total + used) * math.log2(total)
    for x in range(share, len(usage), shares):
        if usage[x] < min_count or stopped(flag):
            continue
        partners = 0
        for position in range(uses.first[x], uses.first[x + 1]):
            prefetch(pointer(used_with, uses.row_starts[min(position + ROWS_AHEAD, total - 1)]))
            use = uses.row_starts[position]
            while used_with[use] != x:  # those before x in the row, so that a pair is met once
                seen[partners] = y = used_with[use]
                partners += together[y] == 0
                together[y] += 1
                use += 1
        before = whole + entry_bits(usage[x], spelling[x])
        for y in seen[:partners]:
            z, together[y] = together[y], 0
            if z >= min_count and starts[x + 1] - starts[x] + starts[y + 1] - starts[y] <= max_length:
                saved = before + entry_bits(usage[y], spelling[y]) - entry_bits(z, spelling[x] + spelling[y])
                saved -= entry_bits(usage[x] - z, spelling[x]) + entry_bits(usage[y] - z, spelling[y])
                saved -= (total - z + used + 1 - (usage[x] == z) - (usage[y] == z)) * math.log2(total - z)
                if saved > best.scores[0]:
                    admit(best, saved, x, y, z)


def _unions(table: CodeTable, brief: Brief, size: int, control: Control) -> tuple[list[tuple[int, int]], int]:
    """The most promising pairs of entries, and the effort of finding them."""
    cover, limits = table.cover, (brief.min_count, brief.max_length)
    uses = _Uses(np.empty(table.total, np.int32), np.empty(table.total, np.int64), offsets_of(cover.usage))
    ends, listed, effort = uses.first.copy(), 0, len(cover.owners)
    for rows in control.stage(0.4).batches(len(cover.rows.offsets) - 1, _ROWS_A_BATCH):
        listed, pairs = _list_uses(cover, rows.start, rows.stop, uses, listed, ends)
        effort += pairs
    best = best_pairs(size, len(cover.owners), partial(_rank_unions, cover, uses, limits), control.stage(0.6))
    return [(pair.first, pair.second) for pair in best], effort


def _prune(table: CodeTable, before: Int64s, control: Control) -> None:
    """Try to do without each itemset that is used less than `before`, the least used first."""
    before = np.append(before, 0)
    while len(fallen := table.cover.order[(table.cover.usage < before)[table.cover.order]]):
        for entry in fallen[np.argsort(table.cover.usage[fallen], kind="stable")].tolist():
            control.check()
            before[entry] = table.cover.usage[entry]
            table.remove(entry, -_ROUNDING / 2)


def _search(table: CodeTable, brief: Brief, control: Control) -> Stop:
    turned_down: set[tuple[int, int]] = set()
    room, bits_at_last_sweep = brief.max_patterns + _SPARE, table.bits
    while True:
        ranked, effort = _unions(
            table, brief, _UNIONS + len(turned_down), next_step(control, room - len(table))
        )
        unions = [pair for pair in ranked if pair not in turned_down]
        if not unions:
            if table.bits == bits_at_last_sweep:
                return "no_improvement"
            turned_down, bits_at_last_sweep = set(), table.bits  # they may help the table as it is now
        ranked_at, deadline = table.cover.usage, table.effort + effort
        for x, y in unions:
            control.check()
            usage = table.cover.usage
            if usage[x] < ranked_at[x] * _STALE or usage[y] < ranked_at[y] * _STALE:
                continue
            turned_down.add((x, y))
            if table.add(tuple(sorted(table.itemsets[x] + table.itemsets[y])), _ROUNDING) > _ROUNDING:
                _prune(table, usage, control)
                control.report(len(table) / room)
                if len(table) >= room:
                    return "max_patterns"
                if table.effort > deadline:
                    break


def _best_first(
    table: CodeTable, itemsets: list[Itemset], control: Control
) -> Iterator[tuple[Itemset, float]]:
    """Fill a table with those itemsets that save bits, each time with the one that saves most.

    Savings mostly fall as the table grows, so an itemset is measured again only when it reaches the front.
    """
    while itemsets:
        queue, useless = [(-math.inf, itemset) for itemset in sorted(itemsets)], []
        while queue:
            control.stage(1 / (2 * len(queue) + 1), of_rest=True)  # most are measured twice
            _, itemset = heapq.heappop(queue)
            to_beat = max(-queue[0][0] if queue else 0, _ROUNDING) - _ROUNDING / 2
            saved = table.add(itemset, to_beat)
            if saved > to_beat:
                yield itemset, saved
            elif saved > _ROUNDING:
                heapq.heappush(queue, (-saved, itemset))
            else:
                useless.append(itemset)
        itemsets = useless if len(useless) < len(itemsets) else []


def _worth_keeping(
    data: Transactions, columns: Columns, brief: Brief, control: Control
) -> tuple[list[Itemset], Stop]:
    table = CodeTable(data, columns)
    seconds = max(control.seconds_left * _SEARCH_SHARE, _ROUNDING)
    try:
        stop = _search(table, brief, control.child(span=(0, 1), time_limit=seconds))
    except TimeLimitError:
        stop = "time_limit"
    return [table.itemsets[entry] for entry in table.cover.order], stop


def summarize_by_compression(data: Transactions, brief: Brief, control: Control) -> Summary:
    summary, table = Summary(bits_with_items_alone(data)), None
    try:
        columns = columns_of(data, control.stage(_COLUMNS_SHARE))
        found, summary.stopped_because = _worth_keeping(data, columns, brief, control.stage(_SEARCH_SHARE))
        ordering, table = control.stage(1), CodeTable(data, columns)
        for itemset, saved in islice(_best_first(table, found, ordering), brief.max_patterns):
            summary.add(itemset, table.counts[-1], saved)
        if len(found) > len(table) == brief.max_patterns and summary.stopped_because == "no_improvement":
            summary.stopped_because = "max_patterns"
    except TimeLimitError:
        summary.stopped_because = "time_limit"
    usage = np.empty(0, np.int64) if table is None else table.cover.usage[data.item_count :]
    summary.columns["usage"] = usage
    return summary
