"""Compiled helpers that only borrow their arrays."""

from typing import Any, cast

from mining.kernels.jit import Function


def borrowing(helper: Function) -> Function:
    """Goes above `inline` or `routine`, on a helper that neither allocates nor returns an array.

    Numba otherwise counts references, atomically, to every array of every tuple that is passed. For small
    helpers with many branches it cannot prune that, and it costs several times their own work.
    """
    cast(Any, helper).targetoptions["_nrt"] = False
    return helper
