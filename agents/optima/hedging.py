"""The best hedge under geometric Brownian motion, by induction on a lattice of log prices."""

import math

import numpy as np

from ...envs import Hedging
from ...envs.core.tape import Array, Tape
from ...envs.markets import GeometricBrownian, underlying
from .induction import Lattice, affordable, holding_charges, induct, position_grid
from .results import Optimum

_POSITIONS = 81
_LEVELS_A_STEP = 3
_LEVELS_A_HORIZON = 30
"""The fewest price levels in the s.d. of one step's move, and in that of the whole horizon's."""
_FINER_FOR_JUMPS = 3
"""A digital's payoff jumps, so its error falls only as fast as the spacing, not as its square."""
_HORIZON_REACH = 5.5
_STEP_REACH = 6
"""In standard deviations: how far the lattice goes from the first price, and how far one move can."""


def hedging_optimum(task: Hedging) -> Optimum | None:
    """The best hedge, where the price and the position are all that it needs to know."""
    market = underlying(task.market)
    if not isinstance(market, GeometricBrownian) or not market.volatility or not _price_tells_all(task):
        return None
    steps = task.clock.steps
    growth, variance = map(float, market.log_step(task.clock))
    mean = growth - variance / 2
    deviation = variance**0.5
    spacing = deviation / max(_LEVELS_A_STEP, _LEVELS_A_HORIZON / steps**0.5)
    if not all(leg.plain for leg in task.config.legs):
        spacing = min(spacing, deviation * steps**0.5 / (_FINER_FOR_JUMPS * _LEVELS_A_HORIZON))
    reach = math.ceil((_HORIZON_REACH * deviation * steps**0.5 + abs(mean) * steps) / spacing)
    grid = position_grid(task, _POSITIONS)
    if not affordable(steps, 2 * reach + 1, len(grid)):
        return None
    rule, value = induct(task, _lattice(task, mean, deviation, spacing, reach), grid, one_way=False)
    return Optimum(rule, "backward induction", task.config.objective, value)


def _price_tells_all(task: Hedging) -> bool:
    config = task.config
    if config.objective.terminal or config.marks != "model" or task.instruments > 1:
        return False
    return not any(leg.path_dependent or (leg.days or config.days) < config.days for leg in config.legs)


def _lattice(task: Hedging, mean: float, deviation: float, spacing: float, reach: int) -> Lattice:
    """`reach` levels on each side of the first price, `spacing` apart, for normal moves in its log."""
    steps = task.clock.steps
    states = np.arange(2 * reach + 1)
    price = np.tile(task.spot * np.exp((states - reach) * spacing), (steps + 1, 1))
    price[0] = task.spot  # strikes are set from the first row
    prepared = task.prepare({"price": price, "volatility": task.probe["volatility"]}, rich=False)
    columns = {name: np.broadcast_to(prepared[name], price.shape) for name in task.columns}

    farthest = math.ceil((_STEP_REACH * deviation + abs(mean)) / spacing)
    moves = np.arange(-farthest, farthest + 1)
    chance = np.exp(-(((moves * spacing - mean) / deviation) ** 2) / 2)
    chance /= chance.sum()
    ahead = np.clip(states + moves[:, None], 0, states[-1])
    transition = np.zeros((len(states), len(states)))
    np.add.at(transition, (states, ahead), chance[:, None])

    charges = []
    for t in range(steps):
        now = {name: column[t] for name, column in columns.items()}
        then = {name: column[t + 1, ahead] for name, column in columns.items()}
        charges.append(holding_charges(task, now, then, chance))

    def locate(tape: Tape, t: int) -> Array:
        return np.clip(np.log(tape["price"][t] / task.spot) / spacing + reach, 0, states[-1])

    return Lattice(columns, np.array(charges), transition, (states == reach).astype(float), locate)
