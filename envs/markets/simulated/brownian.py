"""Arithmetic and geometric Brownian motion."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.compiled import kernel
from ...core.config import Config
from ...core.tape import Array, Clock, Tape, constant


@kernel
def _walk(rng: np.random.Generator, out: Array, keep: float, drift: float, scale: float) -> None:
    for t in range(1, out.shape[0]):
        before, row = out[t - 1], out[t]
        for i in range(row.size):
            row[i] = keep * before[i] + drift + scale * rng.standard_normal()


def walk(
    rng: np.random.Generator, shape: tuple[int, int], start: Any, keep: float, drift: float, scale: float
) -> Array:
    """Rows of x' = keep * x + drift + scale * Z, from the row `start`."""
    out = np.empty(shape)
    out[0] = start
    _walk(rng, out, float(keep), float(drift), float(scale))
    return out


def normals(rng: np.random.Generator, rows: int, episodes: int) -> Array:
    """Standard normal draws, several times faster than `rng.standard_normal`."""
    return walk(rng, (rows + 1, episodes), 0.0, 0.0, 0.0, 1.0)[1:]


def accumulate(moves: Array) -> Array:
    """The running sum of `(steps, episodes)` moves, starting from zero."""
    total = np.zeros((len(moves) + 1, moves.shape[1]))
    for t, row in enumerate(moves):  # several times faster than cumsum down the first axis
        np.add(total[t], row, out=total[t + 1])
    return total


def lognormal_moments(price: Array, growth: Any, variance: Any) -> tuple[Array, Array]:
    """Mean and variance of each price change, given log E[S'/S] and the variance of log(S'/S)."""
    return price[:-1] * np.expm1(growth), price[:-1] ** 2 * (np.exp(2 * growth) * np.expm1(variance))


class ArithmeticBrownian(Config):
    """dS = drift dt + volatility dW, in currency and days."""

    kind: Literal["abm"] = "abm"
    spot: float = Field(default=50, gt=0, le=1e12)
    volatility: float = Field(default=0.95, ge=0, le=1e12)
    drift: float = Field(default=0, ge=-1e12, le=1e12)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        mean, variance = self.moments(clock, {})
        price = walk(rng, (clock.steps + 1, episodes), self.spot, 1.0, mean, variance**0.5)
        return {"price": price, "volatility": constant(self.annual_volatility(clock))}

    def annual_volatility(self, clock: Clock) -> float:
        return self.volatility * clock.days_per_year**0.5 / self.spot

    def prices(self, clock: Clock, shocks: Array, scale: Any = 1.0, push: Any = 0.0) -> Array:
        """Prices from given shocks, volatility times `scale`, and a further drift of `push` x spot a day."""
        mean, variance = self.moments(clock, {}, scale, push)
        return self.spot + accumulate(mean + np.sqrt(variance) * shocks)

    def moments(self, clock: Clock, tape: Tape, scale: Any = 1.0, push: Any = 0.0) -> tuple[Any, Any]:
        days = clock.step_days
        return (self.drift + push * self.spot) * days, (self.volatility * scale) ** 2 * days


class GeometricBrownian(Config):
    """dS / S = drift dt + volatility dW, both annualised."""

    kind: Literal["gbm"] = "gbm"
    spot: float = Field(default=100, gt=0, le=1e12)
    volatility: float = Field(default=0.2, ge=0, le=10)
    drift: float = Field(default=0.05, ge=-10, le=10)

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        growth, variance = self.log_step(clock)
        price = walk(rng, (clock.steps + 1, episodes), 0.0, 1.0, growth - variance / 2, variance**0.5)
        np.exp(price, out=price)
        price *= self.spot
        return {"price": price, "volatility": constant(self.volatility)}

    def annual_volatility(self, clock: Clock) -> float:
        return self.volatility

    def log_step(self, clock: Clock, scale: Any = 1.0, push: Any = 0.0) -> tuple[Any, Any]:
        """log E[S'/S] and the variance of log(S'/S) over one step."""
        years = clock.step_years
        return self.drift * years + push * clock.step_days, (self.volatility * scale) ** 2 * years

    def prices(self, clock: Clock, shocks: Array, scale: Any = 1.0, push: Any = 0.0) -> Array:
        """Prices from given shocks, volatility times `scale`, and a further return of `push` a day."""
        growth, variance = self.log_step(clock, scale, push)
        return self.spot * np.exp(accumulate(growth - variance / 2 + np.sqrt(variance) * shocks))

    def moments(self, clock: Clock, tape: Tape, scale: Any = 1.0, push: Any = 0.0) -> tuple[Any, Any]:
        return lognormal_moments(tape["price"], *self.log_step(clock, scale, push))
