"""Arithmetic on eight floats at a time, in an order that gives the same bits on any processor."""

from typing import Any

from llvmlite import ir

from mining.kernels.machine import I32

LANES = 8
VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def load(builder: Any, numbers: Any, start: Any, stored: Any = VECTOR.element) -> Any:
    """From a pointer to doubles, or to floats if they are `stored` so."""
    address = builder.bitcast(builder.gep(numbers, [start]), ir.VectorType(stored, LANES).as_pointer())
    return builder.fpext(builder.load(address, align=4), VECTOR)


def repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, LANES)(None))


def added_up(builder: Any, vector: Any) -> Any:
    sums = [builder.extract_element(vector, I32(lane)) for lane in range(LANES)]
    while len(sums) > 1:
        sums = list(map(builder.fadd, sums[: len(sums) // 2], sums[len(sums) // 2 :]))
    return sums[0]
