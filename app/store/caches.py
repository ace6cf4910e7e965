"""Keeping catalogues between requests. Nothing stored ever changes, so none goes stale."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from cachetools import LRUCache, cached

Loader = TypeVar("Loader", bound=Callable[..., Any])

_ITEMS_KEPT = 1_000_000  # about 200 MB, once their names are indexed
_ENTRIES_KEPT = 32


def cached_by_items(item_count: Callable[[Any], int]) -> Callable[[Loader], Loader]:
    """Keeps the latest answers, up to a number of items in all. A larger one stays alone."""

    def charge(answer: object) -> int:
        return min(max(item_count(answer), _ITEMS_KEPT // _ENTRIES_KEPT), _ITEMS_KEPT)

    return cast(Callable[[Loader], Loader], cached(LRUCache(_ITEMS_KEPT, charge), lock=threading.Lock()))
