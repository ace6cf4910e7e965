"""Arrays with an integer for each line of a file, handled without copies that are wider or longer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mining.core.arrays import Int32s, Int64s, Mask

BLOCK = 2**17  # NumPy widens indices to 64 bits, which for a block stays in the cache
_MOST_SPARE = 2**27  # pages cost nothing until they are written

Rows = Int32s | slice  # indexes an array that has a value for each row
EVERY = slice(None)


def blocks(count: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def taken(values: NDArray[Any], places: Rows) -> NDArray[Any]:
    if isinstance(places, slice):
        return values[places]
    found = np.empty(len(places), values.dtype)
    for block in blocks(len(places)):
        values.take(places[block], out=found[block], mode="wrap")
    return found


def counts_of(codes: Int32s, count: int) -> Int64s:
    """How often each of `count` codes occurs."""
    counts = np.zeros(count, np.int64)
    for block in blocks(len(codes), max(BLOCK, count)):
        counts += np.bincount(codes[block], minlength=count)
    return counts


def rows_where(chosen: Mask, rows: Rows = EVERY) -> Rows:
    if chosen.all():
        return rows
    if not isinstance(rows, slice):
        return rows[chosen]
    found = Growing()
    for block in blocks(len(chosen)):
        found.add(np.flatnonzero(chosen[block]).astype(np.int32), block.start)
    return found.array


def rows_at(rows: Rows, places: Any) -> Any:
    return places if isinstance(rows, slice) else rows[places]


def rises(numbers: Int32s) -> bool:
    """Whether no number is below the one before it."""
    return all((numbers[1:][block] >= numbers[:-1][block]).all() for block in blocks(len(numbers) - 1))


def number_distinct(values: NDArray[Any]) -> tuple[NDArray[Any], Int32s]:
    """The distinct integers in order of first appearance, and each one's position among them."""
    coded = pa.array(values).dictionary_encode()
    return coded.dictionary.to_numpy(), coded.indices.to_numpy()


def number_pairs(first: NDArray[Any], second: Int32s) -> tuple[Int64s, Int64s, Int32s]:
    """As `number_distinct`, with the two sides of the distinct pairs apart."""
    pairs, numbers = number_distinct(first.astype(np.int64) << 32 | second)
    return pairs >> 32, pairs & 0xFFFFFFFF, numbers


class Growing:
    """An array that is added to. A list of parts would leave its memory behind once they were joined."""

    def __init__(self) -> None:
        self._room = self.array = np.empty(0, np.int32)

    def add(self, numbers: Int32s, shift: int) -> None:
        start, end = len(self.array), len(self.array) + len(numbers)
        if end > len(self._room):
            self._room = np.empty(end + min(16 * start, _MOST_SPARE), np.int32)
            self._room[:start] = self.array
        self.array = self._room[:end]
        np.add(numbers, shift, out=self.array[start:])
