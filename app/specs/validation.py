"""Pydantic's errors as one sentence each, for the API and the command line."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.specs import SPECS
from mining.core.options import MOST_FAULTS_SHOWN, sentence


def explain(errors: Sequence[Mapping[str, Any]], skip: int = 0) -> str:
    """`skip` drops the leading steps of each location, such as "body" or "query"."""
    return " ".join(_sentence(error, skip) for error in errors[:MOST_FAULTS_SHOWN])


def _sentence(error: Mapping[str, Any], skip: int) -> str:
    steps = [str(step)[:100] for step in error["loc"][skip:]]
    kind = steps.pop(0) if steps and steps[0] in SPECS else None
    where, context = ".".join(steps), error.get("ctx", {})
    match error["type"]:
        case "json_invalid":
            return f"The body is not valid JSON: {context['error']} at character {where}."
        case "missing" | "model_attributes_type" | "model_type" if not where:
            return "The body must be a JSON object, sent with `Content-Type: application/json`."
        case "union_tag_not_found" | "union_tag_invalid" if not where:
            return f"kind must be one of {', '.join(SPECS)}."
        case "extra_forbidden":
            return f"{where} is not a field of a {kind} job." if kind else f"{where} is not a known field."
    return sentence(error, steps)
