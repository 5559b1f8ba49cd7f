"""Hedges that follow the book's Greeks, as rules that give the position to hold over each step."""

import math

import numpy as np

from ...envs import Hedging
from ...envs.core.tape import Array, Tape
from ...envs.instruments.marks import Marker
from ...envs.markets import HasVolatilitySlope
from ...envs.rollout import Rule
from .rule_parts import cached

_BUMP = 1e-4
"""For Greeks by finite differences: of the price, or in volatility."""
_LEAST_VOLATILITY = 1e-6
_LEAST_BUMPED_VALUE = 1e-14
"""Of the spot. With `_LEAST_VOLATILITY`, what is divided by in place of zero."""


def in_shares(held: Array, shares: Array) -> Array:
    """The position with these shares, and any hedge option left as it is."""
    position = held.copy()
    position[0] = shares
    return position


def delta_at(task: Hedging, tape: Tape, factor: float | Array) -> Array:
    """The book's Black-Scholes delta at `factor` times the marking volatility."""
    black_scholes = Marker(task.clock, task.config.rate, task.config.dividend, quotes=task.marker.quotes)
    scaled = tape | {"mark_volatility": tape["mark_volatility"] * factor}
    owed, _ = task.book(scaled, black_scholes, gamma=False)
    return owed.delta


def no_hedge(tape: Tape, t: int, held: Array) -> float:
    """Hold nothing."""
    return 0.0


def delta(tape: Tape, t: int, held: Array) -> Array:
    """Hold the shares that flatten the book."""
    return in_shares(held, tape["delta"][t])


def leland(task: Hedging) -> Rule | None:
    """Delta at the variance sigma^2 (1 +/- sqrt(2 / pi) 2 c / (sigma sqrt(dt))): minus when long gamma.

    None where that is negative at the usual volatility, for a book that can be long gamma. Should a
    moving volatility make it so for a while, the rule holds plain delta until then. So it does for any
    drawn contract.
    """

    def leland_number(volatility: float | Array, cost_rate: float | Array) -> Array:
        deviation = np.maximum(volatility, _LEAST_VOLATILITY) * task.clock.step_years**0.5
        return math.sqrt(2 / math.pi) * 2 * cost_rate / deviation

    always_short_gamma = all(leg.plain and leg.quantity < 0 for leg in task.config.legs)
    always_short_gamma &= task.client_option is None
    if not (always_short_gamma or task.draws) and leland_number(task.volatility, task.config.cost_rate) >= 1:
        return None

    def adjusted_delta(tape: Tape) -> Array:
        short_gamma = -task.contracts.side(tape) if task.contracts else np.sign(tape["gamma"][:1])
        variance_ratio = 1 + short_gamma * leland_number(tape["mark_volatility"], task.cost_rate(tape))
        return delta_at(task, tape, np.sqrt(np.where(variance_ratio > 0, variance_ratio, 1.0)))

    return lambda tape, t, held: in_shares(held, cached(tape, "leland_delta", adjusted_delta)[t])


def bartlett(task: Hedging, market: HasVolatilitySlope) -> Rule:
    """Delta that allows for the move in volatility expected to come with a move in price."""

    def total_delta(tape: Tape) -> Array:
        move = _BUMP * tape["price"]
        volatility_move = move * market.volatility_slope(tape)
        up, _ = task.book(tape, gamma=False, move=move, volatility_move=volatility_move)
        down, _ = task.book(tape, gamma=False, move=-move, volatility_move=-volatility_move)
        return (up.value - down.value) / (2 * move * task.marker.discount)

    return lambda tape, t, held: in_shares(held, cached(tape, "bartlett_delta", total_delta)[t])


def with_options(task: Hedging, tape: Tape, t: int, options: Array) -> Array:
    """The nearest to `options` that can be held, after the shares that then flatten delta."""
    if lot := task.config.lot_size:
        options = np.rint(options / lot) * lot
    options = np.clip(options, task.terms.lowest_lot[1], task.terms.highest_lot[1])
    return np.array([tape["delta"][t] - options * tape["option_delta"][t], options])


def delta_gamma(task: Hedging) -> Rule:
    """Hold the options that flatten gamma, then the shares that flatten delta."""
    return lambda tape, t, held: with_options(task, tape, t, tape["option_target"][t])


def delta_vega(task: Hedging) -> Rule | None:
    """Hold the options that flatten vega, then the shares that flatten delta.

    None where marks do not move with a volatility, as under Merton's model.
    """
    if not _bumped_option(task, task.prepare(task.probe)).any():
        return None
    return lambda tape, t, held: with_options(task, tape, t, vega_neutral(task, tape)[t])


def vega_neutral(task: Hedging, tape: Tape) -> Array:
    """The hedge options that flatten the book's vega at each step, within their limits."""

    def options(tape: Tape) -> Array:
        bumped, _ = task.book(tape, gamma=False, volatility_move=_BUMP)
        per_option = np.maximum(_bumped_option(task, tape), _LEAST_BUMPED_VALUE * task.spot)
        return np.clip((bumped.value - tape["liability"]) / per_option, *task.limits[1])

    return cached(tape, "vega_target", options)


def _bumped_option(task: Hedging, tape: Tape) -> Array:
    """What the hedge option gains from a bump in volatility."""
    assert task.config.hedge_option
    bumped = task.marker.mark(task.config.hedge_option, tape, gamma=False, volatility_move=_BUMP)
    return bumped.quote.value - tape["option_price"]
