"""The ways in which a file can fail to become a dataset."""

from collections.abc import Iterator
from contextlib import contextmanager

from mining.core.errors import MiningError


class UnreadableInputError(MiningError, ValueError):
    code = "unreadable_input"


class AmbiguousInputError(MiningError, ValueError):
    """`extra["questions"]` holds every open point, each as a `Question` in JSON form."""

    code = "ambiguous_input"


class InputLimitError(MiningError):
    code = "input_limit"


@contextmanager
def refusing(what: str, *errors: type[BaseException]) -> Iterator[None]:
    """Turn a library's complaint about a file into ours."""
    try:
        yield
    except MiningError:
        raise
    except errors as error:
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise UnreadableInputError(f"The file cannot be read as {what}: {cause}") from error
