"""Choose a few itemsets that together describe a dataset."""

from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Sets
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns, Provenance
from mining.formats import Data
from mining.scope.figures import finished
from mining.summaries.columns import columns_of, count_rows
from mining.summaries.compression import summarize_by_compression
from mining.summaries.options import (
    Method,
    SummaryOptions,
)
from mining.summaries.surprise import summarize_by_surprise

_METHODS = {"max_entropy": summarize_by_surprise, "compression": summarize_by_compression}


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

    columns = columns_of(data)
    summary = _METHODS[method](data, columns, brief, control)
    control.check_size(len(summary.gains))

    frame = pl.DataFrame(
        {
            "items": Sets.from_lists(summary.gains).to_column(data.item_count),
            "count": np.array([count_rows(columns, itemset) for itemset in summary.gains], np.int64),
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
    return finished(result, options, Control(control.threads))
