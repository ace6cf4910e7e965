"""The form of an answer to why an itemset is absent."""

from collections.abc import Sequence
from typing import Any

Reason = dict[str, Any]
_NAMED_AT_MOST = 10  # items in a sentence; the fields hold them all


def reason(code: str, detail: str, **evidence: Any) -> Reason:
    return {"reason": code, "detail": detail, **evidence}


def quoted(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - _NAMED_AT_MOST} more" if len(labels) > _NAMED_AT_MOST else ""
    return ", ".join(map(repr, labels[:_NAMED_AT_MOST])) + more
