"""Machine operations that Numba lacks. They can be called only from compiled code.

A `Pointer` is indexed like an array, with no reference count, no negative indices and no bounds. It does
not keep its array alive: take pointers only to arrays that the function's caller holds.
"""

import inspect
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

Pointer = Any
I1, I32, I64 = ir.IntType(1), ir.IntType(32), ir.IntType(64)
NOTHING = ir.IntType(8).as_pointer()(None)  # what an operation with no result returns
Record = Any  # one element of a structured array: named fields, passed by address

# Of the processor that kernels are compiled for. Numba's cache is keyed on them.
FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")

# A constant or a narrow integer as an argument would compile the callee once more.
wide = cast(Callable[[Any], int], np.int64)


def operation(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of fixed types from a function of an LLVM builder and the argument values."""

    def define(build: Callable[..., Any]) -> Any:
        def typed(*_: Any) -> Any:
            return result(*parameters), lambda context, builder, signature, values: build(builder, *values)

        typed.__name__, typed.__doc__ = build.__name__, build.__doc__
        typed.__signature__ = inspect.signature(build)  # type: ignore[attr-defined]
        return intrinsic(typed)

    return define


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@operation(types.int64, types.int64)
def popcount(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@operation(types.int64, types.int64)
def trailing_zeros(builder: Any, word: Any) -> Any:
    return builder.cttz(word, I1(0))


@operation(types.int64, types.int64)
def leading_zeros(builder: Any, word: Any) -> Any:
    return builder.ctlz(word, I1(0))


@operation(types.int64, types.int64, types.int64)
def shift_right(builder: Any, word: Any, bits: Any) -> Any:
    """Shift zeros in, where `>>` would copy the sign."""
    return builder.lshr(word, bits)


@operation(types.int64, types.int64, types.int64)
def deposit_bits(builder: Any, word: Any, mask: Any) -> Any:
    """The low bits of `word`, moved up to the places that `mask` selects."""
    if "+bmi2" in FEATURES:
        return call_llvm(builder, "llvm.x86.bmi.pdep.64", I64, word, mask)
    places, spread = cgutils.alloca_once_value(builder, mask), cgutils.alloca_once_value(builder, I64(0))
    with cgutils.for_range(builder, builder.ctpop(mask)) as loop:
        lowest = builder.shl(I64(1), builder.cttz(builder.load(places), I1(0)))
        wanted = builder.trunc(builder.lshr(word, loop.index), I1)
        builder.store(builder.or_(builder.load(spread), builder.select(wanted, lowest, I64(0))), spread)
        builder.store(builder.xor(builder.load(places), lowest), places)
    return builder.load(spread)


@operation(types.int64, types.int64)
def step(builder: Any, index: Any) -> Any:
    """`index + 1`, hidden from the compiler, for short loops of unpredictable length.

    It would unroll the loop and add others for the remainder, and each of their exits is a branch that the
    processor guesses wrong.
    """
    return builder.asm(ir.FunctionType(I64, [I64]), "", "=r,0", [builder.add(index, I64(1))], False)


@operation(types.int64, types.CPointer(types.int64), types.int64)
def fetch_add(builder: Any, counter: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and return what it held before."""
    return builder.atomic_rmw("add", counter, amount, "monotonic")


@operation(types.int64, types.int64)
def call_back(builder: Any, address: Any) -> Any:
    """Call the ctypes function `int64 f(void)` at this address."""
    return builder.call(builder.inttoptr(address, ir.FunctionType(I64, []).as_pointer()), [])


def _elements_at(element: Any, bits: int) -> Any:
    @operation(types.CPointer(element), types.int64)
    def elements_at(builder: Any, address: Any) -> Any:
        return builder.inttoptr(address, ir.IntType(bits).as_pointer())

    return elements_at


uint8s_at = _elements_at(types.uint8, 8)
uint16s_at = _elements_at(types.uint16, 16)
uint32s_at = _elements_at(types.uint32, 32)
int32s_at = _elements_at(types.int32, 32)
int64s_at = _elements_at(types.int64, 64)


def local_array(element: Any, size: int) -> Any:
    """Makes an operation that gives unset elements on the machine's stack, until its caller ends."""

    @operation(types.CPointer(element))
    def allocate(builder: Any) -> Any:
        return cgutils.alloca_once(builder, ir.IntType(element.bitwidth), size)

    return allocate


def _data(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return (
        value if isinstance(kind, types.CPointer) else context.make_array(kind)(context, builder, value).data
    )


def _pointer(typing: Any, source: Any, start: Any) -> Any:
    """A pointer to element `start` of a contiguous array, or of another pointer."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(_data(context, builder, source, values[0]), [values[1]])

    return types.CPointer(source.dtype)(source, types.int64), build


def _stopped(typing: Any, flag: Any) -> Any:
    """Whether the flag of `Control.map` is up. A plain `flag[0]` would be hoisted out of loops."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        raised = builder.load_atomic(_data(context, builder, flag, values[0]), "monotonic", 8)
        return builder.icmp_signed("!=", raised, I64(0))

    return types.boolean(flag), build


def _prefetch(typing: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte = builder.bitcast(values[0], NOTHING.type)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), byte, I32(0), I32(3), I32(1))
        return NOTHING

    return types.void(address), build


pointer = intrinsic(_pointer)
prefetch = intrinsic(_prefetch)
stopped = intrinsic(_stopped)
