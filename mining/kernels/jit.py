"""The ways in which we compile a function.

No compiled function may recurse: a cached one that does can crash the next process that loads it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from mining.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Called from Python: compiled on first use, cached on disk, and run without the GIL."""
    # Numba reads the setting here, so other users of Numba in the process keep their own.
    theirs = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = "mining.kernels.cache.Locator"
    try:
        compiled = numba.njit(**_OPTIONS)(function)
        compiled._cache = KernelCache(function)
        return cast(Function, compiled)
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = theirs


def routine(function: Function) -> Function:
    """Called only from compiled code."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Called only from compiled code, and small or hot enough to be merged into its caller."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def borrowing(helper: Function) -> Function:
    """Goes above `inline` or `routine`, on a helper that neither allocates nor returns an array.

    Numba otherwise counts references, atomically, to every array of every tuple that is passed. For small
    helpers with many branches it cannot prune that, and it costs several times their own work.
    """
    cast(Any, helper).targetoptions["_nrt"] = False
    return helper
