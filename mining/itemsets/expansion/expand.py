"""The public function."""

from dataclasses import replace
from typing import Any

from mining.core.errors import ResultLimitError
from mining.core.patterns import Patterns
from mining.itemsets.expansion.closed import from_closed
from mining.itemsets.expansion.maximal import from_maximal
from mining.itemsets.expansion.non_derivable import from_non_derivable
from mining.itemsets.expansion.sources import check_expandable
from mining.itemsets.options import ExpandOptions
from mining.scope.figures import finished, search_stage

_METHODS = {"closed": from_closed, "maximal": from_maximal, "non_derivable": from_non_derivable}


def expand(source: Patterns, **keywords: Any) -> Patterns:
    """All frequent itemsets, from a closed, non-derivable or maximal result. The last gives null counts."""
    options, control = ExpandOptions.parse(keywords)
    check_expandable(source)
    options = options.like(source.details, *options.inherits)
    if options.with_context:
        options.check_context(source.found_in.context)
    frame = source.frame.select("items", "count")
    try:
        if len(source):
            frame = _METHODS[source.kind](source, search_stage(options, control))
    except ResultLimitError:
        raise ResultLimitError(
            f"The source expands to more than max_results ({control.max_results:,}) itemsets. "
            "Mine it at a higher threshold, which a threshold_scan helps to choose, or raise max_results.",
            reason="expansion_too_large",
            parameters=["max_results"],
            limit=control.max_results,
        ) from None
    details = source.details | {"kind": "frequent", "expanded_from": source.kind}
    return finished(replace(source, frame=frame, details=details, kind="expand"), options, control)
