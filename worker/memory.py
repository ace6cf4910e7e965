"""The worker's memory budget."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from app.settings import Settings

ADVICE = "Raise the threshold, set max_length, or raise ITEMSMITH_WORKER_MEMORY_BYTES."

_SHARE_OF_MACHINE = 0.75  # leaves room for the API, the database and the moment before a check
_NEVER_BLOATED_BYTES = 512 * 2**20  # the interpreter, libraries and kernels take half of this


@cache
def _machine_bytes() -> int:
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # no container, or one without a limit
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def budget_bytes(settings: Settings) -> int:
    return settings.worker_memory_bytes or int(_machine_bytes() * _SHARE_OF_MACHINE)


def resident_bytes(pid: int | None = None) -> int:
    """0 if the process has died."""
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def bloated_bytes(settings: Settings) -> int:
    """A process that holds more than this between parts is replaced, so that no job pays for the last one."""
    return max(budget_bytes(settings) // (2 * settings.slots), _NEVER_BLOATED_BYTES)


def is_bloated(settings: Settings) -> bool:
    return resident_bytes() > bloated_bytes(settings)
