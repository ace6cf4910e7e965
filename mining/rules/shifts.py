"""Making rules for a while, in bounded memory, as `mining.itemsets.shifts` does for itemsets.

The candidates are the children of one root, so the position of the last is (-1,).
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from mining.core.arrays import item_dtype
from mining.core.control import Control
from mining.itemsets.shifts import Handover, Shift
from mining.itemsets.spans import WHOLE, Span
from mining.rules.splitting import Splitter, too_many_rules

_RULE_BYTES = 64  # beside its items: its three places, its counts and its offsets


def split_shift(
    splitter: Splitter, spans: Sequence[Span], shift: Shift, control: Control, limit: int, itemset_limit: int
) -> Handover:
    """Past the limit, it spills the first `limit` + 1 rules and leaves nothing to do."""
    size, started = len(splitter), time.monotonic()
    item_bytes = item_dtype(splitter.data.item_count).itemsize
    fitting = room = shift.buffer_bytes // (_RULE_BYTES + splitter.longest * item_bytes) + 1
    rest, found = list(spans), 0

    def is_over() -> bool:
        return shift.is_over(time.monotonic() - started)

    while rest and found <= limit:
        span, most = rest[0], min(room, limit - found)
        places = range(size + span.start[0] if span.start else 0, size + span.end[0])
        splits = splitter.first(most, control.child(span=(0, 1), max_results=itemset_limit), places, is_over)
        if span == WHOLE and len(splits.rules) > limit:
            counts = splits.count_of_rule(0), splits.count_of_rule(-1)
            raise too_many_rules(*counts, splitter.query, len(splitter.data), control)
        if span == WHOLE and splits.end == size:
            return Handover([], len(splits.rules), splits.to_frame(control))
        rules = splits.rules
        if found + len(rules) <= limit:
            rules = rules[: rules[:, 0].searchsorted(splits.end)]
        for start in range(0, len(rules), fitting):
            run = replace(splits, rules=rules[start : start + fitting])
            shift.spill((places.start - size, start), run.to_frame(control))
        found += len(rules)
        if splits.end == places.start:  # one itemset has more rules than fit, and they are made together
            room *= 4
            continue
        rest[:1], room = [Span((splits.end - size,), span.end)] * (splits.end < places.stop), fitting
        if is_over():
            break
    return Handover(rest if found <= limit else [], found)
