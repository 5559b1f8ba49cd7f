"""Merton's jump diffusion."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count, islice
from typing import Literal

import numpy as np
from pydantic import Field

from ....storage.config import Config
from ...core.compiled import disjoint_kernel
from ...core.tape import Array, Clock, Tape, constant
from ...instruments import European, Quote
from ...instruments.black_scholes import Outlook, log_ratio, mixture
from .brownian import compound, lognormal_moments
from .piecewise import CELLS_A_DEVIATION, NODES, Piecewise
from .stream import FEW_EVENTS, Stream, drawing, normal, poisson

_NEGLIGIBLE = 1e-11
"""The weight at which the series for an option's price is cut off."""
_NO_JUMPS = 1e-300
"""What stands for zero at expiry, under a logarithm."""


class Merton(Config):
    """Geometric Brownian motion with jumps, each normal in the log of the price.

    Attributes:
        spot: The first price.
        drift: The whole expected return, jumps included, annualised.
        volatility: Of the diffusion alone, annualised.
        intensity: The expected number of jumps a year.
        jump_mean: The mean of a jump in the log of the price.
        jump_std: Its standard deviation.
    """

    kind: Literal["merton"] = "merton"
    spot: float = Field(default=100, gt=0, le=1e12)
    drift: float = Field(default=0.05, ge=-10, le=10)
    volatility: float = Field(default=0.15, ge=0, le=10)
    intensity: float = Field(default=2, ge=0, le=250)
    jump_mean: float = Field(default=-0.05, ge=-5, le=1)
    jump_std: float = Field(default=0.07, ge=0, le=1)

    @property
    def jump_growth(self) -> float:
        """log E[e^jump]."""
        return self.jump_mean + self.jump_std**2 / 2

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Episodes with `price` and `volatility`, which counts the jumps too."""
        years = clock.step_years
        jumps = self._jumps(clock, episodes, rng)
        return_from_jumps = self.intensity * math.expm1(self.jump_growth)
        trend = (self.drift - self.volatility**2 / 2 - return_from_jumps) * years
        calm = (trend, self.volatility**2 * years)
        jump = (float(self.jump_mean), float(self.jump_std**2))
        log_return = np.empty((clock.steps + 1, episodes))
        log_return[0] = 0.0
        drawing(rng, _walk_with_jumps, log_return, jumps, calm, jump)
        annual_variance = self.volatility**2 + self.intensity * (self.jump_mean**2 + self.jump_std**2)
        return {"price": compound(self.spot, log_return), "volatility": constant(annual_variance**0.5)}

    def moments(self, clock: Clock, tape: Tape) -> tuple[Array, Array]:
        """The mean and the variance of each price change."""
        # E[(e^jump - 1)^2]
        squared_jump = math.exp(2 * self.jump_growth + self.jump_std**2) - 2 * math.exp(self.jump_growth) + 1
        years = clock.step_years
        variance = (self.volatility**2 + self.intensity * squared_jump) * years
        return lognormal_moments(tape["price"], self.drift * years, variance)

    def option_quote(self, option: European, volatility: Array, clock: Clock) -> Quote:
        """Merton's series: Black-Scholes given the number of jumps, weighted by its chance.

        For a large batch, all terms but the first come from a table.
        """
        distance = log_ratio(option.spot, option.strike)
        table = self._table_for(option, distance)
        outlooks = islice(self._outlooks(option), 1 if table else None)
        quote = _mixture(option, outlooks, distance)
        if table:
            strike = np.broadcast_to(option.strike, (1, distance.shape[1]))[0]
            for order in range(3 if option.gamma else 2):
                # A price is the strike, or for a digital 1, times a function of spot / strike.
                table.add_to(quote[order], order, distance, strike ** (1.0 - option.digital - order))
        return quote

    def _table_for(self, option: European, distance: Array) -> Piecewise | None:
        """The terms with jumps, where that is less work: along a tape with many episodes and one expiry."""
        years = np.asarray(option.years, dtype=float)
        one_strike_each = np.shape(option.strike)[:-1] in ((), (1,))
        one_expiry = distance.ndim == 2 and years.shape == (len(distance), 1)
        if not (one_expiry and one_strike_each and np.isscalar(option.sign)):
            return None
        narrowest = math.hypot(self.jump_std, self.volatility * years.min() ** 0.5)
        width = min(narrowest, 1.0) / CELLS_A_DEVIATION
        farthest = np.maximum(distance.max(), -distance.min())
        if not 2 * (farthest + width) * NODES < width * distance.shape[1]:  # more nodes than episodes
            return None
        reach = 2 ** math.ceil(math.log2(farthest / width + 1))  # rounded up, so that batches share tables
        unit_option = option._replace(spot=None, strike=1.0, years=tuple(years.flat), gamma=True)
        return _table(self, unit_option, width, reach)  # pyright: ignore[reportArgumentType]

    def _outlooks(self, option: European) -> Iterator[Outlook]:
        """One for each number of jumps that matters."""
        years = np.asarray(option.years, dtype=float)
        plain = Outlook.of(years, self.volatility, option.rate, option.dividend)
        expected = self.intensity * years
        log_expected = np.log(np.maximum(expected, _NO_JUMPS))
        heaviest_term = float(expected.max()) * max(1, math.exp(self.jump_growth))
        for jumps in count():
            chance = np.exp(-expected - math.lgamma(jumps + 1) + jumps * log_expected)
            log_growth = jumps * self.jump_growth - expected * math.expm1(self.jump_growth)
            growth = np.exp(log_growth)
            if jumps > max(heaviest_term, 1) and (chance * np.maximum(growth, 1)).max() < _NEGLIGIBLE:
                return
            deviation = np.sqrt(plain.deviation**2 + jumps * self.jump_std**2)
            yield Outlook(
                deviation, plain.growth * growth, plain.log_growth + log_growth, plain.discount * chance
            )

    def _jumps(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Array:
        """The number in each step, `(steps, episodes)`."""
        expected = self.intensity * clock.step_years
        if not 0 < expected < FEW_EVENTS:
            return rng.poisson(expected, (clock.steps, episodes)).astype(float)
        jumps = np.empty((clock.steps, episodes))
        drawing(rng, _count_jumps, jumps.reshape(-1), math.exp(-expected))
        return jumps


def _mixture(option: European, outlooks: Iterable[Outlook], distance: Array) -> Quote:
    spot, strike, _, _, _, sign, digital, gamma = option
    return mixture(spot, strike, outlooks, sign=sign, digital=digital, gamma=gamma, distance=distance)


@lru_cache(maxsize=32)
def _table(market: Merton, option: European, width: float, reach: int) -> Piecewise:
    """The series without its first term, for an `option` with a strike of 1 and a tuple of years."""

    def with_jumps(distance: Array) -> Array:
        there = option._replace(spot=np.exp(distance), years=np.array(option.years)[:, None])
        return np.array(_mixture(there, islice(market._outlooks(there), 1, None), distance))

    return Piecewise.fit(with_jumps, width, reach)


@disjoint_kernel
def _count_jumps(stream: Stream, jumps: Array, chance_of_none: float) -> None:
    for i in range(jumps.size):
        jumps[i] = poisson(stream, chance_of_none)


@disjoint_kernel
def _walk_with_jumps(
    stream: Stream, log_return: Array, jumps: Array, calm: tuple[float, float], jump: tuple[float, float]
) -> None:
    """`calm` and `jump` are the mean and the variance of a step without jumps, and of one jump."""
    for t in range(len(jumps)):
        for i in range(jumps.shape[1]):
            mean = calm[0] + jump[0] * jumps[t, i]
            deviation = math.sqrt(calm[1] + jump[1] * jumps[t, i])
            log_return[t + 1, i] = log_return[t, i] + (mean + deviation * normal(stream))
