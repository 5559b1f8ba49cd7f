"""The optimum and the hindsight bound of each kind of task."""

from functools import singledispatch

from ...envs import Hedging, Liquidation, Task
from .optimal import _hedging, liquidation_optimum
from .results import Hindsight, Optimum


@singledispatch
def optimum(task: Task) -> Optimum | None:
    """The best policy for the task's own objective, or None where it is not known.

    Give a task of your own its optimum with `@optimum.register`.
    """
    return None


@singledispatch
def hindsight(task: Task) -> Hindsight | None:
    """The best policy for one who sees what is hidden or still to come, or None where it is not known.

    Give a task of your own such a bound with `@hindsight.register`.
    """
    return None


@optimum.register
def _(task: Hedging) -> Optimum | None:
    return None if task.config.objective.terminal else _hedging(task)


@optimum.register
def _(task: Liquidation) -> Optimum | None:
    best = None if task.config.objective.terminal else liquidation_optimum(task)
    return best if isinstance(best, Optimum) else None


@hindsight.register
def _(task: Liquidation) -> Hindsight | None:
    best = liquidation_optimum(task) if task.config.impact_scale == "volume" else None
    return best if isinstance(best, Hindsight) else None
