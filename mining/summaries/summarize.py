"""Choose a few itemsets that together describe a dataset."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Sets
from mining.core.context import Context
from mining.core.control import Control
from mining.core.errors import InvalidParameterError, TimeLimitError
from mining.core.patterns import Patterns, Provenance
from mining.core.transactions import Transactions
from mining.formats import Data
from mining.kernels.holders import Holders
from mining.scope.figures import finished
from mining.summaries.compression import summarize_by_compression
from mining.summaries.options import Method, SummaryOptions
from mining.summaries.summary import Brief
from mining.summaries.surprise import summarize_by_surprise

_METHODS = {"max_entropy": summarize_by_surprise, "compression": summarize_by_compression}
_HOLDERS_SHARE = 0.05  # of the progress
_PRACTICE = [["a", "b", "c"], ["a", "b"], ["d", "e"], ["f"]] * 10


def summarize(data: Data, method: Method = "max_entropy", **keywords: Any) -> Patterns:
    """Itemsets in the order chosen, each with the bits that it saves given those before it.

    At the time limit this returns what it has; `details["stopped_because"]` says why it ended.
    """
    options, control = SummaryOptions.parse(keywords | {"method": method})
    data = options.narrow(data)
    brief = options.brief(data.catalogue, len(data))
    provenance, data = Provenance(data), data.without(options.excluded(data.catalogue))
    if not len(data.rows.items):
        raise InvalidParameterError(
            "No transaction holds an item, so there is nothing to summarize.", reason="no_transactions"
        )

    with control.paused():  # a first summary would otherwise spend all its time compiling
        _practise(method, bool(options.with_context))
    holders = Holders(provenance.transactions)
    with suppress(TimeLimitError):  # the slow part of the context figures must come within the limit
        if options.with_context:
            holders.prepare(control.stage(_HOLDERS_SHARE))
    summary = _METHODS[method](data, brief, control.child(span=(control.progress, 1)))
    control.check_size(len(summary.gains))

    frame = pl.DataFrame(
        {
            "items": Sets.from_lists(summary.gains).to_column(data.item_count),
            "count": np.array(summary.counts, np.int64),
            "gain_bits": np.array(list(summary.gains.values()), float),
            **summary.columns,
        }
    )
    details = {
        "method": method,
        "min_count": brief.min_count,
        "max_patterns": brief.max_patterns,
        "stopped_because": summary.stopped_because,
        "bits_before": summary.bits_before,
        "bits_after": max(summary.bits_before - sum(summary.gains.values()), 0.0),
    }
    if not summary.gains:
        details["highest_item_count"] = data.highest_count()
    result = Patterns(frame, data.catalogue, len(data), details | summary.details, "summarize", provenance)
    # Its time may be up, which is no fault here, and the figures of a few rows take little more.
    result = finished(result, options, Control(control.threads), holders)
    control.report(1)
    return result


@cache
def _practise(method: Method, with_context: bool) -> None:
    data, control = Transactions.from_rows(_PRACTICE), Control(1)
    _METHODS[method](data, Brief(max_patterns=1, min_count=2, max_length=3, known=[]), control)
    if with_context:
        orders = replace(data, context=Context(customers=pl.Series(["someone"] * len(data))))
        for sets in orders.rows, Sets.from_lists([]):
            Holders(orders).of(sets, control)
