"""The optimum of an objective that depends on the final cost alone.

Each such objective is the least expected utility over its anchors. Moving the anchor is the same as
starting with some cost already paid, so one induction serves them all, and the best is picked afterwards.
"""

import numpy as np

from ...envs.core.tape import Array
from ...envs.rollout import Episodes
from .cost_state import COSTS, MARGIN, least_utility
from .guide import Guide, guide
from .induction import affordable, induct
from .lattice import Lattice, Solvable, at_opening, is_one_way, position_grid
from .results import Solution
from .shapes import Shape, anchors_at, shape_of
from .trade_table import Trades, TradeTable

MAX_WORK = 5e9
"""The most shifted costs that the induction adds up: about ten seconds."""
MAX_CELLS = 6e7
"""The most trades that it stores, at four bytes each."""
MAX_PAIRS = 3e6
"""The most trades, from any position to any other in any state, that are priced at once."""

_RETRY_SHARE = 1 / 3
"""Of `MAX_WORK`: the most that is spent on a finer grid after a policy has missed its forecast."""
_SECOND_TRY_SHARE = 0.02
"""Of `MAX_WORK`. So small a problem is also solved with four times the positions and half the spacing of
costs, since the best policy's cost may scatter far less than its guide's."""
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
_ANCHOR_REACH = 24
"""In nodes of cost: how far from the guide's anchor the best may lie, before the grid is not trusted."""
_ANCHORS_A_NODE = 8
_GUIDE_ROUNDS = 8
_SETTLED = 0.15
"""The guide's spread sets its aversion, and so it is solved again until that changes by a smaller share."""
_FINE_ENOUGH = 0.05
"""Of the spread: the most that twice as many positions may save the guide, which trades on nodes alone."""
_LEAST_SPREAD = 1e-4
"""Of the task's cost unit. A cost that scatters less is as good as certain, and gives no scale to a grid."""
_LARGEST_UTILITY = 1e30
"""Tables are in single precision."""
_MOST_TILT = 3.0
"""Of risk aversion x spread. Beyond it, entropic risk is set by moves that are rarer than the lattice's."""


def terminal_solution(task: Solvable, lattice: Lattice, positions: int) -> Solution | None:
    """The best policy, or None where the objective has no `Shape` or no affordable grid is fine enough.

    Args:
        task: Gives every cost, and the objective.
        lattice: The market.
        positions: The fewest that the grid may have.
    """
    objective = task.config.objective
    shape = shape_of(task)
    if shape is None or not task.last_trade:
        return None
    normal = anchors_at(task, 0.0, task.cost_unit)
    budget = MAX_WORK
    grid = position_grid(task, positions)
    while _affordable(task, lattice, grid, budget):
        found = _settled_guide(task, lattice, grid, shape, shape.aversion(normal))
        if found is None:
            return None
        rough, aversion = found
        spread = rough.spread
        normal = anchors_at(task, rough.mean, spread)
        if objective.kind == "entropic" and task.config.risk_aversion * spread > _MOST_TILT:
            return None
        positions = 2 * positions - 1
        finer_grid = position_grid(task, positions)
        finer = guide(task, lattice, finer_grid, aversion)
        saving = rough.mean - finer.mean + aversion * (spread**2 - finer.spread**2)
        if saving <= _FINE_ENOUGH * spread:
            if not _needs_cost(task, lattice):
                return induct(task, lattice, finer_grid)
            attempts = [_with_cost_state(task, lattice, grid, shape, rough, _COSTS_A_SPREAD)]
            finest_grid = position_grid(task, 2 * positions - 1)
            if _affordable(task, lattice, finest_grid, _SECOND_TRY_SHARE * MAX_WORK):
                finest = guide(task, lattice, finest_grid, aversion)
                attempts.append(
                    _with_cost_state(task, lattice, finest_grid, shape, finest, 2 * _COSTS_A_SPREAD)
                )
            if solved := _best_on_trial(task, attempts, shape.scale(normal)):
                return solved
            budget = _RETRY_SHARE * MAX_WORK
        if np.array_equal(finer_grid, grid):  # every lot is already a node
            return None
        grid = finer_grid
    return None


