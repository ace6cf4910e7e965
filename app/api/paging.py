"""Pages of results, as JSON.

A page of 100 rows takes far less work than the calls around it. So one thread makes the small pages of all
clients, and labels and measures those of one result together.
"""

import re
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import chain
from typing import NamedTuple

import polars as pl
from cachetools import LRUCache
from pydantic_core import to_json

from app.api.batching import Batched
from app.api.budget import LIGHT_BYTES
from app.core.errors import InvalidCursorError
from app.core.memory import NeedsMemoryError, with_grant
from app.results.cache import ResultCache
from app.store.blocks import BLOCK_ROWS
from app.store.models import Job
from mining.core.errors import ActionableError
from mining.results.rows import Rows
from mining.results.selection import Selection
from mining.results.streamed import ResultTooLargeError, StreamedView
from mining.results.view import View

SMALL_PAGE_BYTES = 2**20  # a larger page is sent as it is made, like an export

_LISTINGS = 256
_RECENT_BLOCKS = 64  # about as many as stay decoded
_ROWS_A_PAGE, _ROWS_AT_ONCE = 1_000, 5_000  # of pages that are made together
_PAGES_AT_ONCE = 32  # each may hold on to a decoded block
_BYTES_AT_ONCE = 4 * SMALL_PAGE_BYTES
_SETBACKS = NeedsMemoryError, ActionableError  # each request then meets its own by itself


@dataclass(eq=False)
class Listing:
    """A result under some filters and an order."""

    job: Job
    by_key: bool
    selection: Selection
    _recent_blocks: deque[int] = field(default_factory=partial(deque, maxlen=_RECENT_BLOCKS))
    _jumps: int = 0

    @cached_property
    def _seal(self) -> str:
        return f"{zlib.crc32(f'{self.job.id} {self.selection!r}'.encode()):08x}"

    def position_of(self, cursor: str) -> int:
        """A cursor is a position, sealed with its listing: in another it would skip or repeat rows."""
        if not (parts := re.fullmatch("([0-9]{1,16})-([0-9a-f]{8})", cursor)) or parts[2] != self._seal:
            raise InvalidCursorError
        return int(parts[1])

    def ending(self, stop: int, total: int | None) -> bytes:
        """What follows the rows of a page that stops here."""
        next_cursor = f"{stop}-{self._seal}" if total is None or stop < total else None
        return b',"total":%s,"next_cursor":%s}' % (to_json(total), to_json(next_cursor))

    def is_quick(self, view: View) -> bool:
        """Whether all its pages are, once one has been read."""
        if isinstance(view, StreamedView):  # each selected row may be in a block of its own
            return self.selection == Selection()
        return self.selection.max_overlap is None

    def has_earned_copy(self, start: int) -> bool:
        """Notes a page. True once pages in the default order have cost twice what a local copy would."""
        if self.selection != Selection() or (block := start // BLOCK_ROWS) in self._recent_blocks:
            return False
        self._recent_blocks.append(block)
        self._jumps += 1
        assert self.job.summary is not None
        if self._jumps <= 2 * self.job.summary["result_count"] // BLOCK_ROWS + _RECENT_BLOCKS:
            return False
        self._jumps = 0
        return True


class _Place(NamedTuple):
    listing: Listing
    start: int
    stop: int


class Pager:
    """For the event loop only. It knows nothing of keys or deletions: check those first."""

    def __init__(self, results: ResultCache) -> None:
        self._results = results
        self._batched = Batched(self._make)
        self.quick: LRUCache[Hashable, Listing] = LRUCache(_LISTINGS)  # by how they were asked for

    async def page(self, listing: Listing, start: int, limit: int) -> bytes | None:
        """Of a quick listing. None if the page needs a turn of its own after all."""
        if limit > _ROWS_A_PAGE:
            return None
        return await self._batched.find(_Place(listing, start, start + limit))

    def _make(self, places: Collection[_Place]) -> dict[_Place, bytes]:
        by_result = defaultdict(list)
        for place in places:
            by_result[place.listing.job.id, place.listing.by_key].append(place)
        pages: dict[_Place, bytes] = {}
        for together in by_result.values():
            with suppress(*_SETBACKS):
                with_grant(LIGHT_BYTES, partial(pages.update, self._pages(together)))
        return pages

    def _pages(self, places: list[_Place]) -> Iterator[tuple[_Place, bytes]]:
        view = self._results.view(places[0].listing.job, by_key=places[0].listing.by_key)
        reader = cache(partial(_reader, view))
        step = min(_ROWS_AT_ONCE // max(place.stop - place.start for place in places), _PAGES_AT_ONCE)
        for first in range(0, len(places), step):
            found = {}
            for place in places[first : first + step]:
                with suppress(*_SETBACKS):
                    found[place] = reader(place.listing.selection)(place.start, place.stop)
            parts = partial(chain.from_iterable, [rows.stored() for rows, _ in found.values()])
            count = sum(rows.count for rows, _ in found.values())
            if (frame := Rows(view.empty, count, parts).if_small(_BYTES_AT_ONCE)) is None:
                return
            shown, start = view.empty.present(frame), 0
            for place, (rows, total) in found.items():
                ending = place.listing.ending(place.stop, total)
                yield place, small_page(shown.slice(start, rows.count), ending)
                start += rows.count


def _reader(view: View, selection: Selection) -> Callable[[int, int], tuple[Rows, int | None]]:
    """Rows in the default order need no local copy, but if there is one it spares decoding their blocks."""
    if selection == Selection() and view.count > BLOCK_ROWS:
        with suppress(NeedsMemoryError, ResultTooLargeError):
            copy = with_grant(0, lambda: view.patterns.frame)

            def sliced(start: int, stop: int) -> tuple[Rows, int]:
                part = copy.slice(start, stop - start)
                return Rows(view.empty, part.height, lambda: [part]), view.count

            return sliced
    return partial(view.rows, selection)


def small_page(shown: pl.DataFrame, ending: bytes) -> bytes:
    """Polars writes an infinite measure as null."""
    return b'{"data":%s%s' % (shown.write_json().encode(), ending)


def long_page(rows: Rows, ending: bytes) -> Iterator[bytes]:
    for number, part in enumerate(rows.parts()):
        listed = rows.empty.present(part).write_json().encode()
        yield (b"," if number else b'{"data":[') + memoryview(listed)[1:-1]
    yield b"]" + ending
