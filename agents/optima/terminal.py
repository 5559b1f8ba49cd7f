"""The optimum of an objective that depends on the final cost alone.

Each such objective is the least expected utility over its anchors. Moving the anchor is the same as
starting with some cost already paid, so one induction serves them all, and the best is picked afterwards.
"""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ...envs.core.objectives import Anchors
from ...envs.core.tape import Array
from ...envs.rollout import Episodes
from .cost_state import COSTS, MARGIN, least_utility
from .guide import Guide, guide
from .induction import affordable, induct
from .lattice import Lattice, Solvable, at_opening, is_one_way, position_grid
from .results import Solution
from .trade_table import Trades, TradeTable

MAX_WORK = 5e9
"""The most shifted costs that the induction adds up: about ten seconds."""
MAX_CELLS = 6e7
"""The most trades that it stores, at four bytes each."""
MAX_PAIRS = 3e6
"""The most trades, from any position to any other in any state, that are priced at once."""

_RETRY_SHARE = 1 / 3
"""Of `MAX_WORK`: the most that is spent on a finer grid after a policy has missed its forecast."""
_TRIAL_STEPS = 600_000
_TRIAL_SEED = 2718
_TRIAL_ERRORS = 3
_TRIAL_SLACK = 0.06
"""A policy is played on so many steps of episodes of its own. It must meet its forecast within so many
standard errors, plus this share of the spread."""
_SHORT_EPISODE = 10
"""Episodes of fewer steps are played no more often than those of this many."""
_COSTS_A_SPREAD = 6
"""Nodes in one s.d. of cost."""
_ANCHOR_REACH = 4
"""In s.d. of cost: how far from the guide's anchor the best may lie, before the grid is not trusted."""
_ANCHORS_A_NODE = 8
_GUIDE_ROUNDS = 6
_SETTLED = 0.15
"""The guide's spread sets its aversion, and so it is solved again until that changes by a smaller share."""
_FINE_ENOUGH = 0.05
"""Of the spread: the most that twice as many positions may save the guide, which trades on nodes alone."""
_LEAST_SPREAD = 1e-4
"""Of the task's cost unit. A cost that scatters less is as good as certain, and gives no scale to a grid."""
_THRIFT = 1e-3
"""This share of the cost is added to its utility. CVaR ignores all but the worst episodes, and would
otherwise trade at random in the rest."""
_MOST_TILT = 3.0
"""Of risk aversion x spread. Beyond it, entropic risk is set by moves that are rarer than the lattice's."""


class _Shape(NamedTuple):
    """What the solver knows of one kind of objective."""

    aversion: Callable[[Anchors], float]
    """What a unit of variance adds to it, for a normal cost."""
    centre: Callable[[Anchors], float]
    """How far its anchor is above the mean of that cost."""
    from_utility: Callable[[Array, Anchors], Array] = lambda utility, anchors: utility
    """The objective, from an expected utility at a centre of zero."""


def _tail_start(anchors: Anchors) -> float:
    return NormalDist().inv_cdf(anchors.level) * anchors.spread


def _tail_aversion(anchors: Anchors) -> float:
    normal = NormalDist()
    return normal.pdf(normal.inv_cdf(anchors.level)) / (1 - anchors.level) / (2 * anchors.spread)


def _mean_std(utility: Array, anchors: Anchors) -> Array:
    """The utility is E(C - m)^2, scaled and shifted, for a target m that its anchors set.

    By Cauchy and Schwarz, mean + w s.d. is the least, over m, of m + sqrt((1 + w^2) E(C - m)^2).
    """
    weight = anchors.weight
    if not weight:
        return utility
    target = -anchors.spread / weight
    squared = 2 * anchors.spread * utility / weight - anchors.spread**2 + target**2
    return target + np.sqrt((1 + weight**2) * np.maximum(squared, 0))


_SHAPES = {
    "mean-std": _Shape(lambda anchors: anchors.weight / (2 * anchors.spread), lambda anchors: 0.0, _mean_std),
    "cvar": _Shape(_tail_aversion, _tail_start),
    "entropic": _Shape(
        lambda anchors: anchors.risk_aversion / 2,
        lambda anchors: anchors.risk_aversion * anchors.spread**2 / 2,
    ),
}


def terminal_solution(task: Solvable, lattice: Lattice, positions: int) -> Solution | None:
    """The best policy, or None where the objective is a user's own or no affordable grid is fine enough.

    Args:
        task: Gives every cost, and the objective.
        lattice: The market.
        positions: The fewest that the grid may have.
    """
    objective = task.config.objective
    if objective.kind not in _SHAPES or not task.last_trade:
        return None
    spread = task.cost_unit
    budget = MAX_WORK
    grid = position_grid(task, positions)
    while _affordable(task, lattice, grid, budget):
        found = _settled_guide(task, lattice, grid, spread)
        if found is None:
            return None
        rough, aversion = found
        spread = rough.spread
        if objective.kind == "entropic" and task.config.risk_aversion * spread > _MOST_TILT:
            return None
        positions = 2 * positions - 1
        finer_grid = position_grid(task, positions)
        finer = guide(task, lattice, finer_grid, aversion)
        saving = rough.mean - finer.mean + aversion * (spread**2 - finer.spread**2)
        if saving <= _FINE_ENOUGH * spread:
            if not _needs_cost(task, lattice):
                return induct(task, lattice, finer_grid)
            solved = _with_cost_state(task, lattice, grid, rough)
            if solved and _meets_forecast(task, solved, spread):
                return solved
            budget = _RETRY_SHARE * MAX_WORK
        if np.array_equal(finer_grid, grid):  # every lot is already a node
            return None
        grid = finer_grid
    return None


