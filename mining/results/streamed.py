"""The view of a result that is too large to copy: its rows are always read from the store.

A filter is one pass, a segment at a time, which leaves a bit a row. A sort leaves a file of positions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.errors import MiningError
from mining.core.patterns import Patterns
from mining.results.cache import DiskCache
from mining.results.external_sort import Records, sorted_positions
from mining.results.rows import PART_ROWS
from mining.results.selection import Bitmap, Selection, mask_rows, passing, selectable
from mining.results.sorting import Positions, digits_of
from mining.results.view import MOST_ROWS_FOUND, Stored, View

_INDEX_BYTES = 40  # a row, for the largest thing that is built on a copy
_SEGMENT_BYTES = 32 * 2**20
_COPIES = 4  # of a segment, while it is worked on
_NEAR_ROWS = 16_384  # rows that lie closer than this are read together
_FEW_ROWS = 1000


class ResultTooLargeError(MiningError):
    code = "result_too_large"


def view_of(stored: Stored, cache: DiskCache, most_bytes: float) -> View:
    """`most_bytes` is what a copy, or making it, or an index on it may take."""
    row_bytes = max(sum(stored.row_bytes), 2 * max(stored.row_bytes), _INDEX_BYTES)
    is_large = stored.count * row_bytes > max(most_bytes, _COPIES * _SEGMENT_BYTES)
    return (StreamedView if is_large else View)(stored, cache)


class StreamedView(View):
    @property
    def patterns(self) -> Patterns:
        raise self._too_large("This needs the whole result in memory", "ITEMSMITH_API_MEMORY_BYTES")

    @property
    def sample(self) -> Patterns:
        return replace(self.empty, frame=next(self._stored.read(0, _FEW_ROWS)))

    def find(self, items: Sequence[int]) -> pl.DataFrame:
        exactly = Selection(contains=((None, tuple(items)),), at_most=(("length", len(items)),))
        return pl.concat([self.empty.frame, *self.rows(exactly, 0, MOST_ROWS_FOUND)[0].stored()])

    def _too_large(self, what: str, setting: str) -> ResultTooLargeError:
        return ResultTooLargeError(
            f"{what}, and its {self.count:,} rows are too many for that. Run the job again with a higher "
            f"threshold, or raise {setting}."
        )

    @property
    def _segment_rows(self) -> int:
        return 8 * (_SEGMENT_BYTES // int(8 * max(sum(self._stored.row_bytes), _INDEX_BYTES)) + 1)

    def _segments(self) -> Iterator[Patterns]:
        for start in range(0, self.count, self._segment_rows):
            frames = self._stored.read(start, min(start + self._segment_rows, self.count))
            yield replace(self.empty, frame=pl.concat(frames, rechunk=False))

    def _mask(self, selection: Selection) -> list[NDArray[Any]]:
        memory = _COPIES * _SEGMENT_BYTES + self.count // 2
        return self.kept(f"mask {selection!r}", lambda: mask_rows(self._segments(), selection), memory)

    def _sorted(self, selection: Selection) -> Positions:
        if not selection.order:  # for thinning, which looks at one segment and needs to know of more
            return Bitmap(*self._mask(selection))[: self._segment_rows + 1]
        keys = [(selectable(self.empty)[name], falls) for name, falls in selection.order]
        if any(self.empty.frame.select(key).dtypes == [pl.String] for key, _ in keys):
            raise self._too_large("Sorting by text needs the whole result", "ITEMSMITH_API_MEMORY_BYTES")

        def records() -> Iterator[Records]:
            for number, segment in enumerate(self._segments()):
                places = np.flatnonzero(passing(segment, selection))
                digits = [row[places] for key in keys for row in digits_of(segment.frame, *key)[::-1]]
                yield np.column_stack([*digits, (places + number * self._segment_rows).astype(np.uint32)])

        def write(file: BinaryIO, scratch: BinaryIO) -> None:
            file.write(bytes(4))  # an empty file cannot be mapped
            for positions in sorted_positions(records(), self._segment_rows, scratch):
                file.write(positions.data)

        memory = (_COPIES + len(keys)) * _SEGMENT_BYTES
        try:
            order = self._cache.get_bytes(
                self._stored.name, f"order {selection!r}", write, 4 * self.count, memory
            )
        except OSError as error:
            what = f"Sorting needs room in the result cache and on its disk ({error.strerror})"
            raise self._too_large(what, "ITEMSMITH_RESULT_CACHE_BYTES") from None
        return np.frombuffer(order, np.uint32)[1:]

    def _thinned(
        self, key: str, positions: Positions, most: int, steps: int, memory: int
    ) -> list[NDArray[Any]]:
        """Of as many rows as make a segment."""

        def build() -> list[NDArray[Any]]:
            from mining.results.overlap import thin

            first = positions[: self._segment_rows]
            rows = replace(self.empty, frame=self._at(first).rechunk())
            kept, complete = thin(rows, np.arange(len(first), dtype=np.uint32), most, steps)
            return [first[kept], np.array([complete and len(first) == len(positions)], np.uint8)]

        return self.kept(key, build, memory + 2 * _COPIES * _SEGMENT_BYTES)

    def _gathering_bytes(self, span: range) -> int:
        return 0 if len(span) <= _FEW_ROWS else (_COPIES - 1) * _SEGMENT_BYTES

    def _gather(self, positions: Positions | Bitmap, span: range) -> Iterator[pl.DataFrame]:
        """Each batch may read every block, so batches are large. The first is small, for a quick start."""
        for start, stop in pairwise([*span[:1], *span[_FEW_ROWS :: self._segment_rows], span.stop]):
            yield from self._at(positions[start:stop]).iter_slices(PART_ROWS)

    def _at(self, positions: Positions) -> pl.DataFrame:
        order = np.argsort(positions, kind="stable")
        rising, found = positions[order].astype(np.int64), [self.empty.frame]
        for near in filter(len, np.split(rising, np.flatnonzero(np.diff(rising) > _NEAR_ROWS) + 1)):
            start = int(near[0])
            for rows in self._stored.read(start, int(near[-1]) + 1):
                low, high = near.searchsorted([start, start + rows.height])
                found.append(rows[near[low:high] - start])
                start += rows.height
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return pl.concat(found, rechunk=True)[places]
