"""The worker's memory budget."""

from app.core.memory import machine_bytes, resident_bytes
from app.core.settings import Settings

ADVICE = "Raise the threshold, set max_length, or raise ITEMSMITH_WORKER_MEMORY_BYTES."

_SHARE_OF_MACHINE = 0.75  # leaves room for the API, the database and the moment before a check
_BUFFER_SHARE = 1 / 8  # of the budget; leaves room for the dataset, a second job and copies in passing
_LARGEST_BUFFER_BYTES = 2**30  # holds the default `max_results`, and such a job is quicker with no merging
_NEVER_BLOATED_BYTES = 512 * 2**20  # the interpreter, libraries and kernels take half of this


def budget_bytes(settings: Settings) -> int:
    return settings.worker_memory_bytes or int(machine_bytes() * _SHARE_OF_MACHINE)


def buffer_bytes(settings: Settings) -> int:
    """For the rows that one part holds. Any more are stored as runs and merged."""
    return min(int(budget_bytes(settings) * _BUFFER_SHARE), _LARGEST_BUFFER_BYTES)


def bloated_bytes(settings: Settings) -> int:
    """A process that holds more than this between parts is replaced, so that no job pays for the last one."""
    return max(budget_bytes(settings) // (2 * settings.slots), _NEVER_BLOATED_BYTES)


def is_bloated(settings: Settings) -> bool:
    return resident_bytes() > bloated_bytes(settings)
