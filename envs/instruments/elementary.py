"""exp, log and the normal distribution in plain arithmetic, for use inside kernels.

A loop that calls the C library's versions handles one number at a time. These compile to vector
instructions, are exact to about 1e-15, and round alike on every processor.
"""

import math

import numpy as np

from ..core.compiled import formula
from .instructions import bits_of, from_bits, multiply_add, polynomial

_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(1, 13))
"""Of (e^r - 1) / r."""
_ARTANH_SERIES = tuple(1 / n for n in range(3, 19, 2))
"""Of (artanh(s) / s - 1) / s^2, in powers of s^2."""

# Hart's (1968) ratio of polynomials for the normal tail, lowest power first.
_TAIL_NUMERATOR = (
    *(220.206867912376, 221.213596169931, 112.079291497871, 33.912866078383),
    *(6.37396220353165, 0.700383064443688, 0.0352624965998911),
)
_TAIL_DENOMINATOR = (
    *(440.413735824752, 793.826512519948, 637.333633378831, 296.564248779674),
    *(86.7807322029461, 16.064177579207, 1.75566716318264, 0.0883883476483184),
)

_LOG_2 = math.log(2)
_LOG_2_HEAD = float.fromhex("0x1.62e42fefa0000p-1")
_LOG_2_TAIL = float.fromhex("0x1.cf79abc9e3b39p-40")
"""The head has so few bits that its whole multiples are exact, and the tail is the rest."""

_FRACTION_BITS = 52
_ROUNDER = 1.5 * 2.0**_FRACTION_BITS
"""Adding it rounds a number to a whole one, and leaves that in the float's lowest bits."""
_EXPONENT_BIAS = 1023
_BITS_OF_ROOT_HALF = bits_of(0.5**0.5)


@formula
def exp(x: float) -> float:
    """e^x for x between -708 and 708, as 2^k e^r with a small r."""
    shifted = multiply_add(x, 1 / _LOG_2, _ROUNDER + _EXPONENT_BIAS)
    doublings = shifted - (_ROUNDER + _EXPONENT_BIAS)
    rest = multiply_add(doublings, -_LOG_2_TAIL, multiply_add(doublings, -_LOG_2_HEAD, x))
    power_of_two = from_bits(bits_of(shifted) << _FRACTION_BITS)
    return power_of_two * multiply_add(rest, polynomial(rest, _EXP_SERIES), 1.0)


@formula
def log(x: float) -> float:
    """The logarithm of x = 2^k m, with m near 1, by log(m) = 2 artanh((m - 1) / (m + 1)). NaN if x <= 0."""
    bits = bits_of(x)
    doublings = (bits - _BITS_OF_ROOT_HALF) >> _FRACTION_BITS
    near_one = from_bits(bits - (doublings << _FRACTION_BITS))
    ratio = (near_one - 1) / (near_one + 1)
    square = ratio * ratio
    artanh = multiply_add(ratio * square, polynomial(square, _ARTANH_SERIES), ratio)
    return multiply_add(np.int32(doublings), _LOG_2, 2 * artanh) if x > 0 else math.nan


@formula
def normal_cdf(x: float, bell: float) -> float:
    """N(x), given `bell` = exp(-x^2 / 2)."""
    distance = abs(x)
    tail = bell * (polynomial(distance, _TAIL_NUMERATOR) / polynomial(distance, _TAIL_DENOMINATOR))
    return 1 - tail if x > 0 else tail
