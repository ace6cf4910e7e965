"""Count a result's itemsets or rules in another dataset."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Mask, Sets
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.measures import derived_columns
from mining.core.patterns import Patterns, Provenance, Shape
from mining.core.transactions import Transactions
from mining.evidence.baseline import Baseline
from mining.evidence.strata import Strata, strata_of
from mining.findings.lift import itemset_lifts, lift_of, rule_lifts
from mining.findings.options import RecountOptions
from mining.findings.verdicts import VERDICTS, Standing, verdicts
from mining.formats import Data, as_transactions
from mining.kernels.counting import count_itemsets
from mining.kernels.holders import Holders
from mining.kernels.listings import default_order, distinct_sets, itemsets_of
from mining.scope.figures import context_columns, undefined_as_null
from mining.significance.holdout import LostDataError, shared_with

_UNMATCHED_LISTED = 1000  # the summary is sent with every look at the job
_FEWEST_KINDS = 5  # of transactions; two periods with fewer may well hold the same ones


def _named(data: Transactions, itemsets: Sequence[Sequence[str]]) -> Patterns:
    """Itemsets as typed. A name that `data` lacks becomes an item of its own, to be reported as unmatched."""
    known = data.catalogue
    entries = {}
    for name in {name for items in itemsets for name in items}:
        item = known.find(name)
        entries[name] = (name, name) if item is None else (known.labels[item], known.keys[item])
    names = pl.DataFrame(sorted(set(entries.values())), {"label": pl.String, "key": pl.String}, orient="row")
    numbers = {label: number for number, label in enumerate(names["label"])}
    distinct = dict.fromkeys(
        tuple(sorted({numbers[entries[name][0]] for name in items})) for items in itemsets
    )
    column = Sets.from_lists(distinct).to_column(len(numbers))
    return Patterns(column.to_frame(), Catalogue(names["label"], names["key"]), 0)


def _aligned(data: Transactions, catalogue: Catalogue) -> Transactions:
    """The same transactions in the item numbers of another catalogue. Items that it lacks follow its own."""
    ours = data.catalogue
    if catalogue.keys.equals(ours.keys):
        return data
    numbers = catalogue.match(ours)
    others = np.flatnonzero(numbers < 0)
    numbers[others] = len(catalogue) + np.arange(len(others))
    names = pl.concat([catalogue.labels, ours.labels.gather(others)])
    return data.relabelled(Catalogue(names, names), numbers)


class _Count(NamedTuple):
    data: Transactions  # aligned
    frame: pl.DataFrame  # the counts, and an itemset's lift
    standing: Standing


def _count(data: Transactions, strata: Strata, patterns: Patterns, sets: Sets, control: Control) -> _Count:
    is_table, data = data.catalogue.attributes is not None, _aligned(data, patterns.catalogue)
    baseline = Baseline(data, strata, control, is_table)
    distinct, places = distinct_sets(sets)
    held = Holders(data).of(distinct, control.child(span=(0, 0.3))).select(places)
    expected = baseline.expected(distinct, control.child(span=(0.3, 0.6)))[places]
    frame = pl.DataFrame({"count": held.counts})
    if patterns.shape is Shape.RULES:
        for name, span in zip(patterns.item_columns, ((0.6, 0.8), (0.8, 1)), strict=True):
            side, places = distinct_sets(Sets.from_column(patterns.frame[name]))
            expected *= baseline.ratios(side, control.child(span=span))[places]
            frame = frame.with_columns(
                pl.Series(f"{name}_count", count_itemsets(data, side, control.child())[places])
            )
    else:
        frame = frame.with_columns(undefined_as_null(lift=lift_of(data, sets, held.counts)))
    lifts = frame.with_columns(**derived_columns(frame.columns, len(data)))["lift"].to_numpy()
    return _Count(data, frame, Standing(held, expected, lifts, len(data)))


def _source_columns(old: _Count) -> list[pl.Series]:
    figures = old.frame.with_columns(**derived_columns(old.frame.columns, len(old.data)))
    names = [name for name in ("count", "support", "confidence", "lift") if name in figures]
    return [
        *figures.select(pl.col(names).name.prefix("source_")),
        *undefined_as_null(source_ratio=old.standing.ratios()[0]),
    ]


def _lift_interval(new: _Count, shape: Shape, sets: Sets, control: Control) -> list[pl.Series]:
    if shape is Shape.RULES:
        both, left, right = (column.to_numpy() for column in new.frame)
        lifts = rule_lifts(both, left, right, len(new.data))
    else:
        lifts = itemset_lifts(new.data, sets, new.standing.held.counts, control)
    return undefined_as_null(lift_lower=lifts.lower, lift_upper=lifts.upper)


def _strata_like(data: Transactions, options: RecountOptions) -> Strata:
    """The source's transactions are judged as the new ones are, if they have the columns for that."""
    try:
        return strata_of(data, options.within)
    except InvalidParameterError:
        return strata_of(data)


