"""Which results can be expanded."""

from collections.abc import Mapping
from typing import Any

from mining.core.errors import InvalidParameterError


def check_expandable(details: Mapping[str, Any]) -> None:
    """Raise unless a result with this summary determines all frequent itemsets."""
    if (kind := details.get("kind")) not in ("closed", "non_derivable", "maximal"):
        why = " Those would need their border too." if kind in ("generators", "disjunction_free") else ""
        raise InvalidParameterError(
            f"Only a closed, non_derivable or maximal result can be expanded, not {kind or 'this one'}.{why}"
        )
    if cuts := [name for name in ("min_length", "max_length", "include_items") if name in details]:
        raise InvalidParameterError(
            f"The source was cut by {' and '.join(cuts)}, so it does not determine all frequent itemsets. "
            "Mine it again without that."
        )
