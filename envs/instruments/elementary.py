"""exp, log and the normal distribution in plain arithmetic, for use inside kernels.

A loop that calls the C library's versions handles one number at a time. These compile to vector
instructions, are exact to about 1e-15, and round alike on every processor.
"""

import math
from collections.abc import Iterable

import numpy as np

from ..core.compiled import formula

Cubics = tuple[tuple[float, ...], ...]
"""A polynomial's coefficients in fours, highest power first."""


def _in_fours(lowest_first: Iterable[float]) -> Cubics:
    highest_first = tuple(lowest_first)[::-1]
    return tuple(highest_first[k : k + 4] for k in range(0, len(highest_first), 4))


_EXP_SERIES = _in_fours(1 / math.factorial(n) for n in range(1, 13))
"""Of (e^r - 1) / r."""
_ARTANH_SERIES = _in_fours(1 / n for n in range(3, 19, 2))
"""Of (artanh(s) / s - 1) / s^2, in powers of s^2."""

# Hart's (1968) ratio of polynomials for the normal tail.
_TAIL_NUMERATOR = (
    (0.0, 0.0352624965998911, 0.700383064443688, 6.37396220353165),
    (33.912866078383, 112.079291497871, 221.213596169931, 220.206867912376),
)
_TAIL_DENOMINATOR = (
    (0.0883883476483184, 1.75566716318264, 16.064177579207, 86.7807322029461),
    (296.564248779674, 637.333633378831, 793.826512519948, 440.413735824752),
)

_LOG_2 = math.log(2)
_LOG_2_HEAD = 0.6931471803691238
_LOG_2_TAIL = 1.9082149292705877e-10
"""The head has so few bits that its whole multiples are exact, and the tail is the rest."""

_FRACTION_BITS = 52
_TO_EXPONENT = 1.5 * 2.0**_FRACTION_BITS + 1023
"""Adding it rounds a number, and leaves that power of two's biased exponent in the float's lowest bits."""
_BITS_OF_ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))


@formula
def _polynomial(x: float, cubics: Cubics) -> float:
    """By Estrin's scheme, whose steps wait on one another less than Horner's."""
    square = x * x
    total = 0.0
    for k in range(len(cubics)):
        a, b, c, d = cubics[k]
        cubic = (a * x + b) * square + (c * x + d)
        total = total * (square * square) + cubic if k else cubic
    return total


@formula
def exp(x: float) -> float:
    """e^x for x between -708 and 708, as 2^k e^r with a small r."""
    shifted = x * (1 / _LOG_2) + _TO_EXPONENT
    doublings = shifted - _TO_EXPONENT
    rest = x - doublings * _LOG_2_HEAD - doublings * _LOG_2_TAIL
    power_of_two = np.int64(np.float64(shifted).view(np.int64) << _FRACTION_BITS).view(np.float64)
    return power_of_two * (1 + rest * _polynomial(rest, _EXP_SERIES))


@formula
def log(x: float) -> float:
    """The logarithm of x = 2^k m, with m near 1, by log(m) = 2 artanh((m - 1) / (m + 1)). NaN if x <= 0."""
    bits = np.float64(x).view(np.int64)
    doublings = (bits - _BITS_OF_ROOT_HALF) >> _FRACTION_BITS
    near_one = np.int64(bits - (doublings << _FRACTION_BITS)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    square = ratio * ratio
    artanh = ratio + ratio * square * _polynomial(square, _ARTANH_SERIES)
    return np.int32(doublings) * _LOG_2 + 2 * artanh if x > 0 else math.nan


@formula
def normal_cdf(x: float, bell: float) -> float:
    """N(x), given `bell` = exp(-x^2 / 2)."""
    distance = abs(x)
    tail = bell * (_polynomial(distance, _TAIL_NUMERATOR) / _polynomial(distance, _TAIL_DENOMINATOR))
    return 1 - tail if x > 0 else tail
