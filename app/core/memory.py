"""How much memory there is, and how much a process holds."""

from functools import cache

import psutil

from mining.core.allowance import allowed_bytes


@cache
def machine_bytes() -> int:
    return int(min(psutil.virtual_memory().total, allowed_bytes()))


def resident_bytes(pid: int | None = None) -> int:
    """0 if the process has died."""
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.NoSuchProcess:
        return 0
