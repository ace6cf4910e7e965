"""Rows of a result that need not all be in memory."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from mining.core.arrays import Int64s, Sets, offsets_of
from mining.core.catalogue import Catalogue
from mining.core.control import available_cores
from mining.core.measures import derived_columns
from mining.core.patterns import Patterns
from mining.core.pipeline import map_ahead

PART_ROWS = 65_536  # hides the cost of each call
PART_BYTES = 4 * 2**20  # of a part as text; one row may be more
_ITEMS_AT_ONCE = 2**19  # working on one takes some 30 bytes
_VALUE_BYTES = 20  # a number as text
_PUNCTUATION_BYTES = 4  # around a label
_THREADS = 4  # enough to fill a fast network

Outcome = TypeVar("Outcome")


def writing_threads() -> int:
    return min(available_cores(), _THREADS)


def rows_at_once(frame: pl.DataFrame, item_columns: list[str]) -> int:
    """How many rows make a batch, however long they are."""
    longest = sum(int(frame[name].list.len().fill_null(0).to_numpy().max(initial=0)) for name in item_columns)
    return min(_ITEMS_AT_ONCE // max(longest, 1) + 1, PART_ROWS)


def cuts(sizes: NDArray[Any], most: int) -> Iterator[tuple[int, int]]:
    """Ranges of like weight that cover these sizes. Without its last, each adds up to at most `most`."""
    before = offsets_of(sizes)
    marks = np.linspace(0, before[-1], before[-1] // most + 2)[:-1]
    return pairwise(np.unique([*before.searchsorted(marks), len(sizes)]).tolist())


@cache
def _measure_count(stored: tuple[str, ...]) -> int:
    return len(derived_columns(stored, 1))


_LABEL_BYTES: WeakKeyDictionary[Catalogue, NDArray[Any] | int] = WeakKeyDictionary()


def _label_bytes(catalogue: Catalogue) -> NDArray[Any] | int:
    """Of each label as text. Where none is far longer than most, the longest stands for all."""
    if catalogue not in _LABEL_BYTES:
        each = (catalogue.labels.str.len_bytes() + _PUNCTUATION_BYTES).to_numpy()
        longest = int(each.max(initial=0))
        _LABEL_BYTES[catalogue] = longest if longest * len(each) <= 2 * each.sum() else each
    return _LABEL_BYTES[catalogue]


@dataclass(frozen=True)
class Rows:
    empty: Patterns  # their columns and labels
    count: int
    stored: Callable[[], Iterable[pl.DataFrame]]  # their stored columns, in frames of at most PART_ROWS
    reading_bytes: int = 0  # what `stored` holds, beside one block
    pool: ThreadPoolExecutor | None = None  # for `map`; by default it starts threads of its own

    @cached_property
    def list_columns(self) -> list[str]:
        return [name for name in self.empty.item_columns if name not in self.empty.single_item_columns]

    @cached_property
    def header(self) -> pl.DataFrame:
        """A part with no rows."""
        return self._measured(self.empty.frame)

    def if_small(self, most_bytes: int) -> pl.DataFrame | None:
        """All the stored rows at once, unless they would make more text than this."""
        if self.count * self._value_bytes > most_bytes:
            return None
        frames, size = [], 0
        for frame in self._batches():
            frames.append(frame)
            if (size := size + self._sizes(frame).sum()) > most_bytes:
                return None
        return frames[0] if len(frames) == 1 else pl.concat([self.empty.frame, *frames])

    def parts(self) -> Iterator[pl.DataFrame]:
        """The stored rows, cut and joined so that each part makes about PART_BYTES of text."""
        held: list[pl.DataFrame] = []
        room = PART_BYTES
        for frame in self._batches():
            sizes = self._sizes(frame)
            for start, stop in cuts(sizes, PART_BYTES):
                size = sizes[start:stop].sum()
                if held and size > room:
                    yield pl.concat(held)
                    held, room = [], PART_BYTES
                held.append(frame[start:stop])
                room -= size
        if held:
            yield pl.concat(held)

    def map(self, work: Callable[[pl.DataFrame], Outcome], *, finite: bool = True) -> Iterator[Outcome]:
        """Work on each part in order. It has its measures; the items of its lists are still numbers.

        With `finite`, an infinite measure is null, for a format that has no word for it.
        """

        def prepared(part: pl.DataFrame) -> Outcome:
            part = self._measured(part)
            is_shown = cs.float().is_finite() if finite else cs.float().is_not_nan()
            return work(part.with_columns(pl.when(is_shown).then(cs.float())))

        return map_ahead(prepared, self.parts(), self.pool or writing_threads(), writing_threads())

    def _batches(self) -> Iterator[pl.DataFrame]:
        for frame in self.stored():
            if frame.estimated_size() < _ITEMS_AT_ONCE:
                yield frame
            else:
                yield from frame.iter_slices(rows_at_once(frame, self.empty.item_columns))

    def _measured(self, part: pl.DataFrame) -> pl.DataFrame:
        labels = self.empty.catalogue.labels
        return part.with_columns(
            *(labels.gather(part[name].list.first()).alias(name) for name in self.empty.single_item_columns),
            **derived_columns(part.columns, self.empty.transaction_count),
        )

    def _sizes(self, frame: pl.DataFrame) -> Int64s:
        """About how many bytes of text each row makes."""
        sizes = np.full(frame.height, self._value_bytes)
        label_bytes = _label_bytes(self.empty.catalogue)
        for name in self.empty.item_columns:
            if isinstance(label_bytes, int):
                sizes += np.diff(frame[name].rechunk().to_arrow().offsets.to_numpy()) * label_bytes
            else:
                sets = Sets.from_column(frame[name])
                sizes += sets.sums(label_bytes.take(sets.items))
        for column in frame:
            if column.dtype == pl.String:
                sizes += column.str.len_bytes().fill_null(0).to_numpy()
        return sizes

    @cached_property
    def _value_bytes(self) -> int:
        stored = self.empty.frame.columns
        return _VALUE_BYTES * (len(stored) + _measure_count(tuple(stored)))
