"""What sets one group of transactions apart from another.

Both groups are mined together, so which itemsets are tested does not depend on who is in which group, and
Holm's correction for their number is enough.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int64s, Mask, Sets, offsets_of
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns, Provenance
from mining.core.transactions import Transactions
from mining.evidence.effective import Z, holm
from mining.findings.fisher import log_p_values
from mining.findings.options import ContrastOptions
from mining.formats import Data
from mining.itemsets.search import find, find_commonest
from mining.kernels.counting import count_itemsets
from mining.kernels.holders import Holders, Holdings
from mining.kernels.listings import distinct_sets
from mining.scope.figures import context_columns, undefined_as_null
from mining.scope.where import meeting

_DEFAULT_ROWS = 20_000  # with no threshold; more would cost each of them more evidence than they add
_LOWEST_COUNT = 5
_CELLS_AT_ONCE = 4_000_000


class _Side(NamedTuple):
    data: Transactions
    held: Holdings

    def inflation(self, rate: Floats) -> Floats:
        """The squared residuals of customers over those of transactions, around a rate that both sides share.

        It is Kish's figure for a rare itemset, but also allows for a regular customer who never buys it.
        """
        held, visits = self.held, np.bincount(self.data.customer_numbers)
        by_customer = held.squares - 2 * rate * held.products + rate**2 * float(visits @ visits)
        by_transaction = held.counts - 2 * rate * held.counts + rate**2 * float(len(self.data))
        return np.divide(by_customer, by_transaction, out=np.ones(len(rate)), where=by_transaction > 1e-9)


def contrast(data: Data, **keywords: Any) -> Patterns:
    """Itemsets that are commoner or rarer in `group`, or where `target` is, than in the other transactions.

    Productive rows come first, and then the strongest evidence. `count` and `support` are the group's.
    """
    options, control = ContrastOptions.parse(keywords)
    data = options.narrow(data)
    telltales = options.telltales(data.catalogue)
    in_group, in_other = _groups(data, options, telltales)
    both = data if (in_group | in_other).all() else data.select(np.flatnonzero(in_group | in_other))
    family, min_count = _family(
        both, int(min(in_group.sum(), in_other.sum())), options, telltales, control.child(span=(0, 0.4))
    )
    sets = Sets.from_column(family["items"])
    ours, theirs = (
        _Side(side, Holders(side).of(sets, control.child(span=span)))
        for chosen, span in ((in_group, (0.4, 0.5)), (in_other, (0.5, 0.6)))
        for side in [data.select(np.flatnonzero(chosen))]
    )
    a, b, n, m = ours.held.counts, theirs.held.counts, len(ours.data), len(theirs.data)
    rate = (a + b) / (n + m)
    inflation = np.maximum(np.maximum(ours.inflation(rate), theirs.inflation(rate)), 1)
    log_p = log_p_values(a, np.full(len(a), n), b, np.full(len(b), m), inflation)
    adjusted = holm(np.exp(log_p))
    significant = adjusted <= options.alpha
    productive = _productive(
        sets, (ours, theirs), inflation, significant, options, control.child(span=(0.6, 1))
    )

    frame = family.select("items", count=a, other_count=b).with_columns(
        *undefined_as_null(
            other_support=b / m,
            **_ratios(a, n, b, m, inflation),
            share=a / (a + b),
            p_value=np.exp(log_p),
            adjusted_p_value=adjusted,
        ),
        significant=significant,
        productive=productive,
    )
    if options.with_context:
        frame = frame.with_columns(context_columns(ours.held, data.context))
    details = {
        **options.limits(data.catalogue).details(data.catalogue),
        **options.model_dump(include={"group", "against", "patterns", "alpha"}, exclude_none=True),
        **({"target": data.catalogue.labels[telltales[0]]} if telltales else {}),
        **options.scope_details,
        "kind": "contrast",
        "min_count": min_count,
        "other_transaction_count": m,
        "significant_count": int(significant.sum()),
        "productive_count": int(productive.sum()),
    }
    control.report(1)
    return Patterns(
        frame[np.lexsort((log_p, ~productive))], data.catalogue, n, details, "contrast", Provenance(both)
    )


def _groups(data: Transactions, options: ContrastOptions, telltales: tuple[int, ...]) -> tuple[Mask, Mask]:
    if telltales:
        in_group = data.rows.sums(data.rows.items == telltales[0]) > 0
    else:
        in_group = meeting(data, options.group or (), "group")
    in_other = meeting(data, options.against or (), "against") & ~in_group
    if not in_group.any():
        raise InvalidParameterError(
            f"No transaction is in the group: {', '.join(options.group or [options.target or ''])[:500]}.",
            reason="empty_group",
            parameters=["group" if options.group else "target"],
        )
    if not in_other.any():
        wanted = (
            f" meets against: {', '.join(options.against)[:500]}"
            if options.against
            else " is left to compare it with"
        )
        raise InvalidParameterError(
            f"No transaction outside the group{wanted}.",
            reason="empty_other_side",
            parameters=["against" if options.against else "group" if options.group else "target"],
        )
    return in_group, in_other


def _family(
    both: Transactions, smaller: int, options: ContrastOptions, telltales: tuple[int, ...], control: Control
) -> tuple[pl.DataFrame, int]:
    """The itemsets to test, and their threshold. Of the groups, it knows only the size of the `smaller`."""
    query = options.query(both, options.patterns)
    everywhere = set(np.flatnonzero(both.item_counts == len(both)).tolist()) - set(query.include)
    query = replace(query, exclude=tuple(sorted(everywhere.union(query.exclude, telltales))))
    if options.top_k or options.threshold(len(both)):
        found = find(both, query, control)
        return found.frame, found.details["min_count"]
    query = replace(query, min_count=min(_LOWEST_COUNT, len(both) // 10 + 1))
    found = find_commonest(min(_DEFAULT_ROWS, control.max_results), both, query, control)
    # Leave out what is too rare to be significant even if it were all in the smaller group (Tarone).
    counts, min_count = found.frame["count"].to_numpy(), found.details["min_count"]
    while (
        min_count < smaller
        and (smaller / len(both)) ** min_count * np.sum(counts >= min_count) > options.alpha
    ):
        min_count += 1
    return found.frame.filter(counts >= min_count), min_count


@np.errstate(all="ignore")
def _ratios(a: Int64s, n: int, b: Int64s, m: int, inflation: Floats) -> dict[str, Floats]:
    """The ratio of the supports, with Katz's 95% interval. Half a transaction stands in for none."""
    x, y = np.maximum(a, inflation / 2), np.maximum(b, inflation / 2)
    middle, spread = (
        (x / n) / (y / m),
        np.exp(Z * np.sqrt(inflation * (1 / x - 1 / n + 1 / y - 1 / m).clip(0))),
    )
    ratio = (a / n) / (b / m)
    return {
        "ratio": ratio,
        "ratio_lower": np.minimum(middle / spread, ratio),
        "ratio_upper": np.maximum(middle * spread, ratio),
    }