def _shared(source: Patterns, data: Transactions) -> Mask:
    try:
        return shared_with(source.provenance, data, Control(1), _FEWEST_KINDS)
    except LostDataError:
        return np.ones(len(data), np.bool_)


def _unmatched(data: Transactions, catalogue: Catalogue, sets: Sets) -> dict[str, Any]:
    missing = (data.item_counts == 0)[sets.items]
    items = np.unique(sets.items[missing])
    return {
        "unmatched_items": catalogue.labels.gather(items[:_UNMATCHED_LISTED]).to_list(),
        "unmatched_item_count": len(items),
        "unmatched_row_count": int(np.logical_or.reduceat(missing, sets.offsets[:-1]).sum()),
    }


def recount(
    data: Data,
    source: Patterns | None = None,
    *,
    source_data: Data | None = None,
    **keywords: Any,
) -> Patterns:
    """Evaluate in `data` the rules or itemsets of `source`, or else the named `itemsets`.

    Items are matched by key; a row with an item that `data` lacks stays, with a count of 0.
    Transactions that lie behind the source are left out. If that is all of them, they are counted, but no row
    gets a verdict.
    """
    options, control = RecountOptions.parse(keywords, has_source=source is not None)
    if source is not None:
        options.check_source(source.shape)
        source, options = (
            source.traced_to(None if source_data is None else as_transactions(source_data)),
            options.like(source.details, *options.inherits),
        )
    data = options.narrow(data)
    patterns = _named(data, options.itemsets or ()) if source is None else source
    control.check_size(len(patterns))
    sets, details, old, is_fair = itemsets_of(patterns), options.scope_details, None, True
    if source is not None:
        old = _count(
            source.found_in,
            _strata_like(source.found_in, options),
            source,
            sets,
            control.child(span=(0, 0.4)),
        )
        fresh = np.flatnonzero(~_shared(source, data))
        details["shared_transaction_count"], is_fair = len(data) - len(fresh), len(fresh) > 0
        if 0 < len(fresh) < len(data):
            data = data.select(fresh)
    strata = strata_of(data, options.within)
    new = _count(data, strata, patterns, sets, control.child(span=(control.progress, 0.9)))

    ratio, lower, upper = new.standing.ratios()
    verdict = verdicts(new.standing, old and old.standing)
    verdict = verdict if is_fair else verdict.clear(len(verdict))
    frame = patterns.frame.select(patterns.item_columns).with_columns(
        *new.frame,
        *_lift_interval(new, patterns.shape, sets, control),
        *undefined_as_null(
            expected_count=new.standing.expected, ratio=ratio, ratio_lower=lower, ratio_upper=upper
        ),
        *(_source_columns(old) if old else ()),
        verdict,
        *context_columns(new.standing.held, data.context),
    )
    counted = dict(verdict.drop_nulls().value_counts().iter_rows())
    details |= {"verdict_counts": dict.fromkeys(VERDICTS.categories, 0) | counted, **strata.details}
    frame = frame[default_order(new.standing.held.counts, sets.lengths)]
    provenance = Provenance(data, None if source is None else source.provenance)
    control.report(1)
    return Patterns(
        frame,
        patterns.catalogue,
        len(data),
        details | _unmatched(new.data, patterns.catalogue, sets),
        "recount",
        provenance,
    )
