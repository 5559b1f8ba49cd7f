"""Heston's stochastic variance."""

import math
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ...core.compiled import kernel
from ...core.config import Config
from ...core.tape import Array, Clock, Tape
from ...instruments import European, Quote
from .brownian import compound
from .heston_prices import Dynamics, heston_quote

_SUBSTEPS_A_YEAR = 32
"""At least so many: the martingale correction is then finite at every setting that is accepted."""
_SUBSTEPS_A_REVERSION = 4
"""At least so many in the time that the variance takes to revert, which the trapezoid rule needs."""
_QUADRATIC_UP_TO = 1.5
"""Andersen's switch, on the next variance's squared coefficient of variation. Either holds from 1 to 2."""
_QUIET = 0.01
"""The least volatility that a slope divides by. The variance can touch zero, but does not stay for a step."""


class Heston(Config):
    """dS / S = drift dt + sqrt(v) dW, dv = reversion (long_variance - v) dt + vol_of_vol sqrt(v) dZ.

    Simulated by Andersen's quadratic-exponential scheme with its martingale correction, which stays
    accurate when Feller's condition fails. All rates are annualised.

    Attributes:
        spot: The first price.
        drift: The expected return.
        variance: v at the start.
        long_variance: The level that v reverts to.
        reversion: How fast it does.
        vol_of_vol: The volatility of v, for each unit of sqrt(v).
        correlation: Between dW and dZ.
    """

    kind: Literal["heston"] = "heston"
    spot: float = Field(default=100, gt=0, le=1e12)
    drift: float = Field(default=0.05, ge=-10, le=10)
    variance: float = Field(default=0.04, gt=0, le=25)
    long_variance: float = Field(default=0.04, gt=0, le=25)
    reversion: float = Field(default=2, gt=0, le=500)
    vol_of_vol: float = Field(default=0.5, ge=1e-3, le=10)
    correlation: float = Field(default=-0.7, gt=-1, lt=1)

    observed: ClassVar = ("volatility",)

    @property
    def units(self) -> dict[str, float]:
        """Agents see volatility as a multiple of its long-run level."""
        return {"volatility": self.long_variance**0.5}

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Episodes with the columns `price` and `volatility`, which is sqrt(v)."""
        substeps_a_year = max(_SUBSTEPS_A_YEAR, _SUBSTEPS_A_REVERSION * self.reversion)
        substeps = math.ceil(clock.step_years * substeps_a_year)
        log_return, variance = np.empty((2, clock.steps + 1, episodes))
        log_return[0] = 0.0
        variance[0] = self.variance
        model = np.array([self.drift, self.reversion, self.long_variance, self.vol_of_vol, self.correlation])
        _simulate(rng, log_return, variance, model, clock.step_years / substeps, substeps)
        return {"price": compound(self.spot, log_return), "volatility": np.sqrt(variance)}

    def moments(self, clock: Clock, tape: Tape) -> tuple[Array, None]:
        """The mean of each price change. Its variance has no exact form under the scheme."""
        return tape["price"][:-1] * math.expm1(self.drift * clock.step_years), None

    def volatility_slope(self, tape: Tape) -> Array:
        """The expected change of `volatility` for each unit that the price moves.

        The noise of sqrt(v) is vol_of_vol dZ / 2, and that of the price is S sqrt(v) dW.
        """
        price_noise = tape["price"] * np.maximum(tape["volatility"], _QUIET)
        return self.correlation * self.vol_of_vol / (2 * price_noise)

    def option_quote(self, option: European, volatility: Array, clock: Clock) -> Quote:
        """By Fourier inversion, to within 1e-4 of the spot."""
        dynamics = Dynamics(
            self.variance, self.long_variance, self.reversion, self.vol_of_vol, self.correlation
        )
        return heston_quote(dynamics, option, volatility)


@kernel
def _simulate(
    rng: np.random.Generator, log_return: Array, variance: Array, model: Array, dt: float, substeps: int
) -> None:
    """Fill every row after the first. Short names are those of Andersen (2008), sections 3.2 and 4.3."""
    drift, reversion, long_variance, vol_of_vol, correlation = model
    decay = math.exp(-reversion * dt)
    k2 = dt / 2 * (reversion * correlation / vol_of_vol - 0.5) + correlation / vol_of_vol
    k3 = dt / 2 * (1 - correlation * correlation)
    tilt = k2 + k3 / 2  # the price's expected growth is E[exp(tilt * next variance)], which is divided out
    noise = vol_of_vol * vol_of_vol * (1 - decay) / reversion
    for t in range(1, len(log_return)):
        for i in range(log_return.shape[1]):
            level = log_return[t - 1, i]
            now = variance[t - 1, i]
            for _ in range(substeps):
                mean = long_variance + (now - long_variance) * decay
                psi = noise * (now * decay + long_variance * (1 - decay) / 2) / (mean * mean)
                if psi <= _QUADRATIC_UP_TO:  # a (b + Z)^2
                    b2 = 2 / psi - 1 + math.sqrt(2 / psi * (2 / psi - 1))
                    a = mean / (1 + b2)
                    then = a * (math.sqrt(b2) + rng.standard_normal()) ** 2
                    correction = tilt * b2 * a / (1 - 2 * tilt * a) - math.log(1 - 2 * tilt * a) / 2
                else:  # zero with chance p, and otherwise exponential at the rate beta
                    p = (psi - 1) / (psi + 1)
                    beta = (1 - p) / mean
                    then = max(math.log((1 - p) / (1 - rng.random())) / beta, 0.0)
                    correction = math.log(p + beta * (1 - p) / (beta - tilt))
                level += drift * dt - correction - k3 / 2 * now + k2 * then
                level += math.sqrt(k3 * (now + then)) * rng.standard_normal()
                now = then
            log_return[t, i] = level
            variance[t, i] = now
