"""Items that are in exactly the same rows. A closed or maximal set holds all such twins or none."""

import numpy as np

from mining.core.arrays import Int32s, Int64s
from mining.kernels.encoding import Encoding
from mining.kernels.jit import kernel
from mining.kernels.machine import leading_zeros, pointer
from mining.kernels.set_index import item_hash

_MOST_ROWS = 4096


@kernel
def earlier_twins(columns: Int64s, words: int) -> Int32s:
    """For bit columns of so many words, end to end: the nearest earlier one that is equal, or -1."""
    earlier = np.empty(len(columns) // words, np.int32)
    table = np.full(2 << 64 - leading_zeros(len(earlier)), -1, np.int32)
    for column in range(len(earlier)):
        own, place, differs = pointer(columns, column * words), 0, 1
        for word in range(words):
            place = item_hash(place ^ own[word])
        while differs:
            place, differs = place + 1 & len(table) - 1, 0
            for word in range(words if table[place] >= 0 else 0):
                differs |= own[word] ^ columns[table[place] * words + word]
        earlier[column], table[place] = table[place], column
    return earlier


def without_twins(encoding: Encoding) -> tuple[Encoding, Int32s | None]:
    """Keep the first of each group. Also returns, by item, the next twin or -1; or None if there are none.

    Only data with more items than rows are worth the look.
    """
    items = encoding.items
    if encoding.row_count >= min(len(items), _MOST_ROWS):
        return encoding, None
    words = -(-encoding.row_count // 64)
    earlier = earlier_twins(encoding.bit_columns(words=words), words)
    is_first = earlier < 0
    if is_first.all():
        return encoding, None
    following = np.full(len(encoding.ranks), -1, np.int32)
    following[items[earlier[~is_first]]] = items[~is_first]
    return Encoding(encoding.census, items[is_first]), following
