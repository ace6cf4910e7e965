"""Pydantic's complaints about a request as one error of ours, for the API and the command line."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.specs import SPECS
from mining.core.errors import InvalidParameterError
from mining.core.options import invalid


def invalid_request(faults: Sequence[Mapping[str, Any]], skip: int = 0) -> InvalidParameterError:
    """`skip` drops the leading steps of each location, such as "body" or "query"."""
    first = faults[0]
    if isinstance(own := first.get("ctx", {}).get("error"), InvalidParameterError):  # from a validator
        return own
    match first["type"], first["loc"][skip:]:
        case "json_invalid", place:
            where = ".".join(map(str, place))
            detail = f"The body is not valid JSON: {first['ctx']['error']} at character {where}."
            return InvalidParameterError(detail, reason="invalid_json")
        case "missing" | "model_attributes_type" | "model_type", []:
            detail = "The body must be a JSON object, sent with `Content-Type: application/json`."
            return InvalidParameterError(detail, reason="invalid_json")
        case "union_tag_not_found" | "union_tag_invalid", []:
            detail = f"kind must be one of {', '.join(SPECS)}."
            return InvalidParameterError(
                detail, reason="invalid_value", parameters=["kind"], choices=list(SPECS)
            )
    return invalid([_in_spec(fault, fault["loc"][skip:]) for fault in faults])


def _in_spec(fault: Mapping[str, Any], place: Sequence[object]) -> Mapping[str, Any]:
    """The place of a fault in a job's spec starts with the job's kind."""
    if place and place[0] in SPECS:
        return {**fault, "loc": place[1:], "owner": f"a {place[0]} job"}
    return {**fault, "loc": place, "owner": "this request"}
