"""How a terminal objective changes with each episode's cost."""

import numpy as np

from ...envs import Task
from ...envs.core.tape import Array

_NUDGE = 0.02
"""Of the s.d. of cost. A slope is measured over so much either way, which rounds off CVaR's kink."""


def cost_slopes(task: Task, cost: Array) -> Array:
    """The slope of the objective in each episode's final `cost`, times the number of episodes.

    The utility is only called on arrays, so any registered objective will do.
    """
    objective = task.config.objective
    utility = objective.measure.utility
    if utility is None:
        return np.ones_like(cost)
    anchors = objective.sample_anchors(cost, task.config.risk_aversion)
    nudge = _NUDGE * anchors.spread

    def slope(cost_by: float = 0.0, centre_by: float = 0.0, spread_by: float = 0.0) -> Array:
        def moved(step: float) -> Array:
            centre = anchors.centre + centre_by * step
            spread = anchors.spread + spread_by * step
            return utility(cost + cost_by * step, anchors._replace(centre=centre, spread=spread))

        return (moved(nudge) - moved(-nudge)) / (2 * nudge)

    # The anchors move with the costs. That adds nothing where they minimise the utility, as built-in ones do.
    standardised = (cost - cost.mean()) / anchors.spread
    return slope(cost_by=1) + slope(centre_by=1).mean() + slope(spread_by=1).mean() * standardised


def foreseen_slopes(slopes: Array, cost_so_far: Array) -> Array:
    """A forecast of `slopes` at each decision: their regression on `(steps, episodes)` of cost so far."""
    surprise = cost_so_far - cost_so_far.mean(axis=1, keepdims=True)
    variance = (surprise * surprise).sum(axis=1)
    response = np.divide(surprise @ slopes, variance, out=np.zeros_like(variance), where=variance > 0)
    return slopes.mean() + response[:, None] * surprise
