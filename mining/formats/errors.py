"""The ways in which a file can fail to become a dataset.

Each error has a `cause`, which names no option and so can be shown in a form. Its `detail` adds any advice on
options, and those that the advice names are its `parameters`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, SupportsInt

from mining.core.errors import InvalidParameterError, MiningError

_OPTION = re.compile(r"(?<=`)\w+(?=`)|\w+(?==)")


class UnreadableInputError(MiningError, ValueError):
    code = "unreadable_input"


class AmbiguousInputError(MiningError, ValueError):
    """`extra["questions"]` holds every open point, each as a `Question` in JSON form."""

    code = "ambiguous_input"


class InputLimitError(MiningError):
    code = "input_limit"


def _worded(cause: str, advice: str, *parameters: str) -> dict[str, Any]:
    named = dict.fromkeys([*parameters, *_OPTION.findall(advice)])
    opening = f"{parameters[0]}: {cause[0].lower()}{cause[1:]}" if parameters else cause
    return {"detail": f"{opening} {advice}".strip(), "parameters": named, "cause": cause}


def unreadable(reason: str, cause: str, advice: str = "", **facts: Any) -> UnreadableInputError:
    return UnreadableInputError(reason=reason, **_worded(cause, advice), **facts)


def bad_line(
    reason: str, line: SupportsInt, fault: str, advice: str = "", **facts: Any
) -> UnreadableInputError:
    return unreadable(reason, f"Line {int(line):,} {fault}", advice, line=int(line), **facts)


def past_limit(reason: str, limit: int, cause: str, advice: str = "") -> InputLimitError:
    return InputLimitError(reason=reason, limit=limit, **_worded(cause, advice))


def bad_option(
    parameter: str, reason: str, cause: str, advice: str = "", **facts: Any
) -> InvalidParameterError:
    return InvalidParameterError(reason=reason, **_worded(cause, advice, parameter), **facts)


def cause_of(error: MiningError) -> str:
    return str(error.extra.get("cause", error.detail))


@contextmanager
def refusing(what: str, *errors: type[BaseException]) -> Iterator[None]:
    """Turn a library's complaint about a file into ours. Its own words stay in the traceback alone."""
    try:
        yield
    except MiningError:
        raise
    except errors as error:
        locked = " or have a password" if "workbook" in what else ""
        cause = f"The file cannot be read as {what}. It may be damaged{locked}. Save it again."
        raise unreadable("damaged_file", cause) from error