def _productive(
    sets: Sets,
    sides: tuple[_Side, _Side],
    inflation: Floats,
    significant: Mask,
    options: ContrastOptions,
    control: Control,
) -> Mask:
    """Whether each item of a set, among the holders of the others, tells the groups apart the same way."""
    p_values, numbers = np.ones(len(significant)), np.flatnonzero(significant)
    batches = np.array_split(numbers, int(np.sum(sets.lengths[numbers] ** 2)) // _CELLS_AT_ONCE + 1)
    for done, some in enumerate(batches if len(numbers) else (), 1):
        a, b = (side.held.counts[some] for side in sides)
        chosen = sets.select(some)
        if options.patterns in ("closed", "maximal"):
            chosen = _generators(chosen, a + b, sides, control)
        owners = chosen.owners()
        wider_a, wider_b = _counts(_each_without_one(chosen), sides, control)
        log_p = log_p_values(a[owners], wider_a, b[owners], wider_b, inflation[some][owners])
        direction = np.sign(a * len(sides[1].data) - b * len(sides[0].data))
        log_p[np.sign(a[owners] * wider_b - b[owners] * wider_a) != direction[owners]] = 0
        p_values[some] = np.exp(np.maximum.reduceat(log_p, chosen.offsets[:-1]))
        control.report(done / len(batches))
    return significant & (holm(p_values) <= options.alpha)


def _counts(sets: Sets, sides: tuple[_Side, _Side], control: Control) -> list[Int64s]:
    distinct, places = distinct_sets(sets)
    return [count_itemsets(side.data, distinct, control.child())[places] for side in sides]


def _without(sets: Sets, positions: Int64s) -> Sets:
    """Each set without the item at one position."""
    return Sets(offsets_of(sets.lengths - 1), np.delete(sets.items, sets.offsets[:-1] + positions))


def _each_without_one(sets: Sets) -> Sets:
    """For each entry of `items`, the rest of its set."""
    owners = sets.owners()
    return _without(sets.select(owners), np.arange(len(owners)) - sets.offsets[owners])


def _generators(sets: Sets, counts: Int64s, sides: tuple[_Side, _Side], control: Control) -> Sets:
    """Without items that come with the others anyway, which are neither for nor against a closed set.

    The commonest are tried first.
    """
    commonness = sides[0].data.item_counts + sides[1].data.item_counts
    sets = Sets(sets.offsets, sets.items[np.lexsort((-commonness[sets.items], sets.owners()))])
    tried = np.zeros(len(counts), np.int64)  # how many leading items have to stay
    while len(open_sets := np.flatnonzero((tried < sets.lengths) & (sets.lengths > 1))):
        ours, theirs = _counts(_without(sets.select(open_sets), tried[open_sets]), sides, control)
        is_spare = ours + theirs == counts[open_sets]
        spare, lengths = open_sets[is_spare], sets.lengths
        lengths[spare] -= 1
        sets = Sets(offsets_of(lengths), np.delete(sets.items, sets.offsets[spare] + tried[spare]))
        tried[open_sets[~is_spare]] += 1
    return sets
