"""Making rules for a while, in bounded memory, as `mining.itemsets.shifts` does for itemsets.

The candidates are the children of one root, so the position of the last is (-1,).
"""

import time
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from mining.core.arrays import item_dtype
from mining.core.control import Control
from mining.itemsets.shifts import Handover, Shift
from mining.itemsets.spans import WHOLE, Span
from mining.rules.splitting import Splitter, too_many_rules

# Counting the subsets that a window asks for cannot pause, and each window counts its own.
_WINDOWS, _SMALLEST_WINDOW = 16, 250_000
_RULE_BYTES = 64  # beside its items: its three places, its counts and its offsets


def split_shift(
    splitter: Splitter, spans: Sequence[Span], shift: Shift, control: Control, limit: int, itemset_limit: int
) -> Handover:
    """Past the limit, it spills the first `limit` + 1 rules and leaves nothing to do."""
    size, started = len(splitter), time.monotonic()
    item_bytes = item_dtype(splitter.data.item_count).itemsize
    fitting = room = shift.buffer_bytes // (_RULE_BYTES + splitter.longest * item_bytes) + 1
    rest, found, window = list(spans), 0, max(size // _WINDOWS, _SMALLEST_WINDOW)
    held: list[pl.DataFrame] = []  # from the very first rule on, while they may yet be the whole result
    may_hold = rest == [WHOLE]

    def is_over() -> bool:
        return shift.is_over(time.monotonic() - started)

    while rest and found <= limit:
        start, end = size + rest[0].start[0] if rest[0].start else 0, size + rest[0].end[0]
        places = range(start, min(start + window, end))
        stage = control.child(
            span=(start / (size or 1), places.stop / (size or 1)), max_results=itemset_limit
        )
        splits = splitter.first(min(room, limit - found), stage, places, is_over)
        rules = splits.rules
        if found + len(rules) <= limit:
            rules = rules[: rules[:, 0].searchsorted(splits.end)]
        elif may_hold:
            highest = held[0]["count"][0] if found else splits.count_of_rule(0)
            raise too_many_rules(
                highest, splits.count_of_rule(-1), splitter.query, len(splitter.data), control
            )
        found += len(rules)
        may_hold &= found <= fitting
        for first in range(0, max(len(rules), not found and splits.end == size), fitting):
            run = replace(splits, rules=rules[first : first + fitting]).to_frame(control)
            if may_hold:
                held.append(run)
            else:
                shift.spill((start - size, first), run)
        if held and not may_hold:
            shift.spill((), pl.concat(held, rechunk=False))
            held = []
        if splits.end == start < end:  # one itemset has more rules than fit, and they are made together
            room *= 4
            continue
        rest[:1], room = [Span((splits.end - size,), rest[0].end)] * (splits.end < end), fitting
        if rest and is_over():
            break
    if may_hold and not rest:
        return Handover([], found, pl.concat(held, rechunk=False))
    if held:
        shift.spill((), pl.concat(held, rechunk=False))
    return Handover(rest if found <= limit else [], found)
