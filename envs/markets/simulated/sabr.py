"""The SABR model of stochastic volatility."""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from ....storage.config import Config
from ...core.compiled import disjoint_kernel, formula
from ...core.rules import Number
from ...core.tape import Array, Clock, Numbers, Tape
from ...instruments import European, Quote
from ...instruments.black_scholes import log_ratio
from ...instruments.elementary import log
from ...instruments.elementwise import Elementwise
from .brownian import RUIN, compound
from .stream import Stream, drawing, normal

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


class _Scheme(NamedTuple):
    """The constants of a substep."""

    trend: float
    root_years: float
    leverage: float
    """The power of the price by which its volatility is multiplied."""
    correlation: float
    independence: float
    """The weight of the volatility's own shock."""
    jolt: float
    """The deviation of the log of the volatility."""


class _Point(NamedTuple):
    """What Hagan's expansion depends on."""

    log_moneyness: Number
    level: Number
    """The price's volatility halfway from the forward to the strike."""
    years: Number
    beta: Number
    correlation: Number
    vol_of_vol: Number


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
        scheme = self._scheme(clock.step_years / substeps)
        drawing(rng, _simulate, log_return, volatility, scheme, substeps, np.empty((2, episodes)))
        return {"price": compound(self.spot, log_return), "volatility": volatility}

    def _scheme(self, years: float) -> _Scheme:
        return _Scheme(
            trend=self.drift * years,
            root_years=years**0.5,
            leverage=self.beta - 1.0,
            correlation=float(self.correlation),
            independence=(1 - self.correlation**2) ** 0.5,
            jolt=self.vol_of_vol * years**0.5,
        )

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
        skew = 1 - self.beta
        level = volatility / (forward * strike / self.spot**2) ** (skew / 2) if skew else volatility
        point = _Point(log_ratio(forward, strike), level, years, self.beta, self.correlation, self.vol_of_vol)
        shape = np.broadcast(forward, strike, years, volatility).shape
        return _HAGAN(point)[0].reshape(shape)

    def _check_expansion(self, years: float) -> None:
        if self.vol_of_vol**2 * years > HAGAN_LIMIT:
            raise ValueError(
                f"SABR's marks come from Hagan's expansion, which misprices a {years:.3g}-year option at "
                f"vol_of_vol={self.vol_of_vol:g}; keep vol_of_vol^2 x years within {HAGAN_LIMIT:g}, "
                "or mark with marks='realised' or volatility="
            )


@disjoint_kernel
def _simulate(
    stream: Stream, log_return: Array, volatility: Array, scheme: _Scheme, substeps: int, shocks: Array
) -> None:
    """Fill every row after the first. A substep draws all the prices' shocks, and then the others."""
    episodes = log_return.shape[1]
    for t in range(1, len(log_return)):
        for i in range(episodes):
            log_return[t, i] = log_return[t - 1, i]
            volatility[t, i] = volatility[t - 1, i]
        for _ in range(substeps):
            for k in range(2):
                for i in range(episodes):
                    shocks[k, i] = normal(stream)
            _substep(scheme, log_return[t], volatility[t], shocks)


@formula
def _substep(scheme: _Scheme, log_return: Array, volatility: Array, shocks: Array) -> None:
    for i in range(len(log_return)):
        deviation = volatility[i] * scheme.root_years
        if scheme.leverage:
            deviation *= math.exp(scheme.leverage * max(log_return[i], RUIN))
            deviation = min(deviation, _WILDEST_SUBSTEP)
        log_return[i] = log_return[i] + scheme.trend + deviation * (shocks[0, i] - deviation / 2)
        volatility_shock = scheme.correlation * shocks[0, i] + scheme.independence * shocks[1, i]
        volatility[i] *= math.exp(scheme.jolt * (volatility_shock - scheme.jolt / 2))


@formula
def _hagan(point: _Point) -> tuple[float]:
    log_moneyness, level, years, beta, rho, nu = point
    skew = 1 - beta
    z = nu * log_moneyness / level
    z = _AT_THE_MONEY if abs(z) < _AT_THE_MONEY else z
    root = math.sqrt(1 + z * (z - 2 * rho))
    # x(z) = log((root + z - rho) / (1 - rho)) = log(1 + excess), written so that a small z keeps its digits
    excess = z * (root + 1 + z - 2 * rho) / ((root + 1) * (1 - rho))
    rounded = 1 + excess
    x = log(rounded) + (excess - (rounded - 1)) / rounded

    ageing_a_year = level * (skew * skew * (1 / 24) * level + rho * beta * nu / 4)
    ageing_a_year += (2 - 3 * rho * rho) * nu * nu * (1 / 24)
    ageing = max(1 + ageing_a_year * years, _LEAST_AGEING)
    wings = (skew * log_moneyness) ** 2
    implied = level * z * ageing / (x * (1 + wings * (1 / 24 + wings * (1 / 1920))))
    return (min(implied, _HIGHEST_IMPLIED),)


_HAGAN = Elementwise(_hagan, outputs=1)
