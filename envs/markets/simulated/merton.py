"""Merton's jump diffusion."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from ...core.config import Config
from ...core.tape import Array, Clock, Tape, constant
from .brownian import accumulate, lognormal_moments, normals


class Merton(Config):
    """Geometric Brownian motion with `intensity` jumps a year, each normal in the log of the price.

    `drift` is the whole expected return, jumps included; `volatility` is the diffusion's alone.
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
        dt = clock.step_years
        jumps = rng.poisson(self.intensity * dt, (clock.steps, episodes))
        trend = (self.drift - self.volatility**2 / 2 - self.intensity * math.expm1(self.jump_growth)) * dt
        spread = np.sqrt(self.volatility**2 * dt + self.jump_std**2 * jumps)
        moves = trend + self.jump_mean * jumps + spread * normals(rng, clock.steps, episodes)
        total = self.volatility**2 + self.intensity * (self.jump_mean**2 + self.jump_std**2)
        return {"price": self.spot * np.exp(accumulate(moves)), "volatility": constant(total**0.5)}

    def moments(self, clock: Clock, tape: Tape) -> tuple[Array, Array]:
        squared_jump = math.exp(2 * self.jump_growth + self.jump_std**2) - 2 * math.exp(self.jump_growth) + 1
        dt = clock.step_years
        variance = (self.volatility**2 + self.intensity * squared_jump) * dt
        return lognormal_moments(tape["price"], self.drift * dt, variance)
