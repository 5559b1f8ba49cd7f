"""Heston prices and Greeks: Black-Scholes at the expected variance, plus a tabulated correction."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..core.compiled import kernel
from ..core.tape import Array
from ..markets import Heston
from .black_scholes import Quote, european

# The table's axes are root time, volatility, and z = log(F / K) in standard deviations. The first two
# are squared and the last is a sinh, so that nodes crowd where the correction bends most.
_TIMES, _LEVELS, _STRIKES, _STRETCH, _REACH = 24, 64, 201, 0.5, 4.0


def heston_quote(
    model: Heston,
    spot: Any,
    strike: Any,
    years: Any,
    volatility: Any,
    rate: float = 0.0,
    dividend: float = 0.0,
    *,
    sign: float = 1.0,
    digital: bool = False,
) -> Quote:
    """A European option at the present `volatility`, the root of the model's variance."""
    spread = np.sqrt(model.total_variance(np.square(volatility), years))
    plain = european(
        spot,
        strike,
        years,
        spread / np.sqrt(np.maximum(years, 1e-300)),
        rate,
        dividend,
        sign=sign,
        digital=digital,
    )
    longest = float(np.max(years))
    if not longest:
        return plain
    table, highest = _table(model, longest, digital)  # pyright: ignore[reportArgumentType]
    per_spread = np.where(spread > 0, 1 / np.maximum(spread, 1e-12), 0.0)
    z = (np.log(spot / strike) + (rate - dividend) * years) * per_spread
    place = np.empty((3, *plain.value.shape))
    place[0] = np.sqrt(years / longest) * _TIMES - 1
    place[1] = np.sqrt(volatility / highest) * (_LEVELS - 1)
    place[2] = (np.arcsinh(z / _STRETCH) / _REACH + 1) * (_STRIKES - 1) / 2
    _interpolate(table, place.reshape(3, -1))
    size = np.exp(-rate * years) * (sign * (spread > 0) if digital else strike * spread)
    level, slope, bend = place[0] * size, place[1] * size * per_spread, place[2] * size * per_spread**2
    return plain.plus(Quote(level, slope / spot, (bend - slope) / np.square(spot)))


def _characteristic(model: Heston, u: Array, years: float, variance: Array) -> Array:
    """E[exp(i u log(S_T / F))], in the form that has no branch cut."""
    xi2, pull = model.vol_of_vol**2, model.reversion - 1j * model.correlation * model.vol_of_vol * u
    root = np.sqrt(pull**2 + xi2 * u * (u + 1j))
    g, decay = (pull - root) / (pull + root), np.exp(-root * years)
    drift = (pull - root) * years - 2 * np.log((1 - g * decay) / (1 - g))
    loading = (pull - root) * (1 - decay) / (1 - g * decay)
    return np.exp((model.reversion * model.long_variance * drift + variance * loading) / xi2)


@lru_cache(maxsize=32)
def _table(model: Heston, longest: float, digital: bool) -> tuple[Array, float]:
    """Heston less Black-Scholes, and its first two derivatives in z, by Lewis's Fourier integral."""
    settled = min(longest, 1 / model.reversion)
    highest = max(model.variance, model.long_variance) ** 0.5 * 1.5 + 3.5 * model.vol_of_vol * settled**0.5
    variance = (highest * np.linspace(0, 1, _LEVELS)[:, None] ** 2) ** 2
    z = _STRETCH * np.sinh(np.linspace(-_REACH, _REACH, _STRIKES))
    frequency = (np.arange(600) + 0.5) * 0.1
    waves = np.exp(1j * frequency[:, None] * z) * 0.1 / np.pi
    table = np.empty((_TIMES, _LEVELS, _STRIKES, 3))
    for k in range(_TIMES):
        years = longest * ((k + 1) / _TIMES) ** 2
        spread = np.sqrt(model.total_variance(variance, years))
        u = frequency / spread
        gap = np.exp(-(spread**2) * (u**2 + 0.25) / 2) - _characteristic(model, u - 0.5j, years, variance)
        weights = gap / ((u**2 + 0.25) * spread) * (1j * u - 0.5 if digital else 1 / spread)
        for order in range(3):
            derivative = weights * (1j * frequency + spread / 2) ** order
            table[k, :, :, order] = (derivative @ waves).real * np.exp(spread * z / 2)
    table[:, :, [0, -1]] = 0.0
    return table, highest


@kernel
def _interpolate(table: Array, place: Array) -> None:
    """Overwrite each column of fractional indices with the table's three values there."""
    for n in range(place.shape[1]):
        a = min(max(place[0, n], 0.0), _TIMES - 1.000001)
        b = min(max(place[1, n], 0.0), _LEVELS - 1.000001)
        c = min(max(place[2, n], 0.0), _STRIKES - 1.000001) if place[2, n] == place[2, n] else 0.0
        i, j, k = int(a), int(b), int(c)
        level = slope = bend = 0.0
        for di in range(2):
            for dj in range(2):
                for dk in range(2):
                    weight = (1 - abs(a - i - di)) * (1 - abs(b - j - dj)) * (1 - abs(c - k - dk))
                    level += weight * table[i + di, j + dj, k + dk, 0]
                    slope += weight * table[i + di, j + dj, k + dk, 1]
                    bend += weight * table[i + di, j + dj, k + dk, 2]
        place[0, n], place[1, n], place[2, n] = level, slope, bend
