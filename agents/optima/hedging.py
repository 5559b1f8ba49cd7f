"""The best hedge under geometric Brownian motion, by induction on a lattice of log prices."""

import math
from typing import NamedTuple

import numpy as np

from ...envs import Hedging
from ...envs.core.planning import exposure
from ...envs.core.tape import Array, Tape
from ...envs.markets import GeometricBrownian, underlying
from .induction import affordable, induct
from .lattice import Branches, Exposure, Lattice, position_grid
from .results import Optimum
from .terminal import terminal_solution


class _Fineness(NamedTuple):
    positions: int
    levels_a_step: float
    levels_a_horizon: float
    """The fewest price levels in the s.d. of one step's move, and in that of the whole horizon's."""
    step_reach: float
    horizon_reach: float
    """In standard deviations: how far one move can go, and how far the lattice goes from the first price."""


_PER_STEP = _Fineness(positions=81, levels_a_step=3, levels_a_horizon=20, step_reach=6, horizon_reach=5)
_TERMINAL = _Fineness(positions=41, levels_a_step=2, levels_a_horizon=12, step_reach=5, horizon_reach=4.5)
_MANY_STEPS = 100
"""Blending between positions makes a needless small trade at a band's edge. Over more steps than this,
those add up, and so the positions are doubled."""
_FINER_FOR_JUMPS = 4
"""A digital's payoff jumps, so its error falls only as fast as the spacing, not as its square."""


class _Levels(NamedTuple):
    """Log prices, `spacing` apart, and the normal move between them."""

    mean: float
    deviation: float
    spacing: float
    reach: int
    """The levels on each side of the first price."""
    farthest: int
    """The most levels that one move can cross."""


def hedging_optimum(task: Hedging) -> Optimum | None:
    """The best hedge, where the price, the position and the cost so far are all that it needs to know."""
    market = underlying(task.market)
    if not isinstance(market, GeometricBrownian) or not market.volatility or not _price_tells_all(task):
        return None
    objective = task.config.objective
    fineness = _TERMINAL if objective.terminal else _PER_STEP
    levels = _levels(task, market, fineness)
    steps = task.clock.steps
    states = 2 * levels.reach + 1
    grid = position_grid(task, fineness.positions)
    if not affordable(steps, states, len(grid)):
        return None
    finer_grid = position_grid(task, 2 * fineness.positions - 1)
    if steps > _MANY_STEPS and affordable(steps, states, len(finer_grid)):
        grid = finer_grid
    lattice = _lattice(task, levels)
    if objective.terminal:
        solved = terminal_solution(task, lattice, fineness.positions)
    else:
        solved = induct(task, lattice, grid)
    return Optimum(solved.rule, "backward induction", objective, solved.value) if solved else None


def _price_tells_all(task: Hedging) -> bool:
    config = task.config
    if config.marks != "model" or task.instruments > 1 or task.client_option:
        return False
    return not any(leg.path_dependent or (leg.days or config.days) < config.days for leg in config.legs)


def _levels(task: Hedging, market: GeometricBrownian, fineness: _Fineness) -> _Levels:
    steps = task.clock.steps
    growth, variance = map(float, market.log_step(task.clock))
    mean = growth - variance / 2
    deviation = variance**0.5
    horizon = deviation * steps**0.5
    levels_a_horizon = fineness.levels_a_horizon
    if not all(leg.plain for leg in task.config.legs):
        levels_a_horizon *= _FINER_FOR_JUMPS
    spacing = min(deviation / fineness.levels_a_step, horizon / levels_a_horizon)
    reach = math.ceil((fineness.horizon_reach * horizon + abs(mean) * steps) / spacing)
    farthest = math.ceil((fineness.step_reach * deviation + abs(mean)) / spacing)
    return _Levels(mean, deviation, spacing, reach, farthest)


def _lattice(task: Hedging, levels: _Levels) -> Lattice:
    """A move off the lattice earns what it really would, and then goes on from the last state."""
    mean, deviation, spacing, reach, farthest = levels
    priced = np.arange(-reach - farthest, reach + farthest + 1)
    price = np.tile(task.spot * np.exp(priced * spacing), (task.clock.steps + 1, 1))
    price[0] = task.spot  # strikes are set from the first row
    prepared = task.prepare({"price": price, "volatility": task.probe["volatility"]}, rich=False)
    wide = {name: np.broadcast_to(prepared[name], price.shape) for name in task.columns}
    columns = {name: column[:, farthest:-farthest] for name, column in wide.items()}

    states = np.arange(2 * reach + 1)
    moves = np.arange(-farthest, farthest + 1)
    density = np.exp(-(((moves * spacing - mean) / deviation) ** 2) / 2)
    chance = np.outer(density / density.sum(), np.ones(len(states)))
    ahead = states + moves[:, None]

    def exposure_at(t: int) -> Exposure:
        now = {name: column[t] for name, column in columns.items()}
        then = {name: column[t + 1, farthest + ahead] for name, column in wide.items()}
        base, (gain,) = exposure(task, now, then)
        return Exposure(base, gain)

    def locate(tape: Tape, t: int) -> Array:
        return np.clip(np.log(tape["price"][t] / task.spot) / spacing + reach, 0, states[-1])

    return Lattice(
        columns=columns,
        truth=Branches.certain(len(states)),
        moves=Branches(chance, np.clip(ahead, 0, states[-1])),
        news=Branches.certain(len(states)),
        exposure=exposure_at,
        start=(states == reach).astype(float),
        locate=locate,
    )
