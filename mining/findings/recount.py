"""Count a result's itemsets or rules in another dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Sets
from mining.core.catalogue import Catalogue
from mining.core.control import Control
from mining.core.measures import derived_columns
from mining.core.patterns import Patterns, Provenance, Shape
from mining.core.transactions import Transactions
from mining.findings.lift import (
    VERDICTS,
    Lifts,
    itemset_lifts,
    rule_lifts,
    verdicts,
)
from mining.findings.options import RecountOptions
from mining.kernels.counting import count_itemsets
from mining.kernels.listings import default_order, unions

_UNMATCHED_LISTED = 1000  # the summary is sent with every look at the job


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


def _renumbered(data: Transactions, catalogue: Catalogue) -> Transactions:
    """The same transactions in the item numbers of another catalogue, without the items that it lacks."""
    items = catalogue.match(data.catalogue)[data.rows.items]
    rows = Sets.from_pairs(data.rows.owners()[items >= 0], items[items >= 0], len(data), len(catalogue))
    return Transactions(rows, catalogue)


def _old_figures(source: Patterns, control: Control) -> tuple[pl.DataFrame, Lifts]:
    frame, n = source.frame, source.transaction_count
    if source.shape is Shape.RULES:
        both, left, right = (
            frame[name].to_numpy() for name in ("count", "antecedent_count", "consequent_count")
        )
        lifts = rule_lifts(both, left, right, n)
    elif source.kind == "recount":
        lifts = Lifts(*(frame[name].to_numpy() for name in ("lift", "lift_lower", "lift_upper")))
    else:
        sets, stored = Sets.from_column(frame["items"]), frame["count"]
        counts = count_itemsets(source.found_in, sets, control) if stored.has_nulls() else stored.to_numpy()
        frame, lifts = frame.with_columns(count=counts), itemset_lifts(source.found_in, sets, counts, control)
    figures = {"count": pl.col("count"), **derived_columns(frame.columns, n)}
    shown = (
        figures[name].alias(f"source_{name}")
        for name in ("count", "support", "confidence")
        if name in figures
    )
    return frame.select(shown).with_columns(_undefined_as_null(source_lift=lifts.value)), lifts


def _undefined_as_null(**columns: Floats) -> list[pl.Series]:
    return [pl.Series(name, values, nan_to_null=True) for name, values in columns.items()]


def _new_figures(
    data: Transactions, patterns: Patterns, control: Control
) -> tuple[pl.DataFrame, Lifts, Sets]:
    """Also returns the itemset of each row."""
    frame = patterns.frame
    if patterns.shape is Shape.RULES:
        sides = frame.select("antecedent", "consequent")
        antecedents, consequents = map(Sets.from_column, sides)
        sets = unions(antecedents, consequents)
        both, left, right = (
            count_itemsets(data, each, control.child(span=(step / 3, (step + 1) / 3)))
            for step, each in enumerate([sets, antecedents, consequents])
        )
        figures = sides.with_columns(count=both, antecedent_count=left, consequent_count=right)
        return figures, rule_lifts(both, left, right, len(data)), sets
    sets = Sets.from_column(frame["items"])
    counts = count_itemsets(data, sets, control.child(span=(0, 0.8)))
    lifts = itemset_lifts(data, sets, counts, control)
    return frame.select("items", count=counts).with_columns(_undefined_as_null(lift=lifts.value)), lifts, sets


def _unmatched(data: Transactions, sets: Sets) -> dict[str, Any]:
    missing = (data.item_counts == 0)[sets.items]
    items = np.unique(sets.items[missing])
    return {
        "unmatched_items": data.catalogue.labels.gather(items[:_UNMATCHED_LISTED]).to_list(),
        "unmatched_item_count": len(items),
        "unmatched_row_count": int(np.logical_or.reduceat(missing, sets.offsets[:-1]).sum()),
    }


def recount(
    data: Transactions,
    source: Patterns | None = None,
    *,
    source_data: Transactions | None = None,
    **keywords: Any,
) -> Patterns:
    """Evaluate in `data` the rules or itemsets of `source`, or else the named `itemsets`.

    Items are matched by key; a row with an item that `data` lacks stays, with a count of 0.
    """
    options, control = RecountOptions.parse(keywords, has_source=source is not None)
    if source is not None:
        options.check_source(source.shape)
        source = source.traced_to(source_data)
    provenance = Provenance(data, None if source is None else source.provenance)
    patterns = _named(data, options.itemsets or ()) if source is None else source
    control.check_size(len(patterns))
    old, old_lifts = (
        pl.DataFrame(),
        Lifts(*np.ones((3, len(patterns)))),
    )  # named itemsets must beat independence
    if source is not None:
        old, old_lifts = _old_figures(source, control.child())
    data = _renumbered(data, patterns.catalogue)
    new, lifts, sets = _new_figures(data, patterns, control.child(span=(0, 0.9)))

    counts = new["count"].to_numpy()
    verdict = verdicts(lifts, old_lifts, counts)
    frame = new.with_columns(
        *_undefined_as_null(lift_lower=lifts.lower, lift_upper=lifts.upper), *old, verdict
    )
    details = {
        "verdict_counts": dict.fromkeys(VERDICTS.categories, 0) | dict(verdict.value_counts().iter_rows()),
        **_unmatched(data, sets),
    }
    frame = frame[default_order(counts, np.diff(sets.offsets))]
    return Patterns(frame, data.catalogue, len(data), details, "recount", provenance)
