"""Keeps short loops of unpredictable length as they are written."""

from typing import Any

from llvmlite import ir
from numba import types

from mining.kernels.machine import I64, operation


@operation(types.int64, types.int64)
def step(builder: Any, index: Any) -> Any:
    """`index + 1`, hidden from the compiler.

    It would unroll the loop and add others for the remainder, and each of their exits is a branch that the
    processor guesses wrong.
    """
    return builder.asm(ir.FunctionType(I64, [I64]), "", "=r,0", [builder.add(index, I64(1))], False)
