"""Count a result's itemsets or rules in another dataset."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Floats, Int32s, Sets
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.measures import derived_columns
from mining.core.patterns import Patterns, Provenance, Shape
from mining.core.transactions import Transactions
from mining.evidence.baseline import Baseline
from mining.evidence.strata import Strata, strata_of
from mining.findings.lift import itemset_lifts, lift_of, rule_lifts
from mining.findings.matching import aligned_with, named_patterns, unmatched
from mining.findings.options import RecountOptions
from mining.findings.verdicts import VERDICTS, Standing, verdicts
from mining.formats import Data, as_transactions
from mining.kernels.holders import Holders, Holdings
from mining.kernels.listings import default_order, distinct_sets, itemsets_of
from mining.scope.figures import context_columns, undefined_as_null
from mining.significance.holdout import seen_by

_FEWEST_KINDS = 5  # of transactions; two periods with fewer may well hold the same ones
_ROWS_A_BATCH = 1 << 17


class _Count(NamedTuple):
    frame: pl.DataFrame  # the counts, and an itemset's lift
    held: Holdings
    expected: Floats
    transaction_count: int
    has_customers: bool

    def part(self, rows: slice) -> "_Count":
        held = Holdings._make(column[rows] for column in self.held)
        return self._replace(frame=self.frame[rows], held=held, expected=self.expected[rows])

    def figures(self, *names: str) -> pl.DataFrame:
        """Those of these columns and measures that the rows have."""
        measures = derived_columns(self.frame.columns, self.transaction_count)
        known = {name: pl.col(name) for name in self.frame.columns} | measures
        return self.frame.select(**{name: known[name] for name in names if name in known})

    @property
    def standing(self) -> Standing:
        lifts = self.figures("lift").to_series().to_numpy()
        return Standing(self.held, self.expected, lifts, self.transaction_count, self.has_customers)


class _Listing(NamedTuple):
    """Sets that repeat, as the rules of one itemset do."""

    distinct: Sets
    places: Int32s


def _count(
    data: Transactions, strata: Strata, is_table: bool, listings: list[_Listing], control: Control
) -> _Count:
    """`listings` are of the itemsets and then, for rules, of each side."""
    (sets, places), *sides = listings
    baseline = Baseline(data, strata, control.stage(0.1), is_table)
    held = Holders(data).of(sets, control.stage(0.3 if sides else 0.6))
    expected, groupings = baseline.expected(sets, control.stage(0.2 if sides else 0.25)).select(places)
    columns = {"count": pl.Series(held.counts[places])}
    for name, side, share in zip(("antecedent_count", "consequent_count"), sides, (0.25, 0.1), strict=False):
        counts, ratios = baseline.parts(*side, groupings, control.stage(share))
        expected *= ratios
        columns[name] = pl.Series(counts)
    control.stage(1)
    if not sides:
        columns["lift"] = pl.Series(lift_of(data, sets, held.counts)[places], nan_to_null=True)
    return _Count(
        pl.DataFrame(columns), held.select(places), expected, len(data), data.context.customers is not None
    )


def _judged(new: _Count, old: _Count | None, is_fair: bool) -> pl.DataFrame:
    """The ratios, the source's figures and the verdict."""
    now, before = new.standing, old and old.standing
    ratio, lower, upper = now.ratios()
    columns = undefined_as_null(
        expected_count=new.expected, ratio=ratio, ratio_lower=lower, ratio_upper=upper
    )
    if old and before:
        figures = old.figures("count", "support", "confidence", "lift")
        columns += [column.alias(f"source_{column.name}") for column in figures]
        columns += undefined_as_null(source_ratio=before.ratios()[0])
    verdict = verdicts(now, before)
    return pl.DataFrame([*columns, verdict if is_fair else verdict.clear(len(verdict))])


def _lift_interval(
    new: _Count, data: Transactions, shape: Shape, sets: Sets, control: Control
) -> list[pl.Series]:
    if shape is Shape.RULES:
        _, left, right = (column.to_numpy() for column in new.frame)
        lifts = rule_lifts(new.held, left, right, len(data))
    else:
        lifts = itemset_lifts(data, sets, new.held, control)
    return undefined_as_null(lift_lower=lifts.lower, lift_upper=lifts.upper)


def _strata_like(data: Transactions, options: RecountOptions, control: Control) -> Strata:
    """The source's transactions are judged as the new ones are, if they have the columns for that."""
    try:
        return strata_of(data, options.within, control)
    except InvalidParameterError:
        return strata_of(data, None, control)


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
        source = source.traced_to(None if source_data is None else as_transactions(source_data))
        options = options.like(source.details, *options.inherits)
    data = options.narrow(data)
    patterns = named_patterns(data, options.itemsets or ()) if source is None else source
    control.check_size(len(patterns))
    control.stage(0.01)
    sets, details, old, is_fair = itemsets_of(patterns), options.scope_details, None, True
    sides = patterns.frame.select(patterns.item_columns) if patterns.shape is Shape.RULES else ()
    listings = []
    for each in sets, *map(Sets.from_column, sides):
        control.stage(0.03)
        listings.append(_Listing(*distinct_sets(each)))

    def count(part: Transactions, strata: Strata, stage: Control) -> tuple[Transactions, _Count]:
        aligned = aligned_with(part, patterns.catalogue)
        return aligned, _count(aligned, strata, part.catalogue.attributes is not None, listings, stage)

    if source is not None:
        strata = _strata_like(source.found_in, options, control.stage(0.02))
        _, old = count(source.found_in, strata, control.stage(0.3))
        fresh = np.flatnonzero(~seen_by(source, data, control.stage(0.05), _FEWEST_KINDS))
        details["shared_transaction_count"], is_fair = len(data) - len(fresh), len(fresh) > 0
        if 0 < len(fresh) < len(data):
            data = data.select(fresh)
    strata = strata_of(data, options.within, control.stage(0.02))
    aligned, new = count(data, strata, control.stage(0.6, of_rest=True))

    interval = _lift_interval(new, aligned, patterns.shape, sets, control.stage(0.25, of_rest=True))
    batches = control.stage(0.5, of_rest=True).batches(max(len(patterns), 1), _ROWS_A_BATCH)
    judged = pl.concat(_judged(new.part(rows), old and old.part(rows), is_fair) for rows in batches)
    counted = dict(judged["verdict"].drop_nulls().value_counts().iter_rows())
    details |= {"verdict_counts": dict.fromkeys(VERDICTS.categories, 0) | counted, **strata.details}
    details |= unmatched(aligned, patterns.catalogue, *listings[0])
    columns = [
        *patterns.frame.select(patterns.item_columns),
        *new.frame,
        *interval,
        *judged,
        *context_columns(new.held, data.context),
    ]
    order, ordering = (
        pl.Series(default_order(new.held.counts, sets.lengths)).cast(pl.UInt32),
        control.stage(1),
    )
    frame = pl.DataFrame(
        [columns[one.start].rechunk().gather(order) for one in ordering.batches(len(columns), 1)]
    )
    provenance = Provenance(data, None if source is None else source.provenance)
    control.report(1)
    return Patterns(frame, patterns.catalogue, len(data), details, "recount", provenance)
