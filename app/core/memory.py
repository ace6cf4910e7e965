"""How much memory there is, how much a process holds, and how much a piece of work has been granted."""

import ctypes
import math
import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import TypeVar

import psutil

from mining.core.allowance import allowed_bytes

Answer = TypeVar("Answer")

_ARROW_POOL = "ARROW_DEFAULT_MEMORY_POOL"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # as in malloc.h
_LARGEST_KEPT_BYTES = 32 * 2**20

_granted = ContextVar("granted", default=math.inf)


@cache
def machine_bytes() -> int:
    return int(min(psutil.virtual_memory().total, allowed_bytes()))


def resident_bytes(pid: int | None = None) -> int:
    """0 if the process has died."""
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def private_bytes(pid: int | None = None) -> int:
    """The same, less mapped files, which the system takes back when it needs to."""
    try:
        usage = psutil.Process(pid).memory_info()
    except psutil.NoSuchProcess:
        return 0
    return int(usage.rss - getattr(usage, "shared", 0))


def use_system_allocator() -> None:
    """For Arrow in this process, before it is loaded. Its own keeps hundreds of megabytes on idle threads."""
    if _ARROW_POOL not in os.environ:
        os.environ[_ARROW_POOL] = "system"
        import_module("pyarrow").default_memory_pool()
        del os.environ[_ARROW_POOL]


def keep_freed_memory() -> None:
    """Otherwise glibc hands each large array back, and faulting in the next is up to a fifth of the work."""
    with suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BYTES)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_KEPT_BYTES)


def return_freed_memory() -> None:
    """Allocators keep what is freed for later. Polars' own gives it back within a second."""
    with suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)


class NeedsMemoryError(Exception):
    """The work should start again once it has been granted this much."""

    def __init__(self, size: int, key: Hashable | None) -> None:
        self.size, self.key = size, key


def require_memory(size: int, key: Hashable | None = None) -> None:
    """Call this before a step that takes much memory. `key` names what it builds for others to use too."""
    if size > _granted.get():
        raise NeedsMemoryError(size, key)


def with_grant(size: int, work: Callable[[], Answer]) -> Answer:
    """Outside such a call, `require_memory` refuses nothing."""
    earlier = _granted.set(size)
    try:
        return work()
    finally:
        _granted.reset(earlier)
