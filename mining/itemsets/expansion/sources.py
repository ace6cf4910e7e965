"""Which results can be expanded."""

from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns


def check_expandable(source: Patterns) -> None:
    """Raise unless the result determines all frequent itemsets."""
    if (kind := source.kind) not in ("closed", "non_derivable", "maximal"):
        why = " Those would need their border too." if kind in ("generators", "disjunction_free") else ""
        raise InvalidParameterError(
            f"Only a closed, non_derivable or maximal result can be expanded, not {kind or 'this one'}.{why}",
            reason="unfit_source",
            parameters=["source_job_id"],
        )
    if cuts := [
        name
        for name in ("min_length", "max_length", "include_items", "distinct", "min_customers")
        if name in source.details
    ]:
        raise InvalidParameterError(
            f"The source was cut by {' and '.join(cuts)}, so it does not determine all frequent itemsets. "
            "Mine it again without that.",
            reason="source_cut",
            parameters=list(cuts),
        )
