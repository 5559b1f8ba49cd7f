"""Exact optima: closed forms where they exist, and otherwise backward induction on the task's rules.

All are optimal for expected cost plus `risk_aversion` times the sum of squared step P&L. They see
hidden columns, so they bound what an agent can do.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...envs import Hedging, Liquidation, Task
from ...envs.core.objectives import Objective
from ...envs.core.tape import Array, Tape, full
from ...envs.markets import ArithmeticBrownian, GeometricBrownian, Replay, VolumeCurve, underlying
from ...envs.markets.simulated.chain import Chain
from ...envs.rollout import Rule
from ..baselines.liquidation import schedule
from .bellman import best_trades, padded
from .results import Hindsight, Optimum

MAX_WORK = 3e10
"""The most steps x market states x positions^2 that induction takes on: a few seconds."""


def _objective(task: Task) -> tuple[Objective, float]:
    if task.config.objective.kind == "cost":
        return Objective(kind="cost"), 0.0
    return Objective(), task.config.risk_aversion


def _positions(task: Task, points: int) -> Array:
    (low, high), lot = task.limits[0], task.config.lot_size
    if lot and (high - low) / lot <= 2 * points:
        return np.arange(math.ceil(low / lot - 1e-9), math.floor(high / lot + 1e-9) + 1) * lot
    grid = np.linspace(low, high, points)
    grid[np.abs(grid).argmin()] = 0.0
    return np.rint(grid / lot) * lot if lot else grid


def _induct(
    task: Task,
    grid: Array,
    scales: Array,
    carried: Callable[[int, Array], Array],
    locate: Callable[[Tape, int], Any],
) -> tuple[Rule, Array]:
    """The optimal rule, and the value at the start of each (position, market state).

    `carried(t, value)` is the expected cost of holding each position over step t and then facing `value`.
    """
    terms, scales = padded(task.cost_terms(grid[None], grid[None])), padded(scales)
    value = terms[:, :, np.abs(grid).argmin()].T @ scales[:, task.last_trade]
    choices = np.zeros((task.clock.steps, *value.shape), np.int16)
    for t in reversed(range(task.last_trade)):
        value, choices[t] = best_trades(carried(t, value), scales[:, t], terms)
    nearest = np.arange(len(grid)) + 0.5

    def rule(tape: Tape, t: int, held: Array) -> Array:
        return grid[choices[t, np.interp(held[0], grid, nearest).astype(int), locate(tape, t)]]

    return rule, value


def _hedging(task: Hedging) -> Optimum | None:
    """Induction on a lattice of log prices, for options that live to the end under GBM."""
    config, market, steps = task.config, underlying(task.market), task.clock.steps
    if not isinstance(market, GeometricBrownian) or not market.volatility or config.marks != "model":
        return None
    if config.hedge_option or any(
        leg.barrier or (leg.days or config.days) < config.days for leg in config.legs
    ):
        return None
    growth, variance = market.log_step(task.clock)
    mean, spacing = growth - variance / 2, variance**0.5 / max(6, 50 / steps**0.5)
    half = math.ceil((5.5 * (variance * steps) ** 0.5 + abs(mean) * steps) / spacing)
    grid, levels = _positions(task, 101), np.arange(-half, half + 1) * spacing
    if steps * len(levels) * len(grid) * (len(grid) + len(levels) / 10) > MAX_WORK:
        return None
    price = market.spot * np.exp(levels * (np.arange(steps + 1) > 0)[:, None])
    lattice = task.prepare({"price": price, "volatility": task.probe["volatility"]}, rich=False)
    reach = math.ceil((6 * variance**0.5 + abs(mean)) / spacing)
    moves = np.arange(-reach, reach + 1)
    chance = np.exp(-((moves * spacing - mean) ** 2) / (2 * variance))
    chance /= chance.sum()
    ahead = np.clip(np.arange(len(levels)) + moves[:, None], 0, len(levels) - 1)
    transition = np.zeros((len(levels), len(levels)))
    np.add.at(transition, (ahead, np.arange(len(levels))), chance[:, None])
    objective, penalty = _objective(task)

    def carried(t: int, value: Array) -> Array:
        now = {name: lattice[name][t] for name in ("price", "liability")}
        base, (gain,) = task.exposure(now, {name: lattice[name][t + 1, ahead] for name in now}, t)
        # -pnl + penalty pnl^2, with pnl = base + position x gain, is a quadratic in the position.
        powers = chance @ np.array(
            [base * (penalty * base - 1), gain * (2 * penalty * base - 1), penalty * gain**2]
        )
        return np.vander(grid, 3, increasing=True) @ powers + value @ transition

    def locate(tape: Tape, t: int) -> Array:
        return np.clip(np.log(tape["price"][t] / market.spot) / spacing + half + 0.5, 0, 2 * half).astype(int)

    rule, value = _induct(task, grid, task.cost_scales(lattice), carried, locate)
    return Optimum(rule, "backward induction", objective, float(value[np.abs(grid).argmin(), half]))


def liquidation_optimum(task: Liquidation, *, blind: bool = False) -> Optimum | Hindsight | None:
    """The best policy; if `blind`, the best schedule fixed in advance."""
    config, market = task.config, underlying(task.market)
    objective, penalty = _objective(task)
    base = getattr(market, "base", market)
    steady = config.impact_scale == "time" or (isinstance(task.market, VolumeCurve) and not task.market.noise)
    if config.participation_cap:
        return None
    if not steady and not blind:
        driftless = isinstance(market, Replay) or not (
            getattr(base, "drift", 1) or hasattr(market, "strength")
        )
        simple = not (penalty or config.permanent_impact or config.transient_impact or config.lot_size)
        if driftless and simple and config.temporary_impact:
            return Hindsight(_hindsight(task), "equal marginal impact, knowing volume", "trading_cost")
    if not steady or not isinstance(base, ArithmeticBrownian):
        return None
    plain = market is base and config.impact_exponent == 1 and not config.lot_size
    if config.transient_impact:
        return _quadratic_programme(task) if plain and task.clock.steps <= 200 else None
    if (
        plain
        and not base.drift
        and config.impact_scale == "time"
        and math.isclose(task.volatility, base.volatility)
    ):
        return Optimum(schedule(task.almgren_chriss()), "Almgren-Chriss closed form", objective)
    return induct_liquidation(task, blind=blind)


def _hindsight(task: Liquidation) -> Rule:
    """Equal marginal impact at every step, knowing each step's friction in advance."""

    def rule(tape: Tape, t: int, held: Array) -> Array:
        if "hindsight" not in tape:
            ease = full(tape, "friction")[:-1] ** (-1 / task.config.impact_exponent)
            tape["hindsight"] = 1 - ease.cumsum(axis=0) / ease.sum(axis=0)
        return task.config.shares * tape["hindsight"][t]

    return rule


