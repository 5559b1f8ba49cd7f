"""Heston's stochastic variance."""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from ....storage.config import Config
from ...core.compiled import disjoint_kernel, formula
from ...core.tape import Array, Clock, Tape
from ...instruments import European, Quote
from .brownian import compound
from .heston_prices import Dynamics, heston_quote
from .stream import Stream, drawing, normal, uniform

_SUBSTEPS_A_YEAR = 32
"""At least so many: the martingale correction is then finite at every setting that is accepted."""
_SUBSTEPS_A_REVERSION = 4
"""At least so many in the time that the variance takes to revert, which the trapezoid rule needs."""
_QUADRATIC_UP_TO = 1.5
"""Andersen's switch, on the next variance's squared coefficient of variation. Either holds from 1 to 2."""
_BLOCK = 256
"""Episodes that take a step together, so that their rows stay in the nearest cache."""
_QUIET = 0.01
"""The least volatility that a slope divides by. The variance can touch zero, but does not stay for a step."""


class _Scheme(NamedTuple):
    """The constants of a substep. Short names are those of Andersen (2008), sections 3.2 and 4.3."""

    trend: float
    long_variance: float
    decay: float
    noise: float
    k2: float
    k3: float
    tilt: float
    """The price's expected growth is E[exp(tilt * next variance)], which is divided out."""


class _Rows(NamedTuple):
    """Where each episode's numbers are kept between the passes of a substep."""

    mean: int
    psi: int
    """The next variance's mean, and its squared coefficient of variation."""
    a: int
    b: int
    """Up to `_QUADRATIC_UP_TO`, the next variance is a (b + Z)^2."""
    correction: int
    then: int
    shock: int


_ROW = _Rows(*range(len(_Rows._fields)))


