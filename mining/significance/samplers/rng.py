"""Random numbers for compiled samplers: wyrand (Wang Yi), whose whole state is one counter.

Every sample has a stream of its own, named by the seed and the sample's number, so it comes out the same
on whichever thread or machine draws it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mining.kernels.jit import inline
from mining.kernels.machine import I64, operation

_STEP, _MIX = 0x2D358DCCAA6C78A5, 0x8BB84B93962EACC9 - 2**64
_I128 = ir.IntType(128)


def stream_start(seed: int, number: int) -> int:
    return int(
        np.random.SeedSequence(seed, spawn_key=[number]).generate_state(1, np.uint64).view(np.int64)[0]
    )


@operation(types.int64, types.int64, types.int64)
def _high_product(builder: Any, left: Any, right: Any) -> Any:
    """The upper half of the unsigned 128-bit product."""
    product = builder.mul(builder.zext(left, _I128), builder.zext(right, _I128))
    return builder.trunc(builder.lshr(product, _I128(64)), I64)


@operation(types.int64, types.int64)
def _advance(builder: Any, state: Any) -> Any:
    """Numba's `+` promises the compiler that it never overflows, and this must wrap around."""
    return builder.add(state, I64(_STEP))


@inline
def below(bound: int, state: int) -> tuple[int, int]:
    """A number from 0 to `bound - 1`, uniform to within `bound / 2**64`, and the next state."""
    state = _advance(state)
    word = _high_product(state, state ^ _MIX) ^ (state * (state ^ _MIX))
    return _high_product(word, bound), state
