"""Merton's jump diffusion."""

import math
from itertools import count
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.config import Config
from ...core.tape import Array, Clock, Tape, constant
from ...instruments import European, Quote
from .brownian import accumulate, compound, lognormal_moments, normals

_NEGLIGIBLE = 1e-11
"""The weight at which the series for an option's price is cut off."""
_NO_JUMPS = 1e-300
_NO_TIME = 1e-12
"""With `_NO_JUMPS`, what stands for zero at expiry, under a logarithm or a division."""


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
        jumps = rng.poisson(self.intensity * years, (clock.steps, episodes))
        return_from_jumps = self.intensity * math.expm1(self.jump_growth)
        trend = (self.drift - self.volatility**2 / 2 - return_from_jumps) * years
        deviation = np.sqrt(self.volatility**2 * years + self.jump_std**2 * jumps)
        moves = trend + self.jump_mean * jumps + deviation * normals(rng, clock.steps, episodes)
        annual_variance = self.volatility**2 + self.intensity * (self.jump_mean**2 + self.jump_std**2)
        return {"price": compound(self.spot, accumulate(moves)), "volatility": constant(annual_variance**0.5)}

    def moments(self, clock: Clock, tape: Tape) -> tuple[Array, Array]:
        """The mean and the variance of each price change."""
        # E[(e^jump - 1)^2]
        squared_jump = math.exp(2 * self.jump_growth + self.jump_std**2) - 2 * math.exp(self.jump_growth) + 1
        years = clock.step_years
        variance = (self.volatility**2 + self.intensity * squared_jump) * years
        return lognormal_moments(tape["price"], self.drift * years, variance)

    def option_quote(self, option: European, volatility: Array, clock: Clock) -> Quote:
        """Merton's series: Black-Scholes given the number of jumps, weighted by its chance."""
        expected = self.intensity * np.asarray(option.years, dtype=float)
        heaviest_term = float(expected.max()) * max(1, math.exp(self.jump_growth))
        total = Quote(*np.zeros((3, 1)))
        for jumps in count():
            log_chance = -expected - math.lgamma(jumps + 1) + jumps * np.log(np.maximum(expected, _NO_JUMPS))
            chance = np.exp(log_chance)
            growth = np.exp(jumps * self.jump_growth - expected * math.expm1(self.jump_growth))
            if jumps > heaviest_term and np.max(chance * np.maximum(growth, 1)) < _NEGLIGIBLE:
                break
            variance = self.volatility**2 + jumps * self.jump_std**2 / np.maximum(option.years, _NO_TIME)
            given = option._replace(spot=option.spot * growth).at(np.sqrt(variance))
            total = Quote(
                total.value + chance * given.value,
                total.delta + chance * growth * given.delta,
                total.gamma + chance * growth**2 * given.gamma,
            )
        return total
