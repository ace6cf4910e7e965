"""Keeping what was loaded in memory. Nothing stored ever changes, so no entry goes stale."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from cachetools import LRUCache, cached

Answer = TypeVar("Answer")

_MOST_ENTRIES = 512


def cached_within(
    max_bytes: int, size_of: Callable[[Any], float]
) -> Callable[[Callable[..., Answer]], Callable[..., Answer]]:
    """Keep the answers used last, up to this many bytes. A larger one stays, alone. One caller loads each."""

    def charge(answer: object) -> int:
        return min(max(int(size_of(answer)), max_bytes // _MOST_ENTRIES), max_bytes)

    return cached(LRUCache(max_bytes, charge), condition=threading.Condition())


def forget(load: Any, is_gone: Callable[[set[Any]], set[Any]]) -> None:
    """Drop the answers of a cached function whose first argument `is_gone` picks out."""
    with load.cache_lock:
        keys = list(load.cache)
    gone = is_gone({key[0] for key in keys})
    with load.cache_lock:
        for key in keys:
            if key[0] in gone:
                load.cache.pop(key, None)
