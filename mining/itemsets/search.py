"""Finding and counting itemsets: the public functions, and the choice of algorithm."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import polars as pl

from mining.core.arrays import item_dtype
from mining.core.control import Control
from mining.core.errors import ResultLimitError
from mining.core.patterns import Patterns, Provenance
from mining.core.query import Kind, Query
from mining.core.transactions import Transactions
from mining.formats import Data
from mining.itemsets import by_rows, depth_first, levelwise, pruned
from mining.itemsets.constraints import Constraints
from mining.itemsets.options import ItemsetOptions
from mining.itemsets.output import Consumer, Output
from mining.itemsets.start import start_from
from mining.itemsets.thresholds import result_limit_error
from mining.itemsets.top import Top, down_to, find_top
from mining.kernels.arranged import Arranged
from mining.kernels.ordering import Journal, arrange
from mining.scope.figures import finished, search_stage

_SEARCH_SHARE = 0.9  # of the progress; ordering the rows is the rest


class Search(NamedTuple):
    """Ready to run."""

    run: Callable[[Output], object]
    width: int = 0  # the root's children, if it can pause and be run by spans


_NOTHING = Search(lambda _: None)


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
    query = options.query(data, kind, options.algorithm)
    if query.top_k is not None and query.top_k > control.max_results:
        query = _with_counted_threshold(data, query, query.top_k, control)
    return tally(data, with_threshold(data, query, control), control)


def _with_counted_threshold(data: Transactions, query: Query, rows: int, control: Control) -> Query:
    """`with_threshold` for more rows than may be listed."""

    def has_too_few(min_count: int) -> bool:
        return tally(data, replace(query, min_count=min_count), control.child(), rows) < rows

    too_high = bisect_left(range(_highest_count(data, query) + 1), True, lo=2, key=has_too_few)
    return replace(query, top_k=None, min_count=too_high - 1)


def with_threshold(data: Transactions, query: Query, control: Control) -> Query:
    """The query with its `top_k`, if any, turned into a `min_count`."""
    return _resolved(data, query, control)[0]


def _resolved(data: Transactions, query: Query, control: Control) -> tuple[Query, Arranged | None]:
    """Also gives the rows, if they were found on the way. One more than `max_results` is enough to fail."""
    if query.top_k is None:
        return query, None
    min_count, rows = _top(data, query, min(query.top_k, control.max_results + 1), control)
    return replace(query, top_k=None, min_count=min_count), rows


def _top(data: Transactions, query: Query, rows: int, control: Control) -> Top:
    def rows_at(searched: Transactions, min_count: int, limit: int) -> Arranged | None:
        # How many guesses it takes is not known, so each has a share of the progress that is left.
        stage = control.child(span=(control.progress, (1 + 2 * control.progress) / 3))
        guessed = replace(query, top_k=None, min_count=min_count)
        return _rows(searched, guessed, stage, min(limit, max(control.max_results, rows)), may_fold=True)

    return find_top(rows_at, data, query, rows, _highest_count(data, query))


def find(data: Transactions, query: Query, control: Control) -> Patterns:
    query, rows = _resolved(data, query, control)
    if rows is None:
        rows = _rows(data, query, control.child(span=(control.progress, 1)), control.max_results)
    if rows is None or rows.height > control.max_results:
        raise too_many_itemsets(data, query, control)
    frame = _frame(rows, query, control)
    control.report(1)
    return patterns_of(data, query, frame)


def too_many_itemsets(data: Transactions, query: Query, control: Control) -> ResultLimitError:
    def tally_at(min_count: int, limit: int, control: Control) -> int:
        return tally(data, replace(query, min_count=min_count), control, limit)

    return result_limit_error(tally_at, query.min_count, _highest_count(data, query), len(data), control)


def find_commonest(rows: int, data: Transactions, query: Query, control: Control) -> Patterns:
    """At the lowest threshold, down to the query's own, that gives at most this many rows."""
    min_count, found = _top(data, query, rows + 1, control)
    if found is None:
        return find(data, replace(query, min_count=min_count + 1), control.child(max_results=rows))
    query = replace(query, min_count=min_count + (found.height > rows))
    return patterns_of(data, query, _frame(down_to(found, query.min_count), query, control))


