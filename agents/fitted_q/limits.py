"""The tasks that `fitted-q` refuses, because it cannot plan for them or would do badly."""

from ...envs import Task
from ...envs.core.planning import Plannable
from .model import POSITION_KINDS

MAX_STEPS = 1000
"""An inventory's grid has a point for each step, and its table of costs grows with their square."""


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
    else:
        return None
    return f"{reason}; use pathwise"
