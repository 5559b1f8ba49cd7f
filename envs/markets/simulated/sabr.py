"""The SABR model of stochastic volatility."""

import math
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ...core.config import Config
from ...core.tape import Array, Clock, Numbers, Tape
from ...instruments import European, Quote
from .brownian import RUIN, compound, normals

HAGAN_LIMIT = 1.5
"""The most vol_of_vol^2 x years at which options are marked. The error at the money is about 5% there."""

_WILDEST_SUBSTEP = 0.5
"""The most that the log price's deviation can be in a substep. With beta < 1 it has no bound near zero."""
_AT_THE_MONEY = 1e-8
"""Stands in for a smaller z, where z / x(z) is 0 / 0."""
_LEAST_AGEING = 0.5
"""Below this factor the expansion would have options get cheaper as volatility rises."""
_HIGHEST_IMPLIED = 10.0
"""As high as any market's volatility may be set. With beta < 1 the expansion has no bound near zero."""


class SABR(Config):
    """dS / S = drift dt + s (S / spot)^(beta - 1) dW, ds / s = vol_of_vol dZ.

    Simulated by log-Euler steps, none longer than a trading day. All rates are annualised.

    Attributes:
        spot: The first price.
        drift: The expected return.
        volatility: s at the start.
        vol_of_vol: The volatility of s.
        correlation: Between dW and dZ.
        beta: 1 for lognormal moves, 0 for normal ones.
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
        """Agents see volatility as a multiple of its first value."""
        return {"volatility": self.volatility}

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Episodes with the columns `price` and `volatility`, which is s."""
        substeps = math.ceil(clock.step_days)
        log_return, volatility = np.empty((2, clock.steps + 1, episodes))
        log_return[0] = 0.0
        volatility[0] = self.volatility
        for t in range(1, clock.steps + 1):
            state = (log_return[t - 1], volatility[t - 1])
            for shocks in normals(rng, 2 * substeps, episodes).reshape(substeps, 2, episodes):
                state = self._substep(*state, shocks, clock.step_years / substeps)
            log_return[t], volatility[t] = state
        return {"price": compound(self.spot, log_return), "volatility": volatility}

    def _substep(
        self, log_return: Array, volatility: Array, shocks: Array, years: float
    ) -> tuple[Array, Array]:
        price_shock, other_shock = shocks
        deviation = volatility * years**0.5
        if self.beta < 1:
            leverage = np.exp((self.beta - 1) * np.maximum(log_return, RUIN))
            deviation = np.minimum(deviation * leverage, _WILDEST_SUBSTEP)
        log_return = log_return + self.drift * years + deviation * (price_shock - deviation / 2)
        volatility_shock = self.correlation * price_shock + (1 - self.correlation**2) ** 0.5 * other_shock
        jolt = self.vol_of_vol * years**0.5
        return log_return, volatility * np.exp(jolt * (volatility_shock - jolt / 2))

    def moments(self, clock: Clock, tape: Tape) -> tuple[Array, None]:
        """The mean of each price change. Its variance has no exact form."""
        return tape["price"][:-1] * math.expm1(self.drift * clock.step_years), None

    def volatility_slope(self, tape: Tape) -> Array:
        """The expected change of `volatility` for each unit that the price moves."""
        price_noise = self.spot ** (1 - self.beta) * tape["price"] ** self.beta
        return self.correlation * self.vol_of_vol / price_noise

    def option_quote(self, option: European, volatility: Array, clock: Clock) -> Quote:
        """Black-Scholes at Hagan's implied volatility."""
        forward = option.spot * np.exp((option.rate - option.dividend) * option.years)
        return option.at(self.implied_volatility(forward, option.strike, option.years, volatility))

    def variance_to_come(self, tape: Tape, volatility: Array, years: Array, clock: Clock) -> Array:
        """The variance expected over the next `years`. With beta < 1, as if the price stood still."""
        growth = self.vol_of_vol**2
        weighted_years = np.expm1(growth * years) / growth if growth else years
        if self.beta < 1:
            volatility = volatility * (tape["price"][-len(years) :] / self.spot) ** (self.beta - 1)
        return volatility**2 * weighted_years

    def implied_volatility(
        self, forward: Array, strike: Numbers, years: Numbers, volatility: Numbers
    ) -> Array:
        """The Black-Scholes volatility of an option, by Hagan, Kumar, Lesniewski and Woodward's expansion.

        Args:
            forward: The forward price to the option's expiry.
            strike: In the same currency.
            years: To expiry. Refused where vol_of_vol^2 x years passes `HAGAN_LIMIT`.
            volatility: The present s.
        """
        self._check_expansion(float(np.max(years)))
        rho = self.correlation
        nu = self.vol_of_vol
        skew = 1 - self.beta
        log_moneyness = np.log(forward / strike)
        level = volatility / (forward * strike / self.spot**2) ** (skew / 2) if skew else volatility

        z = nu * log_moneyness / level
        z = np.where(np.abs(z) < _AT_THE_MONEY, _AT_THE_MONEY, z)
        root = np.sqrt(1 + z * (z - 2 * rho))
        # z / x(z), with x(z) = log((root + z - rho) / (1 - rho)) written so that a small z keeps its digits
        smile = z / np.log1p(z * (1 + (z - 2 * rho) / (root + 1)) / (1 - rho))

        ageing_a_year = level * (skew**2 / 24 * level + rho * self.beta * nu / 4)
        ageing_a_year = ageing_a_year + (2 - 3 * rho**2) * nu**2 / 24
        ageing = np.maximum(1 + ageing_a_year * years, _LEAST_AGEING)
        wings = (skew * log_moneyness) ** 2
        implied = level * smile * ageing / (1 + wings * (1 / 24 + wings / 1920))
        return np.minimum(implied, _HIGHEST_IMPLIED)

    def _check_expansion(self, years: float) -> None:
        if self.vol_of_vol**2 * years > HAGAN_LIMIT:
            raise ValueError(
                f"SABR's marks come from Hagan's expansion, which misprices a {years:.3g}-year option at "
                f"vol_of_vol={self.vol_of_vol:g}; keep vol_of_vol^2 x years within {HAGAN_LIMIT:g}, "
                "or mark with marks='realised' or volatility="
            )
