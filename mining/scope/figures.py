"""The context figures of a row: how many customers, how much of it is one customer's, and how much money."""

from dataclasses import replace

import numpy as np
import polars as pl

from mining.core.arrays import Floats
from mining.core.context import Context
from mining.core.control import Control
from mining.core.patterns import Patterns
from mining.kernels.holders import Holders, Holdings
from mining.kernels.listings import itemsets_of
from mining.scope.options import FigureOptions

_FIGURES_SHARE = 0.5  # of a job's progress
_MONEY_DIGITS = 8  # finer than any currency; hides the noise of adding binary fractions


def undefined_as_null(**columns: Floats) -> list[pl.Series]:
    return [pl.Series(name, values, nan_to_null=True) for name, values in columns.items()]


def context_columns(held: Holdings, context: Context) -> list[pl.Series]:
    """A figure whose column the dataset lacks is null."""
    unknown, has_customers = np.full(len(held.counts), np.nan), context.customers is not None
    customers = pl.Series("customer_count", held.customers)
    with np.errstate(invalid="ignore"):
        shares = held.most / held.counts
    return [
        customers if has_customers else customers.clear(len(shares)),
        *undefined_as_null(
            top_customer_share=shares if has_customers else unknown,
            amount=unknown if context.amounts is None else held.amounts.round(_MONEY_DIGITS),
        ),
    ]


def search_stage(options: FigureOptions, control: Control) -> Control:
    """For the work that comes before `finished`."""
    return control.child(span=(0, 1 - _FIGURES_SHARE * bool(options.with_context)))


def finished(
    result: Patterns, options: FigureOptions, control: Control, holders: Holders | None = None
) -> Patterns:
    """With the job's scope in its summary and, if they were asked for, the context figures in its rows."""
    frame = result.frame
    if options.with_context:
        data = result.found_in
        held = (holders or Holders(data)).of(itemsets_of(result), control.child(span=(1 - _FIGURES_SHARE, 1)))
        frame = frame.with_columns(context_columns(held, data.context))
    control.report(1)
    return replace(result, frame=frame, details=result.details | options.scope_details)
