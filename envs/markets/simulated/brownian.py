"""Arithmetic and geometric Brownian motion, and the random walks that every simulator is built on."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from ....storage.config import Config
from ...core.compiled import disjoint_kernel
from ...core.tape import Array, Clock, Numbers, Tape, constant
from .stream import Stream, drawing, normal

RUIN = math.log(1e-30)
"""The log return at which a price counts as worthless. Much lower, and the squares in Greeks underflow."""

_FARTHEST_DRAW = 8
"""In standard deviations: a normal draw goes beyond it once in 1e15."""
_WIDEST_LOG_RETURN = math.log(1e100)
"""A float holds the square of a price that has moved by this much."""


@disjoint_kernel
def _walk(stream: Stream, out: Array, keep: float, drift: float, scale: float) -> None:
    for t in range(1, out.shape[0]):
        before = out[t - 1]
        row = out[t]
        for i in range(row.size):
            row[i] = keep * before[i] + drift + scale * normal(stream)


def walk(
    rng: np.random.Generator, shape: tuple[int, int], start: Numbers, keep: float, drift: float, scale: float
) -> Array:
    """Rows of x' = keep * x + drift + scale * Z, with Z standard normal.

    Args:
        rng: The source of Z.
        shape: `(rows, episodes)` of the result.
        start: The first row.
        keep: The share of x that is carried over: 1 for a random walk, less for one that reverts.
        drift: The mean of each step.
        scale: The standard deviation of each step.
    """
    out = np.empty(shape)
    out[0] = start
    drawing(rng, _walk, out, float(keep), float(drift), float(scale))
    return out


def normals(rng: np.random.Generator, rows: int, episodes: int) -> Array:
    """`(rows, episodes)` standard normal draws, several times faster than `rng.standard_normal`."""
    return walk(rng, (rows + 1, episodes), start=0.0, keep=0.0, drift=0.0, scale=1.0)[1:]


def accumulate(moves: Array) -> Array:
    """The running sum of `(steps, episodes)` moves, starting from zero: `(steps + 1, episodes)`."""
    total = np.empty((len(moves) + 1, moves.shape[1]))
    total[0] = 0.0
    _accumulate(moves, total)
    return total


@disjoint_kernel
def _accumulate(moves: Array, total: Array) -> None:
    """Several times faster than `cumsum` down the first axis."""
    for t in range(len(moves)):
        for i in range(moves.shape[1]):
            total[t + 1, i] = total[t, i] + moves[t, i]


def compound(spot: float, log_return: Array, least: float = RUIN) -> Array:
    """Prices from their log returns since the start, which may be overwritten. None counts below `least`."""
    price = np.ascontiguousarray(log_return)
    if least > -math.inf:
        np.maximum(price, least, out=price)
    np.exp(price, out=price)
    price *= spot
    return price


def lognormal_moments(price: Array, growth: Numbers, variance: Numbers) -> tuple[Array, Array]:
    """The mean and the variance of each price change, both `(steps, episodes)`.

    Args:
        price: `(steps + 1, episodes)`.
        growth: log E[S' / S] over a step.
        variance: The variance of log(S' / S) over a step.
    """
    relative_variance = np.exp(2 * growth) * np.expm1(variance)
    return price[:-1] * np.expm1(growth), price[:-1] ** 2 * relative_variance


class ArithmeticBrownian(Config):
    """dS = drift dt + volatility dW.

    Attributes:
        spot: The first price.
        volatility: In currency per root day.
        drift: In currency per day.
    """

    kind: Literal["abm"] = "abm"
    spot: float = Field(default=50, gt=0, le=1e12)
    volatility: float = Field(default=0.95, ge=0, le=1e12)
    drift: float = Field(default=0, ge=-1e12, le=1e12)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Episodes with the columns `price` and `volatility`."""
        mean, variance = self._step(clock)
        shape = (clock.steps + 1, episodes)
        price = walk(rng, shape, start=self.spot, keep=1.0, drift=mean, scale=variance**0.5)
        return {"price": price, "volatility": constant(self.annual_volatility(clock))}

    def annual_volatility(self, clock: Clock) -> float:
        """The volatility over a year, as a share of the first price."""
        return self.volatility * clock.days_per_year**0.5 / self.spot

    def prices(self, clock: Clock, shocks: Array, scale: Numbers = 1.0, push: Numbers = 0.0) -> Array:
        """`(steps + 1, episodes)` prices from given shocks.

        Args:
            clock: When the steps fall.
            shocks: Standard normal, `(steps, episodes)`.
            scale: Multiplies the volatility of each step.
            push: A further drift in each step, as a share of the first price a day.
        """
        mean, variance = self.moments(clock, {}, scale, push)
        return self.spot + accumulate(mean + np.sqrt(variance) * shocks)

    def moments(
        self, clock: Clock, tape: Tape, scale: Numbers = 1.0, push: Numbers = 0.0
    ) -> tuple[Numbers, Numbers]:
        """The mean and the variance of each price change. `scale` and `push` are as in `prices`."""
        days = clock.step_days
        return (self.drift + push * self.spot) * days, (self.volatility * scale) ** 2 * days

    def _step(self, clock: Clock) -> tuple[float, float]:
        mean, variance = self.moments(clock, {})
        return float(mean), float(variance)


class GeometricBrownian(Config):
    """dS / S = drift dt + volatility dW.

    Attributes:
        spot: The first price.
        volatility: Annualised.
        drift: The expected return, annualised.
    """

    kind: Literal["gbm"] = "gbm"
    spot: float = Field(default=100, gt=0, le=1e12)
    volatility: float = Field(default=0.2, ge=0, le=10)
    drift: float = Field(default=0.05, ge=-10, le=10)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Episodes with the columns `price` and `volatility`."""
        growth, variance = map(float, self.log_step(clock))
        mean = growth - variance / 2
        farthest = abs(mean) * clock.steps + _FARTHEST_DRAW * (variance * clock.steps) ** 0.5
        if farthest > _WIDEST_LOG_RETURN:
            raise ValueError(
                f"volatility={self.volatility:g} and drift={self.drift:g} over {clock.days:g} days move the "
                "price by more than a float can hold; both are annualised, so 20% is 0.2"
            )
        shape = (clock.steps + 1, episodes)
        log_return = walk(rng, shape, start=0.0, keep=1.0, drift=mean, scale=variance**0.5)
        price = compound(self.spot, log_return, least=-math.inf)
        return {"price": price, "volatility": constant(self.volatility)}

    def annual_volatility(self, clock: Clock) -> float:
        """The volatility over a year, as a share of the price."""
        return self.volatility

    def log_step(self, clock: Clock, scale: Numbers = 1.0, push: Numbers = 0.0) -> tuple[Numbers, Numbers]:
        """A step's log E[S' / S] and variance of log(S' / S). `scale` and `push` are as in `prices`."""
        years = clock.step_years
        return self.drift * years + push * clock.step_days, (self.volatility * scale) ** 2 * years

    def prices(self, clock: Clock, shocks: Array, scale: Numbers = 1.0, push: Numbers = 0.0) -> Array:
        """`(steps + 1, episodes)` prices from given shocks.

        Args:
            clock: When the steps fall.
            shocks: Standard normal, `(steps, episodes)`.
            scale: Multiplies the volatility of each step.
            push: A further return in each step, per day.
        """
        growth, variance = self.log_step(clock, scale, push)
        return compound(self.spot, accumulate(growth - variance / 2 + np.sqrt(variance) * shocks))

    def moments(
        self, clock: Clock, tape: Tape, scale: Numbers = 1.0, push: Numbers = 0.0
    ) -> tuple[Numbers, Numbers]:
        """The mean and the variance of each price change. `scale` and `push` are as in `prices`."""
        return lognormal_moments(tape["price"], *self.log_step(clock, scale, push))