def _best_on_trial(task: Solvable, attempts: list[Solution | None], scale: float) -> Solution | None:
    """Of the solutions that meet their forecasts, the one that plays best.

    A grid that is too coarse, or too short for the cost's tail, promises what its policy cannot do.
    """
    trial = Episodes(task, _TRIAL_STEPS // max(task.clock.steps, _SHORT_EPISODE), _TRIAL_SEED)
    best = None
    least = np.inf
    for solved in filter(None, attempts):
        terms = trial.terms(trial.play(solved.rule))
        allowed = _TRIAL_ERRORS * terms.std() / trial.count**0.5 + _TRIAL_SLACK * scale
        if abs(terms.mean() - solved.value) <= allowed and terms.mean() < least:
            best = solved
            least = terms.mean()
    return best


def _needs_cost(task: Solvable, lattice: Lattice) -> bool:
    """Entropic risk does not, but `induct` cannot weigh a trade whose cost is uncertain or has a push."""
    return task.config.objective.kind != "entropic" or lattice.hides_state or lattice.push is not None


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


def _settled_guide(
    task: Solvable, lattice: Lattice, grid: Array, shape: Shape, aversion: float
) -> tuple[Guide, float] | None:
    """A guide whose aversion suits its own mean and spread, and that aversion, from a first guess of it."""
    too_low = 0.0
    too_high = np.inf
    for _ in range(_GUIDE_ROUNDS):
        rough = guide(task, lattice, grid, aversion)
        if rough.spread < _LEAST_SPREAD * task.cost_unit:
            return None
        fitting = shape.aversion(anchors_at(task, rough.mean, rough.spread))
        if abs(fitting - aversion) <= _SETTLED * aversion:
            return rough, aversion
        if fitting > aversion:
            too_low = aversion
        else:
            too_high = aversion
        if too_high <= (1 + _SETTLED) * too_low:
            return rough, aversion
        overshot = too_low > 0 and too_high < np.inf
        aversion = (too_low * too_high) ** 0.5 if overshot else fitting
    return None


def _with_cost_state(
    task: Solvable, lattice: Lattice, grid: Array, shape: Shape, rough: Guide, costs_a_spread: int
) -> Solution | None:
    """Costs here are measured from the anchor, whose place is not known until the end."""
    anchors = anchors_at(task, 0.0, rough.spread)
    spacing = rough.spread / costs_a_spread
    above_mean = shape.centre(anchors._replace(centre=rough.mean))
    middle = round(-above_mean / spacing)  # so that the anchor, where CVaR has a kink, is a node
    half = COSTS // 2 + MARGIN
    final = (middle + np.arange(-half, half + 1)) * spacing
    utility = task.config.objective.measure.utility
    assert utility is not None
    thrift = shape.thrift
    utilities = utility(final, anchors) + thrift * final
    if not np.abs(utilities).max() < _LARGEST_UTILITY:
        return None
    tables = least_utility(task, lattice, grid, rough, utilities, spacing)
    axis = final[MARGIN:-MARGIN]

    moves = np.linspace(-_ANCHOR_REACH, _ANCHOR_REACH, 2 * _ANCHOR_REACH * _ANCHORS_A_NODE + 1)
    candidates = rough.mean + (moves - middle) * spacing if shape.floats else np.zeros(1)
    means = at_opening(task, grid, rough.steps[0].before_trade)
    rows = at_opening(task, grid, tables.utility)
    expected = np.zeros(len(candidates))
    for state in np.flatnonzero(lattice.start):
        heading = means[state] - candidates
        expected += lattice.start[state] * (_interpolated(axis, rows[state], heading) - thrift * heading)
    forecasts = candidates + shape.from_utility(expected, anchors)
    best = int(forecasts.argmin())
    if shape.floats and best in (0, len(candidates) - 1):
        return None

    origin = candidates[best] + axis[0]
    steps = [
        Trades(sizes, origin - at.before_trade) for sizes, at in zip(tables.trades, rough.steps, strict=True)
    ]
    return Solution(TradeTable(task, lattice, grid, steps, spacing), float(forecasts[best]))


def _interpolated(nodes: Array, values: Array, points: Array) -> Array:
    from scipy.interpolate import CubicSpline

    return CubicSpline(nodes, values)(np.clip(points, nodes[0], nodes[-1]))
