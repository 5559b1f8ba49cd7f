"""GARCH(1, 1) volatility."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.config import Config
from ...core.tape import Array, Clock, Tape
from .brownian import accumulate, lognormal_moments, normals


class GARCH(Config):
    """Each day, v' = (1 - reaction - persistence) volatility^2 + reaction v Z^2 + persistence v.

    `volatility` is the annualised long-run level, at which episodes start. For steps that are not a day
    long, the rate of decay and the variance of variance are kept per day.
    """

    kind: Literal["garch"] = "garch"
    spot: float = Field(default=100, gt=0, le=1e12)
    drift: float = Field(default=0.05, ge=-10, le=10)
    volatility: float = Field(default=0.2, gt=0, le=5)
    reaction: float = Field(default=0.1, ge=0)
    persistence: float = Field(default=0.87, gt=0)

    observed: ClassVar = ("volatility",)

    @model_validator(mode="after")
    def _stationary(self) -> Self:
        if self.reaction + self.persistence >= 1:
            raise ValueError("reaction + persistence must be below 1")
        return self

    @property
    def units(self) -> dict[str, float]:
        return {"volatility": self.volatility}

    def _memory(self, clock: Clock) -> float:
        return (self.reaction + self.persistence) ** clock.step_days

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        memory, dt = self._memory(clock), clock.step_years
        reaction = min(self.reaction * clock.step_days**0.5, memory)
        shocks = normals(rng, clock.steps, episodes)
        variance = np.full((clock.steps + 1, episodes), self.volatility**2)
        for t, factor in enumerate(memory + reaction * (shocks**2 - 1)):
            variance[t + 1] = (1 - memory) * self.volatility**2 + factor * variance[t]
        volatility = np.sqrt(variance)
        moves = (self.drift - variance[:-1] / 2) * dt + volatility[:-1] * dt**0.5 * shocks
        return {"price": self.spot * np.exp(accumulate(moves)), "volatility": volatility}

    def moments(self, clock: Clock, tape: Tape) -> tuple[Array, Array]:
        dt = clock.step_years
        return lognormal_moments(tape["price"], self.drift * dt, tape["volatility"][:-1] ** 2 * dt)

    def forecast(self, clock: Clock, volatility: Array, years: Any) -> Array:
        """The volatility expected on average over the next `years`."""
        memory, steps = self._memory(clock), np.maximum(years / clock.step_years, 1)
        weight = (1 - memory**steps) / (steps * (1 - memory))
        return np.sqrt(weight * volatility**2 + (1 - weight) * self.volatility**2)
