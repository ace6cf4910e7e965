"""Items that are in exactly the same rows. A closed or maximal set holds all such twins or none."""

import numpy as np

from mining.core.arrays import Int32s, Int64s, item_hashes
from mining.kernels.encoding import Encoding

_MOST_ROWS = 4096


def twin_places(columns: Int64s) -> tuple[Int64s, Int64s]:
    """For bit columns, one to a line: each that equals an earlier one, and the nearest such earlier one."""
    words = columns.view(np.uint64)
    hashes = (words ^ words >> np.uint64(32)) @ (item_hashes(np.arange(words.shape[1])) | np.uint64(1))
    keys = np.sort(hashes >> np.uint64(32) << np.uint64(32) | np.arange(len(words), dtype=np.uint64))
    places = keys.astype(np.uint32).astype(np.int64)
    alike = np.flatnonzero((keys[1:] ^ keys[:-1]) >> np.uint64(32) == 0)
    later, earlier = places[alike + 1], places[alike]
    are_equal = (words.take(later, axis=0) == words.take(earlier, axis=0)).all(axis=1)
    return later[are_equal], earlier[are_equal]


def without_twins(encoding: Encoding) -> tuple[Encoding, Int32s | None]:
    """Keep the first of each group. Also returns, by item, the next twin or -1; or None if there are none.

    Only data with more items than rows are worth the look.
    """
    items = encoding.items
    if encoding.row_count >= min(len(items), _MOST_ROWS):
        return encoding, None
    later, earlier = twin_places(encoding.bit_columns().reshape(len(items), encoding.span))
    if len(later) == 0:
        return encoding, None
    following = np.full(len(encoding.ranks), -1, np.int32)
    following[items[earlier]] = items[later]
    return Encoding(encoding.census, np.delete(items, later)), following
