"""Processor instructions that Numba has no quick way to ask for: each in Python, and then as LLVM's code."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..core.compiled import Generator, in_kernels
from ..core.rules import Number
from ..core.tape import Array

_SIDE_BY_SIDE = 4


def multiply_add(first: Number, second: float, addend: float) -> float:
    """In kernels it rounds once, on every processor. Unlike `fastmath`, it leaves the compiler no choice."""
    return first * second + addend


def polynomial(x: float, lowest_first: tuple[float, ...]) -> float:
    """In kernels by Estrin's scheme, whose steps wait on one another less than Horner's."""
    return float(np.polyval(lowest_first[::-1], x))


def interpolate(
    table: Array, corner: int | np.intp, strides: tuple[int, ...], shares: tuple[float, ...]
) -> tuple[float, ...]:
    """Four neighbouring numbers of a flat `table`, linear along each axis. Kernels take all four at once.

    Args:
        table: the numbers at every node of a grid.
        corner: where those of the node below on every axis begin.
        strides: how far on those of the next node begin, along each axis.
        shares: of the way to the next node, along each axis.
    """
    if not strides:
        return tuple(table[corner : corner + _SIDE_BY_SIDE])
    low = np.array(interpolate(table, corner, strides[1:], shares[1:]))
    high = np.array(interpolate(table, corner + strides[0], strides[1:], shares[1:]))
    return tuple(low + shares[0] * (high - low))


def bits_of(number: float) -> np.int64:
    """A float's 64 bits as a signed whole number."""
    return np.float64(number).view(np.int64)


def from_bits(bits: np.int64) -> float:
    """The float that has these bits."""
    return np.int64(bits).view(np.float64)


def _multiply_add(first: Any, second: Any, addend: Any) -> tuple[Any, Generator]:
    def generate(_: Any, builder: ir.IRBuilder, signature: Any, arguments: Sequence[Any]) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


def _polynomial(x: Any, lowest_first: Any) -> tuple[Any, Generator]:
    def generate(_: Any, builder: ir.IRBuilder, signature: Any, arguments: Sequence[Any]) -> Any:
        power = arguments[0]
        terms = [builder.extract_value(arguments[1], k) for k in range(len(lowest_first))]
        while len(terms) > 1:
            pairs = [
                builder.fma(high, power, low) for low, high in zip(terms[::2], terms[1::2], strict=False)
            ]
            terms = pairs + terms[2 * len(pairs) :]
            power = builder.fmul(power, power)
        return terms[0]

    return types.float64(types.float64, lowest_first), generate


def _interpolate(table: Any, corner: Any, strides: Any, shares: Any) -> tuple[Any, Generator]:
    found = types.UniTuple(types.float64, _SIDE_BY_SIDE)
    vector: Any = ir.VectorType(ir.DoubleType(), _SIDE_BY_SIDE)
    place: Any = ir.IntType(32)

    def generate(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> Any:
        fused = builder.module.declare_intrinsic("llvm.fma.v4f64", (), ir.FunctionType(vector, [vector] * 3))

        def blend(node: Any, axis: int) -> Any:
            if axis == len(strides):
                return builder.load(builder.bitcast(node, vector.as_pointer()), align=8)
            low = blend(node, axis + 1)
            high = blend(builder.gep(node, [builder.extract_value(arguments[2], axis)]), axis + 1)
            share = vector(None)
            for k in range(_SIDE_BY_SIDE):
                share = builder.insert_element(share, builder.extract_value(arguments[3], axis), place(k))
            return builder.call(fused, [share, builder.fsub(high, low), low])

        start = context.make_array(table)(context, builder, arguments[0]).data
        blended = blend(builder.gep(start, [arguments[1]]), 0)
        numbers = [builder.extract_element(blended, place(k)) for k in range(_SIDE_BY_SIDE)]
        return context.make_tuple(builder, found, numbers)

    return found(table, types.intp, types.UniTuple(types.intp, len(strides)), shares), generate


def _bits_of(number: Any) -> tuple[Any, Generator]:
    return types.int64(types.float64), _same_bits


def _from_bits(bits: Any) -> tuple[Any, Generator]:
    return types.float64(types.int64), _same_bits


def _same_bits(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Sequence[Any]) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


in_kernels(multiply_add, _multiply_add)
in_kernels(polynomial, _polynomial)
in_kernels(interpolate, _interpolate)
in_kernels(bits_of, _bits_of)
in_kernels(from_bits, _from_bits)
