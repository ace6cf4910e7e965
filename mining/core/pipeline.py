"""Working ahead of a consumer, on threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def map_ahead(
    work: Callable[[Task], Outcome], tasks: Iterable[Task], threads: int | ThreadPoolExecutor, ahead: int
) -> Iterator[Outcome]:
    """`map` on threads, in order, and never more than `ahead` tasks in front of the consumer.

    `threads` is how many to start, or a pool that is shared with others.
    """
    pool = ThreadPoolExecutor(threads) if isinstance(threads, int) else threads
    pending: deque[Future[Outcome]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        if pool is not threads:
            pool.shutdown(wait=False)
