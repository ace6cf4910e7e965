"""The public function."""

from typing import Unpack

from mining.errors import ResultLimitError
from mining.expansion.derivation import from_non_derivable
from mining.expansion.sources import check_expandable
from mining.expansion.subsets import from_closed, from_maximal
from mining.patterns import Patterns
from mining.query import RunOptions, control_from

_METHODS = {"closed": from_closed, "maximal": from_maximal, "non_derivable": from_non_derivable}


def expand(source: Patterns, **options: Unpack[RunOptions]) -> Patterns:
    """All frequent itemsets, from a closed, non-derivable or maximal result. The last gives null counts."""
    check_expandable(source.details)
    control = control_from(options)
    frame = source.frame.select("items", "count")
    try:
        if len(source):
            frame = _METHODS[source.details["kind"]](source, control)
    except ResultLimitError:
        raise ResultLimitError(
            f"The source expands to more than max_results ({control.max_results:,}) itemsets. "
            "Mine it at a higher threshold, which a threshold_scan helps to choose, or raise max_results."
        ) from None
    control.report(1)
    details = source.details | {"kind": "frequent", "expanded_from": source.details["kind"]}
    return Patterns(frame, source.catalogue, source.transaction_count, details)
