"""A generator's own random numbers, bit for bit, drawn inside kernels at a third of the cost.

Numba calls through a pointer for each word of a generator, and picks a normal draw's sign with a branch
that the processor cannot predict. For PCG64, which seeds give, kernels step the state themselves and look
the sign up. Any other generator draws as usual. Only this file knows how NumPy makes its numbers.
"""

import math
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.extending import overload
from numba.np.random import _constants as ziggurat

from ...core.compiled import INLINED, Generator, formula, in_kernels

Arguments = ParamSpec("Arguments")
Stream: TypeAlias = Any
"""What a kernel draws from: a `Generator`, or PCG64's state and increment as four words, low before high."""

FEW_EVENTS = 10
"""The mean from which NumPy draws a Poisson count by another method than `poisson`."""

_WORD = 2**64
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_MULTIPLIER_BITS = 128
_ROTATION_AT = 58
"""The high word's bits from here up say how far to rotate the output."""

# Marsaglia and Tsang's ziggurat covers the bell with 256 layers of equal area. From its lowest bit up,
# a word holds 8 bits for the layer, one for the sign and 52 for the place along the layer.
_LAYER = np.uint64(2**8 - 1)
_SIGNED_LAYER = np.uint64(2**9 - 1)
_PLACE_AT = np.uint64(9)
_PLACE = np.uint64(2**52 - 1)
_TAIL_SIGN = np.uint64(2**17)
_SIGNED_WIDTHS = np.r_[ziggurat.wi_double, -ziggurat.wi_double]
_WHOLLY_UNDER = ziggurat.ki_double
"""For each layer, the place up to which it lies under the bell."""
_HEIGHTS = ziggurat.fi_double
_TAIL_START = ziggurat.ziggurat_nor_r
_PER_TAIL_START = ziggurat.ziggurat_nor_inv_r

_SPARE_BITS = np.uint64(11)  # of a word, beyond the 53 that a float holds


def drawing(
    rng: np.random.Generator,
    kernel: Callable[Concatenate[Stream, Arguments], None],
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> None:
    """Run `kernel(stream, *arguments)`, and leave `rng` where the kernel's draws end."""
    generator = rng.bit_generator
    if type(generator) is not np.random.PCG64 or vars(config)["DISABLE_JIT"]:
        kernel(rng, *arguments, **keywords)
        return
    saved: Any = generator.state
    position = saved["state"]
    both = position["inc"] << _MULTIPLIER_BITS | position["state"]
    stream = np.frombuffer(bytearray(both.to_bytes(32, "little")), "<u8")
    kernel(stream, *arguments, **keywords)
    position["state"] = stream.item(1) * _WORD + stream.item(0)
    generator.state = saved


def uniform(stream: Stream) -> float:
    """The generator's next `random()`."""
    return stream.random()


def normal(stream: Stream) -> float:
    """The generator's next `standard_normal()`."""
    return stream.standard_normal()


@formula
def poisson(stream: Stream, chance_of_none: float) -> int:
    """The generator's next `poisson(mean)`, given exp(-mean), for a mean above 0 and below `FEW_EVENTS`."""
    events = 0
    product = uniform(stream)
    while product > chance_of_none:
        events += 1
        product *= uniform(stream)
    return events


def _nearly_always(condition: Any) -> bool:
    """In kernels, a hint that keeps the rare case from taking the usual one's registers."""
    return condition


def _next_word(stream: Stream) -> np.uint64:
    """O'Neill's PCG XSL RR 128/64, written below in LLVM's code because Numba has no 128-bit integers."""
    raise TypeError("only a kernel draws from PCG64's bare state")


def _code_for_nearly_always(condition: Any) -> tuple[Any, Generator]:
    def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bit: Any = ir.IntType(1)
        expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
        return builder.call(expect, [arguments[0], bit(1)])

    return types.boolean(condition), generate


def _code_for_next_word(stream: Any) -> tuple[Any, Generator]:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        wide: Any = ir.IntType(_MULTIPLIER_BITS)
        word: Any = ir.IntType(64)
        words = context.make_array(stream)(context, builder, arguments[0]).data
        low_at, high_at, increment_at = (builder.gep(words, [word(k)]) for k in range(3))
        increment = builder.load(builder.bitcast(increment_at, wide.as_pointer()), align=8)
        # The high word's product is added last, so that the next draw waits for it as little as can be.
        product = builder.mul(builder.zext(builder.load(low_at), wide), wide(_MULTIPLIER))
        partial = builder.add(product, increment)
        carried = builder.trunc(builder.lshr(partial, wide(word.width)), word)
        low = builder.trunc(partial, word)
        high = builder.add(carried, builder.mul(builder.load(high_at), word(_MULTIPLIER % _WORD)))
        builder.store(low, low_at)
        builder.store(high, high_at)
        folded = builder.xor(low, high)
        rotation = builder.lshr(high, word(_ROTATION_AT))
        rotate = builder.module.declare_intrinsic("llvm.fshr", [word], ir.FunctionType(word, [word] * 3))
        return builder.call(rotate, [folded, folded, rotation])

    return types.uint64(stream), generate


in_kernels(_nearly_always, _code_for_nearly_always)
in_kernels(_next_word, _code_for_next_word)


def _uniform_from_words(stream: Stream) -> float:
    return float(np.int64(_next_word(stream) >> _SPARE_BITS)) * 2.0**-53


def _normal_from_words(stream: Stream) -> float:
    while True:
        word = _next_word(stream)
        layer = word & _LAYER
        place = (word >> _PLACE_AT) & _PLACE
        draw = np.int64(place) * _SIGNED_WIDTHS[word & _SIGNED_LAYER]
        if _nearly_always(place < _WHOLLY_UNDER[layer]):
            return draw
        if not layer:
            return -_tail(stream) if word & _TAIL_SIGN else _tail(stream)
        floor = _HEIGHTS[layer]
        ceiling = _HEIGHTS[np.int64(layer) - 1]
        if (ceiling - floor) * uniform(stream) + floor < math.exp(-0.5 * draw * draw):
            return draw


@formula
def _tail(stream: Stream) -> float:
    """Marsaglia's (1964) draw from beyond the lowest layer."""
    while True:
        beyond = -_PER_TAIL_START * math.log1p(-uniform(stream))
        allowed = -math.log1p(-uniform(stream))
        if allowed + allowed > beyond * beyond:
            return _TAIL_START + beyond


@overload(uniform, jit_options=INLINED, strict=False)
def _uniform_in_kernels(stream: Any) -> Callable[[Stream], float]:
    return _uniform_from_words if isinstance(stream, types.Array) else uniform


@overload(normal, jit_options=INLINED, strict=False)
def _normal_in_kernels(stream: Any) -> Callable[[Stream], float]:
    return _normal_from_words if isinstance(stream, types.Array) else normal
