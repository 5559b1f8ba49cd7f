"""Heston's stochastic variance."""

import math
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ...core.compiled import kernel
from ...core.config import Config
from ...core.tape import Array, Clock, Tape


class Heston(Config):
    """dS / S = drift dt + sqrt(v) dW, dv = reversion (long_variance - v) dt + vol_of_vol sqrt(v) dZ.

    All annualised. Simulated by Andersen's quadratic-exponential scheme with its martingale
    correction, which stays accurate when Feller's condition fails.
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
        return {"volatility": self.long_variance**0.5}

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        substeps = math.ceil(clock.step_years * max(32, 4 * self.reversion))
        log_price, variance = np.empty((2, clock.steps + 1, episodes))
        log_price[0], variance[0] = 0.0, self.variance
        model = np.array([self.drift, self.reversion, self.long_variance, self.vol_of_vol, self.correlation])
        _simulate(rng, log_price, variance, model, clock.step_years / substeps, substeps)
        return {"price": self.spot * np.exp(log_price), "volatility": np.sqrt(variance)}

    def moments(self, clock: Clock, tape: Tape) -> tuple[Any, None]:
        return tape["price"][:-1] * math.expm1(self.drift * clock.step_years), None

    def volatility_slope(self, tape: Tape) -> Array:
        """The expected change of `volatility` for each unit that the price moves."""
        return self.correlation * self.vol_of_vol / (2 * tape["price"])

    def total_variance(self, variance: Any, years: Any) -> Any:
        """The variance expected to accrue over `years`, from the present `variance`."""
        fading = -np.expm1(-self.reversion * years) / self.reversion
        return np.maximum(self.long_variance * (years - fading) + variance * fading, 0.0)


@kernel
def _simulate(
    rng: np.random.Generator, log_price: Array, variance: Array, model: Array, dt: float, substeps: int
) -> None:
    drift, kappa, theta, xi, rho = model
    decay = math.exp(-kappa * dt)
    k2 = dt / 2 * (kappa * rho / xi - 0.5) + rho / xi
    k3 = dt / 2 * (1 - rho * rho)
    tilt = k2 + k3 / 2
    for t in range(1, len(log_price)):
        for i in range(log_price.shape[1]):
            x, v = log_price[t - 1, i], variance[t - 1, i]
            for _ in range(substeps):
                mean = theta + (v - theta) * decay
                psi = xi * xi * (1 - decay) / kappa * (v * decay + theta * (1 - decay) / 2) / (mean * mean)
                if psi <= 1.5:
                    b2 = 2 / psi - 1 + math.sqrt(2 / psi * (2 / psi - 1))
                    a = mean / (1 + b2)
                    new = a * (math.sqrt(b2) + rng.standard_normal()) ** 2
                    correction = tilt * b2 * a / (1 - 2 * tilt * a) - math.log(1 - 2 * tilt * a) / 2
                else:
                    p = (psi - 1) / (psi + 1)
                    beta = (1 - p) / mean
                    new = max(math.log((1 - p) / (1 - rng.random())) / beta, 0.0)
                    correction = math.log(p + beta * (1 - p) / (beta - tilt))
                x += drift * dt - correction - k3 / 2 * v + k2 * new
                x += math.sqrt(k3 * (v + new)) * rng.standard_normal()
                v = new
            log_price[t, i], variance[t, i] = x, v
