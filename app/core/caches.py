"""Keeping what was loaded in memory. Nothing stored ever changes, so no entry goes stale."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakSet

from cachetools import LRUCache, cached

Answer = TypeVar("Answer")

_MOST_ENTRIES = 512

_loads: WeakSet[Any] = WeakSet()  # every cached function


def cached_within(
    max_bytes: int, size_of: Callable[[Any], float]
) -> Callable[[Callable[..., Answer]], Callable[..., Answer]]:
    """Keep the answers used last, up to this many bytes. A larger one stays, alone. One caller loads each."""

    def charge(answer: object) -> int:
        return min(max(int(size_of(answer)), max_bytes // _MOST_ENTRIES), max_bytes)

    def decorate(function: Callable[..., Answer]) -> Callable[..., Answer]:
        load = cached(LRUCache(max_bytes, charge), condition=threading.Condition())(function)
        _loads.add(load)
        return load

    return decorate


def kept(load: Any, *arguments: object) -> bool:
    """Whether a cached function has its answer to these arguments at hand."""
    return load.cache_key(*arguments) in load.cache


def forget(load: Any, is_gone: Callable[[set[Any]], set[Any]]) -> None:
    """Drop the answers of a cached function whose first argument `is_gone` picks out."""
    with load.cache_lock:
        keys = list(load.cache)
    gone = is_gone({key[0] for key in keys})
    _drop(load, lambda key: key[0] in gone)


def forget_all(is_unwanted: Callable[[tuple[object, ...]], bool]) -> None:
    """In every cached function, drop the answers to the arguments that `is_unwanted` picks out."""
    for load in list(_loads):
        _drop(load, is_unwanted)


def _drop(load: Any, is_unwanted: Callable[[tuple[object, ...]], bool]) -> None:
    with load.cache_lock:
        for key in list(filter(is_unwanted, load.cache)):
            del load.cache[key]