def _expected_tape(task: Liquidation, states: Tape, width: int) -> tuple[Tape, Any, Any]:
    """A tape of the expected price in each market state, with the mean and variance of each move."""
    market, clock = underlying(task.market), task.clock
    price = task.spot + getattr(market, "base", market).drift * clock.years * clock.days_per_year
    columns = (
        states | {"price": price} | {name: task.probe[name] for name in ["volume"] if name in task.probe}
    )
    tape = {name: np.broadcast_to(column, (clock.steps + 1, width)) for name, column in columns.items()}
    mean, variance = (np.broadcast_to(each, (clock.steps, width)) for each in market.moments(clock, tape))
    return task.prepare(tape), mean, variance


def induct_liquidation(task: Liquidation, *, blind: bool = False) -> Optimum | None:
    """Induction over inventory and the market's signal or regime; if `blind`, the best fixed schedule."""
    market, steps = underlying(task.market), task.clock.steps
    chain = (
        market.chain(task.clock) if hasattr(market, "chain") else Chain("", {}, np.ones((1, 1)), np.ones(1))
    )
    grid = _positions(task, steps * math.ceil(400 / steps) + 1)
    if steps * max(len(chain.start), 8) * len(grid) ** 2 > MAX_WORK:
        return None
    objective, penalty = _objective(task)
    tape, mean, variance = _expected_tape(task, chain.states, len(chain.start))
    scales, powers = task.cost_scales(tape), np.array([-task.side * mean, penalty * (variance + mean**2)])
    if blind:
        scales, powers = scales @ chain.start[:, None], powers @ chain.start[:, None]
        chain = Chain("", {}, np.ones((1, 1)), np.ones(1))

    def carried(t: int, value: Array) -> Array:
        return np.c_[grid, grid**2] @ powers[:, t] + value @ chain.transition.T

    def locate(tape: Tape, t: int) -> Any:
        if not chain.column:
            return 0
        return np.interp(
            tape[chain.column][t], chain.states[chain.column][0], np.arange(len(chain.start)) + 0.5
        ).astype(int)

    rule, value = _induct(task, grid, scales, carried, locate)
    return Optimum(rule, "backward induction", objective, float(value[-1] @ chain.start))


def _quadratic_programme(task: Liquidation) -> Optimum | None:
    """The best fixed schedule under linear temporary, permanent and transient impact."""
    from scipy import optimize

    config, steps = task.config, task.clock.steps
    objective, penalty = _objective(task)
    tape, mean, variance = _expected_tape(task, {}, 1)
    later = np.triu(np.ones((steps, steps)), 1)  # inventory after each step, from the trades
    lags = np.abs(np.subtract.outer(np.arange(steps), np.arange(steps)))
    hessian = np.diag(2 * full(tape, "friction")[:-1, 0] - config.permanent_impact)
    hessian += config.transient_impact * task.parameters["decay"][0] ** lags
    hessian += 2 * penalty * later.T @ ((variance + mean**2) * later)
    slope = config.fee_rate * tape["price"][:-1, 0] - task.side * later.T @ mean[:, 0]
    if np.linalg.eigvalsh(hessian)[0] < 0:
        return None
    unit = np.abs(hessian).max()
    hessian, slope = hessian / unit, (slope - slope.mean()) / (unit * config.shares)
    trades = optimize.minimize(
        lambda n: (n @ hessian @ n / 2 + slope @ n, hessian @ n + slope),
        np.full(steps, 1 / steps),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * steps,
        constraints=optimize.LinearConstraint(np.ones(steps), 1, 1),
        options={"ftol": 1e-16, "maxiter": 1000},
    ).x
    return Optimum(schedule(config.shares * np.r_[1, later @ trades]), "quadratic programme", objective)
