"""The tasks that `fitted-q` refuses, because it cannot plan for them or would do badly."""

import numpy as np

from ...envs import Task
from ...envs.core.planning import Plannable
from .model import POSITION_KINDS

MAX_STEPS = 1000
"""An inventory's grid has a point for each step, and its table of costs grows with their square."""
FINEST = 0.004
"""Of the shares' range. On the coarser grid of a hedge option, a smaller move is lost in the fit's error."""
GLANCE = 100
"""Episodes that show how delta moves."""


def refusal(task: Task) -> str | None:
    """Why `fitted-q` does not take `task`, with the agent to use in its place; or None if it does."""
    if not isinstance(task, Plannable) or task.position_kind is None:
        return f"plans with cost rules that {task.id} does not offer; use td or dqn"
    steps = task.clock.steps
    if task.unplannable:
        reason = f"cannot plan around {task.unplannable}"
    elif len(POSITION_KINDS[task.position_kind].axes(steps, task.instruments)) != task.instruments:
        reason = f"cannot plan for {task.instruments} instruments"
    elif not task.last_trade or steps > MAX_STEPS:
        reason = f"takes from 2 to {MAX_STEPS:,} steps, not {steps:,}"
    elif task.instruments > 1 and task.config.objective.terminal:
        reason = "does badly with a hedge option under a terminal objective"
    elif task.instruments > 1 and _usual_move(task) < FINEST:
        reason = "does badly with a hedge option where delta moves so little between the position's limits"
    else:
        return None
    return f"{reason}; use pathwise"


def _usual_move(task: Task) -> float:
    """Of delta in a step, as a share of the range between the limits."""
    delta = task.sample(GLANCE, np.random.default_rng(0))["delta"][:-1]
    return float(np.abs(np.diff(delta, axis=0)).mean() / np.ptp(task.limits[0]))
