"""The rough Bergomi model of Bayer, Friz and Gatheral (2016)."""

import math
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ....storage.config import Config
from ...core.tape import Array, Clock, Tape
from .brownian import accumulate, compound, lognormal_moments, normals

MOST_STEPS = 2_000
"""To the end of an episode or of an option. Every shock is remembered, so time goes as the square of them."""
_ROUNDING = 1e-9  # of a number of steps


class RoughBergomi(Config):
    """dS / S = drift dt + sqrt(v) dW, v = volatility^2 exp(vol_of_vol Y - vol_of_vol^2 t^(2 hurst) / 2).

    Y(t) is the integral of sqrt(2 hurst) (t - s)^(hurst - 1/2) dZ(s). It is simulated by a hybrid scheme,
    which gives it the exact variance and covariance with Z at every step. The price holds v over a step.
    All rates are annualised.

    Attributes:
        spot: The first price.
        drift: The expected return.
        volatility: The root of the forward variance at the start, which is flat.
        hurst: The lower, the rougher; 0.5 is Brownian.
        vol_of_vol: Scales Y.
        correlation: Between dW and dZ.
    """

    kind: Literal["rough-bergomi"] = "rough-bergomi"
    spot: float = Field(default=100, gt=0, le=1e12)
    drift: float = Field(default=0.05, ge=-10, le=10)
    volatility: float = Field(default=0.2, gt=0, le=5)
    hurst: float = Field(default=0.1, gt=0, le=0.5)
    vol_of_vol: float = Field(default=1.9, ge=0, le=5)
    correlation: float = Field(default=-0.7, ge=-1, le=1)

    observed: ClassVar = ("volatility",)

    @property
    def units(self) -> dict[str, float]:
        """Agents see volatility as a multiple of its first value."""
        return {"volatility": self.volatility}

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Columns `price`, `volatility` (the root of v), and the last step's dZ as `variance_shock`."""
        steps = clock.steps
        years = clock.step_years
        weights = self._weights(clock, steps)
        shocks, within_step, price_shocks = normals(rng, 3 * steps, episodes).reshape(3, steps, episodes)
        lags = np.subtract.outer(np.arange(steps), np.arange(steps))
        total = self.vol_of_vol**2 * clock.years[1:] ** (2 * self.hurst)
        unexplained = np.maximum(total - np.cumsum(weights**2)[:, None], 0)
        exponent = np.zeros((steps + 1, episodes))
        exponent[1:] = np.tril(weights[lags]) @ shocks + np.sqrt(unexplained) * within_step - total / 2
        volatility = self.volatility * np.exp(exponent / 2)

        deviation = volatility[:-1] * years**0.5
        mixed = self.correlation * shocks + math.sqrt(1 - self.correlation**2) * price_shocks
        log_return = accumulate(self.drift * years + deviation * (mixed - deviation / 2))
        return {
            "price": compound(self.spot, log_return),
            "volatility": volatility,
            "variance_shock": np.insert(shocks, 0, 0.0, axis=0),
        }

    def moments(self, clock: Clock, tape: Tape) -> tuple[Array, Array]:
        """The mean and the variance of each price change."""
        years = clock.step_years
        return lognormal_moments(tape["price"], self.drift * years, tape["volatility"][:-1] ** 2 * years)

    def variance_to_come(self, tape: Tape, volatility: Array, years: Array, clock: Clock) -> Array:
        """The forward variance curve at each step, summed over the next `years`. A bump scales all of it."""
        if "variance_shock" not in tape:
            raise ValueError("rough Bergomi's marks need its own past shocks; give volatility= to mark at")
        shocks = tape["variance_shock"]
        first = len(shocks) - len(years)
        steps_left = years / clock.step_years
        reach = np.ceil(steps_left.max(axis=1) - _ROUNDING).astype(int)
        weights = self._weights(clock, int((first + np.arange(len(years)) + reach).max()))

        curve = np.full((len(weights), shocks.shape[1]), self.volatility**2)
        total = np.zeros((len(years), shocks.shape[1]))
        for t, shock in enumerate(shocks):
            if t:  # the day's news moves the forward variance of every later step
                effect = weights[1 : max(len(weights) - t, 1), None]
                curve[t + 1 :] *= np.exp(effect * (shock - effect / 2))
            row = t - first
            if row >= 0 and reach[row]:
                curve[t] = tape["volatility"][t] ** 2
                covered = np.clip(steps_left[row] - np.arange(reach[row])[:, None], 0, 1)
                total[row] = (covered * curve[t : t + reach[row]]).sum(axis=0)
        return total * clock.step_years * (volatility / tape["volatility"][first:]) ** 2

    def _weights(self, clock: Clock, steps: int) -> Array:
        """What a step's standard normal shock adds to log v at its end, and at each step after."""
        if steps > MOST_STEPS:
            raise ValueError(f"rough Bergomi looks at most {MOST_STEPS:,} steps ahead, not {steps:,}")
        power = self.hurst + 0.5
        scale = self.vol_of_vol * math.sqrt(2 * self.hurst) * clock.step_years**self.hurst / power
        return scale * np.diff(np.arange(steps + 1.0) ** power)
