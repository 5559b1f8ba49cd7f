"""The SABR model of stochastic volatility."""

import math
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ...core.config import Config
from ...core.tape import Array, Clock, Tape
from .brownian import normals


class SABR(Config):
    """dS / S = drift dt + s (S / spot)^(beta - 1) dW, ds / s = vol_of_vol dZ, all annualised.

    `volatility` is s at the start. Log-Euler steps, none longer than a trading day.
    """

    kind: Literal["sabr"] = "sabr"
    spot: float = Field(default=100, gt=0, le=1e12)
    drift: float = Field(default=0.05, ge=-10, le=10)
    volatility: float = Field(default=0.2, gt=0, le=5)
    vol_of_vol: float = Field(default=0.6, ge=0, le=10)
    correlation: float = Field(default=-0.4, gt=-1, lt=1)
    beta: float = Field(default=1, ge=0, le=1)

    observed: ClassVar = ("volatility",)

    @property
    def units(self) -> dict[str, float]:
        return {"volatility": self.volatility}

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        substeps = math.ceil(clock.step_days)
        dt, rho = clock.step_years / substeps, self.correlation
        jolt = self.vol_of_vol * dt**0.5
        x, s = np.zeros(episodes), np.full(episodes, self.volatility)
        log_price, volatility = np.empty((2, clock.steps + 1, episodes))
        log_price[0], volatility[0] = x, s
        for t in range(1, clock.steps + 1):
            for own, other in normals(rng, 2 * substeps, episodes).reshape(substeps, 2, episodes):
                local = s * dt**0.5
                if self.beta < 1:  # capped, so that a price near zero stays a number
                    local = np.minimum(local * np.exp((self.beta - 1) * x), 0.5)
                x = x + self.drift * dt + local * (own - local / 2)
                s = s * np.exp(jolt * (rho * own + (1 - rho**2) ** 0.5 * other - jolt / 2))
            log_price[t], volatility[t] = x, s
        return {"price": self.spot * np.exp(log_price), "volatility": volatility}

    def moments(self, clock: Clock, tape: Tape) -> tuple[Any, None]:
        return tape["price"][:-1] * math.expm1(self.drift * clock.step_years), None

    def volatility_slope(self, tape: Tape) -> Array:
        """The expected change of `volatility` for each unit that the price moves."""
        return (
            self.correlation * self.vol_of_vol / (self.spot ** (1 - self.beta) * tape["price"] ** self.beta)
        )

    def implied_volatility(self, forward: Array, strike: Any, years: Any, volatility: Any) -> Array:
        """Hagan, Kumar, Lesniewski and Woodward's expansion."""
        rho, nu, skew = self.correlation, self.vol_of_vol, 1 - self.beta
        log_ratio = np.log(forward / strike)
        level = volatility / (forward * strike / self.spot**2) ** (skew / 2) if skew else volatility
        z = nu * log_ratio / level
        z = np.where(np.abs(z) < 1e-8, 1e-8, z)
        root = np.sqrt(1 + z * (z - 2 * rho))
        smile = z / np.log1p(z * (1 + (z - 2 * rho) / (root + 1)) / (1 - rho))
        ageing = level * (skew**2 / 24 * level + rho * self.beta * nu / 4) + (2 - 3 * rho**2) * nu**2 / 24
        wings = (skew * log_ratio) ** 2
        return level * smile * np.maximum(1 + ageing * years, 0.0) / (1 + wings * (1 / 24 + wings / 1920))
