"""The public function."""

from dataclasses import replace
from typing import Any

from mining.core.errors import ResultLimitError
from mining.core.patterns import Patterns
from mining.itemsets.expansion.derivation import from_non_derivable
from mining.itemsets.expansion.sources import check_expandable
from mining.itemsets.expansion.subsets import from_closed, from_maximal
from mining.itemsets.options import ExpandOptions

_METHODS = {"closed": from_closed, "maximal": from_maximal, "non_derivable": from_non_derivable}


def expand(source: Patterns, **keywords: Any) -> Patterns:
    """All frequent itemsets, from a closed, non-derivable or maximal result. The last gives null counts."""
    _, control = ExpandOptions.parse(keywords)
    check_expandable(source)
    frame = source.frame.select("items", "count")
    try:
        if len(source):
            frame = _METHODS[source.kind](source, control)
    except ResultLimitError:
        raise ResultLimitError(
            f"The source expands to more than max_results ({control.max_results:,}) itemsets. "
            "Mine it at a higher threshold, which a threshold_scan helps to choose, or raise max_results."
        ) from None
    control.report(1)
    details = source.details | {"kind": "frequent", "expanded_from": source.kind}
    return replace(source, frame=frame, details=details, kind="expand")