def _rows(
    data: Transactions, query: Query, control: Control, limit: int, may_fold: bool = False
) -> Arranged | None:
    """None if there are more than the limit."""
    output = Output(data, query, control.child(span=(0, _SEARCH_SHARE)), limit=limit, keep=True)
    output.may_fold = may_fold
    _search(output)
    return None if output.is_past_limit else arranged_of(output.journals, data, query, control)


def arranged_of(journals: list[Journal], data: Transactions, query: Query, control: Control) -> Arranged:
    return arrange(journals, len(data), item_dtype(data.item_count), control, query.kind == "non_derivable")


def _frame(rows: Arranged, query: Query, control: Control) -> pl.DataFrame:
    frame, has_bounds = rows.to_frame(control), query.kind == "non_derivable"
    return frame.with_columns(lower_bound=rows.notes[0], upper_bound=rows.notes[1]) if has_bounds else frame


def frame_of(journals: list[Journal], data: Transactions, query: Query, control: Control) -> pl.DataFrame:
    return _frame(arranged_of(journals, data, query, control), query, control)


def patterns_of(data: Transactions, query: Query, frame: pl.DataFrame) -> Patterns:
    details = query.details(data.catalogue)
    if frame.is_empty():
        details["highest_item_count"] = data.highest_count(query.exclude)
    return Patterns(frame, data.catalogue, len(data), details, query.kind, Provenance(data))


def tally(data: Transactions, query: Query, control: Control, limit: int | None = None) -> int:
    """The number of rows at a fixed threshold, or some number above `limit` if there are more than that."""
    output = Output(data, query, control, limit=limit)
    _search(output)
    return output.rows


def stream(data: Transactions, query: Query, control: Control, consume: Consumer) -> None:
    """Call `consume(sets, counts)` with batches of rows, in no order and from several threads at once."""
    _search(Output(data, query, control, consume=consume))


def _search(output: Output) -> None:
    prepare(output.data, output.query, output.control).run(output)


def prepare(data: Transactions, query: Query, control: Control) -> Search:
    if query.kind != "maximal":  # those change with the threshold
        query = replace(query, min_count=max(query.min_count, query.min_customers))
    is_pruned = query.is_constrained and query.kind == "frequent" and query.algorithm == "auto"
    sieve = Constraints(data, query).met_by if query.is_constrained and not is_pruned else None
    search = _pruned(data, query, control) if is_pruned else _unconstrained(data, query, control)

    def run(output: Output) -> None:
        output.query, output.sieve = query, sieve
        search.run(output)

    return Search(run, search.width)


def _pruned(data: Transactions, query: Query, control: Control) -> Search:
    run = pruned.prepare(data, query, control)
    return _NOTHING if run is None else Search(run, int((data.item_counts >= query.min_count).sum()))


def _unconstrained(data: Transactions, query: Query, control: Control) -> Search:
    if query.kind in ("non_derivable", "disjunction_free"):
        return Search(levelwise.search)
    start = start_from(data, query, control)
    if start is None:
        return _NOTHING
    if query.algorithm != "auto":
        return Search(partial(import_module(f"mining.itemsets.classic.{query.algorithm}").search, start))
    if by_rows.is_quicker(start, query):
        return Search(partial(by_rows.search, start), by_rows.branch_count(start))
    return Search(depth_first.prepare(start, data, query), max(len(start.encoding.items), 1))


def _highest_count(data: Transactions, query: Query) -> int:
    """No result has a higher count."""
    if query.include:
        return int(data.item_counts[list(query.include)].min())
    return data.highest_count(query.exclude)
