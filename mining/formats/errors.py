"""The ways in which a file can fail to become a dataset."""

from mining.errors import MiningError


class UnreadableInputError(MiningError, ValueError):
    code = "unreadable_input"


class AmbiguousInputError(MiningError, ValueError):
    """`extra["questions"]` holds every open point, each as a `Question` in JSON form."""

    code = "ambiguous_input"


class InputLimitError(MiningError):
    code = "input_limit"
