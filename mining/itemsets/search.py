"""Finding and counting itemsets: the public functions, and the choice of algorithm."""

from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Int64s, item_dtype, list_column
from mining.core.control import Control
from mining.core.patterns import Patterns, Provenance
from mining.core.query import Kind, Query
from mining.core.transactions import Transactions
from mining.formats import Data
from mining.itemsets import depth_first, levelwise, pruned
from mining.itemsets.constraints import Constraints
from mining.itemsets.options import ItemsetOptions
from mining.itemsets.output import Consumer, Output
from mining.itemsets.start import start_from
from mining.itemsets.thresholds import result_limit_error, threshold_for_top
from mining.kernels.ordering import arrange
from mining.scope.figures import finished, search_stage

_SEARCH_SHARE = 0.9  # of the progress; ordering the rows is the rest
_THRESHOLD_SHARE = 0.6  # where `top_k` has to be turned into one


def mine(data: Data, kind: Kind = "frequent", **keywords: Any) -> Patterns:
    """All itemsets of a kind, by falling count and then rising length."""
    options, control = ItemsetOptions.parse(keywords | {"kind": kind})
    data = options.narrow(data)
    found = find(data, options.query(data, kind, options.algorithm), search_stage(options, control))
    return finished(found, options, control)


def count(data: Data, kind: Kind = "frequent", **keywords: Any) -> int:
    """How many rows `mine` would give. Nothing is kept, so `max_results` does not apply."""
    options, control = ItemsetOptions.parse(keywords | {"kind": kind})
    data = options.narrow(data)
    return tally(data, with_threshold(data, options.query(data, kind, options.algorithm), control), control)


def with_threshold(data: Transactions, query: Query, control: Control) -> Query:
    """The query with its `top_k`, if any, turned into a `min_count`."""
    if query.top_k is None:
        return query
    plain = replace(query, top_k=None)

    def counts_at(min_count: int, limit: int) -> Int64s | None:
        found = [np.empty(0, np.int64)]
        guess = replace(plain, min_count=min_count)
        # How many guesses it takes is not known, so each has a share of the progress that is left.
        span = control.progress, (1 + 3 * control.progress) / 4
        output = Output(
            data, guess, control.child(span=span), limit=limit, consume=lambda _, counts: found.append(counts)
        )
        _search(output)
        output.control.report(1)
        return None if output.is_past_limit else np.concatenate(found)

    return replace(
        plain,
        min_count=threshold_for_top(counts_at, query.top_k, query.min_count, _highest_count(data, query)),
    )


def as_deep_as(rows: int, data: Transactions, query: Query, control: Control) -> Query:
    """The query at the lowest threshold, down to its own, that gives at most this many rows."""
    too_low = with_threshold(data, replace(query, min_count=query.min_count - 1, top_k=rows + 1), control)
    return replace(too_low, min_count=too_low.min_count + 1)


def find(data: Transactions, query: Query, control: Control) -> Patterns:
    start = _THRESHOLD_SHARE * (query.top_k is not None)
    query = with_threshold(data, query, control.child(span=(0, start)))
    output = Output(
        data, query, control.child(span=(start, _SEARCH_SHARE)), limit=control.max_results, keep=True
    )
    _search(output)
    if output.is_past_limit:
        output.journals.clear()
        raise result_limit_error(
            lambda min_count, limit, control: tally(
                data, replace(query, min_count=min_count), control, limit
            ),
            query.min_count,
            _highest_count(data, query),
            len(data),
            control,
        )
    has_bounds = query.kind == "non_derivable"
    rows = arrange(output.journals, len(data), item_dtype(data.item_count), control, has_bounds)
    columns: dict[str, Any] = {"items": list_column(rows.offsets, rows.items), "count": rows.counts}
    if has_bounds:
        columns["lower_bound"], columns["upper_bound"] = rows.notes
    details = query.details(data.catalogue)
    if output.rows == 0:
        details["highest_item_count"] = data.highest_count(query.exclude)
    control.report(1)
    return Patterns(pl.DataFrame(columns), data.catalogue, len(data), details, query.kind, Provenance(data))


def tally(data: Transactions, query: Query, control: Control, limit: int | None = None) -> int:
    """The number of rows at a fixed threshold, or some number above `limit` if there are more than that."""
    output = Output(data, query, control, limit=limit)
    _search(output)
    return output.rows


def stream(data: Transactions, query: Query, control: Control, consume: Consumer) -> None:
    """Call `consume(sets, counts)` with batches of rows, in no order and from several threads at once."""
    _search(Output(data, query, control, consume=consume))


def _search(output: Output) -> None:
    query = output.query
    if query.kind != "maximal":  # those change with the threshold
        output.query = query = replace(query, min_count=max(query.min_count, query.min_customers))
    if query.is_constrained:
        if query.kind == "frequent" and query.algorithm == "auto":
            pruned.search(output)
            return
        output.sieve = Constraints(output.data, query).sift
    if query.kind in ("non_derivable", "disjunction_free"):
        levelwise.search(output)
    elif start := start_from(output.data, query, output.control):
        if query.algorithm == "auto":
            depth_first.search(start, output)
        else:
            import_module(f"mining.itemsets.classic.{query.algorithm}").search(start, output)


def _highest_count(data: Transactions, query: Query) -> int:
    """No result has a higher count."""
    if query.include:
        return int(data.item_counts[list(query.include)].min())
    return data.highest_count(query.exclude)
