"""What sets one group of transactions apart from another.

Both groups are mined together, so which itemsets are tested does not depend on who is in which group, and
Holm's correction for their number is enough.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int64s, Mask, Sets
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns, Provenance
from mining.core.transactions import Transactions
from mining.evidence.effective import Z, holm
from mining.findings.fisher import log_p_values
from mining.findings.options import ContrastOptions
from mining.findings.separation import Comparison, Side
from mining.formats import Data
from mining.itemsets.search import find, find_commonest
from mining.kernels.holders import Holders
from mining.scope.figures import context_columns, undefined_as_null
from mining.scope.where import meeting

_DEFAULT_ROWS = 20_000  # with no threshold; more would cost each of them more evidence than they add
_LOWEST_COUNT = 5


def contrast(data: Data, **keywords: Any) -> Patterns:
    """Itemsets that are commoner or rarer in `group`, or where `target` is, than in the other transactions.

    Productive rows come first, and then the strongest evidence. `count` and `support` are the group's.
    """
    options, control = ContrastOptions.parse(keywords)
    data = options.narrow(data)
    telltales = options.telltales(data.catalogue)
    control.stage(0.05)
    in_group, in_other = _groups(data, options, telltales)
    control.stage(0.03)
    both = data if (in_group | in_other).all() else data.select(np.flatnonzero(in_group | in_other))
    smaller = int(min(in_group.sum(), in_other.sum()))
    family, min_count = _family(both, smaller, options, telltales, control.stage(0.42))
    sets = Sets.from_column(family["items"])
    ours, theirs = (_side(data, chosen, sets, control.stage(0.2)) for chosen in (in_group, in_other))
    control.stage(0.02)
    a, b, n, m = ours.held.counts, theirs.held.counts, len(ours.data), len(theirs.data)
    rate = (a + b) / (n + m)
    inflation = np.maximum(np.maximum(ours.inflation(rate), theirs.inflation(rate)), 1)
    log_p = log_p_values(a, np.full(len(a), n), b, np.full(len(b), m), inflation)
    adjusted = holm(np.exp(log_p))
    significant = adjusted <= options.alpha
    comparison = Comparison(sets, ours, theirs, options.patterns in ("closed", "maximal"))
    weakest = comparison.weakest_items(np.flatnonzero(significant), inflation, control.stage(0.07))
    productive = significant & (holm(weakest) <= options.alpha)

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


def _side(data: Transactions, chosen: Mask, sets: Sets, control: Control) -> Side:
    control.stage(0.25)
    data = data.select(np.flatnonzero(chosen))
    return Side(data, Holders(data).of(sets, control.stage(0.75)))


def _holding_any(data: Transactions, items: tuple[int, ...]) -> Mask:
    holds, cells = np.zeros(len(data), np.bool_), np.flatnonzero(np.isin(data.rows.items, items))
    holds[np.searchsorted(data.rows.offsets, cells, "right") - 1] = True
    return holds


def _other_outcomes(catalogue: Catalogue, telltales: tuple[int, ...]) -> tuple[int, ...]:
    """The other values of the target's column, if a row with none of them has no known outcome.

    That is not so in a dummy-coded table, where such a row has the level that was dropped.
    """
    if not telltales or catalogue.attributes is None:
        return ()
    column = f"{catalogue.attributes[telltales[0]]}="
    return tuple(
        item for item in telltales if item != telltales[0] and catalogue.labels[item].startswith(column)
    )


def _groups(data: Transactions, options: ContrastOptions, telltales: tuple[int, ...]) -> tuple[Mask, Mask]:
    in_group = _holding_any(data, telltales[:1]) if telltales else meeting(data, options.group or (), "group")
    in_other = meeting(data, options.against or (), "against") & ~in_group
    if others := _other_outcomes(data.catalogue, telltales):
        in_other &= _holding_any(data, others)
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