class Heston(Config):
    """dS / S = drift dt + sqrt(v) dW, dv = reversion (long_variance - v) dt + vol_of_vol sqrt(v) dZ.

    Simulated by Andersen's quadratic-exponential scheme with its martingale correction, which stays
    accurate when Feller's condition fails. All rates are annualised.

    Attributes:
        spot: The first price.
        drift: The expected return.
        variance: v at the start.
        long_variance: The level that v reverts to.
        reversion: How fast it does.
        vol_of_vol: The volatility of v, for each unit of sqrt(v).
        correlation: Between dW and dZ.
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
        """Agents see volatility as a multiple of its long-run level."""
        return {"volatility": self.long_variance**0.5}

    def sample(self, clock: Clock, episodes: int, rng: np.random.Generator) -> Tape:
        """Episodes with the columns `price` and `volatility`, which is sqrt(v)."""
        substeps_a_year = max(_SUBSTEPS_A_YEAR, _SUBSTEPS_A_REVERSION * self.reversion)
        substeps = math.ceil(clock.step_years * substeps_a_year)
        log_return, variance = np.empty((2, clock.steps + 1, episodes))
        log_return[0] = 0.0
        variance[0] = self.variance
        scheme = self._scheme(clock.step_years / substeps)
        # A seed's draws go to all the substeps of one episode before the next episode's.
        scratch = np.empty((len(_ROW), _BLOCK if substeps == 1 else 1))
        drawing(rng, _simulate, log_return, variance, scheme, substeps, scratch)
        volatility = variance  # the kernel has taken its root
        return {"price": compound(self.spot, log_return), "volatility": volatility}

    def _scheme(self, dt: float) -> _Scheme:
        correlation = self.correlation
        vol_of_vol = self.vol_of_vol
        decay = math.exp(-self.reversion * dt)
        k2 = dt / 2 * (self.reversion * correlation / vol_of_vol - 0.5) + correlation / vol_of_vol
        k3 = dt / 2 * (1 - correlation * correlation)
        noise = vol_of_vol * vol_of_vol * (1 - decay) / self.reversion
        return _Scheme(self.drift * dt, float(self.long_variance), decay, noise, k2, k3, tilt=k2 + k3 / 2)

    def moments(self, clock: Clock, tape: Tape) -> tuple[Array, None]:
        """The mean of each price change. Its variance has no exact form under the scheme."""
        return tape["price"][:-1] * math.expm1(self.drift * clock.step_years), None

    def volatility_slope(self, tape: Tape) -> Array:
        """The expected change of `volatility` for each unit that the price moves.

        The noise of sqrt(v) is vol_of_vol dZ / 2, and that of the price is S sqrt(v) dW.
        """
        price_noise = tape["price"] * np.maximum(tape["volatility"], _QUIET)
        return self.correlation * self.vol_of_vol / (2 * price_noise)

    def option_quote(self, option: European, volatility: Array, clock: Clock) -> Quote:
        """By Fourier inversion, to within 1e-4 of the spot."""
        return heston_quote(self._dynamics, option, volatility)

    def variance_to_come(self, tape: Tape, volatility: Array, years: Array, clock: Clock) -> Array:
        """The expected integral of v over the next `years`."""
        return self._dynamics.total_variance(volatility**2, years)

    @property
    def _dynamics(self) -> Dynamics:
        return Dynamics(self.variance, self.long_variance, self.reversion, self.vol_of_vol, self.correlation)


@disjoint_kernel
def _simulate(
    stream: Stream, log_return: Array, variance: Array, scheme: _Scheme, substeps: int, scratch: Array
) -> None:
    """Fill every row after the first, and then put its root in the place of each variance.

    The passes on either side of the draws compile to vectors.
    """
    episodes = log_return.shape[1]
    width = scratch.shape[1]
    for t in range(1, len(log_return)):
        level = log_return[t]
        now = variance[t]
        for i in range(episodes):
            level[i] = log_return[t - 1, i]
            now[i] = variance[t - 1, i]
        for begin in range(0, episodes, width):
            block = slice(begin, begin + width)
            for _ in range(substeps):
                _expect(scheme, now[block], scratch)
                _draw(stream, scheme, len(now[block]), scratch)
                _move(scheme, level[block], now[block], scratch)
    for t in range(len(variance)):
        for i in range(episodes):
            variance[t, i] = math.sqrt(variance[t, i])


@formula
def _expect(scheme: _Scheme, now: Array, scratch: Array) -> None:
    _, long_variance, decay, noise, _, _, tilt = scheme
    for i in range(len(now)):
        mean = long_variance + (now[i] - long_variance) * decay
        psi = noise * (now[i] * decay + long_variance * (1 - decay) / 2) / (mean * mean)
        spread = 2 / min(psi, _QUADRATIC_UP_TO)
        b2 = spread - 1 + math.sqrt(spread * (spread - 1))
        a = mean / (1 + b2)
        scratch[_ROW.mean, i] = mean
        scratch[_ROW.psi, i] = psi
        scratch[_ROW.a, i] = a
        scratch[_ROW.b, i] = math.sqrt(b2)
        scratch[_ROW.correction, i] = tilt * b2 * a / (1 - 2 * tilt * a)


@formula
def _draw(stream: Stream, scheme: _Scheme, episodes: int, scratch: Array) -> None:
    tilt = scheme.tilt
    for i in range(episodes):
        psi = scratch[_ROW.psi, i]
        if psi <= _QUADRATIC_UP_TO:
            a = scratch[_ROW.a, i]
            root = scratch[_ROW.b, i] + normal(stream)
            scratch[_ROW.then, i] = a * (root * root)
            scratch[_ROW.correction, i] -= math.log(1 - 2 * tilt * a) / 2
        else:  # zero with chance p, and otherwise exponential at the rate beta
            p = (psi - 1) / (psi + 1)
            beta = (1 - p) / scratch[_ROW.mean, i]
            scratch[_ROW.then, i] = max(math.log((1 - p) / (1 - uniform(stream))) / beta, 0.0)
            scratch[_ROW.correction, i] = math.log(p + beta * (1 - p) / (beta - tilt))
        scratch[_ROW.shock, i] = normal(stream)


@formula
def _move(scheme: _Scheme, level: Array, now: Array, scratch: Array) -> None:
    for i in range(len(now)):
        then = scratch[_ROW.then, i]
        level[i] += scheme.trend - scratch[_ROW.correction, i] - scheme.k3 / 2 * now[i] + scheme.k2 * then
        level[i] += math.sqrt(scheme.k3 * (now[i] + then)) * scratch[_ROW.shock, i]
        now[i] = then
