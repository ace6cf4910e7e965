"""Explicit stacks that grow, since no kernel recurses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mining.core.arrays import Int64s
from mining.kernels.jit import inline, routine
from mining.kernels.vectors import aligned_words

Records = NDArray[Any]


@routine
def with_room(stack: Records, needed: int) -> Records:
    """The stack, or a longer copy."""
    if needed <= len(stack):
        return stack
    longer = np.empty(2 * needed, stack.dtype)
    for position in range(len(stack)):
        longer[position] = stack[position]
    return longer


@inline
def with_aligned_room(words: Int64s, needed: int, keep: int) -> Int64s:
    """For bit sets: the stack, or a longer one that starts with the same `keep` words."""
    if needed <= len(words):
        return words
    longer = aligned_words(2 * needed)
    for word in range(keep):
        longer[word] = words[word]
    return longer
