"""The next pages of clients that are paging through a result. Sixteen take little longer to make than one."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from cachetools import TTLCache

_PAGES_AHEAD, _ROWS_AHEAD = 16, 2_000
_KEPT_BYTES, _KEPT_SECONDS = 32 * 2**20, 60
_ENTRY_BYTES = 4_000


class Place(NamedTuple):
    """Where a page starts."""

    listing: Hashable  # the result, with its filters and order
    start: int
    limit: int

    @property
    def pages_ahead(self) -> int:
        return min(_ROWS_AHEAD // self.limit, _PAGES_AHEAD) or 1


class Pages(NamedTuple):
    bodies: Sequence[bytes]
    seal: str  # of their cursors


class ReadAhead:
    """For the event loop only. It knows nothing of keys or deletions: check those first."""

    def __init__(self) -> None:
        self._ahead: TTLCache[Place, Pages] = TTLCache(
            _KEPT_BYTES, _KEPT_SECONDS, getsizeof=lambda pages: _ENTRY_BYTES + sum(map(len, pages.bodies))
        )

    def take(self, place: Place) -> Pages | None:
        """The pages that are ready from here on, if any. None unless the page before has just been read."""
        return self._ahead.pop(place, None)

    def serve(self, place: Place, pages: Pages) -> bytes:
        """The first of these. The others wait for the client to come back."""
        following = Place(place.listing, place.start + place.limit, place.limit)
        self._ahead.setdefault(following, Pages(pages.bodies[1:], pages.seal))
        return pages.bodies[0]
