"""The itemsets that rules are made from, and the supports of their subsets that come cheaply with them.

What the limits on each side rule out is never mined. Supports that are not gathered here are counted later.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from mining.core.arrays import Sets
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.core.query import Query
from mining.core.transactions import Transactions
from mining.evidence.baseline import Baseline
from mining.evidence.strata import strata_of
from mining.itemsets.constraints import Constraints
from mining.itemsets.search import find, tally, with_threshold
from mining.kernels.counting import count_itemsets
from mining.kernels.holders import Holders
from mining.kernels.listings import in_default_order, rows_of
from mining.kernels.set_index import build_index
from mining.rules.options import RuleQuery

_FEW_CONSEQUENTS = 8  # up to this many are each worth a search of their own
_MINED_FOR_ONE_COUNTED = 8  # mining an itemset is this much cheaper than requesting and counting it


@dataclass(frozen=True)
class Candidates:
    """Both frames have the columns `items` and `count`, and no itemset twice."""

    itemsets: pl.DataFrame  # to be split, in the default order
    subsets: pl.DataFrame
    generator_count: int | None = (
        None  # if given, the subsets open with this many generators: all that matter
    )


def _other_items(data: Transactions, allowed: tuple[int, ...], query: Query) -> tuple[int, ...]:
    kept = set(allowed) - set(query.exclude) | set(query.include)
    return tuple(item for item in range(data.item_count) if item not in kept)


def _searches(data: Transactions, query: Query, rules: RuleQuery) -> list[Query]:
    """Searches with no itemset in common, that between them find each one that can give a rule."""
    left, right = rules.antecedent, rules.consequent
    max_length = min(query.max_length, left.max_length + right.max_length)
    query = replace(query, min_length=max(query.min_length, 2), max_length=max_length)
    if rules.basis == "minimal":  # leaving items out would change which sets are closed
        return [replace(query, kind="closed")]
    if left.items and right.items:
        query = replace(query, exclude=_other_items(data, left.items + right.items, query))
    targets = [item for item in right.items or () if item not in query.exclude]
    if not 0 < len(targets) <= _FEW_CONSEQUENTS or set(targets) & set(query.include):
        return [query]
    return [
        replace(
            query, include=tuple(sorted((*query.include, item))), exclude=(*query.exclude, *targets[:place])
        )
        for place, item in enumerate(targets)
    ]


def threshold_for(data: Transactions, query: Query, rules: RuleQuery, itemsets: int, control: Control) -> int:
    """A threshold at which about this many itemsets are candidates, or the query's own."""
    searches = (replace(search, top_k=itemsets) for search in _searches(data, query, rules))
    control = control.child(span=(control.progress, 1), max_results=max(itemsets, control.max_results))
    return max(with_threshold(data, search, control).min_count for search in searches)


def _listed_in(itemsets: pl.DataFrame, other: pl.DataFrame) -> pl.Series:
    index = build_index(Sets.from_column(other["items"]))
    return pl.Series(rows_of(index, Sets.from_column(itemsets["items"])) >= 0)


def searches_for(data: Transactions, query: Query, rules: RuleQuery) -> list[Query]:
    """Those whose results `from_searches` takes."""
    searches = _searches(data, query, rules)
    if rules.basis == "minimal":
        left = rules.antecedent
        antecedents = Query(
            "generators",
            query.min_count,
            max_length=min(left.max_length, searches[0].max_length - 1),
            exclude=_other_items(data, left.items, query) if left.items else query.exclude,
        )
        return [*searches, antecedents]
    return searches if searches[0].include else [replace(searches[0], min_length=1)]


def from_searches(found: list[pl.DataFrame], query: Query, rules: RuleQuery) -> Candidates:
    if rules.basis == "minimal":
        closed, generators = found
        subsets = pl.concat([generators, closed.filter(~_listed_in(closed, generators))], rechunk=True)
        return Candidates(closed, subsets, generators.height)
    subsets = itemsets = pl.concat(found, rechunk=True)
    if len(found) > 1:
        itemsets = in_default_order(subsets)
    if query.min_length > 2:  # an itemset of one item gives no rule, so it need not be copied out
        itemsets = itemsets.filter(pl.col("items").list.len() >= query.min_length)
    return Candidates(itemsets, subsets)


