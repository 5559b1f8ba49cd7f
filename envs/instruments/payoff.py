"""A payoff of your own, as a function of the path."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Literal

import numpy as np

from ..core.tape import Array
from .black_scholes import Quote
from .instrument import Instrument
from .regression import MOST_STEPS, PathFunction, World, fit, states
from .valuation import Valuation

_RUNGS = 0.2 * 2 ** np.arange(-3, 4.1, 0.5)
"""Volatilities from 2.5% to 320%. One that moves is marked between the fits at its two neighbours."""


class PathPayoff(Instrument):
    """Pays any function of the prices at the steps. A subclass gives `kind` and writes `pays`.

    Before expiry it is marked by a regression on the spot and the path's mean, highest and lowest so far,
    fitted on other paths. With `relative`, `pays` gets and gives multiples of the episode's first price.
    """

    relative: bool = False

    @abstractmethod
    def pays(self, path: Array) -> Array:
        """Each episode's payment at expiry, from `(steps to expiry + 1, episodes)` prices."""

    @property
    def in_currency(self) -> bool:
        return not self.relative

    def quote(self, market: Valuation) -> Quote:
        clock = market.clock
        expiry = _expiry(market)
        unit = market.path[:1] if self.relative else 1.0
        path = market.path / unit
        if np.ptp(path[0]):
            raise ValueError("episodes start at different prices, so write the payoff with relative=True")
        state = states(path, market.spot / unit)[:expiry]
        carry = (market.rate - market.dividend) * clock.step_years
        parts = np.zeros((3, *path.shape))
        for volatility, share in _mixture(market.average_volatility()[:expiry]):
            world = World(float(path[0, 0]), expiry, volatility * clock.step_years**0.5, carry)
            shares = np.broadcast_to(share, state[:, 0].shape)
            for t, step in enumerate(fit(self._checked, world)[: len(state)]):
                used = slice(None) if shares[t].all() else np.flatnonzero(shares[t])
                parts[:, t, used] += shares[t, used] * step.quote(state[t][:, used])
        if expiry < len(path):
            parts[0, expiry:] = self._checked(path[: expiry + 1])
        value, delta, gamma = parts * np.exp(-market.rate * market.years)
        return Quote(value * unit, delta, gamma / unit)

    def _checked(self, path: Array) -> Array:
        payment = np.asarray(self.pays(path.copy()), float)
        if payment.shape != path.shape[1:] or not np.isfinite(payment).all():
            raise ValueError(
                f"a payoff takes prices of shape (steps + 1, episodes), here {path.shape}, and must give one "
                f"finite number for each episode; this gave shape {payment.shape}"
            )
        return payment


class Payoff(PathPayoff):
    """Pays `function(path)`. A run cannot store a function, so for one, register a `PathPayoff`."""

    kind: Literal["payoff"] = "payoff"  # pyright: ignore[reportIncompatibleVariableOverride]
    function: PathFunction

    def pays(self, path: Array) -> Array:
        return self.function(path)


def _expiry(market: Valuation) -> int:
    steps = market.term / market.clock.step_years
    if not math.isclose(steps, round(steps)) or round(steps) > MOST_STEPS:
        raise ValueError(
            f"a payoff of the path must expire after whole steps, {MOST_STEPS} at most, not {steps:g}"
        )
    return round(steps)


def _mixture(volatility: Array) -> Iterator[tuple[float, Array]]:
    """The volatilities to fit at, each with its share of every mark."""
    if len(volatility) == 1 and not np.ptp(volatility):
        yield float(volatility[0, 0]), np.ones((1, 1))
        return
    for rung, is_this in zip(_RUNGS, np.eye(len(_RUNGS)), strict=True):
        share = np.interp(volatility, _RUNGS, is_this)
        if share.any():
            yield float(rung), share