def _meets_forecast(task: Solvable, solved: Solution, spread: float) -> bool:
    """A grid that is too coarse, or too short for the cost's tail, promises what its policy cannot do."""
    trial = Episodes(task, _TRIAL_STEPS // max(task.clock.steps, _SHORT_EPISODE), _TRIAL_SEED)
    terms = trial.terms(trial.play(solved.rule))
    error = terms.std() / trial.count**0.5
    return abs(terms.mean() - solved.value) <= _TRIAL_ERRORS * error + _TRIAL_SLACK * spread


def _needs_cost(task: Solvable, lattice: Lattice) -> bool:
    """Entropic risk does not, but `induct` cannot weigh a trade whose own cost is uncertain."""
    return task.config.objective.kind != "entropic" or lattice.hides_state


def _affordable(task: Solvable, lattice: Lattice, grid: Array, budget: float) -> bool:
    steps = task.last_trade
    states = len(lattice.start)
    if states * len(grid) ** 2 > MAX_PAIRS:
        return False
    if not _needs_cost(task, lattice):
        return affordable(steps * _GUIDE_ROUNDS, states, 2 * len(grid))
    targets = len(grid) / 2 if is_one_way(task) else len(grid)
    branches = lattice.truth.chance.size * targets + lattice.moves.chance.size + lattice.news.chance.size
    rows = steps * len(grid) * COSTS
    return rows * branches <= budget and rows * states <= MAX_CELLS


def _anchors(task: Solvable, spread: float) -> Anchors:
    objective = task.config.objective
    return Anchors(0.0, spread, objective.weight, objective.level, task.config.risk_aversion)


def _settled_guide(
    task: Solvable, lattice: Lattice, grid: Array, spread: float
) -> tuple[Guide, float] | None:
    """A guide whose aversion suits its own spread, and that aversion, from a first guess of the `spread`."""
    shape = _SHAPES[task.config.objective.kind]
    aversion = shape.aversion(_anchors(task, spread))
    for _ in range(_GUIDE_ROUNDS):
        rough = guide(task, lattice, grid, aversion)
        if rough.spread < _LEAST_SPREAD * task.cost_unit:
            return None
        fitting = shape.aversion(_anchors(task, rough.spread))
        if abs(fitting - aversion) <= _SETTLED * aversion:
            return rough, aversion
        aversion = fitting
    return None


def _with_cost_state(task: Solvable, lattice: Lattice, grid: Array, rough: Guide) -> Solution | None:
    """Costs here are measured from the anchor, whose place is not known until the end."""
    objective = task.config.objective
    shape = _SHAPES[objective.kind]
    anchors = _anchors(task, rough.spread)
    spacing = rough.spread / _COSTS_A_SPREAD
    middle = round(-shape.centre(anchors) / spacing)  # so that the anchor, where CVaR has a kink, is a node
    half = COSTS // 2 + MARGIN
    final = (middle + np.arange(-half, half + 1)) * spacing
    utility = objective.measure.utility
    assert utility is not None
    thrift = _THRIFT if objective.kind == "cvar" else 0.0
    tables = least_utility(task, lattice, grid, rough, utility(final, anchors) + thrift * final, spacing)
    axis = final[MARGIN:-MARGIN]

    reach = _ANCHOR_REACH * _COSTS_A_SPREAD
    moves = np.linspace(-reach, reach, 2 * reach * _ANCHORS_A_NODE + 1)
    candidates = rough.mean + (moves - middle) * spacing
    means = at_opening(task, grid, rough.steps[0].before_trade)
    rows = at_opening(task, grid, tables.utility)
    expected = np.zeros(len(candidates))
    for state in np.flatnonzero(lattice.start):
        heading = means[state] - candidates
        expected += lattice.start[state] * (_interpolated(axis, rows[state], heading) - thrift * heading)
    forecasts = candidates + shape.from_utility(expected, anchors)
    best = int(forecasts.argmin())
    if best in (0, len(candidates) - 1):
        return None

    origin = candidates[best] + axis[0]
    steps = [
        Trades(sizes, origin - at.before_trade) for sizes, at in zip(tables.trades, rough.steps, strict=True)
    ]
    return Solution(TradeTable(task, lattice, grid, steps, spacing), float(forecasts[best]))


def _interpolated(nodes: Array, values: Array, points: Array) -> Array:
    from scipy.interpolate import CubicSpline

    return CubicSpline(nodes, values)(np.clip(points, nodes[0], nodes[-1]))
