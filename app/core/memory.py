"""How much memory there is, and how much a process holds."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil


@cache
def machine_bytes() -> int:
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # no container, or one without a limit
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def resident_bytes(pid: int | None = None) -> int:
    """0 if the process has died."""
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.NoSuchProcess:
        return 0
