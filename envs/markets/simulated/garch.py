"""GARCH(1, 1) volatility."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ....storage.config import Config
from ...core.tape import Array, Clock, Numbers, Tape
from ...instruments import European, Quote
from .brownian import accumulate, compound, lognormal_moments, normals


class GARCH(Config):
    """Each day, v' = (1 - reaction - persistence) volatility^2 + reaction v Z^2 + persistence v.

    For steps that are not a day long, the rate of decay and the variance of variance are kept per day.

    Attributes:
        spot: The first price.
        drift: The expected return, annualised.
        volatility: The long-run level, annualised, at which episodes start.
        reaction: The weight of the day's squared return in the next day's variance.
        persistence: The weight of the day's variance in it.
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
        """Agents see volatility as a multiple of its long-run level."""
        return {"volatility": self.volatility}

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Episodes with the columns `price` and `volatility`."""
        memory = self._memory(clock)
        years = clock.step_years
        reaction = min(self.reaction * clock.step_days**0.5, memory)  # more could make a variance negative
        shocks = normals(rng, clock.steps, episodes)
        variance = np.full((clock.steps + 1, episodes), self.volatility**2)
        for t, carried in enumerate(memory + reaction * (shocks**2 - 1)):
            variance[t + 1] = (1 - memory) * self.volatility**2 + carried * variance[t]
        volatility = np.sqrt(variance)
        moves = (self.drift - variance[:-1] / 2) * years + volatility[:-1] * years**0.5 * shocks
        return {"price": compound(self.spot, accumulate(moves)), "volatility": volatility}

    def moments(self, clock: Clock, tape: Tape) -> tuple[Array, Array]:
        """The mean and the variance of each price change."""
        years = clock.step_years
        return lognormal_moments(tape["price"], self.drift * years, tape["volatility"][:-1] ** 2 * years)

    def option_quote(self, option: European, volatility: Array, clock: Clock) -> Quote:
        """Black-Scholes at the volatility forecast to expiry."""
        return option.at(self.forecast(clock, volatility, option.years))

    def variance_to_come(self, tape: Tape, volatility: Array, years: Array, clock: Clock) -> Array:
        """The variance expected to accrue over the next `years`."""
        return self.forecast(clock, volatility, years) ** 2 * years

    def forecast(self, clock: Clock, volatility: Array, years: Numbers) -> Array:
        """The volatility expected on average over the next `years`, from the present `volatility`."""
        memory = self._memory(clock)
        steps = np.maximum(years / clock.step_years, 1)
        weight = (1 - memory**steps) / (steps * (1 - memory))
        return np.sqrt(weight * volatility**2 + (1 - weight) * self.volatility**2)

    def _memory(self, clock: Clock) -> float:
        """The share of the variance's distance from its long-run level that outlasts a step."""
        return (self.reaction + self.persistence) ** clock.step_days
