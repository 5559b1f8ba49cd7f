"""Heston prices and Greeks: Black-Scholes at the expected variance, plus a tabulated correction."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.compiled import kernel
from ...core.tape import Array, Numbers
from ...instruments import European, Quote

# The table's axes are time, volatility, and z = log(F / K) in standard deviations. Nodes are even in the
# roots of the first two and in arcsinh(z / _STRETCH), so they crowd where the correction bends most.
# These sizes keep marks within 1e-4 of the spot.
_TIMES = 24
_LEVELS = 64
_STRIKES = 201
_STRETCH = 0.5
_REACH = 4.0
"""The last arcsinh(z / _STRETCH): 13.6 standard deviations, where the correction is taken as zero."""

# The highest volatility in the table is a margin over the usual level, plus so many times vol_of_vol
# over the time that the variance takes to settle: 7 deviations of the volatility.
_LEVEL_MARGIN = 1.5
_NOISE_MARGIN = 3.5

# The Fourier integral is by the midpoint rule, in radians for each standard deviation of the log price.
_FREQUENCIES = 600
_FREQUENCY_STEP = 0.1

_NO_TIME = 1e-300
_NO_DEVIATION = 1e-12
"""With `_NO_TIME`, what is divided by at expiry in place of zero."""
_LAST_CELL = 1.000001
"""Taken from an axis's length, it gives the last index that still has a node above it."""


class Dynamics(NamedTuple):
    """How the variance moves: the settings of `Heston` that option prices depend on."""

    variance: float
    long_variance: float
    reversion: float
    vol_of_vol: float
    correlation: float

    def total_variance(self, variance: Numbers, years: Numbers) -> Array:
        """The variance expected to accrue over `years`, from the present `variance`."""
        fading = -np.expm1(-self.reversion * years) / self.reversion
        return np.maximum(self.long_variance * (years - fading) + variance * fading, 0.0)


class _Table(NamedTuple):
    corrections: Array
    """Heston less Black-Scholes, and its first two derivatives in z: `(times, levels, strikes, 3)`."""
    highest_volatility: float


def heston_quote(model: Dynamics, option: European, volatility: Numbers) -> Quote:
    """A European option under Heston, where `volatility` is the root of the model's variance now."""
    spot, strike, years, rate, dividend, sign, digital, _ = option
    deviation = np.sqrt(model.total_variance(np.square(volatility), years))
    mean_volatility = deviation / np.sqrt(np.maximum(years, _NO_TIME))
    plain = option._replace(gamma=True).at(mean_volatility)
    longest = float(np.max(years))
    if not longest:
        return plain

    table = _table(model, longest, digital)
    per_deviation = np.where(deviation > 0, 1 / np.maximum(deviation, _NO_DEVIATION), 0.0)
    z = (np.log(spot / strike) + (rate - dividend) * years) * per_deviation
    place = np.empty((3, *plain.value.shape))
    place[0] = np.sqrt(years / longest) * _TIMES - 1
    place[1] = np.sqrt(volatility / table.highest_volatility) * (_LEVELS - 1)
    place[2] = (np.arcsinh(z / _STRETCH) / _REACH + 1) * (_STRIKES - 1) / 2
    _interpolate(table.corrections, place.reshape(3, -1))
    correction, slope_in_z, bend_in_z = place

    # By parity a put's correction is the call's, and a digital put's is minus the digital call's.
    size = np.exp(-rate * years) * (sign * (deviation > 0) if digital else strike * deviation)
    slope = slope_in_z * size * per_deviation  # in the log of the spot
    bend = bend_in_z * size * per_deviation**2
    return plain.plus(Quote(correction * size, slope / spot, (bend - slope) / np.square(spot)))


def _characteristic(model: Dynamics, u: Array, years: float, variance: Array) -> Array:
    """E[exp(i u log(S_T / F))] from the present `variance`, in the form that has no branch cut."""
    noise = model.vol_of_vol**2
    pull = model.reversion - 1j * model.correlation * model.vol_of_vol * u
    root = np.sqrt(pull**2 + noise * u * (u + 1j))
    ratio = (pull - root) / (pull + root)
    decay = np.exp(-root * years)
    drift = (pull - root) * years - 2 * np.log((1 - ratio * decay) / (1 - ratio))
    loading = (pull - root) * (1 - decay) / (1 - ratio * decay)
    return np.exp((model.reversion * model.long_variance * drift + variance * loading) / noise)


@lru_cache(maxsize=32)
def _table(model: Dynamics, longest: float, digital: bool) -> _Table:
    """The corrections for options of up to `longest` years, by Lewis's Fourier integral."""
    usual = max(model.variance, model.long_variance) ** 0.5
    years_to_settle = min(longest, 1 / model.reversion)
    highest = usual * _LEVEL_MARGIN + _NOISE_MARGIN * model.vol_of_vol * years_to_settle**0.5
    variance = (highest * np.linspace(0, 1, _LEVELS)[:, None] ** 2) ** 2
    z = _STRETCH * np.sinh(np.linspace(-_REACH, _REACH, _STRIKES))
    frequency = (np.arange(_FREQUENCIES) + 0.5) * _FREQUENCY_STEP
    waves = np.exp(1j * frequency[:, None] * z) * _FREQUENCY_STEP / np.pi

    corrections = np.empty((_TIMES, _LEVELS, _STRIKES, 3))
    for k in range(_TIMES):
        years = longest * ((k + 1) / _TIMES) ** 2
        deviation = np.sqrt(model.total_variance(variance, years))
        u = frequency / deviation
        lognormal = np.exp(-(deviation**2) * (u**2 + 0.25) / 2)
        gap = lognormal - _characteristic(model, u - 0.5j, years, variance)
        payoff = 1j * u - 0.5 if digital else 1 / deviation
        weights = gap / ((u**2 + 0.25) * deviation) * payoff
        for order in range(3):
            derivative = weights * (1j * frequency + deviation / 2) ** order
            corrections[k, :, :, order] = (derivative @ waves).real * np.exp(deviation * z / 2)
    corrections[:, :, [0, -1]] = 0.0
    return _Table(corrections, highest)


@kernel
def _interpolate(table: Array, place: Array) -> None:
    """Overwrite each column of fractional indices with the table's three values there."""
    for n in range(place.shape[1]):
        time = min(max(place[0, n], 0.0), _TIMES - _LAST_CELL)
        level = min(max(place[1, n], 0.0), _LEVELS - _LAST_CELL)
        strike = 0.0 if np.isnan(place[2, n]) else min(max(place[2, n], 0.0), _STRIKES - _LAST_CELL)
        i = int(time)
        j = int(level)
        k = int(strike)
        correction = slope = bend = 0.0
        for di in range(2):
            for dj in range(2):
                for dk in range(2):
                    weight = (1 - abs(time - i - di)) * (1 - abs(level - j - dj)) * (1 - abs(strike - k - dk))
                    correction += weight * table[i + di, j + dj, k + dk, 0]
                    slope += weight * table[i + di, j + dj, k + dk, 1]
                    bend += weight * table[i + di, j + dj, k + dk, 2]
        place[0, n] = correction
        place[1, n] = slope
        place[2, n] = bend