def mined(data: Transactions, query: Query, rules: RuleQuery, control: Control) -> Candidates:
    searches = searches_for(data, query, rules)
    found: list[pl.DataFrame] = []
    for done, each in enumerate(searches):
        stage = control.child(span=(done / len(searches), (done + 1) / len(searches)))
        found.append(find(data, each, stage).frame)
        if rules.basis != "minimal":
            control.check_size(sum(map(len, found)))
    return from_searches(found, query, rules)


def _productive(test: Patterns, data: Transactions, control: Control) -> pl.Series:
    if "productive" in test.frame:
        return test.frame["productive"]
    # A test stored by 0.1.0 does not say.
    sets, independent = Sets.from_column(test.frame["items"]), test.details["null_model"] == "columns"
    baseline = Baseline(data, strata_of(data), control, independent)
    return pl.Series(
        baseline.productive(sets, Holders(data).of(sets, control), test.details["alpha"], control)
    )


def source_itemsets(source: Patterns, data: Transactions, control: Control) -> pl.DataFrame:
    """The itemsets of a result on this dataset; of a test, only the significant and productive ones."""
    dropped = source.details.get("shared_transaction_count", 0)
    if source.transaction_count + dropped != len(data) or not source.catalogue.labels.equals(
        data.catalogue.labels
    ):
        raise InvalidParameterError(
            "The source is a result on another dataset. Make the rules there, then recount them here.",
            reason="source_elsewhere",
        )
    frame = source.frame
    if source.kind == "significance":
        frame = frame.filter("significant", _productive(source, data, control))
    counts = frame["count"]
    if counts.has_nulls() or dropped:
        counts = pl.Series(count_itemsets(data, Sets.from_column(frame["items"]), control))
    return in_default_order(frame.select("items", count=counts.cast(pl.Int64)))


def _holding(sets: Sets, items: tuple[int, ...]) -> pl.Series:
    """How many of these items each set holds."""
    return pl.Series(sets.sums(np.isin(sets.items, items)) if items else [0])


def selected(
    data: Transactions,
    source: Patterns,
    itemsets: pl.DataFrame,
    query: Query,
    rules: RuleQuery,
    control: Control,
) -> Candidates:
    """Those of a source's itemsets that the query allows."""
    search = _searches(data, query, rules)[0]
    sets = Sets.from_column(itemsets["items"])
    chosen = itemsets.filter(
        pl.col("count") >= query.min_count,
        pl.col("items").list.len().is_between(search.min_length, search.max_length),
        _holding(sets, query.include) == len(query.include),
        _holding(sets, query.exclude) == 0,
    )
    if query.is_constrained:
        chosen = chosen.filter(
            Constraints(data, query).met_by(Sets.from_column(chosen["items"]), control.child())
        )
    if chosen.is_empty():
        return Candidates(chosen, chosen)
    sets = Sets.from_column(chosen["items"])
    around = Query("frequent", chosen["count"][-1], max_length=int(np.diff(sets.offsets).max()))
    if rules.basis == "minimal" and source.kind not in ("closed", "maximal"):
        excluded = {*query.exclude, *data.catalogue.resolve(source.details.get("exclude_items", ()))}
        closed = find(data, replace(around, kind="closed", exclude=tuple(sorted(excluded))), control.child())
        chosen = chosen.filter(_listed_in(chosen, closed.frame))

    # Where every subset can be mined at little more cost, that beats counting them as they are needed.
    unused = np.flatnonzero(np.bincount(sets.items, minlength=data.item_count) == 0)
    around = replace(around, exclude=tuple(unused.tolist()))
    affordable = min(_MINED_FOR_ONE_COUNTED * len(sets.items), control.max_results)
    if tally(data, around, control.child(), affordable) <= affordable:
        return Candidates(chosen, find(data, around, control).frame)
    return Candidates(chosen, itemsets)
