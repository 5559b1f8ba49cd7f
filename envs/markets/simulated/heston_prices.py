"""Heston prices and Greeks: Black-Scholes at the expected variance, plus a tabulated correction."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.compiled import disjoint_kernel, formula
from ...core.rules import Number, clip, positive_part
from ...core.tape import Array, Numbers
from ...instruments import European, Quote
from ...instruments.black_scholes import Outlook, log_ratio, mixed, vanilla_and_digital
from ...instruments.elementary import log
from ...instruments.elementwise import Elementwise
from ...instruments.instructions import interpolate

# The table's axes are time, volatility, and z = log(F / K) in standard deviations. Nodes are even in the
# roots of the first two and in arcsinh(z / _STRETCH), so they crowd where the correction bends most.
# These sizes keep marks within 1e-4 of the spot.
_TIMES = 24
_LEVELS = 64
_STRIKES = 201
_STRETCH = 0.5
_REACH = 4.0
"""The last arcsinh(z / _STRETCH): 13.6 standard deviations, where the correction is taken as zero."""

# How far apart neighbours on each axis lie, in the flattened table.
_NEXT_STRIKE = 3
_NEXT_LEVEL = _STRIKES * _NEXT_STRIKE
_NEXT_TIME = _LEVELS * _NEXT_LEVEL

# The highest volatility in the table is a margin over the usual level, plus so many times vol_of_vol
# over the time that the variance takes to settle: 7 deviations of the volatility.
_LEVEL_MARGIN = 1.5
_NOISE_MARGIN = 3.5

# The Fourier integral is by the midpoint rule, in radians for each standard deviation of the log price.
_FREQUENCIES = 600
_FREQUENCY_STEP = 0.1

_NO_DEVIATION = 1e-12
"""The least that is divided by."""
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
        return _accrued(variance, *self.accrual(years))

    def accrual(self, years: Numbers) -> tuple[Array, Array]:
        """What accrues over `years` from a variance of zero, and for each unit of the present variance."""
        fading = -np.expm1(-self.reversion * years) / self.reversion
        return self.long_variance * (years - fading), fading


@formula
def _accrued(variance: Number, from_zero: Number, fading: Number) -> Number:
    return positive_part(from_zero + variance * fading)


class _Table(NamedTuple):
    corrections: Array
    """Heston less Black-Scholes, and its first two derivatives in z: `(times, levels, strikes, 3)`.

    It is flattened, and one more number follows, since look-ups read four at a time.
    """
    highest_volatility: float


def heston_quote(model: Dynamics, option: European, volatility: Numbers) -> Quote:
    """A European option under Heston, where `volatility` is the root of the model's variance now."""
    spot, strike, years, rate, dividend, sign, digital, gamma = option
    longest = float(np.max(years))
    if not longest:
        return option.at(0.0)

    table = _table(model, longest, digital)
    outlook = Outlook.of(years, 0.0, rate, dividend)
    distance = log_ratio(spot, strike)
    time = np.sqrt(years / longest) * _TIMES - 1
    per_highest = 1 / table.highest_volatility
    cells = _CELL(_Point(time, volatility, per_highest, distance, outlook.log_growth, *model.accrual(years)))
    _look_up(table.corrections, cells.reshape(len(cells), -1))
    terms = _Terms(spot, strike, distance, sign, outlook._replace(deviation=cells[-1]), Quote(*cells[:3]))
    return Quote.of(_DIGITAL(terms) if digital else _VANILLA(terms), gamma=gamma)


class _Point(NamedTuple):
    time: Number
    """A fractional index of the table."""
    volatility: Number
    per_highest_volatility: Number
    log_ratio: Number
    """log(spot / strike)."""
    log_growth: Number
    from_zero: Number
    fading: Number
    """As `Dynamics.accrual` gives them."""


class _Terms(NamedTuple):
    spot: Number
    strike: Number
    log_ratio: Number
    sign: Number
    outlook: Outlook
    correction: Quote
    """As the table holds it, with derivatives in z."""


@formula
def _per_deviation(deviation: float) -> float:
    return 1 / max(deviation, _NO_DEVIATION) if deviation > 0 else 0.0


@formula
def _on_axis(index: float, nodes: int) -> tuple[float, float]:
    """The node below a fractional index, and the share of the way to the next. NaN counts as 0."""
    index = clip(index, 0.0, nodes - _LAST_CELL) if index > 0 else 0.0
    return np.floor(index), index - np.floor(index)


@formula
def _cell(point: _Point) -> tuple[float, float, float, float, float]:
    """The point's share of its cell along each axis, where that begins, and the log price's deviation."""
    deviation = np.sqrt(_accrued(point.volatility * point.volatility, point.from_zero, point.fading))
    z = (point.log_ratio + point.log_growth) * _per_deviation(deviation)
    stretched = z * (1 / _STRETCH)
    arcsinh = np.copysign(log(abs(stretched) + np.sqrt(stretched * stretched + 1)), z)
    time, later = _on_axis(point.time, _TIMES)
    level, higher = _on_axis(
        np.sqrt(point.volatility * point.per_highest_volatility) * (_LEVELS - 1), _LEVELS
    )
    strike, farther = _on_axis((arcsinh * (1 / _REACH) + 1) * ((_STRIKES - 1) / 2), _STRIKES)
    corner = time * _NEXT_TIME + level * _NEXT_LEVEL + strike * _NEXT_STRIKE
    return later, higher, farther, corner, deviation


@formula
def _corrected(plain: Quote, size: float, terms: _Terms) -> Quote:
    """The Black-Scholes quote with `size` units of the table's correction, paid at expiry."""
    per_deviation = _per_deviation(terms.outlook.deviation)
    slope = terms.correction.delta * per_deviation  # in the log of the spot
    bend = terms.correction.gamma * per_deviation * per_deviation
    per_spot = 1 / terms.spot
    correction = Quote(terms.correction.value, slope * per_spot, (bend - slope) * per_spot * per_spot)
    return mixed(plain, 1.0, correction, size * terms.outlook.discount)


@formula
def _vanilla(terms: _Terms) -> Quote:
    """By parity, a put's correction is the call's."""
    plain, _ = vanilla_and_digital(terms.spot, terms.strike, terms.log_ratio, terms.sign, terms.outlook)
    return _corrected(plain, terms.strike * terms.outlook.deviation, terms)


@formula
def _digital(terms: _Terms) -> Quote:
    """By parity, a put's correction is minus the call's."""
    _, plain = vanilla_and_digital(terms.spot, terms.strike, terms.log_ratio, terms.sign, terms.outlook)
    return _corrected(plain, terms.sign if terms.outlook.deviation > 0 else 0.0, terms)


_CELL = Elementwise(_cell, outputs=5)
_VANILLA = Elementwise(_vanilla, outputs=3)
_DIGITAL = Elementwise(_digital, outputs=3)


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
    return _Table(np.append(corrections, 0.0), highest)


@disjoint_kernel
def _look_up(table: Array, cells: Array) -> None:
    """Overwrite the first three rows of `cells`, as `_cell` gives them, with the table's numbers there."""
    for n in range(cells.shape[1]):
        shares = (cells[0, n], cells[1, n], cells[2, n])
        found = interpolate(table, np.intp(cells[3, n]), (_NEXT_TIME, _NEXT_LEVEL, _NEXT_STRIKE), shares)
        cells[0, n], cells[1, n], cells[2, n], _ = found
