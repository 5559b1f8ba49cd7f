"""The best way to work an order, and the bounds that hindsight gives: which method applies where."""

import math
from typing import cast

import numpy as np

from ...envs import Liquidation
from ...envs.core.tape import Array, Tape, full
from ...envs.markets import ArithmeticBrownian, Regimes, VolumeCurve, offered, underlying
from ...envs.rollout import Rule
from ..baselines.rule_parts import cached, schedule
from . import quadratic
from .induction import affordable, induct
from .lattice import Lattice, position_grid
from .liquidation_lattices import Model, brownian, inferring_regime, seeing_nothing, seeing_state, with_push
from .results import Hindsight, Optimum, Solution
from .terminal import terminal_solution

_FEWEST_POSITIONS = 201
_POSITIONS_A_STEP = 2
"""So that the last few trades, where the cost to go bends most, span several nodes."""
_FEWEST_TERMINAL_POSITIONS = 61
"""With the cost so far in the state, each position costs far more."""
_MANY_TERMINAL_POSITIONS = 401
"""Past so many, one for each step must do."""
_VECTOR_WIDTH = 8
"""Fewer states than this take no less time."""


def liquidation_optimum(task: Liquidation) -> Optimum | None:
    """The best policy under arithmetic prices and with no cap."""
    model = _solvable(task)
    if model is None:
        return None
    config = task.config
    if config.objective.kind == "entropic" and isinstance(model, ArithmeticBrownian) and not model.drift:
        # Nothing that happens is worth reacting to, so the cost is normal, and its risk is E + A Var / 2.
        alike = task.replace(objective="mean-variance", risk_aversion=config.risk_aversion / 2)
        best = liquidation_optimum(alike)
        return best._replace(objective=config.objective) if best else None
    linear = config.impact_exponent == 1 and not config.lot_size
    if isinstance(model, ArithmeticBrownian) and linear and not config.objective.terminal:
        if config.transient_impact:
            return _by_quadratic_programme(task, model)
        if (
            not model.drift
            and config.impact_scale == "time"
            and math.isclose(task.volatility, model.volatility)
        ):
            return Optimum(schedule(task.almgren_chriss()), "Almgren-Chriss closed form", config.objective)
    if isinstance(model, ArithmeticBrownian) and config.transient_impact and config.objective.terminal:
        lattice = with_push(task, model)
        method = "backward induction"
    elif not isinstance(model, Regimes):
        lattice = seeing_state(task, model)
        method = "backward induction"
    elif config.temporary_impact and model.liquidity[0] != model.liquidity[1]:
        lattice = inferring_regime(task, model)
        method = "backward induction, inferring the regime from the indicators and past fills"
    else:  # no fill tells the regime, so the best policy depends on every past price
        return None
    solved = _solve(task, lattice)
    return Optimum(solved.rule, method, config.objective, solved.value) if solved else None


def best_fixed_schedule(task: Liquidation) -> Rule | None:
    """The best schedule that ignores a market's signal or regimes; None if it has neither."""
    model = _solvable(task)
    if model is None or isinstance(model, ArithmeticBrownian) or task.config.objective.terminal:
        return None
    solved = _solve(task, seeing_nothing(task, model))
    return cast(Rule, solved.rule) if solved else None


def liquidation_hindsight(task: Liquidation) -> Hindsight | None:
    """The best policy for one who knows the volume to come, or sees the hidden regime."""
    config = task.config
    if not _knows_depth(task):
        steps_interact = config.permanent_impact or config.transient_impact
        constrained = config.lot_size or config.capped
        if task.penalty or steps_interact or constrained or not config.temporary_impact:
            return None
        return Hindsight(_equal_marginal_impact(task), "knowing the volume to come", "trading_cost")
    model = _solvable(task)
    if isinstance(model, Regimes) and (solved := _solve(task, seeing_state(task, model))):
        return Hindsight(solved.rule, "seeing the hidden regime", "objective", solved.value)
    return None


def _knows_depth(task: Liquidation) -> bool:
    """Whether impact is free of any volume that is not known in advance."""
    curve = offered(task.market, VolumeCurve)
    return task.config.impact_scale == "time" or (curve is not None and not curve.noise)


def _solvable(task: Liquidation) -> Model | None:
    """The market's model, if the inventory and the model's own state are all that a policy needs."""
    model = underlying(task.market)
    if task.orders or task.config.participation_cap or not _knows_depth(task):
        return None
    if isinstance(model, Model) and isinstance(brownian(model), ArithmeticBrownian):
        return model
    return None


def _solve(task: Liquidation, lattice: Lattice) -> Solution | None:
    if task.unplannable and not lattice.push:
        return None
    steps = task.clock.steps
    positions = _POSITIONS_A_STEP * steps + 1
    if task.config.objective.terminal:
        positions = min(positions, max(_MANY_TERMINAL_POSITIONS, steps + 1))
        return terminal_solution(task, lattice, max(_FEWEST_TERMINAL_POSITIONS, positions))
    grid = position_grid(task, max(_FEWEST_POSITIONS, positions))
    if not affordable(steps, max(len(lattice.start), _VECTOR_WIDTH), len(grid)):
        return None
    return induct(task, lattice, grid)


def _by_quadratic_programme(task: Liquidation, market: ArithmeticBrownian) -> Optimum | None:
    if task.clock.steps > quadratic.MAX_STEPS:
        return None
    shares = quadratic.best_trades_ahead(task, market)
    if shares is None:
        return None
    inventory = task.config.shares * (1 - np.append(0, shares.cumsum()))
    return Optimum(schedule(inventory), "quadratic programme", task.config.objective)


def _equal_marginal_impact(task: Liquidation) -> Rule:
    """The marginal cost, friction x traded^exponent, is the same at every step."""

    def inventory(tape: Tape) -> Array:
        order = task.order(tape)
        ease = (order.is_open * full(tape, "friction") ** (-1 / task.config.impact_exponent))[:-1]
        return order.shares * (1 - ease.cumsum(axis=0) / ease.sum(axis=0))

    return lambda tape, t, held: cached(tape, "hindsight_inventory", inventory)[t]
